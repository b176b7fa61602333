// Package parquetfile reads the flat columns of a Parquet file into vectors, a
// page at a time. It knows nothing of other files or of the table they make.
package parquetfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/glimpse/glimpse/blobs/column"
)

// ErrOverflow says that a column of integers must be read as text to keep them.
var ErrOverflow = errors.New("an integer does not fit in 64 signed bits")

// Column is a column that can be read.
type Column struct {
	Name string
	Type column.Type // 0 for a column of the null type, which is not to be read
	// Wide marks integers that may pass int64.
	Wide bool

	leaf     int
	optional bool
	stored   storage
}

// File is an open Parquet file. It is safe for concurrent use.
type File struct {
	Columns []Column
	// LeftOut names the columns that no type can hold, each with what it is.
	LeftOut []string
	Groups  []Group

	from      io.ReaderAt
	readAhead int
}

// Group is a row group.
type Group struct {
	Rows int64

	file   *File
	chunks []parquet.ColumnChunk
	meta   []format.ColumnChunk
}

// guard turns a panic into an error: the sizes and offsets in a damaged file
// can send a decoder out of bounds.
func guard(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is corrupt: %v", cause)
	}
}

// Open reads the footer. Each Cursor will hold a buffer of readAhead bytes.
func Open(from io.ReaderAt, size int64, readAhead int) (_ *File, err error) {
	defer guard(&err)
	file, err := parquet.OpenFile(from, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	meta := file.Metadata()
	f := &File{from: from, readAhead: readAhead}
	f.describe(meta.Schema)
	var rows int64
	for i, group := range file.RowGroups() {
		g := Group{Rows: group.NumRows(), file: f, chunks: group.ColumnChunks(), meta: meta.RowGroups[i].Columns}
		for _, c := range f.Columns {
			switch chunk := &g.meta[c.leaf].MetaData; {
			case chunk.Codec == format.Lz4:
				return nil, fmt.Errorf("column %q has Parquet's legacy LZ4 compression, which cannot be read; write the file again with LZ4_RAW, zstd or snappy", c.Name)
			case chunk.TotalCompressedSize > size:
				return nil, fmt.Errorf("the Parquet file is corrupt: column %q is larger than the file", c.Name)
			case chunk.NumValues != g.Rows || g.Rows < 0:
				return nil, fmt.Errorf("the Parquet file is corrupt: column %q has %d values in a row group of %d rows", c.Name, chunk.NumValues, g.Rows)
			}
		}
		f.Groups, rows = append(f.Groups, g), rows+g.Rows
	}
	if meta.NumRows > rows {
		return nil, fmt.Errorf("the Parquet file is corrupt: its row groups hold %d of its %d rows", rows, meta.NumRows)
	}
	return f, nil
}

// describe walks the schema, which is a tree in depth-first order.
func (f *File) describe(schema []format.SchemaElement) {
	leaf := 0
	for at := 1; at < len(schema); {
		top, first := &schema[at], leaf
		for pending := 1; pending > 0; at++ {
			children := int(schema[at].NumChildren.V)
			if pending += children - 1; children == 0 && schema[at].Type.Valid {
				leaf++
			}
		}
		stored, unsupported := storageOf(top)
		if unsupported != "" {
			f.LeftOut = append(f.LeftOut, fmt.Sprintf("%q (%s)", top.Name, unsupported))
			continue
		}
		f.Columns = append(f.Columns, Column{Name: top.Name, Type: stored.result(), Wide: stored.wide(), leaf: first, optional: top.RepetitionType.V == format.Optional, stored: stored})
	}
}

// Bytes returns the size of a column's pages in the group, uncompressed.
func (g *Group) Bytes(c Column) int64 { return max(g.meta[c.leaf].MetaData.TotalUncompressedSize, 0) }
