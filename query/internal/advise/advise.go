// Package advise chooses a table's column sets for a workload. It predicts the rows
// that each query would read from each family, on a uniform sample, and builds nothing.
package advise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/workload"
	"github.com/glimpse/glimpse/strata"
)

const (
	mostDemands = 100
	// Only the candidates that save most are searched.
	mostCandidates = 48
	// A change must save the average query this many rows, or a hundredth of a small table.
	changePrice = 1000
	levelStep   = 1.5
	// The builder aims a little under the budget, and sizes are predictions.
	usableBudget = 0.95
	// A strata file takes about this much for each column: at all, and for a stratum.
	fileBytes, stratumBytes = 400, 7
)

// Limits bound a choice.
type Limits struct {
	BudgetBytes int64
	Churn       int      // the most families to add and drop
	Fixed       []string // column sets to have in any case, as given to --strata
}

// Advice is the families that are built or should be, the uniform one first, and the queries.
type Advice struct {
	Families []Family
	Queries  []Query
	// Time is the column that the table should have for its clock, if it has none.
	Time string
}

// Family is a column set, with its predicted size if it is chosen.
type Family struct {
	Names               []string // as the catalog has them
	SQL                 []string
	Built, Chosen       bool
	Strata, Rows, Bytes int64
}

// Query is a shape with the rows that it is predicted to read now and after the change.
type Query struct {
	workload.Entry
	Before, After int64
	Family        int // that it would read
}

// advisor holds what each demand would read of each family.
type advisor struct {
	*Profile
	Limits
	demands  []*demand
	uniform  *family
	readings map[*family][]*reading // nil where the family is of no use to the demand
	rowBytes float64
	clock    *clock  // that the table has or should have, or nil
	room     float64 // the budget, less outliers
}

// Advise chooses column sets for entries of the profile's table, given the most frequent first.
func (p *Profile) Advise(ctx context.Context, entries []workload.Entry, limits Limits) (*Advice, error) {
	a := &advisor{Profile: p, Limits: limits, uniform: p.family(nil), readings: map[*family][]*reading{}}
	for _, e := range entries[:min(len(entries), mostDemands)] {
		if d, err := p.demand(ctx, e); err != nil {
			return nil, err
		} else if d != nil {
			a.demands = append(a.demands, d)
		}
	}
	if len(a.demands) == 0 {
		return nil, fmt.Errorf("the queries of table %s use columns that it no longer has", p.table.Name)
	}
	a.measureStorage()
	families, err := p.families(ctx, limits.Fixed, a.demands)
	if err != nil {
		return nil, err
	}
	if families, err = a.adoptClock(ctx, families); err != nil {
		return nil, err
	}
	for _, f := range append(families, a.uniform) {
		a.readings[f] = make([]*reading, len(a.demands))
		for q, d := range a.demands {
			if f == a.uniform || slices.ContainsFunc(d.keys, f.determines) || slices.ContainsFunc(d.filters, func(c filter) bool { return f.determines(c.member) }) {
				a.readings[f][q] = new(d.reading(f))
			}
		}
	}
	chosen, err := a.choose(ctx, a.shortlist(families))
	if err != nil {
		return nil, err
	}
	return a.report(families, chosen), nil
}

func (a *advisor) measureStorage() {
	var rows, bytes, outlierBytes float64
	for _, segment := range a.table.Segments {
		sample := segment.Families[0].Sample
		rows, bytes = rows+float64(sample.Rows), bytes+float64(sample.Bytes)
		for _, list := range segment.Outliers {
			if list.File != nil {
				outlierBytes += float64(list.File.Bytes)
			}
		}
	}
	a.rowBytes = bytes / rows
	a.room = usableBudget*float64(a.BudgetBytes) - min(outlierBytes, float64(a.BudgetBytes)/5)
}

// bytes predicts a family's size where it keeps so many rows. Each segment has strata of its own.
func (a *advisor) bytes(f *family, rows int64) float64 {
	segments, parts := int64(len(a.table.Segments)), int64(0)
	for _, size := range f.sizes {
		parts += min(size, segments)
	}
	return float64(rows)*a.rowBytes + float64(len(a.table.Columns))*float64(fileBytes*segments+stratumBytes*parts)
}

// allocate shares a budget as the builder will, among the uniform family and others.
func (a *advisor) allocate(others []*family, room float64) (all []*family, stored [][]int64) {
	all = append([]*family{a.uniform}, others...)
	sizes := make([][]int64, len(all))
	for i, f := range all {
		sizes[i], room = f.sizes, room-a.bytes(f, 0)
	}
	return all, strata.Allocate(sizes, int64(room/a.rowBytes))
}

