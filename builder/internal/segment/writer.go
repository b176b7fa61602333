// Package segment makes the files of one segment: it surveys the rows, shares
// the budget, draws the samples and writes them. It knows nothing of sources or
// of commits.
package segment

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// Plan is everything, besides the rows, that decides a segment's samples.
type Plan struct {
	Table       string
	Seed        uint64
	Fields      []column.Field
	ColumnSets  [][]string // the first is empty
	SamplesOnly bool
	// Budget is the segment's part of the TableBudget, which caps the bytes of
	// samples, strata and outliers together.
	Budget, TableBudget int64
	// Strict refuses a TableBudget that cannot hold two rows of each stratum.
	// Without it those rows are kept all the same.
	Strict bool
}

func (p Plan) setName(family int) string { return strings.Join(p.ColumnSets[family], ", ") }

// Writer holds the means of writing. None of them changes what is sampled.
type Writer struct {
	Store       blobs.Store
	FileName    func(label string) string
	MemoryBytes int64
	Workers     int
	BlockRows   int
	TempDir     string
	// Progress may be called concurrently.
	Progress func(stage string, done float64, rows int64)
}

// Fill produces a file's rows.
type Fill func(emit func([]*column.Vector) error) error

// Written is a stored file.
type Written struct {
	catalog.File
	// Nominal is its size in blocks of the default size. Budgets count this, so
	// that the block size does not change the samples.
	Nominal int64
}

// Put stores a columnar file.
func (w *Writer) Put(ctx context.Context, label string, fields []column.Field, fill Fill) (Written, error) {
	file := Written{File: catalog.File{Name: w.FileName(label)}}
	err := w.Store.Put(ctx, file.Name, func(out io.Writer) error {
		writers := []*colfile.Writer{colfile.NewWriter(out, fields, colfile.Options{BlockRows: w.BlockRows, Workers: w.Workers})}
		if cmp.Or(w.BlockRows, colfile.DefaultBlockRows) != colfile.DefaultBlockRows {
			writers = append(writers, colfile.NewWriter(io.Discard, fields, colfile.Options{Workers: w.Workers}))
		}
		err := encode(fill, writers...)
		file.Rows, file.Bytes, file.Nominal = writers[0].Rows(), writers[0].Bytes(), writers[len(writers)-1].Bytes()
		return err
	})
	return file, err
}

// measure returns the nominal size that a file would have.
func (w *Writer) measure(fields []column.Field, columns []*column.Vector) (int64, error) {
	writer := colfile.NewWriter(io.Discard, fields, colfile.Options{Workers: w.Workers})
	err := encode(whole(columns), writer)
	return writer.Bytes(), err
}

func whole(columns []*column.Vector) Fill {
	return func(emit func([]*column.Vector) error) error { return emit(columns) }
}

func encode(fill Fill, writers ...*colfile.Writer) error {
	err := fill(func(columns []*column.Vector) (err error) {
		for _, writer := range writers {
			err = errors.Join(err, writer.Append(columns))
		}
		return err
	})
	for _, writer := range writers {
		err = cmp.Or(err, writer.Close())
	}
	return err
}
