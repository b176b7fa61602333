// Package colfile reads and writes a self-contained, checksummed file of typed
// columns, cut into blocks of rows. It knows nothing of tables or samples.
//
//	file     stripe…  (dictionary? index)…  footer  trailer  magic
//	stripe   the chunks of some blocks, column by column
//	chunk    one block of one column, in a form of package codec
//	index    for each block: gap to the chunk before, length, NULLs, [min, max]
//	footer   rows, block rows, columns, where the first column's sections start;
//	         for each column: name, type, length of dictionary, length of index;
//	         in format 2: the most text in a block, blocks, and the rows of each
//	trailer  format and length of the footer, 4 bytes each
//
// Everything but the magic is a section: its bytes, then their XXH3 hash plus
// the section's offset, so that sound bytes in the wrong place fail too. Numbers
// are varints or little-endian.
//
// What describes the file comes last, so that writing never seeks. A column's
// index and dictionary are read only when the column is, so opening is one small
// read. Stripes keep a column's chunks together for stores where each request is
// slow. The trailer has its own checksum, to tell a newer format from damage.
//
// Blocks have equally many rows, unless long text ends one early. Only a file
// with long text takes format 2, whose footer says where its blocks end.
package colfile

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/internal/codec"
)

// DefaultBlockRows makes a decoded block of one column 64 KiB at most.
const DefaultBlockRows = 8192

const (
	magic         = "glimpse\x1a"
	format        = 2
	checksumBytes = 8
	trailerBytes  = 8 + checksumBytes
	tailBytes     = trailerBytes + len(magic)

	// maxBlockRows bounds what a few bytes of a constant block make a reader allocate.
	maxBlockRows = 1 << 20
	// A block is held whole by whoever writes or reads it. So a file of many columns
	// has fewer rows a block, and a block ends with the row that brings its text
	// to blockTextBytes.
	maxBlockCells  = 1 << 21
	blockTextBytes = 4 << 20
	// Buffers that a very long value has grown past this are not kept for reuse.
	pooledBytes = 2 * blockTextBytes
	// Text is long where a block has more than this.
	longTextBytes = 512 << 10
	// A file's dictionaries are read whole before their first block, and held until
	// the file is written, so they stay small: each, and all together.
	maxDictEntries = 1 << 18
	maxDictBytes   = 8 << 20
	allDictsBytes  = 16 << 20
)

// ErrCorrupt marks a file that is damaged or cut short.
var ErrCorrupt = errors.New("corrupt file")

// Guidepost describes one block of one column. Min and Max are rounded outward
// and leave out NULLs. They are (+Inf, -Inf) without values, and (-Inf, +Inf)
// with a NaN and for strings.
type Guidepost struct {
	Min, Max float64
	Nulls    int
}

// extent places a section, with its checksum.
type extent struct{ offset, length int64 }

func (e extent) end() int64 { return e.offset + e.length }

func checksum(payload []byte, offset int64) uint64 { return xxh3.Hash(payload) + uint64(offset) }

// footer is what a reader knows before it reads any column.
type footer struct {
	rows      int64
	blockRows int
	fields    []column.Field
	dicts     []extent // empty but for strings
	indexes   []extent

	// Both are zero in format 1.
	mostText int64   // in any block
	ends     []int64 // of each block, in rows
}

func (f *footer) blocks() int {
	if f.ends != nil {
		return len(f.ends)
	}
	return int((f.rows + int64(f.blockRows) - 1) / int64(f.blockRows))
}

func (f *footer) span(block int) (start int64, rows int) {
	if f.ends == nil {
		start = int64(block) * int64(f.blockRows)
		return start, int(min(int64(f.blockRows), f.rows-start))
	}
	if block > 0 {
		start = f.ends[block-1]
	}
	return start, int(f.ends[block] - start)
}

func (f *footer) rowsOf(block int) int {
	_, rows := f.span(block)
	return rows
}

func (f *footer) blockOf(row int64) int {
	if f.ends == nil {
		return int(row / int64(f.blockRows))
	}
	block, _ := slices.BinarySearch(f.ends, row+1)
	return block
}

func (f *footer) format() uint32 {
	if f.ends == nil {
		return 1
	}
	return 2
}

