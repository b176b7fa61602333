package advise

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/strata"
)

const (
	// A stratum that is read at all gives the rows of its first bucket.
	leastStratumRows = 32
	// A stratum's statistics cost as much to read as this many rows, and its key as this many.
	statisticsRows, keyedRows = 4, 1
	// Fetching a row by an index is charged as scanning this many: twice its cost, as it is only predicted which strata an index has room for.
	fetchCost = 24
	// A stop comes a little after the rows that suffice, and outliers are read too.
	overshoot = 1.2
	// A need that was measured with a query's own literals is surer than one that was guessed.
	guessedSureness, measuredSureness = 4, 8
)

// reading is how a demand would read a family, however many rows that keeps.
type reading struct {
	rows   float64
	slices []slice
	// share is the part of the slices that guessed filters leave.
	share     float64
	fetchable bool
	// sureness is how steeply the risk of running out falls with rows to spare.
	sureness float64
}

// slice is the strata that the filters leave and that agree on the keys which the
// family determines. They are read at the rate that their rarest group needs.
type slice struct {
	rate, size float64
	strata     []int32
}

// concerns reports whether a family's strata say anything of the demand.
func (d *demand) concerns(f *family) bool {
	return slices.Contains(f.members, d.classes) || slices.ContainsFunc(d.keys, f.determines) || slices.ContainsFunc(d.filters, func(c *filter) bool { return c.by(f) != nil })
}

func (d *demand) reading(f *family) (r reading) {
	keys := slices.DeleteFunc(slices.Clone(d.keys), func(m *member) bool { return !f.determines(m) })
	var prunings []*pruning
	decided, share := len(keys) == len(d.keys), 1.0
	for _, c := range d.filters {
		by := c.by(f)
		if decided = decided && by != nil && by.decides; by != nil {
			prunings, share = append(prunings, by), share*c.share
		}
	}
	if d.Summable && decided {
		return reading{rows: statisticsRows * float64(len(f.sizes))}
	}
	r.share, r.fetchable, r.sureness = share, d.fetchable(f), guessedSureness
	if d.Literals != nil {
		r.sureness = measuredSureness
	}
	keyOf := func(row int32) (key uint64) {
		for _, m := range keys {
			key = strata.Key(key, int64(m.ids[row]))
		}
		return key
	}
	places := map[uint64]int{}
	for _, g := range d.groups {
		if _, ok := places[keyOf(g.first)]; !ok {
			places[keyOf(g.first)], r.slices = len(r.slices), append(r.slices, slice{})
		}
	}
	for h, row := range f.firsts {
		if slices.ContainsFunc(prunings, func(by *pruning) bool { return !by.leaves(row) }) {
			continue
		}
		if place, ok := places[keyOf(row)]; ok {
			s := &r.slices[place]
			s.strata, s.size = append(s.strata, int32(h)), s.size+float64(f.sizes[h])
		}
	}
	for _, g := range d.groups {
		s := &r.slices[places[keyOf(g.first)]]
		need := d.needIn(f, len(keys) == len(d.keys)).of(g.rows / max(share*s.size, 1))
		if s.rate = max(s.rate, need/(need+g.rows)); d.Exact {
			s.rate = 1
		}
	}
	for _, s := range r.slices {
		for _, h := range s.strata {
			size := float64(f.sizes[h])
			r.rows += share * max(min(overshoot*s.rate, 1)*size, min(size, leastStratumRows))
		}
	}
	r.rows += keyedRows * float64(len(f.sizes))
	return r
}

// fetchable reports whether base rows would do for a demand on a family's strata: those give the looked-up columns that it still reads.
func (d *demand) fetchable(f *family) bool {
	read, own := slices.Clone(d.measured), len(d.profile.table.Columns)
	for _, m := range d.keys {
		read = m.node.Slots(read)
	}
	for _, c := range d.filters {
		if by := c.by(f); by == nil || !by.decides {
			for _, m := range c.members {
				read = m.node.Slots(read)
			}
		}
	}
	return !slices.ContainsFunc(read, func(col int) bool {
		return col >= own && !slices.ContainsFunc(f.members, func(m *member) bool { return m.node.Op == expr.Slot && m.node.Slot == col })
	})
}

// kept is what a family has of each stratum: so many rows, and an index of the base rows of those up to a size.
type kept struct {
	sizes, stored []int64
	indexed       int64
}

// cost predicts the rows read where a share of the periods is read at all. A slice falls short by the ratio of
// the variance that its stored rows leave to the one that it may have. The need is a guess, so as that ratio
// nears 1 a share is charged of fetching the slice's rows or, without an index of them, of the exact scan.
func (r reading) cost(k kept, periods, scanRows float64) float64 {
	var risk, fetched float64
	for _, s := range r.slices {
		var left, allowed float64
		indexed := r.fetchable
		for _, h := range s.strata {
			size := float64(k.sizes[h])
			left, allowed = left+size*(size/float64(k.stored[h])-1), allowed+size*(1/s.rate-1)
			indexed = indexed && (k.sizes[h] <= k.indexed || k.stored[h] == k.sizes[h])
		}
		switch own := math.Pow(min(left/allowed, 1), r.sureness); {
		case left == 0:
		case indexed:
			fetched += own * fetchCost * r.share * s.size
		default:
			risk = max(risk, own)
		}
	}
	return min(periods*(r.rows+fetched)+risk*scanRows, scanRows)
}
