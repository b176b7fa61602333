// Package advise chooses a table's column sets, time column, keys and lookups for a workload. It predicts the rows
// that each query would read from each family, on a uniform sample, and builds nothing.
package advise

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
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
	// A sample serves a query if it reads less than this share of what the exact answer does.
	worthShare = 0.5
	// The builder aims a little under the budget, and sizes are predictions.
	usableBudget = 0.95
	// A strata file takes about this much for each column: at all, and for a stratum.
	fileBytes, stratumBytes = 400, 7
)

// Limits bound a choice.
type Limits struct {
	BudgetBytes int64
	Churn       int // the most families to add and drop
	// Fixed has column sets as given to --strata, and FixedKeys and FixedLookups have names, to keep in any case.
	Fixed, FixedKeys, FixedLookups []string
	// Prune leaves out whatever else is built and serves no query.
	Prune bool
	// Timeless forbids a new time column, and KeepOrder one that would reorder many rows.
	Timeless, KeepOrder bool
}

// Advice is the families that are built or should be, the uniform one first, and the queries.
type Advice struct {
	Families []Family
	Queries  []Query
	// Time is the column that the table should have for its clock, if it has none.
	Time string
	// Keys and Lookups are all that it should have.
	Keys    []string
	Lookups []catalog.Lookup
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
	// It would read the sample of a Key or else, unless it Scans, a Family.
	Key    string
	Scans  bool
	Family int
}

// advisor holds what each demand would read of each family.
type advisor struct {
	*Profile
	Limits
	demands  []*demand
	uniform  *family
	readings map[*family][]*reading // nil where the family is of no use to the demand
	clock    *clock                 // that the table has or should have, or nil
	keys     []string
	// held says, for each of the profile's fields, whether the samples are to have it.
	held []bool
	// rowBytes is the size of a sampled row, and ownBytes that without the looked-up columns.
	rowBytes, ownBytes float64
	// room is the budget for families, less outliers, keys and the room for indexes.
	room, indexRoom float64
}

// Advise chooses samples for the entries that read the profile's table, given the most frequent first.
// It returns nil where none of them fits the table.
func (p *Profile) Advise(ctx context.Context, entries []workload.Entry, limits Limits) (*Advice, error) {
	a := &advisor{Profile: p, Limits: limits, uniform: p.family(nil), readings: map[*family][]*reading{}}
	var err error
	if a.demands, err = p.demands(ctx, entries[:min(len(entries), mostDemands)]); err != nil {
		return nil, err
	}
	if len(a.demands) == 0 {
		return nil, nil
	}
	a.keys = a.keptKeys()
	if err := a.hold(ctx, nil, nil); err != nil {
		return nil, err
	}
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
			if !d.scattered() && (f == a.uniform || d.concerns(f)) {
				a.readings[f][q] = new(d.reading(f))
			}
		}
	}
	// A looked-up column costs every sampled row, so only the queries that could gain by them have theirs held.
	families, hopeful := a.shortlist(families)
	if err := a.hold(ctx, hopeful, slices.DeleteFunc(slices.Clone(families), func(f *family) bool { return !f.fixed })); err != nil {
		return nil, err
	}
	chosen, err := a.chooseWithKeys(ctx, families)
	if err != nil {
		return nil, err
	}
	return a.report(ctx, families, chosen)
}

// bytes predicts a family's size where it keeps so many rows. Each segment has strata of its own.
func (a *advisor) bytes(f *family, rows int64) float64 {
	segments, parts, columns := int64(len(a.table.Segments)), int64(0), 0.0
	if a.clock != nil && a.table.Time == "" && !f.reads(column.Find(a.fields, a.clock.name)) {
		segments = max(segments, min(periodsKept, a.table.Rows()/periodRows))
	}
	for _, held := range a.held {
		if held {
			columns++
		}
	}
	for _, size := range f.sizes {
		parts += min(size, segments)
	}
	return float64(rows)*a.rowBytes + columns*float64(fileBytes*segments+stratumBytes*parts)
}

// allocate shares the room as the builder will, among the uniform family and others.
func (a *advisor) allocate(others []*family) (all []*family, _ []kept) {
	all, room := append([]*family{a.uniform}, others...), a.room
	for _, f := range all {
		room -= a.bytes(f, 0)
	}
	return all, a.keep(all, int64(room/a.rowBytes))
}

// keep shares so many rows among families, of which the first is the uniform one.
func (a *advisor) keep(families []*family, rows int64) (all []kept) {
	sizes := make([][]int64, len(families))
	for i, f := range families {
		sizes[i] = f.sizes
	}
	indexed, _ := strata.LargestIndexed(sizes, int64(a.indexRoom))
	for i, stored := range strata.AllocateIndexed(sizes, indexed, rows) {
		all = append(all, kept{sizes[i], stored, indexed[i]})
	}
	return all
}

// What serves a demand, where no family does.
const byScan, byKey = -1, -2

// costs returns the rows that each demand reads from the best of some families and the keys, and which that is.
func (a *advisor) costs(families []*family, stored []kept) (rows []float64, best []int) {
	rows, best = make([]float64, len(a.demands)), make([]int, len(a.demands))
	for q, d := range a.demands {
		rows[q], best[q] = a.scanRows(q), byScan
		if slices.Contains(a.keys, d.key) && a.keyFits(d, len(a.keys)) && d.keyRows < rows[q] {
			rows[q], best[q] = d.keyRows, byKey
		}
	}
	for i, f := range families {
		for q, r := range a.readings[f] {
			if r == nil {
				continue
			}
			// The tables that are not looked up are read whole.
			d, scan := a.demands[q], a.scanRows(q)
			joined := d.joinedRows + a.unheldRows(d)
			if cost := r.cost(stored[i], a.clock.share(q, f), scan-joined) + joined; cost < rows[q] {
				rows[q], best[q] = cost, i
			}
		}
	}
	return rows, best
}

