package shuffle

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

// A row travels as a record, so that moving it costs one cache miss and not one
// for each column:
//
//	place  uint32  its row in the output
//	size   uint32  of the whole record
//	then for each column its value and, if it has NULLs, a byte that is 1 for one
//	then the texts that are not in the column's shared dictionary, each after its uint32 length
//
// An integer takes only the bytes that its distance from the column's least value
// needs. A string's value is a code of the shared dictionary, or inlineText plus
// the offset of its text in the record.
const (
	headerBytes = 8
	inlineText  = 1 << 31
	// Integers are moved as whole words, so a buffer needs this room past its end.
	slack = 8
)

var le = binary.LittleEndian

type format struct {
	slots []slot
	width int // without texts
}

// slot is one column's place in a record.
type slot struct {
	kind          column.Type
	offset, bytes int
	nullable      bool
	least         int64
	shared        *column.Dict
}

// narrow fits the slot to integers from low to high, if both are of less than this size.
func (s *slot) narrow(low, high, limit float64) {
	if math.Abs(low) < limit && math.Abs(high) < limit {
		s.least = int64(low)
		s.bytes = max(1, (bits.Len64(uint64(int64(high)-s.least))+7)/8)
	}
}

func newFormat(ctx context.Context, set *rowset.Set) (*format, error) {
	f := &format{width: headerBytes}
	for col, field := range set.Fields {
		values, err := set.Describe(ctx, col)
		if err != nil {
			return nil, err
		}
		s := slot{kind: field.Type, offset: f.width, bytes: 8, nullable: values.Nulls > 0}
		switch {
		case field.Type == column.Bool:
			s.bytes = 1
		case field.Type == column.String:
			// In most files the first block's dictionary serves every block.
			var first column.Vector
			if err := set.Read(ctx, set.Blocks[0], col, &first); err != nil {
				return nil, err
			}
			s.bytes, s.shared = 4, first.Dict
		case field.Type.IsDecimal():
			// The bounds are in real units, and scaling them back may round.
			one := float64(field.Type.One())
			s.narrow(math.Floor(values.Min*one)-1, math.Ceil(values.Max*one)+1, 1<<50)
		case field.Type != column.Float:
			s.narrow(values.Min, values.Max, 1<<62)
		}
		if f.width += s.bytes; s.nullable {
			f.width++
		}
		f.slots = append(f.slots, s)
	}
	return f, nil
}

// encode writes the fixed part of a record for each of rows, end to end, and
// leaves the headers to the caller. What an integer's word overwrites is a later
// column or a header.
func (f *format) encode(records []byte, columns []*column.Vector, rows []int32) []byte {
	width := f.width
	records = column.Resize(records, width*len(rows)+slack)[:width*len(rows)]
	for col, v := range columns {
		s := f.slots[col]
		out := records[s.offset:]
		switch v.Type {
		case column.Bool:
			for i, row := range rows {
				out[i*width] = v.Bools[row]
			}
		case column.String:
			for i, row := range rows {
				le.PutUint32(out[i*width:i*width+4], v.Codes[row])
			}
		case column.Float:
			for i, row := range rows {
				le.PutUint64(out[i*width:i*width+8], math.Float64bits(v.Floats[row]))
			}
		default:
			for i, row := range rows {
				le.PutUint64(out[i*width:i*width+8], uint64(v.Ints[row]-s.least))
			}
		}
		if s.nullable {
			for i, row := range rows {
				if out[i*width+s.bytes] = 0; len(v.Nulls) > 0 {
					out[i*width+s.bytes] = v.Nulls[row]
				}
			}
		}
	}
	return records
}

// unshared lists the string columns whose codes mean nothing outside this block.
func (f *format) unshared(columns []*column.Vector) (cols []int) {
	for col, v := range columns {
		if v.Type == column.String && v.Dict != f.slots[col].shared {
			cols = append(cols, col)
		}
	}
	return cols
}

// inline appends to a record the texts of the unshared columns.
func (f *format) inline(record []byte, columns []*column.Vector, unshared []int, row int32) []byte {
	for _, col := range unshared {
		text := ""
		if v := columns[col]; !v.IsNull(int(row)) {
			text = v.Dict.At(v.Codes[row])
		}
		le.PutUint32(record[f.slots[col].offset:], inlineText|uint32(len(record)))
		record = append(le.AppendUint32(record, uint32(len(text))), text...)
	}
	return record
}

// decode fills columns from the records that start at these offsets of data.
func (f *format) decode(columns []*column.Vector, data []byte, starts []int) {
	for col, v := range columns {
		s := f.slots[col]
		v.Reset(s.kind, len(starts))
		in := data[s.offset:]
		switch v.Type {
		case column.Bool:
			for i, at := range starts {
				v.Bools[i] = in[at]
			}
		case column.String:
			var all uint32
			for i, at := range starts {
				v.Codes[i] = le.Uint32(in[at : at+4])
				all |= v.Codes[i]
			}
			if v.Dict = s.shared; all&inlineText != 0 {
				decodeTexts(v, data, starts)
			}
		case column.Float:
			for i, at := range starts {
				v.Floats[i] = math.Float64frombits(le.Uint64(in[at : at+8]))
			}
		default:
			mask := uint64(math.MaxUint64) >> (64 - 8*s.bytes)
			for i, at := range starts {
				v.Ints[i] = s.least + int64(le.Uint64(in[at:at+8])&mask)
			}
		}
		if !s.nullable {
			continue
		}
		in = in[s.bytes:]
		nulls, some := slices.Grow(v.Nulls, len(starts))[:len(starts)], uint8(0)
		for i, at := range starts {
			nulls[i] = in[at]
			some |= in[at]
		}
		v.Nulls = nulls[:int(some)*len(nulls)]
	}
}

func decodeTexts(v *column.Vector, data []byte, starts []int) {
	const longBytes = 1 << 10
	own := new(column.Dict)
	long := map[uint32]uint32{} // entries of the shared dictionary that are copied only once
	for i, code := range v.Codes {
		if code&inlineText != 0 {
			text := data[starts[i]+int(code&^inlineText):]
			v.Codes[i] = own.Add(unsafe.String(&text[0], 4+le.Uint32(text))[4:]) // which Add copies
			continue
		}
		text := v.Dict.At(code)
		if len(text) < longBytes {
			v.Codes[i] = own.Add(text)
			continue
		}
		if _, copied := long[code]; !copied {
			long[code] = own.Add(text)
		}
		v.Codes[i] = long[code]
	}
	v.Dict = own
}
