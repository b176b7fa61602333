// Package group numbers distinct tuples of values, for GROUP BY, DISTINCT and
// joins. NULLs are equal here, as are all NaNs, and 0 and -0.
package group

import (
	"bytes"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// Table numbers tuples from 0 in order of first appearance. Without columns,
// every row is the one empty tuple.
//
// While tuples are few, each column is numbered, and then each pair of the number so far and the next
// column's, mostly by indexing small arrays. Past manyTuples, one hash table of whole tuples is quicker and smaller.
type Table struct {
	// Keys has a row for each tuple.
	Keys []*column.Vector

	count   int
	columns []keyColumn
	pairs   []intMap // pairs[i] numbers (the id so far, the id in column i+1)
	rows    *rowMap  // in place of pairs
	own     Finder
	firsts  []int32
}

const manyTuples = 1 << 15

type keyColumn struct {
	values intMap
	texts  textMap // in place of values, for strings
	null   int32   // id + 1
}

// add takes the next id.
func (c *keyColumn) add() int32 {
	if c.texts.dict != nil {
		return int32(c.texts.dict.Add(""))
	}
	c.values.count++
	return c.values.count - 1
}

// NewTable returns an empty table of tuples with these types.
func NewTable(types []column.Type) *Table {
	t := &Table{columns: make([]keyColumn, len(types)), pairs: make([]intMap, max(len(types)-1, 0))}
	for i, keyType := range types {
		if keyType == column.String {
			t.columns[i].texts = textMap{new(column.Dict), slots(nil).withRoom(0)}
		}
		t.Keys = append(t.Keys, &column.Vector{Type: keyType, Dict: t.columns[i].texts.dict})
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

// InScratch has the numbers that Assign returns kept in a statement's scratch memory, so the table must end with the statement.
func (t *Table) InScratch(budget *memory.Budget) *Table {
	t.own.budget = budget
	return t
}

// Len returns the number of tuples.
func (t *Table) Len() int { return t.count }

// Bytes estimates the table's memory.
func (t *Table) Bytes() (size int64) {
	for i := range t.columns {
		c := &t.columns[i]
		if size += c.values.bytes() + t.Keys[i].Bytes(); c.texts.dict != nil {
			size += c.texts.dict.Bytes()*9/8 + 8*int64(len(c.texts.slots)) // with the dictionary's room to grow
		}
	}
	for i := range t.pairs {
		size += t.pairs[i].bytes()
	}
	if t.rows != nil {
		size += t.rows.bytes()
	}
	return size
}

// Assign returns the number of each of n rows, valid until the next call.
func (t *Table) Assign(keys []*column.Vector, n int) []int32 {
	if t.count > manyTuples && len(t.pairs) > 0 && len(t.Keys) < 64 {
		t.hashRows()
	}
	ids := t.own.number(keys, n, true)
	count := t.numbered(n)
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
		t.appendKeys(i, key)
	}
	return ids
}

// numbered returns how many tuples have a number, after n more rows.
func (t *Table) numbered(n int) int {
	switch {
	case t.rows != nil:
		return t.rows.count
	case len(t.pairs) > 0:
		return int(t.pairs[len(t.pairs)-1].count)
	case len(t.columns) == 0:
		return min(n, 1)
	case t.columns[0].texts.dict != nil:
		return t.columns[0].texts.dict.Len()
	}
	return int(t.columns[0].values.count)
}

func (t *Table) appendKeys(i int, key *column.Vector) {
	all, added := t.Keys[i], len(t.firsts)
	switch key.Type {
	case column.String:
		all.Codes = withRoom(all.Codes, added)
		for _, row := range t.firsts {
			if all.Codes = append(all.Codes, uint32(t.own.columnIDs[i][row])); key.IsNull(int(row)) {
				all.Nulls = append(append(all.Nulls, make([]uint8, len(all.Codes)-1-len(all.Nulls))...), 1)
			}
		}
		if len(all.Nulls) > 0 {
			all.Nulls = append(all.Nulls, make([]uint8, len(all.Codes)-len(all.Nulls))...)
		}
	case column.Float:
		all.AppendRows(key, t.firsts)
		for j := len(all.Floats) - added; j < len(all.Floats); j++ {
			all.Floats[j] += 0 // -0 becomes 0, whichever came first
		}
	case column.Bool:
		all.AppendRows(key, t.firsts)
	default:
		all.Ints = withRoom(all.Ints, added)
		all.AppendRows(key, t.firsts)
	}
}

// hashRows moves the tuples from pairs to rows.
func (t *Table) hashRows() {
	t.pairs, t.rows = nil, &rowMap{width: len(t.Keys) + 1, slots: slots(nil).withRoom(t.count)}
	for i := range t.columns {
		t.columns[i].values = intMap{}
	}
	finder := t.Finder()
	finder.number(t.Keys, t.count, true)
}

// Finder looks tuples up for one goroutine. Many may share a table that no longer grows.
type Finder struct {
	table     *Table
	budget    *memory.Budget
	memos     []memo
	columnIDs [][]int32
	ids       []int32

	spare, tuples []int64
	unknown       []uint32
	hashes        []uint64
	touched       uint64 // keeps the compiler from dropping the reads
}

// Finder returns a new finder.
func (t *Table) Finder() Finder {
	return Finder{table: t, memos: make([]memo, len(t.columns)), columnIDs: make([][]int32, len(t.columns))}
}

// Find is Assign that gives -1 for a tuple not in the table.
func (f *Finder) Find(keys []*column.Vector, n int) []int32 { return f.number(keys, n, false) }

func (f *Finder) number(keys []*column.Vector, n int, grow bool) []int32 {
	if len(keys) == 1 && n > 0 {
		return f.column(0, keys[0], n, grow)
	}
	switch f.ids = memory.Resize(f.budget, f.ids, n); {
	case len(keys) == 0 || n == 0:
		clear(f.ids)
	case f.table.rows != nil:
		f.byRows(keys, n, grow)
	default:
		f.byPairs(keys, n, grow)
	}
	return f.ids
}

func (f *Finder) byPairs(keys []*column.Vector, n int, grow bool) {
	sofar := f.column(0, keys[0], n, grow)
	for i := 1; i < len(keys); i++ {
		next := f.column(i, keys[i], n, grow)[:n]
		words := f.scratch(n)
		for row, id := range sofar[:n] {
			// Pairs whose second id is small make small words. A -1 makes a negative one, never added.
			word := int64(id)<<5 | int64(next[row])
			if next[row] >= 32 {
				word = 1<<62 | int64(id)<<31 | int64(next[row])
			}
			words[row] = word
		}
		f.table.pairs[i-1].ids(words, f.ids, grow)
		sofar = f.ids
	}
}

func (f *Finder) scratch(n int) []int64 {
	f.spare = memory.Resize(f.budget, f.spare, n)
	return f.spare
}

// words returns an integer for each value of any type but String, the same for equal values.
func (f *Finder) words(v *column.Vector) []int64 {
	words := v.Ints
	switch v.Type {
	case column.Bool:
		words = f.scratch(len(v.Bools))
		for row, value := range v.Bools {
			words[row] = int64(value)
		}
	case column.Float:
		words = f.scratch(len(v.Floats))
		for row, value := range v.Floats {
			if value != value {
				value = math.NaN()
			}
			words[row] = int64(math.Float64bits(value + 0))
		}
	}
	return words
}

// column numbers the values of one key column.
func (f *Finder) column(i int, v *column.Vector, n int, grow bool) []int32 {
	f.columnIDs[i] = memory.Resize(f.budget, f.columnIDs[i], n)
	c, words, out := &f.table.columns[i], f.words(v), f.columnIDs[i]
	for from := 0; from < n; {
		to := n
		if len(v.Nulls) > 0 {
			if next := bytes.IndexByte(v.Nulls[from:n], 1); next >= 0 {
				to = from + next
			}
		}
		if v.Type == column.String {
			f.strings(i, v.Dict, v.Codes[from:to], out[from:to], grow)
		} else {
			c.values.ids(words[from:to], out[from:to], grow)
		}
		for from = to; from < n && v.Nulls[from] != 0; from++ {
			if c.null == 0 && grow {
				c.null = c.add() + 1
			}
			out[from] = c.null - 1
		}
	}
	return out
}

// withRoom makes room for more values. It grows by half, so that many are copied seldom.
func withRoom[T any](values []T, more int) []T {
	if len(values)+more <= cap(values) {
		return values
	}
	return slices.Grow(values, max(more, len(values)/2))
}