func (f *footer) encode(start int64) []byte {
	out := binary.AppendUvarint(nil, uint64(f.rows))
	out = codec.AppendCount(codec.AppendCount(out, f.blockRows), len(f.fields))
	out = binary.AppendUvarint(out, uint64(start))
	for i, field := range f.fields {
		out = append(codec.AppendCount(out, len(field.Name)), field.Name...)
		out = binary.AppendUvarint(append(out, byte(field.Type)), uint64(f.dicts[i].length))
		out = binary.AppendUvarint(out, uint64(f.indexes[i].length))
	}
	if f.ends != nil {
		out = codec.AppendCount(binary.AppendUvarint(out, uint64(f.mostText)), len(f.ends))
		for block := range f.ends {
			out = codec.AppendCount(out, f.rowsOf(block))
		}
	}
	return out
}

// decodeFooter reads the footer that lies at an offset.
func decodeFooter(data []byte, offset int64, version uint32) (footer, error) {
	const minFieldBytes, minEntryBytes = 4, 3
	c := codec.NewCursor(data)
	f := footer{rows: int64(c.Number(1 << 62)), blockRows: c.Count(maxBlockRows)}
	n := c.Count(len(data) / minFieldBytes)
	if f.blockRows == 0 || n == 0 && f.rows > 0 {
		return f, codec.ErrMalformed
	}
	f.fields, f.dicts, f.indexes = make([]column.Field, n), make([]extent, n), make([]extent, n)
	last := extent{offset: int64(c.Number(uint64(offset)))}
	next := func() extent {
		last = extent{last.end(), int64(c.Number(uint64(offset - last.end())))}
		return last
	}
	for i := range n {
		f.fields[i] = column.Field{Name: string(c.Bytes(c.Count(c.Left()))), Type: column.Type(c.Byte())}
		f.dicts[i], f.indexes[i] = next(), next()
		if !f.fields[i].Type.Valid() || f.rows/int64(f.blockRows) > f.indexes[i].length/minEntryBytes {
			c.Fail()
		}
	}
	if last.end() != offset {
		c.Fail()
	}
	if version > 1 {
		f.decodeEnds(&c)
	}
	return f, c.Finish()
}

func (f *footer) decodeEnds(c *codec.Cursor) {
	f.mostText = int64(c.Number(1 << 62))
	f.ends = make([]int64, c.Count(c.Left()))
	var end int64
	for block := range f.ends {
		rows := c.Count(f.blockRows)
		if rows == 0 {
			c.Fail()
		}
		end += int64(rows)
		f.ends[block] = end
	}
	if end != f.rows {
		c.Fail()
	}
}

// index places and describes each block of one column.
type index struct {
	chunks     []extent
	guideposts []Guidepost
}

// bytes returns the memory that the index takes.
func (x *index) bytes() int64 { return 40 * int64(len(x.chunks)) }

func (x *index) encode(out []byte, t column.Type) []byte {
	var end int64
	for i, chunk := range x.chunks {
		post := x.guideposts[i]
		out = binary.AppendUvarint(out, uint64(chunk.offset-end))
		out = codec.AppendCount(binary.AppendUvarint(out, uint64(chunk.length)), post.Nulls)
		if t != column.String {
			out = binary.LittleEndian.AppendUint64(out, math.Float64bits(post.Min))
			out = binary.LittleEndian.AppendUint64(out, math.Float64bits(post.Max))
		}
		end = chunk.end()
	}
	return out
}

func (f *footer) decodeIndex(data []byte, col int) (*index, error) {
	c := codec.NewCursor(data)
	x := &index{chunks: make([]extent, f.blocks()), guideposts: make([]Guidepost, f.blocks())}
	var chunk extent
	limit := f.dicts[0].offset
	for i := range x.chunks {
		chunk.offset = chunk.end() + int64(c.Number(uint64(limit-chunk.end())))
		chunk.length = int64(c.Number(uint64(limit - chunk.offset)))
		post := Guidepost{Min: math.Inf(-1), Max: math.Inf(1), Nulls: c.Count(f.rowsOf(i))}
		if f.fields[col].Type != column.String {
			post.Min, post.Max = math.Float64frombits(c.Fixed()), math.Float64frombits(c.Fixed())
		}
		x.chunks[i], x.guideposts[i] = chunk, post
	}
	return x, c.Finish()
}
