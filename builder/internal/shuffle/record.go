package shuffle

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// A row travels as a record, so that moving it costs one cache miss and not one
// for each column:
//
//	place  uint32  its row in the output
//	size   uint32  of the whole record
//	then for each column its value (1, 4 or 8 bytes) and a byte that is 1 for NULL
//	then the texts that are not in the column's shared dictionary, each after its uint32 length
//
// A string's value is a code of the shared dictionary, or inlineText plus the
// offset of its text in the record.
const (
	headerBytes = 8
	inlineText  = 1 << 31
)

var le = binary.LittleEndian

type format struct {
	fields  []column.Field
	offsets []int
	width   int // without texts
	shared  []*column.Dict
}

func valueBytes(t column.Type) int {
	switch t {
	case column.Bool:
		return 1
	case column.String:
		return 4
	}
	return 8
}

func newFormat(fields []column.Field, shared []*column.Dict) *format {
	f := &format{fields: fields, width: headerBytes, shared: shared}
	for _, field := range fields {
		f.offsets = append(f.offsets, f.width)
		f.width += valueBytes(field.Type) + 1
	}
	return f
}

// encode writes the fixed part of a record for each of rows, end to end, and
// leaves the headers to the caller.
func (f *format) encode(records []byte, columns []*column.Vector, rows []int32) []byte {
	width := f.width
	records = slices.Grow(records[:0], width*len(rows))[:width*len(rows)]
	clear(records)
	for col, v := range columns {
		out := records[f.offsets[col]:]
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
				le.PutUint64(out[i*width:i*width+8], uint64(v.Ints[row]))
			}
		}
		if len(v.Nulls) > 0 {
			out = out[valueBytes(v.Type):]
			for i, row := range rows {
				out[i*width] = v.Nulls[row]
			}
		}
	}
	return records
}

// unshared lists the string columns whose codes mean nothing outside this block.
func (f *format) unshared(columns []*column.Vector) (cols []int) {
	for col, v := range columns {
		if v.Type == column.String && v.Dict != f.shared[col] {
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
		le.PutUint32(record[f.offsets[col]:], inlineText|uint32(len(record)))
		record = append(le.AppendUint32(record, uint32(len(text))), text...)
	}
	return record
}

// decode fills columns from the records that start at these offsets of data.
func (f *format) decode(columns []*column.Vector, data []byte, starts []int) {
	for col, v := range columns {
		v.Reset(f.fields[col].Type, len(starts))
		in := data[f.offsets[col]:]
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
			if v.Dict = f.shared[col]; all&inlineText != 0 {
				decodeTexts(v, data, starts)
			}
		case column.Float:
			for i, at := range starts {
				v.Floats[i] = math.Float64frombits(le.Uint64(in[at : at+8]))
			}
		default:
			for i, at := range starts {
				v.Ints[i] = int64(le.Uint64(in[at : at+8]))
			}
		}
		in = in[valueBytes(v.Type):]
		nulls, some := slices.Grow(v.Nulls, len(starts))[:len(starts)], uint8(0)
		for i, at := range starts {
			nulls[i] = in[at]
			some |= in[at]
		}
		v.Nulls = nulls[:int(some)*len(nulls)]
	}
}

func decodeTexts(v *column.Vector, data []byte, starts []int) {
	own := new(column.Dict)
	for i, code := range v.Codes {
		if code&inlineText == 0 {
			v.Codes[i] = own.Add(v.Dict.At(code))
			continue
		}
		text := data[starts[i]+int(code&^inlineText):]
		v.Codes[i] = own.Add(string(text[4:][:le.Uint32(text)]))
	}
	v.Dict = own
}
