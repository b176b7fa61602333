package tally

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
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

// Ledger is a tally seen by group.
type Ledger struct {
	*Tally
	// Groups only grows. Where the parts determine every key, group i is slice i from the start.
	Groups []Group

	design  *Design
	numbers *group.Table // of key·slices + slice
	groupOf []int32      // by slot
	partOf  []int32      // by slot
	units   unitIndex
}

// Group is the slots of one slice with the same keys.
type Group struct {
	Key, Slice int32

	slots  []int32
	tuples []int32
	views  []unitView
}

// Seen reports whether a row of the group has been read.
func (g *Group) Seen() bool { return len(g.slots) > 0 }

// NewLedger returns an empty ledger.
func NewLedger(spec *Spec, keys []column.Type, design *Design) *Ledger {
	l := &Ledger{Tally: New(spec, keys, len(design.Draws)), design: design, numbers: group.NewTable([]column.Type{column.Int})}
	if len(keys) == 0 {
		l.Groups = make([]Group, design.Slices)
		for slice := range l.Groups {
			l.Groups[slice].Slice = int32(slice)
		}
	}
	return l
}

// Update takes in what has been added to the tally.
func (l *Ledger) Update() {
	first, slices := len(l.groupOf), int64(l.design.Slices)
	words := &column.Vector{Type: column.Int, Ints: make([]int64, l.slots.Len()-first)}
	l.partOf, l.groupOf = grown(l.partOf, l.slots.Len())[:first], grown(l.groupOf, l.slots.Len())[:first]
	for i := range words.Ints {
		key, part := l.slot(int32(first + i))
		words.Ints[i], l.partOf = int64(key)*slices+int64(l.design.SliceOf[part]), append(l.partOf, part)
	}
	if len(l.Keys.Keys) == 0 {
		for _, slice := range words.Ints {
			l.groupOf = append(l.groupOf, int32(slice))
		}
	} else {
		l.groupOf = append(l.groupOf, l.numbers.Assign([]*column.Vector{words}, len(words.Ints))...)
		for _, word := range l.numbers.Keys[0].Ints[len(l.Groups):] {
			l.Groups = append(l.Groups, Group{Key: int32(word / slices), Slice: int32(word % slices)})
		}
	}
	for slot := first; slot < len(l.groupOf); slot++ {
		g := &l.Groups[l.groupOf[slot]]
		g.slots = append(g.slots, int32(slot))
	}
	if l.spec.Units {
		l.indexUnits()
	}
}

// Rows returns how many rows of a group have been read that have a measure.
func (l *Ledger) Rows(g *Group, measure int) (rows float64) {
	if l.spec.Units {
		for _, tuple := range g.tuples {
			rows += l.tuples.terms[2*measure][tuple]
		}
		return rows
	}
	for _, slot := range g.slots {
		rows += l.row(slot)[2*measure]
	}
	return rows
}

// Totals estimates a group's totals.
func (l *Ledger) Totals(g *Group, into *estimate.Totals) {
	into.Reset()
	if l.spec.Units {
		l.unitTotals(g, l.tuples.terms, l.spec.Products, l.spec.Width, into)
		return
	}
	for _, slot := range g.slots {
		into.Add(l.design.Draws[l.partOf[slot]], l.row(slot))
	}
}

// Lists returns a group's values of a Listed measure.
func (l *Ledger) Lists(g *Group, measure int) (lists []estimate.Weighted) {
	if l.spec.Units {
		return l.unitLists(g, measure)
	}
	for _, slot := range g.slots {
		if values := *l.list(slot, measure); len(values) > 0 {
			lists = append(lists, estimate.Weighted{Values: values, Weight: l.design.Draws[l.partOf[slot]].Weight()})
		}
	}
	return lists
}

// RankVariance returns the variance of a group's total of 1[x ≤ q] − share, for a Listed measure x.
func (l *Ledger) RankVariance(g *Group, measure int, q, share float64) (variance float64) {
	if l.spec.Units {
		return l.unitRankVariance(g, measure, q, share)
	}
	for _, slot := range g.slots {
		values, count := *l.list(slot, measure), 0
		for _, value := range values {
			if value <= q {
				count++
			}
		}
		below, above := float64(count), float64(len(values)-count)
		sum := below*(1-share) - above*share
		variance += l.design.Draws[l.partOf[slot]].Covariance(sum, sum, below*(1-share)*(1-share)+above*share*share)
	}
	return max(variance, 0)
}
