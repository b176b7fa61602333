package builder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/scratch"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/segment"
	"github.com/glimpse/glimpse/builder/internal/source"
	"github.com/glimpse/glimpse/catalog"
)

// feed is a stream of rows for a new base file.
type feed interface {
	// Read emits every row in order. The vectors are valid only during the call.
	Read(ctx context.Context, emit func([]*column.Vector) error) error
	Progress() float64
}

// batch is sources that have been read into a base file.
type batch struct {
	files       []*sourceFile
	samplesOnly bool

	segment          catalog.Segment // without samples
	store            blobs.Store     // holds the base file
	take             sampler         // nil where the samples are drawn from the base file
	fields           []column.Field
	untyped, learned []string
	rejected         int
	notes            []string
}

// read streams files into a base file for the table, unless an earlier attempt has.
func (j *job) read(ctx context.Context, table *catalog.Table, files []*sourceFile) (*batch, error) {
	if b := j.batch; b != nil {
		if slices.Equal(b.files, files) && b.samplesOnly == table.SamplesOnly && slices.Equal(b.fields, spelledAs(table.Columns, b.fields)) {
			return b, nil
		}
		if slices.ContainsFunc(files, func(f *sourceFile) bool { return f.pipe }) {
			return nil, j.conflict()
		}
	}
	b := &batch{files: files, samplesOnly: table.SamplesOnly}
	var opened []source.File
	for _, f := range files {
		opened, b.segment.Sources = append(opened, f.File), append(b.segment.Sources, f.record())
	}
	o := sourceOptions(table.Reading, settledColumns(table))
	o.Rejects, o.Stdin, o.Workers, o.TempDir = j.Rejects, j.Stdin, j.Workers, j.TempDir
	o.MemoryBytes = j.MemoryBytes
	in, err := source.Open(ctx, opened, o)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	writer, err := j.baseWriter(ctx, table)
	if err != nil {
		return nil, err
	}
	for err = source.ErrWidened; errors.Is(err, source.ErrWidened); {
		// A wrong column set or type should not wait for the last row.
		trial := *table
		if err := j.adoptColumns(&trial, in.Fields(), in.Untyped()...); err != nil {
			return nil, err
		}
		b.fields = spelledAs(trial.Columns, in.Fields())
		err = j.writeBase(ctx, writer, b.fields, in, &b.segment)
	}
	if err != nil {
		return nil, err
	}
	b.store, b.rejected, b.notes = writer.Store, in.Rejected(), in.Notes()
	b.untyped, b.learned = in.Untyped(), in.Learned()
	for i, rows := range in.Rows() {
		b.segment.Sources[i].Rows = rows
	}
	b.segment.ID, b.segment.Created = rand.Text(), j.started.UTC()
	if table.SamplesOnly {
		if err := b.settleWords(ctx); err != nil {
			return nil, err
		}
		b.segment.Reads = []catalog.Read{{Sources: len(files), Reading: table.Reading, Columns: without(b.fields, b.untyped)}}
	}
	j.batch = b
	return b, nil
}

// settleWords makes text of the untyped columns that hold words for NULL, such as
// NA. Statistics count those as values, and without base rows cannot be redone.
func (b *batch) settleWords(ctx context.Context) error {
	rows, err := rowset.Open(ctx, b.store, b.fields, b.segment.Base.Name)
	if err != nil {
		return err
	}
	defer rows.Close()
	var empty []string
	for _, name := range b.untyped {
		values, err := rows.Describe(ctx, column.Find(b.fields, name))
		if err != nil {
			return err
		}
		if int64(values.Nulls) == rows.Rows {
			empty = append(empty, name)
		}
	}
	b.untyped = empty
	return nil
}

// spelledAs returns fields with the letter case that their names have in columns.
// They also take a decimal's scale, since stored values can widen only to floats.
func spelledAs(columns, fields []column.Field) []column.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		col := column.Find(columns, field.Name)
		if col < 0 {
			continue
		}
		if fields[i].Name = columns[col].Name; columns[col].Type.IsDecimal() && field.Type.Widens(columns[col].Type) {
			fields[i].Type = columns[col].Type
		}
	}
	return fields
}

// baseWriter writes to the store, or to a temporary folder where base rows are not kept.
func (j *job) baseWriter(ctx context.Context, table *catalog.Table) (_ *segment.Writer, err error) {
	if !table.SamplesOnly {
		return j.writer, nil
	}
	if j.scratch == nil {
		if j.scratch, err = scratch.NewFolder(j.TempDir); err != nil {
			return nil, err
		}
	}
	writer := *j.writer
	writer.FileName = func(label string) string { return label + "-" + rand.Text() }
	folder, err := blobs.Open(ctx, j.scratch.Path())
	writer.Store = blobs.Unsynced(folder)
	return &writer, err
}

// writeBase stores a feed as the base file of a segment.
func (j *job) writeBase(ctx context.Context, writer *segment.Writer, fields []column.Field, in feed, into *catalog.Segment) error {
	base, err := writer.Put(ctx, "base", fields, func(emit func([]*column.Vector) error) error {
		var rows int64
		scaled, stored := make([]column.Vector, len(fields)), make([]*column.Vector, len(fields))
		return in.Read(ctx, func(columns []*column.Vector) error {
			rows += int64(columns[0].Len())
			j.report("reading", in.Progress(), rows)
			for col, field := range fields {
				if stored[col] = columns[col]; columns[col].Type == field.Type {
					continue
				}
				if stored[col] = &scaled[col]; !stored[col].Widen(columns[col], field.Type) {
					return fmt.Errorf("column %q is %s in the table, and the new rows have a value too large for that", field.Name, field.Type)
				}
			}
			return emit(stored)
		})
	})
	into.Base, into.Rows, into.NominalBytes = &base.File, base.Rows, base.Nominal
	return err
}
