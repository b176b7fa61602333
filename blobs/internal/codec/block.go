package codec

import (
	"math"
	"unsafe"

	"github.com/glimpse/glimpse/blobs/column"
)

// Summary describes a block's values. The bounds leave out NULLs and are rounded
// outward: (+Inf, -Inf) without values, (-Inf, +Inf) with a NaN and for strings.
// Those of decimals are numbers such as 1.5, not the ints that hold them.
type Summary struct {
	Min, Max float64
	Nulls    int
}

// A string block says in one byte whose dictionary its codes are in.
const (
	fileDict = iota
	blockDict
)

func floatWords(floats []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats))
}

// AppendBlock writes at least one row: the NULL flags, then the values. Strings
// carry v.Dict with them if it is set, and are codes of the file's otherwise.
func (e *Encoder) AppendBlock(out []byte, v *column.Vector) ([]byte, Summary) {
	out = appendFlags(out, v.Nulls)
	s := Summary{Min: math.Inf(-1), Max: math.Inf(1), Nulls: countSet(v.Nulls)}
	r := run{words: v.Ints, floats: v.Type == column.Float}
	switch v.Type {
	case column.Bool:
		return e.appendBools(out, v, s.Nulls)
	case column.Float:
		r.words = floatWords(v.Floats)
		s.Min, s.Max = floatBounds(v)
	case column.String:
		if v.Dict == nil {
			out = append(out, fileDict)
		} else {
			out = e.AppendDict(append(out, blockDict), v.Dict, v.Dict.Len())
		}
		r.words = sized(&e.words, len(v.Codes))
		for i, code := range v.Codes {
			r.words[i] = int64(code)
		}
	}
	if s.Nulls > 0 {
		r.words = e.coverNulls(r, v.Nulls)
	}
	switch {
	case r.floats || v.Type == column.String:
	case s.Nulls == len(r.words):
		s.Min, s.Max = s.Max, s.Min
	default:
		s.Min, s.Max = intBounds(v.Type, r.words)
	}
	return e.appendWords(out, r), s
}

// coverNulls puts the last finite value under each NULL. That widens no range
// and breaks no run, and the bytes do not depend on what lay there.
func (e *Encoder) coverNulls(r run, nulls []uint8) []int64 {
	const exponent = 0x7ff << 52
	usable := func(i int) bool { return nulls[i] == 0 && !(r.floats && r.words[i]&exponent == exponent) }
	var cover int64
	for i, w := range r.words {
		if usable(i) {
			cover = w
			break
		}
	}
	covered := sized(&e.words, len(r.words))
	for i, w := range r.words {
		if usable(i) {
			cover = w
		} else if nulls[i] != 0 {
			w = cover
		}
		covered[i] = w
	}
	return covered
}

func (e *Encoder) appendBools(out []byte, v *column.Vector, nulls int) ([]byte, Summary) {
	flags := v.Bools
	if nulls > 0 {
		flags = sized(&e.flags, len(v.Bools))
		for i, null := range v.Nulls {
			flags[i] = v.Bools[i] & 1 &^ null
		}
	}
	s := Summary{Min: math.Inf(1), Max: math.Inf(-1), Nulls: nulls}
	if set, values := countSet(flags), len(flags)-nulls; values > 0 {
		s.Min, s.Max = float64(one(set == values)), float64(one(set > 0))
	}
	return appendFlags(out, flags), s
}

func intBounds(t column.Type, words []int64) (low, high float64) {
	least, most := words[0], words[0]
	for _, w := range words {
		least, most = min(least, w), max(most, w)
	}
	if t.IsDecimal() {
		return t.Bounds(least, most)
	}
	low, high = float64(least), float64(most)
	if low >= 1<<63 || int64(low) > least {
		low = math.Nextafter(low, math.Inf(-1))
	}
	if high < 1<<63 && int64(high) < most {
		high = math.Nextafter(high, math.Inf(1))
	}
	return low, high
}

func floatBounds(v *column.Vector) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for i, x := range v.Floats {
		if x >= low && x <= high || v.IsNull(i) {
			continue
		}
		if math.IsNaN(x) {
			return math.Inf(-1), math.Inf(1)
		}
		low, high = min(low, x), max(high, x)
	}
	return low, high
}

// Block decodes a block of at least one row into v's memory. Strings without a
// dictionary of their own get shared.
func (d *Decoder) Block(data []byte, t column.Type, rows int, shared *column.Dict, v *column.Vector) error {
	c := NewCursor(data)
	v.Reset(t, rows)
	if kind := c.Byte(); kind != flagsClear {
		v.Nulls = column.Resize(v.Nulls, rows)
		readFlags(&c, kind, v.Nulls)
	}
	switch t {
	case column.Bool:
		readFlags(&c, c.Byte(), v.Bools)
	case column.Float:
		readWords(d, &c, floatWords(v.Floats), 0)
	case column.String:
		if v.Dict = shared; c.Count(blockDict) == blockDict {
			v.Dict = readDict(d, &c, rows)
		}
		if readWords(d, &c, v.Codes, 0); !allBelow(v.Codes, v.Dict.Len()) {
			c.Fail()
		}
	default:
		readWords(d, &c, v.Ints, 0)
	}
	return c.Finish()
}

// allBelow gathers the signs of limit-1-code, to need no branch for each code.
func allBelow(codes []uint32, limit int) bool {
	greatest, done := greatestKernel(codes)
	last := int64(limit) - 1
	signs := last - int64(greatest)
	for codes = codes[done:]; len(codes) >= 8; codes = codes[8:] {
		signs |= (last - int64(codes[0])) | (last - int64(codes[1])) | (last - int64(codes[2])) | (last - int64(codes[3])) |
			(last - int64(codes[4])) | (last - int64(codes[5])) | (last - int64(codes[6])) | (last - int64(codes[7]))
	}
	for _, code := range codes {
		signs |= last - int64(code)
	}
	return signs >= 0
}
