package cell

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/exact"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/tally"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Unseen is the gap of what the sample has not shown at all. It takes many times the rows, if any.
var Unseen = selector.Gap{Miss: math.Inf(1), Least: 4}

// Intervals are widened by this share, for the rounding of the sums behind them.
const roundingShare = 0x1p-40

// Subject is one group and what is known of the rows that were not read.
type Subject struct {
	Ledger *tally.Ledger
	Group  *tally.Group
	// Slot returns a key, or an aggregate that the statistics give, by group slot.
	Slot               func(int) column.Value
	Spans, JoinedSpans []estimate.Span
	Exposure           estimate.Exposure
	Level              estimate.Level
	// Final says that the verdict is to be shown, met or not.
	Final bool
}

// Verdict is a group's cells after a look.
type Verdict struct {
	Values []column.Value // of the aggregates
	Bounds []output.Bound // of the outputs
	// Gap is the worst among the outputs, the sort keys and an undecided HAVING.
	Gap selector.Gap
	// Rank bounds the first sort key.
	Rank estimate.Interval
	// Passes says whether HAVING holds at the estimates, and Decided that it does so throughout their intervals.
	Passes, Decided bool
	// NearZero is the half-width of a cell that misses because it is close to zero, or 0.
	NearZero float64
	// Provisional says that a Final verdict could have wider intervals.
	Provisional bool
}

// Judge estimates a group's cells.
func (s *Sheet) Judge(g *Subject, v *Verdict) error {
	e := &s.evidence
	g.Ledger.Totals(g.Group, e.Totals)
	e.Spans, e.JoinedSpans, e.Exposure, e.Level = g.Spans, g.JoinedSpans, g.Exposure, g.Level
	if v.Values == nil {
		v.Values, v.Bounds = make([]column.Value, len(s.aggregates)), make([]output.Bound, len(s.outputs))
	}
	for i := range s.aggregates {
		if err := s.estimate(i, g, v); err != nil {
			return err
		}
	}
	for slot, vector := range s.slots {
		var value column.Value
		if i := slot - len(s.query.Keys); i < 0 {
			value = g.Slot(slot)
			value.Type = s.query.Keys[slot].Type
		} else {
			value = v.Values[i]
		}
		*vector = column.Vector{Type: value.Type}
		vector.Append(value)
	}
	s.fill(g, v)
	// Resampling is slow and only widens, so it waits until it could matter.
	if v.Provisional = s.resamples; s.resamples && (v.Gap.Met() || g.Final) {
		s.resample(g)
		s.fill(g, v)
	}
	return nil
}

