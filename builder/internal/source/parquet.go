package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
	"github.com/glimpse/glimpse/builder/internal/source/parquetfile"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

const (
	parquetBatchRows  = 32768
	parquetBatchBytes = 8 << 20
	// pageBytes is about what a cursor holds: a page and a dictionary, which
	// writers keep near 1 MiB each, stored and decoded.
	pageBytes = 4 << 20
)

// parquetRows is a run of rows of a Parquet file, in the file's own types.
type parquetRows struct {
	first   int64 // from 1
	count   int
	vectors []column.Vector // meaningful where the visitor wants the column
	cut     []int           // columns that lost nanoseconds
}

type parquetBench struct {
	cursors []parquetfile.Cursor
	vectors []column.Vector
}

func openParquet(p *part, c *content) (*parquetfile.File, error) {
	// Reading ahead spares S3 a request for each small page.
	readAhead := 16 << 10
	if c.remote {
		readAhead = min(1<<20, (64<<20)/max(len(p.columns), 1))
	}
	return parquetfile.Open(c, c.size, readAhead)
}

func (in *Input) submitGroups(p *part, c *content, v visitor, submit func(*job) error) error {
	file, err := openParquet(p, c)
	if err != nil {
		return p.named(err)
	}
	columns := p.snapshot()
	if !slices.EqualFunc(file.Columns, columns, func(now parquetfile.Column, was partColumn) bool {
		return now.Name == was.name && now.Type == was.native
	}) {
		return p.named(errChanged)
	}
	var total, first int64
	for _, group := range file.Groups {
		total += group.Rows
	}
	for i := range file.Groups {
		g := &groupReader{in: in, part: p, columns: columns, file: file, group: &file.Groups[i], first: first, total: total, visitor: v}
		first += g.group.Rows
		if err := submit(&job{bytes: g.plan(), run: g.run}); err != nil {
			return err
		}
	}
	return nil
}

// groupReader takes a visitor through one row group.
type groupReader struct {
	in           *Input
	part         *part
	columns      []partColumn
	file         *parquetfile.File
	group        *parquetfile.Group
	first, total int64 // rows of the file: before the group, and in all
	visitor      visitor
	batchRows    int
}

// plan sizes the batches, and returns the memory that reading will take.
func (g *groupReader) plan() (bytes int64) {
	var stored int64
	for _, c := range g.file.Columns {
		stored += g.group.Bytes(c)
		bytes += min(2*g.group.Bytes(c), pageBytes)
	}
	rowBytes := max(stored/max(g.group.Rows, 1), 8*int64(len(g.columns)), 1)
	g.batchRows = max(1, g.in.batchRows(g.part, int(min(parquetBatchRows, parquetBatchBytes/rowBytes))))
	return bytes + rowBytes*min(g.group.Rows, (jobBacklog+2)*int64(g.batchRows))
}

func (g *groupReader) run(_ context.Context, deliver func(func() error) error) error {
	b := g.in.benches.get()
	defer g.in.benches.put(b)
	for len(b.parquet.cursors) < len(g.columns) {
		b.parquet.cursors = append(b.parquet.cursors, parquetfile.Cursor{})
		b.parquet.vectors = append(b.parquet.vectors, column.Vector{})
	}
	var wanted []int
	for i := range g.columns {
		if decode, asText := g.visitor.wants(&g.columns[i]); decode {
			wanted = append(wanted, i)
			b.parquet.cursors[i].Open(g.group, g.file.Columns[i], asText)
		}
	}
	for at := int64(0); at < g.group.Rows; at += int64(g.batchRows) {
		rows := parquetRows{first: g.first + at + 1, count: int(min(int64(g.batchRows), g.group.Rows-at)), vectors: b.parquet.vectors}
		if err := g.decode(&b.parquet, wanted, &rows); errors.Is(err, parquetfile.ErrOverflow) {
			return g.in.misfit(g.part)
		} else if err != nil {
			return g.part.named(err)
		}
		step, err := g.visitor.parquet(g.part, g.columns, rows, b)
		if err != nil {
			return err
		}
		done := g.part.before + int64(float64(g.part.Bytes)*float64(rows.first-1+int64(rows.count))/float64(g.total))
		if err := deliver(func() error { g.in.done.Store(done); return step() }); err != nil {
			return err
		}
	}
	return nil
}

// decode reads the next rows. The jobs after a long row group soon stall on
// their backlog, so such a group spreads its columns over the workers instead.
func (g *groupReader) decode(b *parquetBench, wanted []int, rows *parquetRows) error {
	faults := make([]error, len(wanted))
	var next atomic.Int64
	work := func() {
		for n := int(next.Add(1) - 1); n < len(wanted); n = int(next.Add(1) - 1) {
			faults[n] = b.cursors[wanted[n]].Read(rows.count, &b.vectors[wanted[n]])
		}
	}
	var team sync.WaitGroup
	if g.group.Rows > (jobBacklog+1)*int64(g.batchRows) {
		for range min(g.in.Workers, len(wanted)) - 1 {
			team.Go(work)
		}
	}
	work()
	team.Wait()
	for _, i := range wanted {
		if b.cursors[i].CutNanoseconds() {
			rows.cut = append(rows.cut, i)
		}
	}
	return cmp.Or(faults...)
}

// spell writes a vector's values as cells, for reading as another type.
func spell(v *column.Vector, g *textfile.Grid) []cell.Span {
	g.Reset(1)
	for row := range v.Len() {
		var span cell.Span
		if !v.IsNull(row) {
			span = g.Add([]byte(v.Value(row).String()), cell.Bare)
		}
		g.Columns[0] = append(g.Columns[0], span)
	}
	return g.Columns[0]
}

// areExactFloats reports whether the integers survive becoming floats.
func areExactFloats(ints []int64) bool {
	return !slices.ContainsFunc(ints, func(n int64) bool { return float64(n) >= 1<<63 || int64(float64(n)) != n })
}
