package flow

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/strata/estimate"
)

// More estimates than this are not combined in one look, as running sums over many groups would have it.
const mostTerms = 1 << 20

// reducer bounds one aggregate over sets of a relation's rows.
type reducer struct {
	*Tree
	r *relation
	// call reads slots. args are those too, but NULL where its FILTER fails.
	call aggregate.Call
	args []*expr.Node

	// lacking is what a value over all rows lacks, unless standIns make up for that.
	lacking  *intervals.Quantity
	standIns *standIns
}

// newReducer prepares a call over sets of rows that agree on some keys.
func (t *Tree) newReducer(ctx context.Context, r *relation, call aggregate.Call, keys []*expr.Node) (_ *reducer, err error) {
	x := &reducer{Tree: t, r: r, call: call.Mapped(func(n *expr.Node) *expr.Node {
		if err == nil {
			n, err = t.compute(ctx, r, n)
		}
		return n
	})}
	if err != nil {
		return nil, err
	}
	if x.args = x.call.Args; call.Filter != nil {
		if x.args, err = t.computeAll(ctx, r, intervals.Filtered(x.call)); err != nil {
			return nil, err
		}
	}
	if call.Func == aggregate.Sum && !call.Distinct && call.Filter == nil {
		x.standIns = r.standIns(call.Args[0], keys)
	}
	if x.standIns == nil {
		x.lacking, err = t.incomplete(ctx, r)
	}
	return x, err
}

// standIns is a total's value in the groups that a sample has not shown, for each set of rows.
type standIns struct {
	// A set is the rows and the slices that agree on those keys which the strata determine.
	setOf []int32 // by row
	bySet [][]*intervals.Quantity
}

// standIns returns nil unless an expression is a sampled count or sum of the relation's
// own groups. Such a total is 0 in a group that the sample has not shown, within the guard.
func (r *relation) standIns(total *expr.Node, keys []*expr.Node) *standIns {
	if total = intervals.Bare(total); r.origin == nil || r.origin.Missing == nil || total.Op != expr.Slot {
		return nil
	}
	call := slices.IndexFunc(r.origin.Calls, func(c plan.Call) bool { return c.Slot == total.Slot })
	if call < 0 {
		return nil
	}
	cells, sliceKeys := r.origin.StandIns(call)
	if cells == nil {
		return nil
	}
	var ofSlices, ofRows []*column.Vector
	var types []column.Type
	for i, key := range r.origin.Keys {
		if sliceKeys[i] != nil && slices.ContainsFunc(keys, key.Read().Same) {
			ofSlices, ofRows, types = append(ofSlices, sliceKeys[i]), append(ofRows, r.Values[key.Slot]), append(types, key.Value.Type)
		}
	}
	sets := group.NewTable(types)
	s := &standIns{setOf: slices.Clone(sets.Assign(ofRows, len(r.rows)))}
	setOfSlice := sets.Assign(ofSlices, len(cells))
	s.bySet = make([][]*intervals.Quantity, sets.Len())
	for slice, set := range setOfSlice {
		if cells[slice] != nil {
			s.bySet[set] = append(s.bySet[set], cells[slice])
		}
	}
	return s
}

// beside returns the stand-ins for the missing groups that would be in one set with some rows.
func (s *standIns) beside(rows []int32) []*intervals.Quantity {
	switch {
	case s == nil:
		return nil
	case len(rows) == 0:
		return slices.Concat(s.bySet...)
	}
	return s.bySet[s.setOf[rows[0]]]
}

// member is one row's argument, and whether the row surely counts, or does at the estimates.
type member struct {
	intervals.Quantity
	sure, counted bool
}

// reduce bounds the aggregate over some rows, where point is its value at the estimates. It returns nil for an exact value.
func (x *reducer) reduce(rows []int32, point column.Value) (*intervals.Quantity, error) {
	var doubts, estimates []*intervals.Quantity
	sure := true
	for _, i := range rows {
		if own := &x.r.rows[i]; !own.sure() {
			sure, doubts = false, append(doubts, own.pending...)
		}
		for _, arg := range x.args {
			if q := x.r.cell(arg.Slot, i); q != nil {
				estimates = append(estimates, q)
			}
		}
	}
	missing := x.standIns.beside(rows)
	if x.terms += len(estimates); x.terms > mostTerms {
		return nil, refuse("too many estimates would be combined")
	}
	var q intervals.Quantity
	switch f := x.call.Func; {
	case f == aggregate.Sum && x.call.Type == column.String: // it only spells an exact sum
		return nil, nil
	case sure && len(estimates)+len(missing) == 0 && x.lacking == nil && x.r.decisions == 0:
		return nil, nil
	case sure && len(missing) == 0 && !slices.ContainsFunc(estimates, func(q *intervals.Quantity) bool { return !settled(q) }):
		q = intervals.Certain(point)
		q.RestOn(estimates...)
	case f == aggregate.Count && !x.call.Distinct:
		q = count(x.members(rows), doubts)
	case f == aggregate.Sum && !x.call.Distinct:
		q = x.sum(x.members(rows), missing, doubts)
	case f == aggregate.Avg && !x.call.Distinct:
		members := x.members(rows)
		q = intervals.Quotient(x.sum(members, nil, doubts), count(members, doubts))
	case x.monotone() && sure:
		q = x.ordered(x.members(rows), point)
	case x.monotone() || len(estimates) == 0:
		q = *unknown(x.call.Type, doubts...)
	default:
		return nil, refuse(x.call.Text + " would be taken over estimates")
	}
	if x.lacking != nil {
		q.RestOn(x.lacking)
	}
	q.Type, q.Estimated, q.Separate = x.call.Type, true, q.Separate+x.r.decisions
	return &q, nil
}