func (s *Sheet) estimate(i int, g *Subject, v *Verdict) error {
	a, q, value := &s.aggregates[i], &s.quantities[i], &v.Values[i]
	*value = column.Value{Type: a.Type, Null: true}
	switch a.kind {
	case known:
		*value = g.Slot(len(s.query.Keys) + i)
		*q = certain(*value)
		return nil
	case unestimable:
		*q = unknown(boundless)
		return nil
	}
	e, m := &s.evidence, a.measures[0]
	seen, span := e.Sums[2*m] > 0, e.Spans[m]
	allRead := span.Low > span.High || e.Exposure.None()
	switch {
	case !seen && allRead && a.Func != aggregate.Count:
		*q = quantity{null: true}
		return nil
	case !seen && a.Func != aggregate.Count && a.Func != aggregate.Sum:
		*q = unknown(trusted)
		return nil
	case a.kind == extreme:
		*q = a.extreme(g.Ledger.Lists(g.Group, m), span, allRead)
	case a.kind == ranked:
		interval := e.Quantile(g.Ledger.Lists(g.Group, m), a.Fraction, func(x, share float64) float64 { return g.Ledger.RankVariance(g.Group, m, x, share) })
		*q = quantity{Estimate: estimate.Between(interval.Value, interval.Low, interval.High), interval: interval, estimated: true}
	case a.Func == aggregate.Avg && span.Low == span.High && math.Abs(e.Sums[2*m+1]/e.Sums[2*m]-span.Low) <= 0x1p-50*math.Abs(span.Low):
		*q = certain(exact.Number(a.Type, span.Low+a.shift)) // the rows not read all have the mean's value
	default:
		x := a.statistic(e)
		if possible := a.nearest(x.Value); possible != x.Value {
			x = x.Widened(math.Abs(possible - x.Value))
			x.Value = possible
		}
		*q = quantity{Estimate: x, interval: e.Interval(x), estimated: true, mayBeNull: !seen && a.Func == aggregate.Sum}
		if slices.ContainsFunc(a.measures, func(m int) bool { return !allRead && !(e.Spans[m].High-e.Spans[m].Low < math.Inf(1)) }) {
			q.doubt = boundless
		}
		// No unread row can change a total whose values are all among the outliers.
		q.estimated = q.mayBeNull || q.interval.Low != q.interval.High || math.Abs(x.Value) >= 1<<53 || a.Func.SecondOrder() || !allRead && span != estimate.Span{}
	}
	if a.Type == column.Int && math.Abs(q.Value) >= 0x1p63 {
		if *q = unknown(unproven); a.Func == aggregate.Sum {
			return exact.ErrWideSum
		}
	}
	if !q.mayBeNull {
		*value = exact.Number(a.Type, q.Value)
	}
	return nil
}

// extreme returns the best value seen, which is the answer only if no unread row can pass it.
func (a *compiledAggregate) extreme(lists []estimate.Weighted, unread estimate.Span, allRead bool) quantity {
	rank := 0.0
	if a.Func == aggregate.Max {
		rank = math.Inf(1)
	}
	best := estimate.NewRanks(lists).At(rank)
	q := between(best, best, best)
	switch {
	case allRead:
	case a.Func == aggregate.Max:
		q = between(best, best, max(best, unread.High))
	default:
		q = between(best, min(best, unread.Low), best)
	}
	// A float cannot tell large integers apart.
	if q.interval.Low != q.interval.High || a.Type != column.Float && math.Abs(best) >= 1<<53 {
		q.estimated, q.doubt = true, unproven
	}
	return q
}

func (s *Sheet) resample(g *Subject) {
	e := &s.evidence
	var replicates estimate.Replicates
	for i := range s.aggregates {
		a, q := &s.aggregates[i], &s.quantities[i]
		if !a.resampled || q.null || q.mayBeNull || math.IsInf(q.interval.High, 1) {
			continue
		}
		if replicates == nil {
			replicates = e.Resample(g.Ledger.Deal(g.Group), 1)
		}
		widened, sound := e.Bootstrapped(q.Estimate, replicates, a.statistic)
		if q.Estimate, q.interval = widened, e.Interval(widened); !sound {
			q.doubt = max(q.doubt, erratic)
		}
	}
}

func (s *Sheet) gap(q quantity, t column.Type) selector.Gap {
	switch {
	case q.doubt == boundless:
		return selector.Gap{Miss: math.Inf(1), Least: math.Inf(1)}
	case q.doubt == unproven || q.mayBeNull:
		return Unseen
	case !t.Numeric() && !q.settled():
		return selector.Gap{Miss: math.Inf(1)}
	case q.null || !q.estimated:
		return selector.Gap{}
	case q.doubt == erratic:
		return s.goal.Gap(q.interval).Worse(selector.Gap{Miss: 2})
	}
	return s.goal.Gap(q.interval)
}

