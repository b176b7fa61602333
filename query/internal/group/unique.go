package group

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// Unique finds the one row that has a key. A key with a NULL matches no row, and may repeat.
// Once all rows are added, any number of goroutines may each use a UniqueFinder.
type Unique struct {
	keys  *Table
	rowOf []int32 // by the key's number plus 1; -1 for a key that matches nothing
	rows  int32
}

// NewUnique returns an empty index of keys with these types.
func NewUnique(types []column.Type) *Unique {
	return &Unique{keys: NewTable(types), rowOf: []int32{-1}}
}

// Add indexes n more rows. It returns the first of them whose key was there already, or -1.
func (u *Unique) Add(keys []*column.Vector, n int) (repeated int) {
	for row, id := range u.keys.Assign(keys, n) {
		at := u.rows + int32(row)
		if slices.ContainsFunc(keys, func(key *column.Vector) bool { return key.IsNull(row) }) {
			at = -1
		}
		if int(id)+1 == len(u.rowOf) {
			u.rowOf = append(u.rowOf, at)
		} else if at >= 0 {
			return row
		}
	}
	u.rows += int32(n)
	return -1
}

// UniqueFinder looks keys up for one goroutine.
type UniqueFinder struct {
	index *Unique
	ids   Finder
}

// Finder returns a new finder.
func (u *Unique) Finder() *UniqueFinder { return &UniqueFinder{u, u.keys.Finder()} }

// Rows appends the row with each of n keys, or -1.
func (f *UniqueFinder) Rows(rows []int32, keys []*column.Vector, n int) []int32 {
	rows = slices.Grow(rows, n)
	for _, id := range f.ids.Find(keys, n) {
		rows = append(rows, f.index.rowOf[id+1])
	}
	return rows
}

// Partners makes into the given rows of from, with NULL for a row of -1.
func Partners(into, from *column.Vector, rows []int32) {
	switch {
	case !slices.Contains(rows, -1):
		into.Gather(from, rows)
		return
	case from.Len() == 0:
		into.FillNulls(from.Type, len(rows))
		return
	}
	present := make([]int32, len(rows))
	for i, row := range rows {
		present[i] = max(row, 0)
	}
	into.Gather(from, present)
	into.Nulls = append(into.Nulls, make([]uint8, len(rows)-len(into.Nulls))...)
	for i, row := range rows {
		if row < 0 {
			into.Nulls[i] = 1
		}
	}
}

// Found makes into true for each row, but NULL for a row of -1.
func Found(into *column.Vector, rows []int32) {
	first := make([]int32, len(rows))
	for i, row := range rows {
		first[i] = min(row, 0)
	}
	Partners(into, &column.Vector{Type: column.Bool, Bools: []uint8{1}}, first)
}
