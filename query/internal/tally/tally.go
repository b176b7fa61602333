package tally

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/group"
)

// Tally holds moments by slot. A slot is the rows of one part, such as a stratum,
// that agree on the grouping keys that the parts do not determine.
type Tally struct {
	// Keys numbers the values of those keys.
	Keys *group.Table

	spec    *Spec
	parts   int64
	slots   *group.Table // of key·parts + part
	words   column.Vector
	moments []float64
	lists   [][]float64 // by slot, then by list
	listed  int64
	tuples  tuples
}

// New returns an empty tally.
func New(spec *Spec, keys []column.Type, parts int) *Tally {
	return &Tally{Keys: group.NewTable(keys), spec: spec, parts: int64(parts), slots: group.NewDense(parts)}
}

// Bytes estimates the tally's memory.
func (t *Tally) Bytes() int64 {
	if t.spec.Units && t.slots.Len() >= 1<<ownerBits {
		return 1 << 60
	}
	return t.Keys.Bytes() + t.slots.Bytes() + int64(8*cap(t.moments)+24*cap(t.lists)) + 10*t.listed + t.tuples.bytes()
}

// assign returns the slot of each pair of a key's number and a part.
func (t *Tally) assign(keys, parts []int32) []int32 {
	t.words.Reset(column.Int, len(parts))
	words := t.words.Ints[:len(parts)]
	for i, key := range keys[:len(parts)] {
		words[i] = int64(key)*t.parts + int64(parts[i])
	}
	slots := t.slots.Assign([]*column.Vector{&t.words}, len(parts))
	if !t.spec.Units {
		t.moments = grown(t.moments, t.slots.Len()*t.spec.Width)
		t.lists = grown(t.lists, t.slots.Len()*t.spec.lists)
	}
	return slots
}

func grown[T any](values []T, n int) []T {
	if n <= len(values) {
		return values
	}
	if n > cap(values) { // append's own growth is too timid for lists that each batch extends
		values = append(make([]T, 0, max(n, 2*cap(values))), values...)
	}
	return append(values, make([]T, n-len(values))...)
}

func (t *Tally) slot(slot int32) (key, part int32) {
	word := t.slots.Keys[0].Ints[slot]
	return int32(word / t.parts), int32(word % t.parts)
}

func (t *Tally) row(slot int32) []float64 {
	return t.moments[int(slot)*t.spec.Width:][:t.spec.Width]
}

func (t *Tally) list(slot int32, measure int) *[]float64 {
	return &t.lists[int(slot)*t.spec.lists+t.spec.Measures[measure].list]
}

// Sums is moments that were added up elsewhere, with an entry for each slot.
type Sums struct {
	Parts []int32
	Keys  []*column.Vector
	// Moments has Spec.Width values for each slot, and Lists a list for each Listed measure of each.
	Moments []float64
	Lists   [][]float64
}

// AddSums adds moments of single rows.
func (t *Tally) AddSums(sums Sums) {
	t.add(t.assign(t.Keys.Assign(sums.Keys, len(sums.Parts)), sums.Parts), sums.Moments, sums.Lists)
}

func (t *Tally) add(slots []int32, moments []float64, lists [][]float64) {
	for from, slot := range slots {
		row := t.row(slot)
		for i, value := range moments[from*len(row):][:len(row)] {
			row[i] += value
		}
		for i, values := range lists[from*t.spec.lists:][:t.spec.lists] {
			list := &t.lists[int(slot)*t.spec.lists+i]
			if t.listed += int64(len(values)); *list == nil {
				*list = values
			} else {
				*list = append(*list, values...)
			}
		}
	}
}

// Merge takes over another tally of the same parts.
func (t *Tally) Merge(other *Tally) {
	renumbered := t.Keys.Assign(other.Keys.Keys, other.Keys.Len())
	keys, parts := make([]int32, other.slots.Len()), make([]int32, other.slots.Len())
	for slot := range keys {
		keys[slot], parts[slot] = other.slot(int32(slot))
		keys[slot] = renumbered[keys[slot]]
	}
	if slots := t.assign(keys, parts); t.spec.Units {
		t.tuples.merge(&other.tuples, slots)
	} else {
		t.add(slots, other.moments, other.lists)
	}
}
