package scan

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// File is an open file, seen with its table's columns.
type File struct {
	table   *Table
	name    string
	reader  *colfile.Reader
	columns []int // the file's column for each of the table's, or -1
	blocks  []atomic.Pointer[[]cached[column.Vector]]
}

func (t *Table) open(ctx context.Context, entry *catalog.File) (*File, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if file := t.files[entry.Name]; file != nil {
		return file, nil
	}
	reader, err := colfile.Open(ctx, t.snapshot.store, entry.Name)
	if err != nil {
		return nil, err
	}
	file := &File{table: t, name: entry.Name, reader: reader, blocks: make([]atomic.Pointer[[]cached[column.Vector]], len(t.Columns))}
	for _, field := range t.Columns {
		file.columns = append(file.columns, column.Find(reader.Fields(), field.Name))
	}
	if reader.Rows() != entry.Rows {
		reader.Close()
		return nil, file.corrupt("it has %d rows where the manifest says %d", reader.Rows(), entry.Rows)
	}
	t.files[entry.Name] = file
	return file, nil
}

func (f *File) corrupt(format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", f.name, colfile.ErrCorrupt, fmt.Sprintf(format, args...))
}

func (f *File) blockRows(block int) int {
	size := int64(f.reader.BlockRows())
	return int(min(size, f.reader.Rows()-int64(block)*size))
}

// block returns a decoded block. With a spare vector it decodes into that, so
// that a long scan does not flush the cache.
func (f *File) block(ctx context.Context, block, col int, spare *column.Vector) (*column.Vector, error) {
	slots := f.blocks[col].Load()
	if slots != nil {
		if vector := (*slots)[block].get(); vector != nil {
			return vector, nil
		}
	}
	if spare != nil {
		return spare, f.decode(ctx, block, col, spare)
	}
	vector := new(column.Vector)
	if err := f.decode(ctx, block, col, vector); err != nil {
		return nil, err
	}
	if slots == nil {
		fresh := make([]cached[column.Vector], f.reader.Blocks())
		f.blocks[col].CompareAndSwap(nil, &fresh)
		slots = f.blocks[col].Load()
	}
	bytes := vector.Bytes()
	if vector.Dict != nil && vector.Dict.Len() <= vector.Len() {
		bytes += vector.Dict.Bytes() // it may be the block's own
	}
	(*slots)[block].put(f.table.snapshot.cache, vector, bytes)
	return vector, nil
}

func (f *File) decode(ctx context.Context, block, col int, into *column.Vector) error {
	want := f.table.Columns[col].Type
	if f.columns[col] < 0 {
		into.FillNulls(want, f.blockRows(block))
		return nil
	}
	if err := f.reader.Read(ctx, block, f.columns[col], into); err != nil {
		return err
	}
	return f.widen(into, want)
}

// widen gives the numbers of an older segment the type of its table.
func (f *File) widen(v *column.Vector, want column.Type) error {
	if stored := v.Type; stored != want && !(stored.Widens(want) && v.Widen(v, want)) {
		return f.corrupt("it holds %s where the manifest says %s", stored, want)
	}
	return nil
}