func (s *Sheet) fill(g *Subject, v *Verdict) {
	*v = Verdict{Values: v.Values, Bounds: v.Bounds, Passes: true, Decided: true}
	for i, f := range s.outputs {
		if f == nil {
			continue
		}
		q, limits := s.evaluate(f), scan.Unbounded
		if f.aggregate >= 0 {
			limits = s.aggregates[f.aggregate].limits
		}
		gap := s.gap(q, f.node.Type)
		v.Gap, v.Bounds[i] = v.Gap.Worse(gap), bound(q, f.node.Type, limits, gap)
		if !gap.Met() && limits.Low < 0 && limits.High > 0 {
			v.NearZero = max(v.NearZero, s.nearZero(g, q))
		}
	}
	for i, f := range s.order {
		if f == nil {
			continue
		}
		q := s.evaluate(f)
		if v.Gap = v.Gap.Worse(s.gap(q, f.node.Type)); i == 0 {
			v.Rank = s.rank(q, f.node.Type)
		}
	}
	if s.having != nil {
		s.decide(v)
	}
}

// nearZero returns the half-width of a value that is small beside the spread of its rows, or 0.
func (s *Sheet) nearZero(g *Subject, q quantity) float64 {
	half := (q.interval.High - q.interval.Low) / 2
	if half < math.Inf(1) && 4*q.Value*q.Value < s.evidence.Variance(q.Estimate)*g.Ledger.Rows(g.Group, 0) {
		return half
	}
	return 0
}

// rank returns a sort key's interval, turned so that the greatest comes first.
func (s *Sheet) rank(q quantity, t column.Type) estimate.Interval {
	key, r := s.query.Order[0], q.interval
	if !key.Descending {
		r = estimate.Interval{Value: -r.Value, Low: -r.High, High: -r.Low}
	}
	null := math.Inf(-1)
	if key.NullsFirst {
		null = math.Inf(1)
	}
	switch {
	case q.null:
		return estimate.Interval{Value: null, Low: null, High: null}
	case t == column.String || math.IsNaN(r.Value) || q.doubt == erratic:
		return estimate.Interval{Value: null, Low: math.Inf(-1), High: math.Inf(1)}
	case q.mayBeNull:
		return estimate.Interval{Value: null, Low: min(r.Low, null), High: max(r.High, null)}
	}
	return r
}

func (s *Sheet) decide(v *Verdict) {
	q := s.evaluate(s.having)
	if q.null || q.interval.High < 1 {
		v.Passes = false
		return
	}
	v.Passes, v.Decided = q.Value == 1 && !q.mayBeNull, q.settled()
	for i := 0; !v.Decided && i < len(s.operands); i++ {
		v.Gap = v.Gap.Worse(s.gap(s.evaluate(s.operands[i]), column.Float))
	}
	if !v.Decided && (len(s.operands) == 0 || q.doubt >= unproven) {
		v.Gap = v.Gap.Worse(s.gap(q, column.Bool))
	}
}

func bound(q quantity, t column.Type, limits expr.Range, gap selector.Gap) output.Bound {
	b := output.Bound{Low: math.Inf(-1), High: math.Inf(1), Estimated: q.estimated, Unmet: !gap.Met()}
	if q.null || !t.Numeric() || math.IsNaN(q.Value) {
		return b
	}
	if b.Low, b.High = q.interval.Low, q.interval.High; b.Low < b.High {
		b.Low, b.High = b.Low-roundingShare*math.Abs(b.Low), b.High+roundingShare*math.Abs(b.High)
	}
	if math.IsNaN(b.Low) || math.IsNaN(b.High) {
		b.Low, b.High = math.Inf(-1), math.Inf(1)
	}
	if t == column.Int {
		b.Low, b.High = math.Ceil(b.Low), math.Floor(b.High)
	}
	b.Low, b.High = max(b.Low, min(outward(limits.Low, -1), q.Value)), min(b.High, max(outward(limits.High, 1), q.Value))
	return b
}

// outward moves a limit by what an exact mean of values at that limit may round past it.
func outward(limit, direction float64) float64 {
	if limit == math.Trunc(limit) {
		return limit
	}
	return limit + direction*roundingShare*math.Abs(limit)
}
