package analyze

import (
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/strata"
)

const (
	// A sketch holds every value up to this many, and at least half as many beyond,
	// which gives a standard error of 0.8% to 1.1%.
	fullCapacity = 1 << 14
	// Under a sample, extrapolation is the larger error, and the sketch much of the cost.
	sampleCapacity = fullCapacity / 2
	// Longer texts are kept cut, with an ellipsis.
	longestText = 128
	entryBytes  = 64 + longestText
)

// sketch is Gibbons's distinct sample: the values whose hash has level leading
// zeros, with exact counts, at the lowest level that fits. It does not depend on
// the order of the rows, and sketches merge without loss.
type sketch struct {
	level, capacity int
	entries         []entry
	slots           []int32         // an entry's index + 1, probed linearly
	ends            [2]column.Value // the least and greatest text
}

type entry struct {
	hash  uint64
	rows  int64
	units int32 // the blocks or rows, whichever were drawn, that hold the value
	last  int32 // the unit counted last, from 1
	value column.Value
}

func newSketch(t column.Type) *sketch {
	none := column.Value{Type: t, Null: true}
	return &sketch{capacity: fullCapacity, slots: make([]int32, 1024), ends: [2]column.Value{none, none}}
}

func (s *sketch) admits(hash uint64) bool { return hash <= math.MaxUint64>>s.level }

func (s *sketch) slot(hash uint64) *int32 {
	for at := hash; ; at++ {
		if slot := &s.slots[at&uint64(len(s.slots)-1)]; *slot == 0 || s.entries[*slot-1].hash == hash {
			return slot
		}
	}
}

// insert adds a value that the sketch lacks.
func (s *sketch) insert(e entry) {
	if !s.admits(e.hash) {
		return
	}
	s.entries = append(s.entries, e)
	*s.slot(e.hash) = int32(len(s.entries))
	if len(s.entries) > s.capacity {
		s.raise(s.level + 1)
	} else if 4*len(s.entries) > len(s.slots) {
		// Growing in few, large steps is much of what a small sample costs.
		s.slots = make([]int32, 8*len(s.slots))
		s.entries = slices.Grow(s.entries, min(len(s.slots)/4, s.capacity)+1-len(s.entries))
		s.raise(s.level)
	}
}

func (s *sketch) raise(level int) {
	s.level = level
	s.entries = slices.DeleteFunc(s.entries, func(e entry) bool { return !s.admits(e.hash) })
	clear(s.slots)
	for i := range s.entries {
		*s.slot(s.entries[i].hash) = int32(i + 1)
	}
}

func (s *sketch) widen(value column.Value) {
	if value.Null {
		return
	}
	if s.ends[0].Null || value.Compare(s.ends[0]) < 0 {
		s.ends[0] = clip(value)
	}
	if s.ends[1].Null || value.Compare(s.ends[1]) > 0 {
		s.ends[1] = clip(value)
	}
}

// merge adds a sketch of other units.
func (s *sketch) merge(other *sketch) {
	s.widen(other.ends[0])
	s.widen(other.ends[1])
	if other.level > s.level {
		s.raise(other.level)
	}
	for _, e := range other.entries {
		if at := *s.slot(e.hash); at == 0 {
			s.insert(e)
		} else {
			s.entries[at-1].rows += e.rows
			s.entries[at-1].units += e.units
		}
	}
}

// clip copies a value out of its dictionary.
func clip(value column.Value) column.Value {
	end := longestText
	for end < len(value.Text) && !utf8.RuneStart(value.Text[end]) {
		end++
	}
	if end < len(value.Text) {
		value.Text = value.Text[:end] + "…"
	} else {
		value.Text = strings.Clone(value.Text)
	}
	return value
}

// counter fills a sketch from one goroutine.
type counter struct {
	*sketch
	hashes []uint64
	picked []int32
	dict   *column.Dict
	known  []uint64 // the hash of each of dict's entries, or 0
}

// add counts some rows of a vector, which form one unit.
func (c *counter) add(v *column.Vector, rows []int32, unit int32) {
	c.picked = column.Resize(c.picked, len(rows))
	if len(v.Nulls) > 0 {
		present := 0
		for _, row := range rows {
			c.picked[present] = row
			present += int(v.Nulls[row] ^ 1)
		}
		rows = c.picked[:present]
	}
	hashes, picked, kept := c.hash(v, rows), c.picked, 0
	for i, hash := range hashes {
		hashes[kept], picked[kept] = hash, rows[i]
		_, refused := bits.Sub64(math.MaxUint64>>c.level, hash, 0)
		kept += int(refused ^ 1)
	}
	for i, hash := range hashes[:kept] {
		at := *c.slot(hash)
		if at == 0 {
			value := clip(v.Value(int(picked[i])))
			value.Float += 0 // -0 becomes 0, whichever came first
			c.insert(entry{hash: hash, rows: 1, units: 1, last: unit, value: value})
			continue
		}
		e := &c.entries[at-1]
		e.rows++
		e.units += min(unit-e.last, 1) // a goroutine's units ascend
		e.last = unit
	}
}

// hash returns a hash of each row's value. As in GROUP BY, all NaNs are equal, and so are 0 and -0.
func (c *counter) hash(v *column.Vector, rows []int32) []uint64 {
	c.hashes = slices.Grow(c.hashes[:0], len(rows))
	hashes := c.hashes[:len(rows)]
	switch v.Type {
	case column.Bool:
		for i, row := range rows {
			hashes[i] = strata.Key(0, int64(v.Bools[row]))
		}
	case column.Float:
		for i, row := range rows {
			x := v.Floats[row] + 0
			if x != x {
				x = math.NaN()
			}
			hashes[i] = strata.Key(0, int64(math.Float64bits(x)))
		}
	case column.String:
		if c.dict != v.Dict {
			c.dict, c.known = v.Dict, c.known[:0]
		}
		c.known = append(c.known, make([]uint64, v.Dict.Len()-len(c.known))...)
		for i, row := range rows {
			code := v.Codes[row]
			if c.known[code] == 0 {
				c.known[code] = xxh3.HashString(v.Dict.At(code))
				c.widen(v.Value(int(row)))
			}
			hashes[i] = c.known[code]
		}
	default:
		for i, row := range rows {
			hashes[i] = strata.Key(0, v.Ints[row])
		}
	}
	return hashes
}