// scanRows predicts what a demand's exact answer reads.
func (a *advisor) scanRows(q int) float64 {
	d := a.demands[q]
	rows := float64(a.table.Rows())*a.clock.share(q, nil) + d.joinedRows
	for _, l := range d.Lookups {
		rows += float64(a.snapshot.Table(l.Table).Rows())
	}
	return rows
}

// shortlist keeps the families that are built or fixed, and takes turns among the demands for those that serve
// each best when they have the budget to themselves. It also returns the demands that any would serve then.
func (a *advisor) shortlist(families []*family) (listed []*family, hopeful []*demand) {
	free := *a
	free.held, free.keys = slices.Repeat([]bool{true}, len(a.held)), nil
	base, _ := free.costs(a.allocate(nil))
	alone, least := map[*family][]float64{}, slices.Clone(base)
	for _, f := range families {
		if alone[f], _ = free.costs(a.allocate([]*family{f})); f.built || f.fixed {
			listed = append(listed, f)
		}
		for q, rows := range alone[f] {
			least[q] = min(least[q], rows)
		}
	}
	var turns []int
	for q, d := range a.demands {
		if least[q] < worthShare*a.scanRows(q) {
			turns, hopeful = append(turns, q), append(hopeful, d)
		}
	}
	rest := slices.DeleteFunc(slices.Clone(families), func(f *family) bool { return f.built || f.fixed })
	for turn, added := 0, 0; turn < mostCandidates*len(turns) && added < mostCandidates && len(rest) > 0; turn++ {
		q := turns[turn%len(turns)]
		if f := slices.MinFunc(rest, func(x, y *family) int { return cmp.Compare(alone[x][q], alone[y][q]) }); alone[f][q] < base[q] {
			listed, rest, added = append(listed, f), slices.DeleteFunc(rest, func(other *family) bool { return other == f }), added+1
		}
	}
	return listed, hopeful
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
func (a *advisor) choose(ctx context.Context, families []*family) (best []*family, least float64, _ error) {
	least = math.Inf(1)
	for level := strata.FullLevel(a.table.Rows()); level > 1/levelStep && ctx.Err() == nil; level /= levelStep {
		chosen, ok := a.solveAt(level, families)
		if !ok {
			continue
		}
		if total := a.total(families, chosen); total < least {
			best, least = chosen, total
		}
	}
	if math.IsInf(least, 1) {
		return nil, least, cmp.Or(ctx.Err(), errors.New("the families that must stay do not fit the budget: raise --budget, or allow more --churn"))
	}
	// The families also share the room for indexes, which no level accounts for. So single changes are tried last.
	for improved := true; improved && ctx.Err() == nil; {
		improved = false
		for _, f := range families {
			other := slices.DeleteFunc(slices.Clone(best), func(own *family) bool { return own == f && !f.fixed })
			if !slices.Contains(best, f) {
				other = append(other, f)
			}
			if total := a.total(families, other); total < least {
				best, least, improved = other, total, true
			}
		}
	}
	return best, least, ctx.Err()
}

// total returns the rows that all queries read with some of the families, and the price of the changes. It is infinite beyond the limits.
func (a *advisor) total(families, chosen []*family) (total float64) {
	all, stored := a.allocate(chosen)
	rows, _ := a.costs(all, stored)
	for q, d := range a.demands {
		total += float64(d.Count) * rows[q]
	}
	var changes int
	var bytes float64
	for _, f := range families {
		if f.built != slices.Contains(chosen, f) && !f.fixed {
			changes++
		}
	}
	for _, f := range all {
		bytes += a.bytes(f, strata.Least(f.sizes))
	}
	if changes > a.Churn || bytes > a.room {
		return math.Inf(1)
	}
	return total + float64(changes)*a.price()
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
	stored := make([]kept, len(given))
	for i, f := range given {
		stored[i] = a.atLevel(f, level)
		p.budget -= a.bytes(f, sum(stored[i].stored))
	}
	if p.budget < 0 {
		return nil, false
	}
	sparsity, _ := a.costs(given, stored)
	for q, d := range a.demands {
		p.weights = append(p.weights, float64(d.Count)*sparsity[q])
	}
	for _, f := range open {
		own := a.atLevel(f, level)
		coverage, _ := a.costs([]*family{f}, []kept{own})
		for q, rows := range coverage {
			coverage[q] = max(0, 1-rows/sparsity[q])
		}
		p.candidates = append(p.candidates, candidate{coverage, a.bytes(f, sum(own.stored)), f.built})
	}
	picks, ok := p.solve()
	chosen = given[1:]
	for _, pick := range picks {
		chosen = append(chosen, open[pick])
	}
	return chosen, ok
}

// atLevel counts on no index, as it is not yet known which families share the room for those.
func (a *advisor) atLevel(f *family, level float64) kept {
	return kept{sizes: f.sizes, stored: strata.AtLevel(f.sizes, f == a.uniform, level)}
}

func sum(rows []int64) (total int64) {
	for _, n := range rows {
		total += n
	}
	return total
}