// members returns the rows whose argument may not be NULL.
func (x *reducer) members(rows []int32) (members []member) {
	for _, i := range rows {
		own := &x.r.rows[i]
		m := member{sure: own.sure(), counted: !own.absent}
		if len(x.args) > 0 {
			m.Quantity, m.counted = x.r.Cell(x.args[0].Slot, i), m.counted && !x.r.Values[x.args[0].Slot].IsNull(int(i))
		}
		if m.sure = m.sure && !m.MayBeNull; !m.Null {
			members = append(members, m)
		}
	}
	return members
}

func count(members []member, doubts []*intervals.Quantity) intervals.Quantity {
	var sure, counted float64
	for i := range members {
		m := &members[i]
		if m.counted {
			counted++
		}
		if m.sure {
			sure++
		}
		if m.MayBeNull || m.Doubt > intervals.Erratic {
			doubts = append(slices.Clip(doubts), &m.Quantity)
		}
	}
	q := intervals.Between(counted, sure, float64(len(members)))
	q.RestOn(doubts...)
	return q
}

// sum adds up estimates with their covariances. A row in doubt adds its value or nothing.
func (x *reducer) sum(members []member, missing, doubts []*intervals.Quantity) intervals.Quantity {
	var terms []estimate.Estimate
	var from intervals.Quantity
	some := false
	for i := range members {
		m := &members[i]
		term := m.Estimate
		if some = some || m.sure; !m.sure {
			value := 0.0
			if m.counted {
				value = m.Value
			}
			term = estimate.Between(value, min(m.Interval.Low, 0), max(m.Interval.High, 0)).RestingOn(m.Estimate)
		}
		terms = append(terms, term)
		from.Inherit(&m.Quantity, m.sure)
	}
	for _, q := range missing {
		terms = append(terms, q.Estimate)
		from.Inherit(q, true)
	}
	q := intervals.Of(estimate.Sum(terms))
	q.Inherit(&from, true)
	if q.RestOn(doubts...); sampler.DistributionFree(x.statement.Goal) {
		q.Separate += len(terms) // each group's totals are bounded by themselves
	}
	q.Null, q.MayBeNull = len(terms) == 0, len(terms) > 0 && !some
	return q
}

// share returns the share of values below the result of a MIN, a MAX or a quantile, or false for other calls.
func (x *reducer) share() (float64, bool) {
	switch x.call.Func {
	case aggregate.Min:
		return 0, true
	case aggregate.Max:
		return 1, true
	}
	return x.call.Fraction, x.call.Func == aggregate.Quantile || x.call.Func == aggregate.QuantileDisc
}

// monotone reports whether the result cannot fall where an argument rises.
func (x *reducer) monotone() bool {
	_, ordered := x.share()
	return ordered && !x.call.Distinct && x.call.Type != column.String
}

// ordered bounds a monotone aggregate by its value over the lower ends, and over the upper ones.
func (x *reducer) ordered(members []member, point column.Value) intervals.Quantity {
	var lows, highs []float64
	var open []*intervals.Quantity
	for i := range members {
		m := &members[i]
		if lows, highs = append(lows, m.Interval.Low), append(highs, m.Interval.High); !m.sure || m.Doubt != intervals.Trusted {
			open = append(open, &m.Quantity)
		}
	}
	if len(open) > 0 || len(members) == 0 {
		return *unknown(x.call.Type, open...)
	}
	share, _ := x.share()
	at := func(values []float64) float64 {
		ranks := estimate.NewRanks([]estimate.Weighted{{Values: values, Weight: 1}})
		if x.call.Func == aggregate.QuantileDisc {
			return ranks.Discrete(share)
		}
		return ranks.Interpolated(share)
	}
	low, high := at(lows), at(highs)
	if math.IsNaN(low + high) {
		low, high = math.Inf(-1), math.Inf(1)
	}
	q := intervals.Between(point.Number(), min(low, point.Number()), max(high, point.Number()))
	// All the intervals must hold, but only those near the result need be narrow.
	var near []*intervals.Quantity
	separate := 0
	for i := range members {
		if m := &members[i]; m.Interval.High >= low && m.Interval.Low <= high {
			near = append(near, &m.Quantity)
		} else {
			separate += m.Intervals()
		}
	}
	q.RestOn(near...)
	q.Separate += separate
	return q
}
