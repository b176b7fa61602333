package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

// ErrWidened says that a late value changed how the files are read, and perhaps
// Fields. The caller discards what it got and calls Read again; it comes once at most.
var ErrWidened = errors.New("a late value widened the columns")

// errMisfit ends a pass whose readings came from too small a sample.
var errMisfit = errors.New("a value does not fit its column")

// Input is a set of files read as one table. Only Progress may be called
// while another method runs.
type Input struct {
	settings
	parts    []*part
	fields   []column.Field
	prior    map[string]column.Field // by folded name
	objects  *objects
	surveyed bool // the readings rest on every row

	untyped     []string
	learned     []string
	schemaNotes []string
	tally       tally
	reported    bool // the rejects have been written
	total       int64
	done        atomic.Int64

	batches pool[batch]
	chunks  pool[textfile.Chunk]
	benches pool[bench]
}

// part is one file, and what is known of it.
type part struct {
	File
	format    format
	layout    textfile.Layout // of a text file
	header    textfile.Header
	columns   []*partColumn
	constants []*partColumn // its partitions
	leftOut   []string
	rows      int64 // that the last Read gave
	before    int64 // bytes in the files before it
	whole     bool  // its sample was all of it
}

// partColumn is a column of one file.
type partColumn struct {
	name     string      // as the file has it; "" if it has none
	native   column.Type // in a Parquet file, unless the column has only NULLs
	forced   column.Type
	decimal  column.Type // that its text may be read as
	isWide   bool        // its Parquet numbers may pass 64 bits
	isHollow bool        // it is the place of JSON objects, and has only the nulls among them
	constant *string     // its one value, where it is a partition

	fits    cell.Set // the readings that all values so far allow
	witness witness  // the value that last narrowed them
	scales  scales
	mixed   bool // other values are numbers or dates, whatever the witness is

	field   int         // of the table, or -1 for a column with neither name nor values
	target  column.Type // that field's
	reading cell.Reading
}

// witness is a value and its place.
type witness struct {
	line  int64
	value string // or its start, if it is long
	fits  cell.Set
}

// place names a line, or a Parquet file's row.
func (p *part) place(line int64) string {
	if line == 0 {
		return p.File.String()
	}
	if p.format == parquetFormat {
		return fmt.Sprintf("%s: row %d", p.File, line)
	}
	return fmt.Sprintf("%s: line %d", p.File, line)
}

// named puts the file's name on an error.
func (p *part) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p.File, err)
}

// Open looks at the start of every file and settles one schema for all.
func Open(ctx context.Context, files []File, o Options) (*Input, error) {
	s, err := o.parse()
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("there is no source to read")
	}
	in := &Input{settings: s, prior: map[string]column.Field{}, objects: newObjects(o.Types, o.Prior)}
	for _, field := range o.Prior {
		in.prior[fold(field.Name)] = field
	}
	for _, file := range files {
		in.parts = append(in.parts, &part{File: file})
	}
	if err := in.open(ctx); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Input) open(ctx context.Context) error {
	err := in.inOrder(ctx, func(_ context.Context, submit func(*job) error) error {
		for _, p := range in.parts {
			sample := func(ctx context.Context, _ func(func() error) error) error { return in.sample(ctx, p) }
			if err := submit(&job{bytes: 2 * textfile.MaxFieldBytes, run: sample}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, p := range in.parts {
		p.before, in.total = in.total, in.total+p.Bytes
	}
	// What the samples leave open, the other rows may settle.
	if err = in.settle(); errors.As(err, new(undecided)) {
		return in.Survey(ctx)
	}
	return err
}

// Fields returns the table's columns.
func (in *Input) Fields() []column.Field { return slices.Clone(in.fields) }

// Read calls emit with every row, in source order and one call at a time. The
// vectors are valid only during the call; their Dicts stay as they are.
func (in *Input) Read(ctx context.Context, emit func([]*column.Vector) error) error {
	err := in.pass(ctx, &reader{in: in, emit: emit})
	if errors.Is(err, errMisfit) {
		if err := in.Survey(ctx); err != nil {
			return err
		}
		return ErrWidened
	}
	if err != nil {
		return err
	}
	in.done.Store(in.total)
	return in.report()
}

// Progress returns the share of the files that the current pass has been through.
func (in *Input) Progress() float64 { return float64(in.done.Load()) / float64(max(in.total, 1)) }

// Rows returns how many rows each file gave in the last Read.
func (in *Input) Rows() []int64 {
	rows := make([]int64, len(in.parts))
	for i, p := range in.parts {
		rows[i] = p.rows
	}
	return rows
}

// Rejected returns how many bad rows the last Read left out.
func (in *Input) Rejected() int { return in.tally.rejected }

// Close removes the temporary files.
func (in *Input) Close() error {
	err := in.tally.reset()
	for _, p := range in.parts {
		if p.pipe != nil && p.pipe.spool != nil {
			err = errors.Join(err, p.pipe.spool.Close())
			p.pipe.spool = nil
		}
	}
	return err
}

// visitor is what a pass does with each piece of a file. Its methods run on
// many goroutines, and return a step to take in source order.
type visitor interface {
	text(p *part, columns []partColumn, chunk *textfile.Chunk, b *bench) (step func() error, err error)
	// wants says whether to decode a Parquet column, and if wide numbers as digits.
	wants(c *partColumn) (decode, asText bool)
	// parquet may keep the vectors' memory, leaving other memory in its place.
	parquet(p *part, columns []partColumn, rows parquetRows, b *bench) (step func() error, err error)
}

// bench is the memory that one job works in.
type bench struct {
	grid      textfile.Grid
	converter cell.Converter
	parquet   parquetBench
}

// snapshot copies a file's columns, for jobs to read while steps change them.
func (p *part) snapshot() []partColumn {
	columns := make([]partColumn, len(p.columns))
	for i, c := range p.columns {
		columns[i] = *c
	}
	return columns
}

func (in *Input) pass(ctx context.Context, v visitor) error {
	in.done.Store(0)
	for _, p := range in.parts {
		p.rows = 0
	}
	defer func() { in.batches.free, in.chunks.free, in.benches.free = nil, nil, nil }()
	if err := in.tally.reset(); err != nil {
		return err
	}
	return in.inOrder(ctx, func(ctx context.Context, submit func(*job) error) error {
		for _, p := range in.parts {
			content, err := p.open(ctx)
			if err != nil {
				return p.named(err)
			}
			if p.format == parquetFormat {
				err = in.submitGroups(p, content, v, submit)
			} else {
				err = in.submitChunks(p, content, v, submit)
			}
			// Nothing was written, so closing cannot lose anything.
			if closing := submit(&job{finish: func() { _ = content.close() }}); err == nil {
				err = closing
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Untyped names the columns that are text only for want of a value. They may hold words for NULL, such as NA.
func (in *Input) Untyped() []string { return slices.Clone(in.untyped) }