// costs returns the rows that each demand reads from the best of some families, and which that is.
func (a *advisor) costs(families []*family, stored [][]int64) (rows []float64, best []int) {
	tableRows := float64(a.table.Rows())
	rows, best = make([]float64, len(a.demands)), make([]int, len(a.demands))
	for q := range rows {
		rows[q] = tableRows * a.clock.share(q, nil)
	}
	for i, f := range families {
		for q, r := range a.readings[f] {
			if r == nil {
				continue
			}
			if cost := r.cost(f.sizes, stored[i], a.clock.share(q, f), tableRows*a.clock.share(q, nil)); cost < rows[q] {
				rows[q], best[q] = cost, i
			}
		}
	}
	return rows, best
}

// shortlist keeps the families that are built or fixed, and takes turns among the
// demands for those that serve each best when they have the budget to themselves.
func (a *advisor) shortlist(families []*family) (kept []*family) {
	alone := map[*family][]float64{}
	for _, f := range families {
		if alone[f], _ = a.costs(a.allocate([]*family{f}, a.room)); f.built || f.fixed {
			kept = append(kept, f)
		}
	}
	base, _ := a.costs(a.allocate(nil, a.room))
	rest := slices.DeleteFunc(slices.Clone(families), func(f *family) bool { return f.built || f.fixed })
	for turn, added := 0, 0; turn < mostCandidates*len(a.demands) && added < mostCandidates && len(rest) > 0; turn++ {
		q := turn % len(a.demands)
		if f := slices.MinFunc(rest, func(x, y *family) int { return cmp.Compare(alone[x][q], alone[y][q]) }); alone[f][q] < base[q] {
			kept, rest, added = append(kept, f), slices.DeleteFunc(rest, func(other *family) bool { return other == f }), added+1
		}
	}
	return kept
}

func (a *advisor) price() (price float64) {
	for _, d := range a.demands {
		price += float64(d.Count) * min(changePrice, float64(a.table.Rows())/100)
	}
	return price
}

// choose solves the problem at each level of allocation. Families share one budget,
// so each shrinks the others; but at a given level each has a size of its own, and a
// choice that fits gets that level or more.
func (a *advisor) choose(ctx context.Context, families []*family) (best []*family, _ error) {
	least := math.Inf(1)
	for level := strata.FullLevel(a.table.Rows()); level > 1/levelStep && ctx.Err() == nil; level /= levelStep {
		chosen, ok := a.solveAt(level, families)
		if !ok {
			continue
		}
		rows, _ := a.costs(a.allocate(chosen, a.room))
		var total float64
		for q, d := range a.demands {
			total += float64(d.Count) * rows[q]
		}
		for _, f := range families {
			if f.built != slices.Contains(chosen, f) {
				total += a.price()
			}
		}
		if total < least {
			best, least = chosen, total
		}
	}
	if math.IsInf(least, 1) {
		return nil, cmp.Or(ctx.Err(), errors.New("the families that must stay do not fit the budget: raise --budget, or allow more --churn"))
	}
	return best, ctx.Err()
}

// solveAt states the problem for one level. A query's sparsity is the rows that it reads
// without the candidates, and a candidate's coverage the share of those that it spares.
func (a *advisor) solveAt(level float64, families []*family) (chosen []*family, ok bool) {
	p := problem{budget: a.room, churn: a.Churn, price: a.price()}
	var open []*family
	given := []*family{a.uniform}
	for _, f := range families {
		if f.fixed {
			given = append(given, f)
		} else {
			open = append(open, f)
		}
	}
	stored := make([][]int64, len(given))
	for i, f := range given {
		stored[i] = strata.AtLevel(f.sizes, f == a.uniform, level)
		p.budget -= a.bytes(f, sum(stored[i]))
	}
	if p.budget < 0 {
		return nil, false
	}
	sparsity, _ := a.costs(given, stored)
	for q, d := range a.demands {
		p.weights = append(p.weights, float64(d.Count)*sparsity[q])
	}
	for _, f := range open {
		kept := strata.AtLevel(f.sizes, false, level)
		coverage, _ := a.costs([]*family{f}, [][]int64{kept})
		for q, rows := range coverage {
			coverage[q] = max(0, 1-rows/sparsity[q])
		}
		p.candidates = append(p.candidates, candidate{coverage, a.bytes(f, sum(kept)), f.built})
	}
	picks, ok := p.solve()
	chosen = given[1:]
	for _, pick := range picks {
		chosen = append(chosen, open[pick])
	}
	return chosen, ok
}

func sum(rows []int64) (total int64) {
	for _, n := range rows {
		total += n
	}
	return total
}
