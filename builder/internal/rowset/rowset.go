// Package rowset reads columnar files as one run of rows under a table's present
// columns. It knows nothing of samples.
package rowset

import (
	"context"
	"fmt"
	"math"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
)

// Set is the rows of some files, one file after another. A row's position counts
// from the start of the first. It is safe for concurrent use.
type Set struct {
	Fields []column.Field
	Blocks []Block
	Rows   int64
	// BlockBytes is about the most memory that all columns of one block take.
	BlockBytes int64

	files []*file
	// supplier, if set, gives the fields from firstSupplied on.
	supplier      Supplier
	firstSupplied int
}

// Block is a run of rows that is decoded at once.
type Block struct {
	Start int64
	Rows  int

	file  *file
	index int
}

type file struct {
	*colfile.Reader
	columns []int // for each field, its column in the file or -1
}

// Open presents the named files as having these fields.
func Open(ctx context.Context, store blobs.Store, fields []column.Field, names ...string) (*Set, error) {
	s := &Set{Fields: fields}
	for _, name := range names {
		reader, err := colfile.Open(ctx, store, name)
		if err != nil {
			s.Close()
			return nil, err
		}
		f := &file{Reader: reader}
		s.files = append(s.files, f)
		if f.columns, err = Match(reader.Fields(), fields); err != nil {
			s.Close()
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for index := range reader.Blocks() {
			_, rows := reader.BlockSpan(index)
			s.Blocks = append(s.Blocks, Block{Start: s.Rows, Rows: rows, file: f, index: index})
			s.Rows += int64(rows)
		}
		s.BlockBytes = max(s.BlockBytes, reader.BlockBytes())
	}
	return s, nil
}

// Close releases the files. They were only read, so nothing can be lost.
func (s *Set) Close() {
	for _, f := range s.files {
		f.Close()
	}
}

// Read decodes one column of a block.
func (s *Set) Read(ctx context.Context, block Block, col int, into *column.Vector) error {
	if s.supplied(col) {
		return s.supplier.Read(ctx, block, col-s.firstSupplied, into)
	}
	from := block.file.columns[col]
	if from < 0 {
		into.FillNulls(s.Fields[col].Type, block.Rows)
		return nil
	}
	if err := block.file.Read(ctx, block.index, from, into); err != nil {
		return err
	}
	if field := s.Fields[col]; into.Type != field.Type && !into.Widen(into, field.Type) {
		return fmt.Errorf("column %q has a value that does not fit %s", field.Name, field.Type)
	}
	return nil
}

// Describe returns the bounds of a whole column and its number of NULLs.
func (s *Set) Describe(ctx context.Context, col int) (colfile.Guidepost, error) {
	if s.supplied(col) {
		return s.supplier.Describe(col - s.firstSupplied), nil
	}
	all := colfile.Guidepost{Min: math.Inf(1), Max: math.Inf(-1)}
	for _, f := range s.files {
		if f.columns[col] < 0 {
			all.Nulls += int(f.Rows())
			continue
		}
		blocks, err := f.Guideposts(ctx, f.columns[col])
		if err != nil {
			return all, err
		}
		for _, block := range blocks {
			all.Min, all.Max, all.Nulls = min(all.Min, block.Min), max(all.Max, block.Max), all.Nulls+block.Nulls
		}
	}
	return all, nil
}

// ReadBlock decodes every column of a block.
func (s *Set) ReadBlock(ctx context.Context, block Block, into []*column.Vector) error {
	for col, vector := range into {
		if err := s.Read(ctx, block, col, vector); err != nil {
			return err
		}
	}
	return nil
}

// Each calls visit with every block of one column, in order.
func (s *Set) Each(ctx context.Context, col int, visit func(start int64, values *column.Vector)) error {
	var values column.Vector
	for _, block := range s.Blocks {
		if err := s.Read(ctx, block, col, &values); err != nil {
			return err
		}
		visit(block.Start, &values)
	}
	return nil
}
