package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/catalog"
)

// filesOpenedAtOnce is enough to hide the latency of a remote store.
const filesOpenedAtOnce = 16

// File is an open file, seen with its table's columns.
type File struct {
	*storedFile
	table   *Table
	columns []int                        // the file's column for each of the table's, or -1
	blocks  []atomic.Pointer[blockSlots] // for each of the table's columns, once it is read
}

func (t *Table) opened(entry *catalog.File) *File {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.files[entry.Name]
}

func (t *Table) open(ctx context.Context, entry *catalog.File) (*File, error) {
	if file := t.opened(entry); file != nil {
		return file, nil
	}
	stored, err := t.shelf.open(ctx, entry.Name)
	if err != nil {
		return nil, err
	}
	file := &File{storedFile: stored, table: t, columns: findColumns(stored.reader.Fields(), t.Columns), blocks: make([]atomic.Pointer[blockSlots], len(t.Columns))}
	if rows := stored.reader.Rows(); rows != entry.Rows {
		return nil, errors.Join(file.corrupt("it has %d rows where the manifest says %d", rows, entry.Rows), t.shelf.release(stored))
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.held[entry.Name] != nil {
		stored.release() // the table is one user, however often it opens a file
	}
	t.held[entry.Name], t.files[entry.Name] = stored, cmp.Or(t.files[entry.Name], file)
	return t.files[entry.Name], nil
}

// openAll opens files side by side.
func (t *Table) openAll(ctx context.Context, entries []*catalog.File) ([]*File, error) {
	files := make([]*File, len(entries))
	var closed []int
	for i, entry := range entries {
		files[i] = t.opened(entry)
		if files[i] == nil {
			closed = append(closed, i)
		}
	}
	return files, parallel.Each(ctx, filesOpenedAtOnce, len(closed), func(_, task int) (err error) {
		files[closed[task]], err = t.open(ctx, entries[closed[task]])
		return err
	})
}

// findColumns returns where each wanted column stands in a file, or -1.
func findColumns(stored, wanted []column.Field) []int {
	columns := make([]int, len(wanted))
	for i, field := range wanted {
		columns[i] = i
		if i >= len(stored) || stored[i].Name != field.Name {
			columns[i] = column.Find(stored, field.Name)
		}
		// A column of only NULLs is stored as text, until an append gives it a type.
		if columns[i] >= 0 && stored[columns[i]].Type == column.String && field.Type != column.String {
			columns[i] = -1
		}
	}
	return columns
}

func (f *File) corrupt(format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", f.name, colfile.ErrCorrupt, fmt.Sprintf(format, args...))
}

// slot returns the place in the cache for a block of a table's column.
func (f *File) slot(block, col int) *cached[column.Vector] {
	slots := f.blocks[col].Load()
	if slots == nil {
		slots = f.slots(typedColumn{f.columns[col], f.table.Columns[col].Type})
		f.blocks[col].Store(slots)
	}
	return &(*slots)[block]
}

func (f *File) decode(ctx context.Context, block, col int, into *column.Vector) error {
	want := f.table.Columns[col].Type
	if f.columns[col] < 0 {
		_, rows := f.reader.BlockSpan(block)
		into.FillNulls(want, rows)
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
