package flow

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/order"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/strata/estimate"
)

func (r *relation) sortKeys(keys []plan.SortKey) []order.Key {
	columns := make([]order.Key, len(keys))
	for i, key := range keys {
		columns[i] = order.Key{Vector: r.Values[key.Value.Slot], Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	return columns
}

// sort orders rows by their estimates, which must then meet the bound.
func (t *Tree) sort(ctx context.Context, r *relation, keys []plan.SortKey) (*relation, error) {
	keys, err := t.computeKeys(ctx, r, keys)
	if err != nil {
		return nil, err
	}
	sorted, err := order.Sort(ctx, r.sortKeys(keys), len(r.rows), -1)
	if err != nil {
		return nil, err
	}
	r = r.pick(sorted)
	for _, key := range keys {
		for i, q := range r.Cells[key.Value.Slot] {
			if q != nil {
				r.rows[i].require(q)
			}
		}
	}
	r.order = keys
	r.noteRanks(r.all(), len(r.rows))
	return r, nil
}

// noteRanks keeps the intervals by which some rows are ordered, where those are estimates.
func (r *relation) noteRanks(rows []int32, places int) {
	if r.ranks, r.places = nil, places; len(r.order) == 0 || !r.estimates(r.order[0].Value) {
		return
	}
	r.ranks = make([]estimate.Interval, 0, len(rows))
	for _, i := range rows {
		if !r.rows[i].absent {
			ends := r.ends(r.order[0], i)
			r.ranks = append(r.ranks, estimate.Interval{Value: -ends.Value, Low: -ends.High, High: -ends.Low})
		}
	}
}

// settled reports whether a cell, nil where it is exact, has only one possible value.
func settled(q *intervals.Quantity) bool {
	return q == nil || q.Settled() && q.Doubt == intervals.Trusted
}

// ends bounds a row's sort key, turned so that the least comes first.
func (r *relation) ends(key plan.SortKey, row int32) estimate.Interval {
	q := r.Cell(key.Value.Slot, row)
	ends, null := q.Interval, math.Inf(1)
	if settled(&q) && math.IsNaN(q.Value) {
		ends = estimate.Interval{Value: null, Low: null, High: null}
	}
	if key.Descending {
		ends = estimate.Interval{Value: -ends.Value, Low: -ends.High, High: -ends.Low}
	}
	if key.NullsFirst {
		null = math.Inf(-1)
	}
	switch {
	case q.Type == column.String || math.IsNaN(ends.Value) || q.Doubt >= intervals.Erratic && q.Doubt <= intervals.Unlisted:
		return estimate.Interval{Value: null, Low: math.Inf(-1), High: math.Inf(1)}
	case q.Null:
		return estimate.Interval{Value: null, Low: null, High: null}
	case q.MayBeNull:
		return estimate.Interval{Value: null, Low: min(ends.Low, null), High: max(ends.High, null)}
	}
	return ends
}

// place bounds how many true rows come before a row.
type place struct{ least, most int }

// mark is one end of where a row may sort: a key's value, and then a place among the rows that tie.
type mark struct {
	value float64
	tie   int
}

func (m mark) compare(other mark) int {
	if m.value == other.value {
		return cmp.Compare(m.tie, other.tie)
	}
	return cmp.Compare(m.value, other.value)
}

func (r *relation) tied(keys []order.Key, a, b int32) bool {
	return !slices.ContainsFunc(keys, func(key order.Key) bool { return key.Compare(a, key.Vector, b) != 0 })
}

// place bounds the place of each of some rows, which are sorted by their estimates.
// With peers, rows that tie share the place of the first.
func (r *relation) place(sorted []int32, keys []plan.SortKey, peers bool) []place {
	open := func(key plan.SortKey, row int32) bool { return !settled(r.cell(key.Value.Slot, row)) }
	first := slices.IndexFunc(keys, func(key plan.SortKey) bool {
		return slices.ContainsFunc(sorted, func(row int32) bool { return open(key, row) })
	})
	// The keys before the first that is open cut the rows into blocks, whose order is sure.
	columns := r.sortKeys(keys)
	leading, laterOpen := columns[:max(first, 0)], false
	for _, key := range keys[first+1:] {
		laterOpen = laterOpen || slices.ContainsFunc(sorted, func(row int32) bool { return open(key, row) })
	}
	lows, highs, tie := make([]mark, len(sorted)), make([]mark, len(sorted)), 0
	for i, row := range sorted {
		if !peers || i > 0 && !r.tied(columns, sorted[i-1], row) {
			tie = i
		}
		if lows[i].tie, highs[i].tie = tie, tie; first < 0 {
			continue
		}
		ends := r.ends(keys[first], row)
		if lows[i].value, highs[i].value = ends.Low, ends.High; laterOpen || open(keys[first], row) {
			lows[i].tie, highs[i].tie = -1, math.MaxInt
		}
	}
	places, sureHighs, sureBefore := make([]place, len(sorted)), make([]mark, 0, len(sorted)), 0
	for from, to := 0, 0; from < len(sorted); from = to {
		sureHighs = sureHighs[:0]
		for ; to < len(sorted) && r.tied(leading, sorted[from], sorted[to]); to++ {
			if r.rows[sorted[to]].sure() {
				sureHighs = append(sureHighs, highs[to])
			}
		}
		slices.SortFunc(sureHighs, mark.compare)
		allLows := slices.Clone(lows[from:to])
		slices.SortFunc(allLows, mark.compare)
		for i := from; i < to; i++ {
			surely, _ := slices.BinarySearchFunc(sureHighs, lows[i], mark.compare)
			maybe, _ := slices.BinarySearchFunc(allLows, highs[i], mark.compare)
			if lows[i].compare(highs[i]) < 0 {
				maybe-- // the row itself
			}
			places[i] = place{sureBefore + surely, from + maybe}
		}
		sureBefore += len(sureHighs)
	}
	return places
}

// limit drops the rows that are surely off the page. One that may be on it stays, in doubt.
func (t *Tree) limit(r *relation, n *plan.Limit) *relation {
	from, to := int(min(n.Offset, int64(len(r.rows)))), len(r.rows)
	if n.Count >= 0 && n.Count < int64(to-from) {
		to = from + int(n.Count)
	}
	if r.origin = nil; from == 0 && to == len(r.rows) {
		return r
	}
	estimated := r.estimates(plan.KeysOf(r.order)...)
	if r.partial = r.partial || estimated || slices.ContainsFunc(r.rows, func(own row) bool { return !own.sure() }); estimated {
		r.decisions += len(r.rows)
	}
	places := r.place(r.all(), r.order, false)
	r.noteRanks(slices.DeleteFunc(slices.Clone(r.all()), func(i int32) bool { return places[i].least >= to }), to)
	var kept []int32
	position := 0
	for i, p := range places {
		own := &r.rows[i]
		if !own.absent {
			own.absent, position = position < from || position >= to, position+1
		}
		if own.undecided = own.undecided || p.least < from || p.most >= to; p.most >= from && p.least < to && from < to {
			kept = append(kept, int32(i))
		}
	}
	return r.pick(kept)
}
