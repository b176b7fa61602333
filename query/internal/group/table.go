// Package group numbers distinct tuples of values, for GROUP BY, DISTINCT and
// joins. NULLs are equal here, as are all NaNs, and 0 and -0.
package group

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// Table numbers tuples from 0 in order of first appearance. Without columns,
// every row is the one empty tuple.
type Table struct {
	// Keys has a row for each tuple.
	Keys []*column.Vector

	count   int
	columns []keyColumn
	pairs   []intMap // pairs[i] numbers (the id so far, the id in column i+1)
	own     Finder
	firsts  []int32
}

type keyColumn struct {
	values intMap
	null   int32 // id + 1
	texts  map[string]int32
	bytes  int64
}

// NewTable returns an empty table of tuples with these types.
func NewTable(types []column.Type) *Table {
	t := &Table{columns: make([]keyColumn, len(types)), pairs: make([]intMap, max(len(types)-1, 0))}
	for _, keyType := range types {
		t.Keys = append(t.Keys, &column.Vector{Type: keyType})
	}
	t.own = t.Finder()
	return t
}

// NewDense returns an empty table of one integer, which is quickest for those from 0 to below limit.
func NewDense(limit int) *Table {
	t := NewTable([]column.Type{column.Int})
	t.columns[0].values.direct = make([]int32, limit)
	return t
}

// Len returns the number of tuples.
func (t *Table) Len() int { return t.count }

// Bytes estimates the table's memory.
func (t *Table) Bytes() (size int64) {
	for i := range t.columns {
		size += t.columns[i].values.bytes() + t.columns[i].bytes + t.Keys[i].Bytes()
	}
	for i := range t.pairs {
		size += t.pairs[i].bytes()
	}
	return size
}

// Assign returns the number of each of n rows, valid until the next call.
func (t *Table) Assign(keys []*column.Vector, n int) []int32 {
	ids := t.own.number(keys, n, true)
	count := min(n, 1)
	if len(t.pairs) > 0 {
		count = int(t.pairs[len(t.pairs)-1].count)
	} else if len(keys) > 0 {
		count = int(t.columns[0].values.count)
	}
	if count <= t.count {
		return ids
	}
	t.firsts = t.firsts[:0]
	for row := 0; t.count < count; row++ {
		if int(ids[row]) == t.count {
			t.firsts = append(t.firsts, int32(row))
			t.count++
		}
	}
	for i, key := range keys {
		t.Keys[i].AppendRows(key, t.firsts)
		floats := t.Keys[i].Floats
		for j := max(len(floats)-len(t.firsts), 0); j < len(floats); j++ {
			floats[j] += 0 // -0 becomes 0, whichever came first
		}
	}
	return ids
}

// Finder looks tuples up for one goroutine. Many may share a table that no longer grows.
type Finder struct {
	table     *Table
	memos     []memo
	ids, next []int32
	words     []int64
}

// memo remembers the id of each code of a dictionary, plus 2; 0 is unknown.
type memo struct {
	dict *column.Dict
	ids  []int32
}

// Finder returns a new finder.
func (t *Table) Finder() Finder { return Finder{table: t, memos: make([]memo, len(t.columns))} }

// Find is Assign that gives -1 for a tuple not in the table.
func (f *Finder) Find(keys []*column.Vector, n int) []int32 { return f.number(keys, n, false) }

func (f *Finder) number(keys []*column.Vector, n int, grow bool) []int32 {
	f.ids = slices.Grow(f.ids[:0], n)[:n]
	if len(keys) == 0 || n == 0 {
		clear(f.ids)
		return f.ids
	}
	f.column(0, keys[0], f.ids, grow)
	for i := 1; i < len(keys); i++ {
		f.next = slices.Grow(f.next[:0], n)[:n]
		f.column(i, keys[i], f.next, grow)
		words, next := f.scratch(n), f.next[:n]
		for row, id := range f.ids[:n] {
			// Pairs whose second id is small make small words. A -1 makes a negative one, never added.
			word := int64(id)<<5 | int64(next[row])
			if next[row] >= 32 {
				word = 1<<62 | int64(id)<<31 | int64(next[row])
			}
			words[row] = word
		}
		f.table.pairs[i-1].ids(words, f.ids, grow)
	}
	return f.ids
}

func (f *Finder) scratch(n int) []int64 {
	f.words = slices.Grow(f.words[:0], n)[:n]
	return f.words
}

// column numbers the values of one key column.
func (f *Finder) column(i int, v *column.Vector, out []int32, grow bool) {
	c := &f.table.columns[i]
	words := v.Ints
	switch v.Type {
	case column.Bool:
		words = f.scratch(len(out))
		for row, value := range v.Bools {
			words[row] = int64(value)
		}
	case column.Float:
		words = f.scratch(len(out))
		for row, value := range v.Floats {
			if value != value {
				value = math.NaN()
			}
			words[row] = int64(math.Float64bits(value + 0))
		}
	}
	for from := 0; from < len(out); {
		to := len(out)
		if len(v.Nulls) > 0 {
			if next := bytes.IndexByte(v.Nulls[from:], 1); next >= 0 {
				to = from + next
			}
		}
		if v.Type == column.String {
			c.strings(&f.memos[i], v.Dict, v.Codes[from:to], out[from:to], grow)
		} else {
			c.values.ids(words[from:to], out[from:to], grow)
		}
		for from = to; from < len(out) && v.Nulls[from] != 0; from++ {
			if c.null == 0 && grow {
				c.values.count++
				c.null = c.values.count
			}
			out[from] = c.null - 1
		}
	}
}

func (c *keyColumn) strings(m *memo, dict *column.Dict, codes []uint32, out []int32, grow bool) {
	if m.dict != dict {
		m.dict, m.ids = dict, m.ids[:0]
	}
	m.ids = append(m.ids, make([]int32, dict.Len()-len(m.ids))...)
	known, out := m.ids, out[:len(codes)]
	for row, code := range codes {
		if known[code] == 0 {
			known[code] = c.text(dict.At(code), grow) + 2
		}
		out[row] = known[code] - 2
	}
}

func (c *keyColumn) text(text string, grow bool) int32 {
	if id, ok := c.texts[text]; ok {
		return id
	}
	if !grow {
		return -1
	}
	if c.texts == nil {
		c.texts = map[string]int32{}
	}
	c.texts[strings.Clone(text)] = c.values.count
	c.values.count++
	c.bytes += int64(2*len(text) + 56)
	return c.values.count - 1
}
