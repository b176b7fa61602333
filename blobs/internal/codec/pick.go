package codec

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// Pick is Block for only some of a block's rows, which must lie in it. Most forms give
// a value without decoding its neighbours.
func (d *Decoder) Pick(data []byte, t column.Type, rows int, picks []int32, shared *column.Dict, v *column.Vector) error {
	c, p := NewCursor(data), picking{rows, picks}
	v.Reset(t, len(picks))
	if kind := c.Byte(); kind != flagsClear {
		v.Nulls = column.Resize(v.Nulls, len(picks))
		p.flags(&c, kind, v.Nulls)
	}
	switch t {
	case column.Bool:
		p.flags(&c, c.Byte(), v.Bools)
	case column.Float:
		p.words(d, &c, floatWords(v.Floats), 0)
	case column.String:
		if v.Dict = shared; c.Count(blockDict) == blockDict {
			v.Dict = readDict(d, &c, rows)
		}
		codes := sized(&d.picked, len(picks))
		p.words(d, &c, codes, 0)
		for i, code := range codes {
			v.Codes[i] = uint32(code)
		}
		if !allBelow(v.Codes, v.Dict.Len()) {
			c.Fail()
		}
	default:
		p.words(d, &c, v.Ints, 0)
	}
	return c.Finish()
}

// picking is the wanted rows of a block of so many.
type picking struct {
	rows  int
	picks []int32
}

func (p picking) flags(c *Cursor, kind byte, to []uint8) {
	if kind < flagsMixed {
		fill(to, kind)
		return
	}
	packed := c.Bytes(packedBytes(p.rows, 1))
	if kind > flagsMixed || c.failed {
		c.Fail()
		return
	}
	for i, row := range p.picks {
		to[i] = packed[row/8] >> (row % 8) & 1
	}
}

func (p picking) words(d *Decoder, c *Cursor, to []int64, depth int) {
	before := *c
	switch form := c.Byte(); {
	case form == formPacked:
		p.packed(c, to)
	case depth == maxDepth:
		c.Fail()
	case form == formLookup:
		var table [maxLookup]int64
		copy(table[:], d.readAside(c, &d.depths[depth].values, c.Count(min(maxLookup, p.rows)), depth))
		p.words(d, c, to, depth+1)
		for i, place := range to {
			to[i] = table[uint8(place)]
		}
	case form == formSparse:
		fill(to, c.signed())
		p.patches(d, c, to, depth)
	case form == formDecimal:
		s := scale{math.Float64frombits(c.Fixed()), math.Float64frombits(c.Fixed())}
		p.words(d, c, to, depth+1)
		for i, whole := range to {
			to[i] = s.apply(whole)
		}
		p.patches(d, c, to, depth)
	default: // each value depends on those before it
		*c = before
		all := sized(&d.unpicked, p.rows)
		readWords(d, c, all, depth)
		for i, row := range p.picks {
			to[i] = all[row]
		}
	}
}

func (p picking) packed(c *Cursor, to []int64) {
	width, base := int(c.Byte()), c.signed()
	if width == 0 {
		fill(to, base)
		return
	}
	step := int64(c.Number(math.MaxUint64))
	packed := c.Bytes(packedBytes(p.rows, width))
	if c.failed || width > 64 || width > 32 && width%4 != 0 {
		c.Fail()
		return
	}
	for i, row := range p.picks {
		bit := int(row) * width
		var bytes [8]byte
		copy(bytes[:], packed[bit/8:])
		to[i] = base + step*int64(binary.LittleEndian.Uint64(bytes[:])>>(bit%8)&(1<<width-1))
	}
}

func (p picking) patches(d *Decoder, c *Cursor, to []int64, depth int) {
	n, space := c.Count(p.rows), &d.depths[depth]
	rows := d.readAside(c, &space.rows, n, depth)
	values := d.readAside(c, &space.values, n, depth)
	for i, row := range p.picks {
		if at, found := slices.BinarySearch(rows, int64(row)); found {
			to[i] = values[at]
		}
	}
}
