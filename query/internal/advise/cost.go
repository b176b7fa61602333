package advise

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/workload"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata"
	"github.com/glimpse/glimpse/strata/estimate"
)

const (
	// A query without a relative bound is planned for this one, at 95% confidence.
	usualError = 0.05
	// A stop comes a little after the rows that suffice, and outliers are read too.
	overshoot = 1.3
	// A stratum that is read at all gives the rows of its first bucket.
	leastStratumRows = 32
	// A stratum's statistics cost as much to read as this many rows.
	statisticsRows = 4
	// A condition of unknown effect is taken to pass this share.
	unknownShare = 0.5
	// A condition this selective, on a member of so few values, is as good as a list of them.
	selectiveShare, fewValues = 1.0 / 8, 1000
)

// demand is a shape, made concrete on the profile. A filter that lists values
// stands as one real value of about its share, so that correlated columns, such as
// a country and its cities, keep their correlation.
type demand struct {
	workload.Entry
	keys    []*member
	filters []filter
	groups  []matching
	need    float64 // matching rows of each group
}

type filter struct {
	*member
	// value is the id that stands for the filter, or -1. share is what the filter
	// passes of that value's rows, which is above 1 for a list, or else of all.
	value int32
	share float64
}

// matching is a group with its predicted rows that pass the filters.
type matching struct {
	first int32
	rows  float64
}

// demand returns nil for a shape that the table's columns no longer fit.
func (p *Profile) demand(ctx context.Context, e workload.Entry) (*demand, error) {
	d := &demand{Entry: e, need: p.need(e.Shape)}
	for _, text := range e.Groups {
		m, err := p.member(ctx, text)
		if m == nil {
			return nil, err
		}
		d.keys = append(d.keys, m)
	}
	rows, share := make([]int32, p.rows), 1.0
	for row := range rows {
		rows[row] = int32(row)
	}
	for _, f := range e.Filters {
		m, err := p.member(ctx, f.Member)
		if m == nil {
			return nil, err
		}
		concrete := p.filter(m, f, rows)
		if concrete.value >= 0 {
			rows = slices.DeleteFunc(rows, func(row int32) bool { return m.ids[row] != concrete.value })
		}
		d.filters, share = append(d.filters, concrete), share*concrete.share
	}
	groups := p.joint(d.keys)
	d.groups = make([]matching, len(groups.sizes))
	for _, row := range rows {
		g := &d.groups[groups.ids[row]]
		g.first, g.rows = row, g.rows+p.weight*share
	}
	d.groups = slices.DeleteFunc(d.groups, func(g matching) bool { return g.rows == 0 })
	return d, nil
}

// need predicts the matching rows at which a group meets the bound, from the mean and
// spread that each measure has without its outliers. None needs fewer than a count.
func (p *Profile) need(s workload.Shape) float64 {
	bound := cmp.Or(s.Error, usualError)
	goal, z := selector.Goal{Relative: bound / (1 + bound)}, estimate.NewLevel(estimate.Guarded, 0.05, 1).Z()
	need := goal.Need(selector.Column{Mean: 1, Deviation: 1, Reach: 1}, z)
	largest := slices.MaxFunc(p.table.Segments, func(a, b *catalog.Segment) int { return cmp.Compare(a.Rows, b.Rows) })
	for _, list := range largest.Outliers {
		if level := list.Levels[len(list.Levels)-1]; slices.Contains(s.Measures, list.Column) {
			c := selector.Column{Mean: level.Mean, Deviation: level.Deviation, Reach: level.High - level.Low}
			if s.Totals {
				c.Deviation = math.Hypot(c.Deviation, c.Mean)
			}
			if rows := goal.Need(c, z); rows > need { // and so not NaN
				need = rows
			}
		}
	}
	return min(overshoot*need, 1e15)
}

// filter picks the value that stands for a filter, among those of some rows.
// Where its share is unknown, that is a value of the median share.
func (p *Profile) filter(m *member, f workload.Filter, rows []int32) filter {
	known := f.Share > 0 && f.Share <= 1
	if f.Values <= 0 && (!known || f.Share > selectiveShare || len(m.sizes) > fewValues) {
		if !known {
			f.Share = unknownShare
		}
		return filter{m, -1, f.Share}
	}
	values := float64(max(f.Values, 1))
	size := f.Share * float64(p.rows) / values
	if !known {
		size = float64(slices.Sorted(slices.Values(m.sizes))[len(m.sizes)/2])
	}
	best, nearest := int32(0), math.Inf(1)
	for _, row := range rows {
		ratio := float64(m.sizes[m.ids[row]]) / size
		if gap := max(ratio, 1/ratio); gap < nearest {
			best, nearest = m.ids[row], gap
		}
	}
	return filter{m, best, min(values*size, float64(p.rows)) / float64(m.sizes[best])}
}

// reading is how a demand would read a family, however many rows that keeps.
type reading struct {
	rows   float64
	slices []slice
}

// slice is the strata that the filters leave and that agree on the keys which the
// family determines. They are read at the rate that their rarest group needs.
type slice struct {
	rate   float64
	strata []int32
}

func (d *demand) reading(f *family) (r reading) {
	keys := slices.DeleteFunc(slices.Clone(d.keys), func(m *member) bool { return !f.determines(m) })
	filters := slices.DeleteFunc(slices.Clone(d.filters), func(c filter) bool { return !f.determines(c.member) })
	if d.Summable && len(keys) == len(d.keys) && len(filters) == len(d.filters) {
		return reading{rows: statisticsRows * float64(len(f.sizes))}
	}
	keyOf := func(row int32) (key uint64) {
		for _, m := range keys {
			key = strata.Key(key, int64(m.ids[row]))
		}
		return key
	}
	places := map[uint64]int{}
	for _, g := range d.groups {
		key := keyOf(g.first)
		if _, ok := places[key]; !ok {
			places[key], r.slices = len(r.slices), append(r.slices, slice{})
		}
		s := &r.slices[places[key]]
		if s.rate = max(s.rate, d.need/(d.need+g.rows)); d.Exact {
			s.rate = 1
		}
	}
	for h, row := range f.firsts {
		if slices.ContainsFunc(filters, func(c filter) bool { return c.value >= 0 && c.ids[row] != c.value }) {
			continue
		}
		if place, ok := places[keyOf(row)]; ok {
			s, size := &r.slices[place], float64(f.sizes[h])
			s.strata = append(s.strata, int32(h))
			r.rows += max(s.rate*size, min(size, leastStratumRows))
		}
	}
	for _, c := range filters {
		r.rows *= c.share
	}
	return r
}

// cost predicts the rows read where the family keeps these, and a share of the periods
// is read at all. A slice falls short by the
// ratio of the variance that its stored rows leave to the one that it may have. The
// need is a guess, so a share of the exact scan is charged as that ratio nears 1.
func (r reading) cost(sizes, stored []int64, periods, scanRows float64) float64 {
	var risk float64
	for _, s := range r.slices {
		var left, allowed float64
		for _, h := range s.strata {
			size := float64(sizes[h])
			left, allowed = left+size*(size/float64(stored[h])-1), allowed+size*(1/s.rate-1)
		}
		if left > 0 {
			risk = max(risk, math.Pow(min(left/allowed, 1), 4))
		}
	}
	return min(periods*r.rows+risk*scanRows, scanRows)
}
