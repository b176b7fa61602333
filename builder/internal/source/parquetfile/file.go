// Package parquetfile reads the columns of a Parquet file into vectors, a page
// at a time. It knows nothing of other files or of the table they make.
package parquetfile

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go/format"

	"github.com/glimpse/glimpse/blobs/column"
)

// ErrOverflow says that a column of numbers must be read as text to keep them.
var ErrOverflow = errors.New("a number does not fit in 64 signed bits")

// Options say how to read a file.
type Options struct {
	// ReadAhead is the size of the buffer that each leaf is read through.
	ReadAhead int
	// PageBytes limits the pages that the cursors of one row group hold. 0 is no limit.
	PageBytes int64
	// FlatOnly leaves out structs, lists and maps.
	FlatOnly bool
	// BinarySingles keeps a FLOAT's exact value, and not that of its shortest spelling.
	BinarySingles bool
}

// Column is a column that can be read. A list or a map is JSON text.
type Column struct {
	Name string
	Top  string      // the name of the outermost struct that it is a field of, or its own
	Type column.Type // 0 for a column of the null type, which is not to be read
	// Wide marks integers and decimals that may pass int64.
	Wide bool

	node *node
}

// File is an open Parquet file. It is safe for concurrent use.
type File struct {
	Options
	Columns []Column
	// LeftOut names the columns that no type can hold, each with what it is.
	LeftOut []string
	Groups  []*Group

	from   io.ReaderAt
	leaves []*node
}

// Group is a row group, to be read once.
type Group struct {
	Rows int64

	file *File
	meta *groupMeta
	held atomic.Int64 // bytes of pages
}

// guard turns a panic into an error: the sizes and offsets in a damaged file
// can send a decoder out of bounds.
func guard(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is corrupt: %v", cause)
	}
}

// Open reads the footer.
func Open(from io.ReaderAt, size int64, o Options) (_ *File, err error) {
	defer guard(&err)
	meta, err := readFooter(from, size)
	if errors.Is(err, errEncrypted) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	f, root := &File{Options: o, from: from}, &node{SchemaElement: &meta.Schema[0]}
	if _, err := f.grow(root, meta.Schema[1:], 0); err != nil {
		return nil, err
	}
	f.describe(root, "", "")
	var rows int64
	for i := range meta.Groups {
		g := &Group{Rows: meta.Groups[i].Rows, file: f, meta: &meta.Groups[i]}
		for _, c := range f.Columns {
			if err := g.check(c, size); err != nil {
				return nil, err
			}
		}
		f.Groups, rows = append(f.Groups, g), rows+g.Rows
	}
	if meta.Rows > rows {
		return nil, fmt.Errorf("the Parquet file is corrupt: its row groups hold %d of its %d rows", rows, meta.Rows)
	}
	return f, nil
}

func (g *Group) check(c Column, fileBytes int64) error {
	for _, leaf := range g.file.leaves[c.node.firstLeaf:c.node.endLeaf] {
		switch chunk := g.chunk(leaf.firstLeaf); {
		case chunk.Codec == format.Lz4:
			return fmt.Errorf("column %q has Parquet's legacy LZ4 compression, which cannot be read; write the file again with LZ4_RAW, zstd or snappy", c.Name)
		case chunk.StoredBytes > fileBytes:
			return fmt.Errorf("the Parquet file is corrupt: column %q is larger than the file", c.Name)
		case g.Rows < 0 || chunk.Values < g.Rows || chunk.Values > g.Rows && leaf.repetition == 0:
			return fmt.Errorf("the Parquet file is corrupt: column %q has %d values in a row group of %d rows", c.Name, chunk.Values, g.Rows)
		}
	}
	return nil
}

func (g *Group) chunk(leaf int) *chunkMeta { return &g.meta.Columns[leaf].Meta }

// Bytes returns the size of a column's pages in the group, uncompressed.
func (g *Group) Bytes(c Column) (bytes int64) {
	for leaf := c.node.firstLeaf; leaf < c.node.endLeaf; leaf++ {
		bytes += max(g.chunk(leaf).UnpackedBytes, 0)
	}
	return bytes
}

// reserve raises the bytes that a cursor holds for one purpose to those it needs.
func (g *Group) reserve(holds *int64, needs int64) error {
	if needs <= *holds {
		return nil
	}
	total := g.held.Add(needs - *holds)
	*holds = needs
	if g.file.PageBytes > 0 && total > g.file.PageBytes {
		return fmt.Errorf("the pages of a row group take %s or more to unpack; raise --memory, or write the file with smaller row groups", humanize.Bytes(uint64(total)))
	}
	return nil
}
