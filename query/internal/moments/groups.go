package moments

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Design says how the rows of each part were drawn.
type Design struct {
	Draws []estimate.Draw
	// SliceOf has the slice of each part. The parts of a slice hold the same groups.
	SliceOf []int32
	Slices  int
	// Joined has the samples that Reader.Partners number rows of.
	Joined []*join.Sample
}

// Grouped is a tally seen by group.
type Grouped struct {
	*Tally
	// Groups only grows. Where the parts determine every key, group i is slice i from the start.
	Groups []Group

	design  *Design
	numbers *group.Table // of key·slices + slice
	groupOf []int32      // by entry
	partOf  []int32      // by entry
	units   unitIndex
}

// Group is the entries of one slice with the same keys.
type Group struct {
	Key, Slice int32

	entries []int32
	tuples  []int32
	views   []unitView
}

// Seen reports whether a row of the group has been read.
func (g *Group) Seen() bool { return len(g.entries) > 0 }

// NewGrouped returns an empty tally.
func NewGrouped(spec *Spec, keys []column.Type, design *Design, budget *memory.Budget) *Grouped {
	t := &Grouped{Tally: New(spec, keys, len(design.Draws), budget), design: design, numbers: group.NewTable([]column.Type{column.Int})}
	if len(keys) == 0 {
		t.Groups = make([]Group, design.Slices)
		for slice := range t.Groups {
			t.Groups[slice].Slice = int32(slice)
		}
	}
	return t
}

// Update takes in what has been added to the tally.
func (t *Grouped) Update() {
	first, slices := len(t.groupOf), int64(t.design.Slices)
	words := &column.Vector{Type: column.Int, Ints: make([]int64, t.entries.Len()-first)}
	t.partOf, t.groupOf = grown(t.partOf, t.entries.Len())[:first], grown(t.groupOf, t.entries.Len())[:first]
	for i := range words.Ints {
		key, part := t.entry(int32(first + i))
		words.Ints[i], t.partOf = int64(key)*slices+int64(t.design.SliceOf[part]), append(t.partOf, part)
	}
	if len(t.Keys.Keys) == 0 {
		for _, slice := range words.Ints {
			t.groupOf = append(t.groupOf, int32(slice))
		}
	} else {
		t.groupOf = append(t.groupOf, t.numbers.Assign([]*column.Vector{words}, len(words.Ints))...)
		for _, word := range t.numbers.Keys[0].Ints[len(t.Groups):] {
			t.Groups = append(t.Groups, Group{Key: int32(word / slices), Slice: int32(word % slices)})
		}
	}
	for entry := first; entry < len(t.groupOf); entry++ {
		g := &t.Groups[t.groupOf[entry]]
		g.entries = append(g.entries, int32(entry))
	}
	if t.spec.Units {
		t.indexUnits()
	}
}

// Rows returns how many rows of a group have been read that have a measure.
func (t *Grouped) Rows(g *Group, measure int) (rows float64) {
	if t.spec.Units {
		for _, tuple := range g.tuples {
			rows += t.tuples.terms[2*measure][tuple]
		}
		return rows
	}
	for _, entry := range g.entries {
		rows += t.row(entry)[2*measure]
	}
	return rows
}

// Totals estimates a group's totals.
func (t *Grouped) Totals(g *Group, into *estimate.Totals) {
	into.Reset()
	if t.spec.Units {
		t.unitTotals(g, t.tuples.terms, t.spec.Products, t.spec.Width, into)
		return
	}
	for _, entry := range g.entries {
		into.Add(t.design.Draws[t.partOf[entry]], t.row(entry))
	}
}

// Strata returns what visits a group's sums of terms in each part that has shown it,
// or nil where rows are drawn in bunches, which may then hold several groups. Group -1 has no rows.
func (t *Grouped) Strata(group int) func(visit func(part int32, d estimate.Draw, sums []float64)) {
	if t.spec.Units {
		return nil
	}
	return func(visit func(int32, estimate.Draw, []float64)) {
		for i := 0; group >= 0 && i < len(t.Groups[group].entries); i++ {
			entry := t.Groups[group].entries[i]
			visit(t.partOf[entry], t.design.Draws[t.partOf[entry]], t.row(entry))
		}
	}
}

// Lists returns a group's values of a Listed measure.
func (t *Grouped) Lists(g *Group, measure int) (lists []estimate.Weighted) {
	if t.spec.Units {
		return t.unitLists(g, measure)
	}
	for _, entry := range g.entries {
		if values := *t.list(entry, measure); len(values) > 0 {
			draw := t.design.Draws[t.partOf[entry]]
			lists = append(lists, estimate.Weighted{Values: values, Weight: draw.Weight(), Stratum: t.partOf[entry], Draw: draw})
		}
	}
	return lists
}

// RankVariance returns the variance of a group's total of 1[x ≤ q] − share, for a Listed measure x.
func (t *Grouped) RankVariance(g *Group, measure int, q, share float64) (variance float64) {
	if t.spec.Units {
		return t.unitRankVariance(g, measure, q, share)
	}
	for _, entry := range g.entries {
		values, count := *t.list(entry, measure), 0
		for _, value := range values {
			if value <= q {
				count++
			}
		}
		below, above := float64(count), float64(len(values)-count)
		sum := below*(1-share) - above*share
		variance += t.design.Draws[t.partOf[entry]].Covariance(sum, sum, below*(1-share)*(1-share)+above*share*share)
	}
	return max(variance, 0)
}
