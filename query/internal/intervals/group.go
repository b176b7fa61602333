package intervals

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/control"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/strata/estimate"
)

// GroupEstimate is one group's aggregates after a look. Its owner fills in what is known of the rows not read.
type GroupEstimate struct {
	estimate.Group
	// Cells has a quantity for each call. That of one which is known, or only spells another, is an exact NULL.
	Cells []Quantity
	// Controls are those of its sample, or nil.
	Controls *control.Set
	// Provisional says that Resample could widen the intervals.
	Provisional bool
}

// NewGroups returns estimates for so many more groups.
func (e *Estimator) NewGroups(n int) []GroupEstimate {
	groups, cells := make([]GroupEstimate, n), make([]Quantity, n*len(e.calls))
	for i := range groups {
		g := &groups[i]
		g.Totals, g.Pooled, g.Cells = estimate.NewTotals(e.Spec.Terms(), e.Spec.Products), e.pooled, cells[i*len(e.calls):][:len(e.calls)]
	}
	return groups
}

// Doubted returns a quantity that misses any bound until more of the group's slice is read.
func (g *GroupEstimate) Doubted(why Doubt) *Quantity {
	q := Unknown(why)
	q.Estimate = g.Attach(q.Estimate)
	return &q
}

// GroupBytes estimates the memory of one group's estimate.
func (e *Estimator) GroupBytes() int64 {
	return int64(320 + 16*e.Spec.Width + len(e.calls)*(256+8*e.Spec.Terms()))
}

// Estimate computes a group's aggregates from its moments.
func (e *Estimator) Estimate(g *GroupEstimate, all *moments.Grouped, own *moments.Group) error {
	all.Totals(own, g.Totals)
	g.Controls.Correct(&g.Group)
	for i := range e.calls {
		c, q := &e.calls[i], &g.Cells[i]
		if c.known || c.spells() {
			*q = Quantity{Null: true}
			continue
		}
		*q = c.estimate(g, all, own)
		if c.Type != column.Float && math.Abs(q.Value)*float64(c.Type.One()) >= 0x1p63 {
			if *q = Unknown(Unproven); c.Func == aggregate.Sum {
				return aggregate.ErrWideSum
			}
		}
		if q.Type, q.Limits = c.Type, &c.limits; q.Estimated {
			q.Estimate = g.Attach(q.Estimate)
		} else if !q.Null {
			q.Estimate, q.Linear = estimate.Between(q.Value, q.Value, q.Value), false
		}
	}
	g.Provisional = e.resamples
	return nil
}

// Point returns a quantity's estimate as a value of its type.
func (q *Quantity) Point() column.Value {
	switch {
	case q.Null || q.MayBeNull:
		return column.Value{Type: q.Type, Null: true}
	case q.Type == column.Float:
		return column.Value{Type: q.Type, Float: q.Value}
	}
	return column.Value{Type: q.Type, Int: int64(math.Round(q.Value * float64(q.Type.One())))}
}

