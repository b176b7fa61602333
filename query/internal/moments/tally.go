package moments

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// Tally holds moments by entry. An entry is the rows of one part, such as a stratum,
// that agree on the grouping keys that the parts do not determine.
type Tally struct {
	// Keys numbers the values of those keys.
	Keys *group.Table

	spec    *Spec
	budget  *memory.Budget
	parts   int64
	entries *group.Table // of key·parts + part
	words   column.Vector
	moments []float64
	lists   [][]float64 // by entry, then by list
	listed  int64
	tuples  tuples
}

// New returns an empty tally, which may use a budget's scratch memory.
func New(spec *Spec, keys []column.Type, parts int, budget *memory.Budget) *Tally {
	return &Tally{Keys: group.NewTable(keys).InScratch(budget), spec: spec, budget: budget, parts: int64(parts), entries: group.NewDense(parts).InScratch(budget)}
}

// Bytes estimates the tally's memory.
func (t *Tally) Bytes() int64 {
	if t.spec.Units && t.entries.Len() >= 1<<ownerBits {
		return 1 << 60
	}
	return t.Keys.Bytes() + t.entries.Bytes() + int64(8*cap(t.moments)+24*cap(t.lists)) + 10*t.listed + t.tuples.bytes()
}

// Listed counts the values in all lists.
func (t *Tally) Listed() int64 { return t.listed }

// assign returns the entry of each pair of a key's number and a part.
func (t *Tally) assign(keys, parts []int32) []int32 {
	words := memory.Resize(t.budget, t.words.Ints, len(parts))
	t.words = column.Vector{Type: column.Int, Ints: words}
	for i, key := range keys[:len(parts)] {
		words[i] = int64(key)*t.parts + int64(parts[i])
	}
	entries := t.entries.Assign([]*column.Vector{&t.words}, len(parts))
	if !t.spec.Units {
		added := t.entries.Len()*t.spec.Width - len(t.moments)
		t.moments = append(memory.Grow(t.budget, t.moments, added), make([]float64, added)...)
		t.lists = grown(t.lists, t.entries.Len()*t.spec.lists)
	}
	return entries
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

func (t *Tally) entry(entry int32) (key, part int32) {
	word := t.entries.Keys[0].Ints[entry]
	return int32(word / t.parts), int32(word % t.parts)
}

func (t *Tally) row(entry int32) []float64 {
	return t.moments[int(entry)*t.spec.Width:][:t.spec.Width]
}

func (t *Tally) list(entry int32, measure int) *[]float64 {
	return &t.lists[int(entry)*t.spec.lists+t.spec.Measures[measure].list]
}

// Sums is moments that were added up elsewhere, for some entries.
type Sums struct {
	Parts []int32
	Keys  []*column.Vector
	// Moments has Spec.Width values for each entry, and Lists a list for each Listed measure of each.
	Moments []float64
	Lists   [][]float64
}

// AddSums adds moments of single rows.
func (t *Tally) AddSums(sums Sums) {
	t.add(t.assign(t.Keys.Assign(sums.Keys, len(sums.Parts)), sums.Parts), sums.Moments, sums.Lists)
}

func (t *Tally) add(entries []int32, moments []float64, lists [][]float64) {
	for from, entry := range entries {
		row := t.row(entry)
		for i, value := range moments[from*len(row):][:len(row)] {
			row[i] += value
		}
		for i, values := range lists[from*t.spec.lists:][:t.spec.lists] {
			list := &t.lists[int(entry)*t.spec.lists+i]
			if t.listed += int64(len(values)); *list == nil {
				*list = values
			} else {
				*list = append(memory.Grow(t.budget, *list, len(values)), values...)
			}
		}
	}
}

// Merge takes over another tally of the same parts.
func (t *Tally) Merge(other *Tally) {
	renumbered := t.Keys.Assign(other.Keys.Keys, other.Keys.Len())
	keys, parts := make([]int32, other.entries.Len()), make([]int32, other.entries.Len())
	for entry := range keys {
		keys[entry], parts[entry] = other.entry(int32(entry))
		keys[entry] = renumbered[keys[entry]]
	}
	if entries := t.assign(keys, parts); t.spec.Units {
		t.tuples.merge(&other.tuples, entries)
	} else {
		t.add(entries, other.moments, other.lists)
	}
}
