package intervals

import (
	"math"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Spells reports whether a call only gives the digits of an exact sum.
func (e *Estimator) Spells(i int) bool { return e.calls[i].spells() }

// Stretch allows for an unknown amount, within a range around 0, that is yet to be added.
func (q *Quantity) Stretch(by expr.Range) {
	if q.Null || !q.Type.Numeric() || !(by.High-by.Low < math.Inf(1)) {
		unknown := Unknown(Boundless)
		unknown.Type, unknown.Estimate = q.Type, unknown.RestingOn(q.Estimate)
		*q = unknown
		return
	}
	q.Estimate, q.Estimated = q.Plus(estimate.Between(0, by.Low, by.High)), q.Estimated || by.Low < by.High
	q.Interval.Low, q.Interval.High = q.Interval.Low+by.Low, q.Interval.High+by.High
}

// Undecided widens a group's aggregates for rows that its estimates leave out: up to so many, with any values within its Spans.
func (e *Estimator) Undecided(g *GroupEstimate, all *moments.Grouped, own *moments.Group, rows float64) {
	for i := 0; rows > 0 && i < len(e.calls); i++ {
		c, q := &e.calls[i], &g.Cells[i]
		if c.Estimator == nil || c.spells() || q.Null {
			continue
		}
		m := c.measures[0]
		each := expr.Range{Low: 1, High: 1}
		if !c.counts() {
			each = expr.Range{Low: g.Spans[m].Low + c.shifts[0], High: g.Spans[m].High + c.shifts[0]}
		}
		// The others' share is greatest where the group has the fewest rows of its own.
		share := rows / (rows + max(g.Interval(g.Count(m)).Low, 0))
		switch {
		case each.Low > each.High:
		case c.Additive:
			q.Stretch(expr.Range{Low: rows * min(each.Low, 0), High: rows * max(each.High, 0)})
		case q.MayBeNull || !(q.Interval.High-q.Interval.Low < math.Inf(1)):
		case c.Func == aggregate.Avg:
			q.Stretch(expr.Range{Low: share * min(each.Low-q.Interval.Low, 0), High: share * max(each.High-q.Interval.High, 0)})
		case c.Kind == aggregate.Ranked:
			at := func(fraction float64) estimate.Interval {
				return g.Quantile(all.Lists(own, m), fraction, func(x, share float64) float64 { return all.RankVariance(own, m, x, share) })
			}
			low, high := each.Low, each.High
			if share < c.Fraction {
				low = max(low, at((c.Fraction-share)/(1-share)).Low)
			}
			if share < 1-c.Fraction {
				high = min(high, at(c.Fraction/(1-share)).High)
			}
			q.Stretch(expr.Range{Low: min(low, q.Interval.Low) - q.Interval.Low, High: max(high, q.Interval.High) - q.Interval.High})
		default:
			q.Stretch(expr.Range{Low: math.Inf(-1), High: math.Inf(1)})
		}
	}
}