func (c *call) estimate(g *GroupEstimate, all *moments.Grouped, own *moments.Group) (q Quantity) {
	if c.Estimator == nil {
		return Unknown(Boundless)
	}
	e, m := &g.Evidence, c.measures[0]
	seen, span := e.Sums[2*m] > 0, e.Spans[m]
	allRead := span.Low > span.High || e.Exposure.None()
	switch {
	case !seen && allRead && !c.counts():
		return Quantity{Null: true}
	case !seen && !c.Additive && !c.counts():
		return Unknown(Trusted)
	case c.Centred && allRead:
		return Unknown(Unproven) // with no width to spare, sums of squares are too coarse
	case c.Kind == aggregate.Least || c.Kind == aggregate.Greatest:
		return c.extreme(all.Lists(own, m), span, allRead)
	case c.Kind == aggregate.Ranked:
		interval := e.ControlledQuantile(all.Lists(own, m), c.Fraction, g.Controls.Binned(g.Slice, m), func(x, share float64) float64 { return all.RankVariance(own, m, x, share) })
		return Quantity{Estimate: estimate.Between(interval.Value, interval.Low, interval.High), Interval: interval, Estimated: true, Separate: 1}
	case c.Func == aggregate.Avg && span.Low == span.High && math.Abs(e.Sums[2*m+1]/e.Sums[2*m]-span.Low) <= 0x1p-50*math.Abs(span.Low):
		mean := span.Low + c.shifts[0] // the rows not read all have the mean's value
		return Between(mean, mean, mean)
	}
	x := c.total(e)
	q = Quantity{Estimate: x, Interval: e.Interval(x), Linear: true, MayBeNull: !seen && !c.counts(), Rows: all.Rows(own, m)}
	if slices.ContainsFunc(c.measures, func(m int) bool { return !allRead && !(e.Spans[m].High-e.Spans[m].Low < math.Inf(1)) }) {
		q.Doubt = Boundless
	}
	// No unread row can change a total whose values are all among the outliers.
	q.Estimated = q.MayBeNull || q.Interval.Low != q.Interval.High || math.Abs(x.Value)*float64(c.Type.One()) >= 1<<53 ||
		c.Centred || !allRead && span != estimate.Span{}
	return q
}

func (c *call) statistic(e *estimate.Evidence) estimate.Estimate {
	return c.Statistic(e, c.measures, c.shifts)
}

// total returns the statistic, moved to a value that the aggregate can have.
func (c *call) total(e *estimate.Evidence) estimate.Estimate {
	x := c.statistic(e)
	if possible := c.nearest(x.Value); possible != x.Value {
		x = x.Widened(math.Abs(possible - x.Value))
		x.Value = possible
	}
	return x
}

// extreme returns the best value seen, which is the answer only if no unread row can pass it.
func (c *call) extreme(lists []estimate.Weighted, unread estimate.Span, allRead bool) Quantity {
	rank := 0.0
	if c.Kind == aggregate.Greatest {
		rank = math.Inf(1)
	}
	best := estimate.NewRanks(lists).At(rank)
	q := Between(best, best, best)
	switch {
	case allRead:
	case c.Kind == aggregate.Greatest:
		q = Between(best, best, max(best, unread.High))
	default:
		q = Between(best, min(best, unread.Low), best)
	}
	// A float cannot tell large integers apart.
	if q.Interval.Low != q.Interval.High || c.Type != column.Float && math.Abs(best)*float64(c.Type.One()) >= 1<<52 {
		q.Estimated, q.Doubt = true, Unproven
	}
	return q
}

// Resample widens a Provisional group's intervals to the bootstrap's. That is slow, so it waits until it could matter.
func (e *Estimator) Resample(ctx context.Context, g *GroupEstimate, all *moments.Grouped, own *moments.Group) (err error) {
	var replicates estimate.Replicates
	for i := range e.calls {
		c, q := &e.calls[i], &g.Cells[i]
		if !c.resampled || !q.Estimated || q.MayBeNull || math.IsInf(q.Interval.High, 1) {
			continue
		}
		if replicates == nil {
			if replicates, err = resample(ctx, g.Totals, all.Deal(own)); err != nil {
				return err
			}
		}
		widened, sound := g.Bootstrapped(c.total(&g.Evidence), replicates, c.statistic)
		if q.Estimate, q.Interval = g.Attach(widened), g.Interval(widened); !sound {
			q.Doubt = max(q.Doubt, Erratic)
		}
	}
	g.Provisional = false
	return nil
}

// resample takes a few strata at a time, so that it can stop soon.
func resample(ctx context.Context, totals *estimate.Totals, strata []*estimate.Dealt) (estimate.Replicates, error) {
	const atOnce = 16
	replicates, zero := totals.Resample(nil, 0), estimate.NewTotals(len(totals.Sums), nil)
	for from := 0; from < len(strata) && ctx.Err() == nil; from += atOnce {
		for i, errors := range zero.Resample(strata[from:min(from+atOnce, len(strata))], uint64(1+from)) {
			for term, value := range errors {
				replicates[i][term] += value
			}
		}
	}
	return replicates, ctx.Err()
}
