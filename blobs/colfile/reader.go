package colfile

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/internal/codec"
)

// openBytes from the end of a file hold the footer of some 200 columns.
const openBytes = 4 << 10

// scratch is the memory that one read needs.
type scratch struct {
	section []byte
	decoder codec.Decoder
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Reader reads one file. It is safe for concurrent use.
type Reader struct {
	object  blobs.Object
	name    string // with the store's, for messages
	footer  footer
	indexes []lazy[index]
	dicts   []lazy[column.Dict]
	keep    func(*Part)
	kept    []atomic.Pointer[index] // without keep
}

// Part is a column's index or dictionary. A Reader loads it again if nothing
// holds it any longer.
type Part struct {
	Dict  *column.Dict // nil for an index
	Bytes int64        // of an index
	index *index
}

// KeepWith leaves it to keep, which may be called concurrently, to hold each Part
// that is loaded. Otherwise the Reader holds the indexes, and the vectors that
// were read hold the dictionaries. It must come before any read.
func (r *Reader) KeepWith(keep func(*Part)) { r.keep = keep }

// lazy finds a loaded value again for as long as something else holds it.
type lazy[T any] struct {
	value   atomic.Pointer[weak.Pointer[T]]
	loading sync.Mutex
}

func (l *lazy[T]) held() *T {
	if pointer := l.value.Load(); pointer != nil {
		return pointer.Value()
	}
	return nil
}

func (l *lazy[T]) get(load func() (*T, error)) (*T, error) {
	if value := l.held(); value != nil {
		return value, nil
	}
	l.loading.Lock()
	defer l.loading.Unlock()
	if value := l.held(); value != nil {
		return value, nil
	}
	value, err := load()
	if err == nil {
		l.value.Store(new(weak.Make(value)))
	}
	return value, err
}

// Open reads a file's footer.
func Open(ctx context.Context, store blobs.Store, name string) (*Reader, error) {
	object, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	r := &Reader{object: object, name: name + " in " + store.String()}
	if err := r.readFooter(ctx); err != nil {
		object.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) readFooter(ctx context.Context) error {
	size := r.object.Size()
	if size < int64(tailBytes) {
		return r.corrupt("it has only %d bytes", size)
	}
	end := make([]byte, min(size, openBytes))
	if err := r.readAt(ctx, end, size-int64(len(end))); err != nil {
		return err
	}
	end, tail := end[:len(end)-tailBytes], end[len(end)-tailBytes:]
	if string(tail[trailerBytes:]) != magic {
		return r.corrupt("it is cut short, or glimpse did not write it")
	}
	trailer, err := r.unseal(tail[:trailerBytes], size-int64(tailBytes))
	if err != nil {
		return err
	}
	version, length := binary.LittleEndian.Uint32(trailer), int64(binary.LittleEndian.Uint32(trailer[4:]))
	if version > format {
		return fmt.Errorf("%s has format %d, and this glimpse reads up to format %d: use a newer glimpse", r.name, version, format)
	}
	at := extent{size - int64(tailBytes) - length, length}
	if version == 0 || at.offset < 0 {
		return r.corrupt("its trailer is malformed")
	}
	var data []byte
	if length <= int64(len(end)) {
		data, err = r.unseal(end[len(end)-int(length):], at.offset)
	} else {
		data, err = r.readSection(ctx, at, new(scratch))
	}
	if err != nil {
		return err
	}
	if r.footer, err = decodeFooter(data, at.offset, version); err != nil {
		return r.corrupt("footer: %v", err)
	}
	columns := len(r.footer.fields)
	r.indexes, r.dicts, r.kept = make([]lazy[index], columns), make([]lazy[column.Dict], columns), make([]atomic.Pointer[index], columns)
	return nil
}

func (r *Reader) corrupt(format string, args ...any) error {
	return fmt.Errorf("%w %s: %s; restore it, or drop its table and build it again", ErrCorrupt, r.name, fmt.Sprintf(format, args...))
}

func (r *Reader) readAt(ctx context.Context, p []byte, offset int64) error {
	err := r.object.ReadAt(ctx, p, offset)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return r.corrupt("it ends before byte %d", offset+int64(len(p)))
	}
	return err
}

func (r *Reader) unseal(section []byte, offset int64) ([]byte, error) {
	end := len(section) - checksumBytes
	if end < 0 || binary.LittleEndian.Uint64(section[end:]) != checksum(section[:end], offset) {
		return nil, r.corrupt("the %d bytes at offset %d fail their checksum", len(section), offset)
	}
	return section[:end], nil
}

func (r *Reader) readSection(ctx context.Context, at extent, s *scratch) ([]byte, error) {
	s.section = column.Resize(s.section, int(at.length))
	if err := r.readAt(ctx, s.section, at.offset); err != nil {
		return nil, err
	}
	return r.unseal(s.section, at.offset)
}

// decodeSection hands a column's section to decode, once its checksum holds.
func (r *Reader) decodeSection(ctx context.Context, col int, at extent, decode func([]byte, *codec.Decoder) error) error {
	s := scratches.Get().(*scratch)
	if r.footer.mostText <= pooledBytes || r.footer.fields[col].Type != column.String {
		defer scratches.Put(s)
	}
	data, err := r.readSection(ctx, at, s)
	if err != nil {
		return err
	}
	if err := decode(data, &s.decoder); err != nil {
		return r.corrupt("column %q at offset %d: %v", r.footer.fields[col].Name, at.offset, err)
	}
	return nil
}

// Fields returns the columns. The caller must not change them.
func (r *Reader) Fields() []column.Field { return r.footer.fields }

// Rows returns the number of rows.
func (r *Reader) Rows() int64 { return r.footer.rows }

// BlockRows returns the most rows in a block.
func (r *Reader) BlockRows() int { return r.footer.blockRows }

// BlockSpan returns a block's first row and its number of rows.
func (r *Reader) BlockSpan(block int) (start int64, rows int) { return r.footer.span(block) }

// BlockOf returns the block that holds a row.
func (r *Reader) BlockOf(row int64) int { return r.footer.blockOf(row) }

// BlockBytes returns about the most memory that all columns of one block take.
func (r *Reader) BlockBytes() int64 {
	return 8*min(r.footer.rows, int64(r.footer.blockRows))*int64(len(r.footer.fields)) + r.footer.mostText
}

// Blocks returns the number of blocks.
func (r *Reader) Blocks() int { return r.footer.blocks() }

// Close releases the file. Vectors that were read stay valid.
func (r *Reader) Close() error { return r.object.Close() }

func (r *Reader) index(ctx context.Context, col int) (*index, error) {
	if col < 0 || col >= len(r.indexes) {
		return nil, fmt.Errorf("%s has no column %d", r.name, col)
	}
	return r.indexes[col].get(func() (x *index, err error) {
		err = r.decodeSection(ctx, col, r.footer.indexes[col], func(data []byte, _ *codec.Decoder) (err error) {
			x, err = r.footer.decodeIndex(data, col)
			return err
		})
		switch {
		case err != nil:
		case r.keep != nil:
			r.keep(&Part{Bytes: x.bytes(), index: x})
		default:
			r.kept[col].Store(x)
		}
		return x, err
	})
}

// dict returns the file's dictionary for a string column, and nil for any other.
func (r *Reader) dict(ctx context.Context, col int) (*column.Dict, error) {
	if r.footer.fields[col].Type != column.String {
		return nil, nil
	}
	return r.dicts[col].get(func() (dict *column.Dict, err error) {
		err = r.decodeSection(ctx, col, r.footer.dicts[col], func(data []byte, d *codec.Decoder) (err error) {
			dict, err = d.Dict(data, maxDictEntries)
			return err
		})
		if err == nil && r.keep != nil {
			r.keep(&Part{Dict: dict})
		}
		return dict, err
	})
}

// Guideposts describes each block of a column. The caller must not change them.
func (r *Reader) Guideposts(ctx context.Context, col int) ([]Guidepost, error) {
	x, err := r.index(ctx, col)
	if err != nil {
		return nil, err
	}
	return x.guideposts, nil
}

// Read decodes one block of one column, reusing into's memory. Nulls is empty
// where the block has none, and values under NULL are finite. All blocks on the
// file's dictionary get the same Dict.
func (r *Reader) Read(ctx context.Context, block, col int, into *column.Vector) error {
	return r.Pick(ctx, block, col, nil, into)
}

// Pick is Read for only some rows of the block, or with nil for all. A few rows take much less time.
func (r *Reader) Pick(ctx context.Context, block, col int, rows []int32, into *column.Vector) error {
	x, err := r.index(ctx, col)
	if err != nil {
		return err
	}
	if block < 0 || block >= len(x.chunks) {
		return fmt.Errorf("%s has no block %d", r.name, block)
	}
	for _, row := range rows {
		if row < 0 || int(row) >= r.footer.rowsOf(block) {
			return fmt.Errorf("block %d of %s has no row %d", block, r.name, row)
		}
	}
	decode := func(dict *column.Dict) error {
		return r.decodeSection(ctx, col, x.chunks[block], func(data []byte, d *codec.Decoder) error {
			if rows != nil {
				return d.Pick(data, r.footer.fields[col].Type, r.footer.rowsOf(block), rows, dict, into)
			}
			return d.Block(data, r.footer.fields[col].Type, r.footer.rowsOf(block), dict, into)
		})
	}
	// Only decoding tells whether a block needs the file's dictionary.
	if err := decode(cmp.Or(r.dicts[col].held(), unloaded)); into.Dict != unloaded {
		return err
	}
	if into.Dict, err = r.dict(ctx, col); err != nil {
		return err
	}
	return decode(into.Dict)
}

// unloaded stands in for a file's dictionary that nothing holds.
var unloaded = new(column.Dict)

// ReadAll decodes a whole column.
func (r *Reader) ReadAll(ctx context.Context, col int) (*column.Vector, error) {
	x, err := r.index(ctx, col)
	if err != nil {
		return nil, err
	}
	all := &column.Vector{Type: r.footer.fields[col].Type}
	if len(x.chunks) == 0 {
		all.Dict, err = r.dict(ctx, col)
		return all, err
	}
	if err := r.Read(ctx, 0, col, all); err != nil {
		return nil, err
	}
	var part column.Vector
	var rows []int32
	for block := 1; block < len(x.chunks); block++ {
		if err := r.Read(ctx, block, col, &part); err != nil {
			return nil, err
		}
		for len(rows) < part.Len() {
			rows = append(rows, int32(len(rows)))
		}
		all.AppendRows(&part, rows[:part.Len()])
	}
	return all, nil
}
