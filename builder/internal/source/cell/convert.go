package cell

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"unsafe"

	"github.com/glimpse/glimpse/blobs/column"
)

// Converter fills vectors from cells. The zero value is ready, for one goroutine.
type Converter struct {
	slots []uint32 // open addressing: a code of the Dict being filled, plus 1
}

// Convert reads cells into a vector, and returns the rows that the reading does
// not fit.
func (c *Converter) Convert(p *Parser, r Reading, text []byte, cells []Span, into *column.Vector) (misfits []int) {
	if Decimals.Has(r) {
		into.Reset(p.Decimal, len(cells))
		return convert(p, r, text, cells, into, into.Ints, p.parseDecimal)
	}
	into.Reset(r.Type(), len(cells))
	switch into.Type {
	case column.Bool:
		if !p.Forced {
			p.Doubts |= boolSpellings(text, cells)
		}
		return convert(p, r, text, cells, into, into.Bools, p.parseBool)
	case column.Int:
		if plainInts(text, cells, into) {
			return nil
		}
		return convert(p, r, text, cells, into, into.Ints, p.parseInt)
	case column.Float:
		if !p.Forced {
			p.Doubts |= spellings(text, cells)
		}
		return convert(p, r, text, cells, into, into.Floats, p.parseFloat)
	case column.Date:
		return convert(p, r, text, cells, into, into.Ints, remembering(p.parseDate))
	case column.Timestamp:
		return convert(p, r, text, cells, into, into.Ints, remembering(p.parseTimestamp))
	}
	c.intern(text, cells, into)
	if r == Empty {
		return p.Telling(1<<Empty|1<<Text, text, cells)
	}
	return nil
}

func convert[T uint8 | int64 | float64](p *Parser, r Reading, text []byte, cells []Span, into *column.Vector, values []T, parse func(Reading, []byte) (T, bool)) (misfits []int) {
	takesStrings := p.Forced || Dates.Has(r)
	for row, c := range cells {
		value := trim(text[c.From:c.To])
		if c.Kind == Bare || c.Kind == String && takesStrings {
			var ok bool
			if values[row], ok = parse(r, value); ok {
				continue
			}
		}
		values[row] = 0
		markNull(into, row)
		if c.Kind != Null && !isNullWord(value) {
			misfits = append(misfits, row)
		}
	}
	return misfits
}

// plainInts is the fast path for a column of nothing but digits and empty cells.
func plainInts(text []byte, cells []Span, into *column.Vector) bool {
	values := into.Ints[:len(cells)]
	for row, c := range cells {
		var ok bool
		if values[row], ok = plainInt(text[c.From:c.To]); c.Kind == Null {
			values[row] = 0
			markNull(into, row)
		} else if !ok || c.Kind != Bare {
			return false
		}
	}
	return true
}

// remembering skips a value equal to the one before, as dates come in runs.
func remembering(parse func(Reading, []byte) (int64, bool)) func(Reading, []byte) (int64, bool) {
	var last []byte
	var parsed int64
	var ok bool
	return func(r Reading, value []byte) (int64, bool) {
		if !bytes.Equal(value, last) {
			last = value
			parsed, ok = parse(r, value)
		}
		return parsed, ok
	}
}

func markNull(v *column.Vector, row int) {
	if len(v.Nulls) == 0 {
		v.Nulls = append(v.Nulls, make([]uint8, v.Len())...)
	}
	v.Nulls[row] = 1
}

// Codes follow first appearance, so the seed has no effect on the result.
var seed = maphash.MakeSeed()

func (c *Converter) intern(text []byte, cells []Span, into *column.Vector) {
	size := 2 << bits.Len(uint(len(cells)))
	c.slots = column.Resize(c.slots, size)
	clear(c.slots)
	slots, dict, mask := c.slots, new(column.Dict), uint64(size-1)
	for row, span := range cells {
		if span.Kind == Null {
			into.Codes[row] = 0
			markNull(into, row)
			continue
		}
		entry := text[span.From:span.To]
		value := unsafe.String(unsafe.SliceData(entry), len(entry)) // Add copies it
		at := maphash.String(seed, value) & mask
		for slots[at] != 0 && dict.At(slots[at]-1) != value {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			slots[at] = dict.Add(value) + 1
		}
		into.Codes[row] = slots[at] - 1
	}
	if dict.Len() == 0 {
		dict.Add("") // for the codes under NULL
	}
	into.Dict = dict
}
