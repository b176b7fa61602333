// Package intervals gives values their intervals: the aggregates of a sampled group,
// and expressions over those. It reads no rows, and knows nothing of the plan tree.
package intervals

import (
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Intervals are widened by this share, for the rounding of the sums behind them.
const roundingShare = 0x1p-40

// Unseen is the gap of what the sample has not shown at all. It takes many times the rows, if any.
var Unseen = selector.Gap{Miss: math.Inf(1), Least: 4}

// joint does the arithmetic of attached estimates, which need no evidence but their own.
var joint estimate.Evidence

// Quantity is what is known of one value. A text is 0 where it is settled.
type Quantity struct {
	estimate.Estimate
	Interval estimate.Interval
	Type     column.Type
	// Null says that the value is surely NULL, and MayBeNull that the sample cannot tell.
	Null, MayBeNull bool
	Estimated       bool
	Doubt           Doubt
	// Linear says that the interval bounds a function of totals, however many.
	// Separate counts the other intervals that must all hold for this one to hold.
	Linear   bool
	Separate int
	// Limits, where set, bounds what the value can be, whatever the sample shows.
	Limits *expr.Range
	// Rows is the fewest sampled rows behind any aggregate that the value reads.
	Rows float64
	// SortKeys is not nil for a rank, and has the estimates that it ranks. A close call on the rank is as good as those.
	SortKeys []*Quantity
}

// Doubt is why a value misses any bound, whatever its interval.
type Doubt uint8

const (
	Trusted Doubt = iota
	// Erratic is a statistic that a few rows rule, by the bootstrap's diagnostic.
	Erratic
	// Incomplete is a value over groups, of which more rows could show more.
	Incomplete
	// Unlisted is the same where nothing could show that all groups have been seen.
	Unlisted
	// Unshown is a group that the strata name and the sample has not shown.
	Unshown
	// Unproven is an extreme that unread rows may pass.
	Unproven
	// Boundless is a value that no number of rows would bound.
	Boundless
)

// Between returns a quantity of which only the ends are known.
func Between(value, low, high float64) Quantity {
	return Quantity{Estimate: estimate.Between(value, low, high), Interval: estimate.Interval{Value: value, Low: low, High: high}}
}

// Unknown returns a quantity that may be anything.
func Unknown(why Doubt) Quantity {
	q := Between(math.NaN(), math.Inf(-1), math.Inf(1))
	q.MayBeNull, q.Estimated, q.Doubt = true, true, why
	return q
}

// Certain returns the quantity of an exact value.
func Certain(value column.Value) Quantity {
	if value.Null || value.Type == column.String {
		return Quantity{Null: value.Null, Type: value.Type}
	}
	q := Between(value.Number(), value.Number(), value.Number())
	q.Type = value.Type
	return q
}

// Of returns the quantity of an estimate over attached ones.
func Of(x estimate.Estimate) Quantity { return Quantity{Estimate: x, Interval: joint.Interval(x)} }

// Quotient returns x/y.
func Quotient(x, y Quantity) Quantity {
	q := Of(joint.Over(x.Estimate, y.Estimate))
	q.Inherit(&x, true)
	q.Inherit(&y, true)
	q.Null, q.MayBeNull = x.Null, x.MayBeNull
	return q
}

// Settled reports whether only one value is possible.
func (q *Quantity) Settled() bool {
	return !q.MayBeNull && (!q.Estimated || q.Interval.Low == q.Interval.High)
}

// Intervals counts those that must all hold for this one to hold.
func (q *Quantity) Intervals() int {
	if q.Linear {
		return q.Separate + 1
	}
	return q.Separate
}

// Inherit passes on what a value takes from one that it is computed from. With linear,
// the estimate was carried through; otherwise only its interval was used.
func (q *Quantity) Inherit(from *Quantity, linear bool) {
	q.Estimated, q.Doubt = q.Estimated || from.Estimated, max(q.Doubt, from.Doubt)
	if from.Rows > 0 && (q.Rows == 0 || from.Rows < q.Rows) {
		q.Rows = from.Rows
	}
	if linear {
		q.Linear, q.Separate = q.Linear || from.Linear, q.Separate+from.Separate
		return
	}
	q.Separate += from.Intervals()
	q.Interval.GuardShare = max(q.Interval.GuardShare, from.Interval.GuardShare)
}

// RestOn makes a value depend on the intervals of others.
func (q *Quantity) RestOn(others ...*Quantity) {
	estimates := make([]estimate.Estimate, len(others))
	for i, other := range others {
		q.Inherit(other, false)
		estimates[i] = other.Estimate
	}
	q.Estimate = q.RestingOn(estimates...)
}

func (q *Quantity) bounds() expr.Range {
	switch {
	case q.Null:
		return scan.Empty
	case q.Type == column.String || math.IsNaN(q.Interval.Low):
		return scan.Unbounded
	}
	return expr.Range{Low: q.Interval.Low, High: q.Interval.High}
}

// Gap measures the quantity against a goal.
func (q *Quantity) Gap(goal selector.Goal) selector.Gap {
	switch {
	case q.Doubt == Boundless || q.Doubt == Unlisted:
		return selector.Gap{Miss: math.Inf(1), Least: math.Inf(1)}
	case q.Doubt > Erratic || q.MayBeNull:
		return Unseen
	case !q.Type.Numeric() && !q.Settled():
		return selector.Gap{Miss: math.Inf(1)}
	case q.Null || !q.Estimated:
		return selector.Gap{}
	case q.Doubt == Erratic:
		return goal.Gap(q.Interval).Worse(selector.Gap{Miss: 2})
	case q.SortKeys != nil && !goal.Gap(q.Interval).Met(): // a rank's width says nothing of the rows that would settle it
		return selector.Gap{Miss: 2}
	}
	return goal.Gap(q.Interval)
}

// Bound is how sure one cell is.
type Bound struct {
	Low, High        float64
	Estimated, Unmet bool
}

// Bound returns the quantity as a cell shows it.
func (q *Quantity) Bound(met bool) Bound {
	b := Bound{Low: math.Inf(-1), High: math.Inf(1), Estimated: q.Estimated, Unmet: !met}
	if q.Null || !q.Type.Numeric() || math.IsNaN(q.Value) || q.Doubt == Incomplete || q.Doubt == Unlisted {
		return b
	}
	if b.Low, b.High = q.Interval.Low, q.Interval.High; b.Low < b.High {
		b.Low, b.High = b.Low-roundingShare*math.Abs(b.Low), b.High+roundingShare*math.Abs(b.High)
	}
	if math.IsNaN(b.Low) || math.IsNaN(b.High) {
		b.Low, b.High = math.Inf(-1), math.Inf(1)
	}
	if q.Type == column.Int {
		b.Low, b.High = math.Ceil(b.Low), math.Floor(b.High)
	}
	if q.Limits != nil {
		b.Low, b.High = max(b.Low, min(outward(q.Limits.Low, -1), q.Value)), min(b.High, max(outward(q.Limits.High, 1), q.Value))
	}
	return b
}

// outward moves a limit by what an exact mean of values at that limit may round past it.
func outward(limit, direction float64) float64 {
	if limit == math.Trunc(limit) {
		return limit
	}
	return limit + direction*roundingShare*math.Abs(limit)
}

// Spread returns about the deviation of a row's value, scaled as the quantity is, if
// the quantity may have either sign and is small beside that. Otherwise it returns 0.
func (q *Quantity) Spread() float64 {
	const usualZ = 2.25
	if q.Null || q.Limits != nil && (q.Limits.Low >= 0 || q.Limits.High <= 0) {
		return 0
	}
	spread := (q.Interval.High - q.Interval.Low) / 2 / usualZ * math.Sqrt((1-q.Interval.GuardShare)*q.Rows)
	if spread < math.Inf(1) && 2*math.Abs(q.Value) < spread {
		return spread
	}
	return 0
}
