package approx

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

func (l *Loop) alpha() float64 { return 1 - cmp.Or(l.Goal.Confidence, 0.95) }

func (l *Loop) level(in *input) estimate.Level {
	alpha := l.alpha() / l.claims
	if l.Recipe == Textbook {
		alpha *= 2
	}
	if l.onWidth && l.Recipe != Textbook && !sampler.DistributionFree(l.Goal) {
		return estimate.NewLevel(estimate.Guarded, alpha, 1).OnWidth()
	}
	if !sampler.DistributionFree(l.Goal) {
		return estimate.NewLevel(estimate.Guarded, alpha, 1)
	}
	return estimate.NewLevel(estimate.Method(l.Goal.Method), alpha, in.sample.Sizes*in.Estimator.Spec.Terms()*len(l.inputs))
}

// judge estimates the groups whose rows have changed, carries them to the result, and
// finds each slice's gap. With final, the intervals are to be shown, met or not.
func (l *Loop) judge(ctx context.Context, final bool) error {
	for mayNarrow := true; ; mayNarrow = false {
		evaluated, err := l.evaluate(ctx)
		if err != nil {
			return err
		}
		// More claims must widen every interval. Fewer may narrow them, once.
		if claims := l.countClaims(); claims > l.claims || mayNarrow && claims <= 0.7*l.claims {
			l.claims, l.result = claims, nil
			continue
		}
		if evaluated {
			l.findGaps()
		}
		for _, in := range l.inputs {
			if resampled, err := in.resample(ctx, final); err != nil {
				return err
			} else if resampled {
				l.result = nil
			}
		}
		if l.result != nil {
			return nil
		}
	}
}

// evaluate brings the result up to date, and reports whether that took anything.
func (l *Loop) evaluate(ctx context.Context) (_ bool, err error) {
	grown := func(in *input) bool {
		return slices.ContainsFunc(in.sample.Slices, func(s sampler.Slice) bool { return s.Changed })
	}
	if l.result != nil && !slices.ContainsFunc(l.inputs, grown) {
		return false, nil
	}
	l.result = nil
	groups := map[*plan.Aggregate][]*flow.Groups{}
	for _, in := range l.inputs {
		if err := in.estimate(ctx, l.level(in)); err != nil {
			return false, err
		}
		rows, err := in.rows(ctx)
		if err != nil {
			return false, err
		}
		groups[in.Aggregate] = append(groups[in.Aggregate], rows)
	}
	l.result, err = l.tree.Evaluate(ctx, groups, !l.NoFallback)
	return true, err
}

// eachValue visits the estimates that must meet the bound: the cells, and what chooses and orders the rows.
func (l *Loop) eachValue(visit func(q *intervals.Quantity, rival bool)) {
	for _, cells := range l.result.Cells {
		for _, q := range cells {
			if q != nil {
				visit(q, false)
			}
		}
	}
	for _, q := range l.result.Pending {
		visit(q, false)
	}
	for _, q := range l.result.Rivals {
		visit(q, true)
	}
}

// countClaims returns among how many intervals the error rate must be shared. Showing k
// rows of m because their estimates came out high shows the lucky ones; at α·k/m the
// share of shown intervals that miss is α again (Benjamini and Yekutieli, 2005).
func (l *Loop) countClaims() float64 {
	r, separate := l.result, 1
	l.eachValue(func(q *intervals.Quantity, _ bool) { separate = max(separate, q.Intervals()) })
	claims := float64(separate * max(r.Contenders, 1))
	if !l.Goal.Joint {
		return claims / float64(max(r.Rows, 1))
	}
	columns := 0
	for _, cells := range r.Cells {
		if cells != nil {
			columns++
		}
	}
	return claims * float64(max(columns, 1))
}

// findGaps gives each slice the worst gap among the values that rest on it.
func (l *Loop) findGaps() {
	byNumber := make([]*input, l.added)
	for _, in := range l.inputs {
		for i := range 1 + len(in.Distinct) {
			byNumber[in.number+i] = in
		}
		in.cause, in.short = cause{}, in.short[:0]
		for i := range in.slices {
			s := &in.slices[i]
			if s.gap = (selector.Gap{}); s.seen == 0 && i < in.rowSlices() && !in.sample.Slices[i].Whole {
				s.gap = intervals.Unseen
			}
			s.shownGap, s.rivals, s.nearest = s.gap, 0, math.Inf(1)
		}
	}
	l.missed = Look{}
	var worst selector.Gap
	l.eachValue(func(q *intervals.Quantity, rival bool) {
		gap := q.Gap(l.bound)
		if gap.Met() {
			return
		}
		l.missed.Open, worst = l.missed.Open+1, worst.Worse(excused(gap, rival))
		q.Apportion(gap.Miss, func(g *estimate.Group, miss float64) {
			in, own := byNumber[g.Sample], gap
			if own.Miss = miss; miss < gap.Miss && !math.IsInf(gap.Miss, 1) {
				own.Least *= miss / gap.Miss
			}
			s := &in.slices[g.Slice]
			s.nearest, own = min(s.nearest, own.Least), excused(own, rival)
			if s.gap = s.gap.Worse(own); !rival {
				s.shownGap = s.shownGap.Worse(own)
			} else {
				s.rivals++
			}
			in.cause.add(q)
			in.short = append(in.short, shortGroup{g, own})
		})
	})
	for _, in := range l.inputs {
		in.giveUpOnCrowds()
	}
	// A value may miss on account of rows that it does not name, such as the rivals of a row that is exact.
	if l.missed.Miss = worst.Miss; worst.Met() || slices.ContainsFunc(l.inputs, (*input).misses) {
		return
	}
	for _, in := range l.inputs {
		for i := range in.slices {
			in.slices[i].gap = worst
		}
	}
}

// excused returns a gap that is not hopeless if it is a rival's, since that may never have to meet the bound.
func excused(gap selector.Gap, rival bool) selector.Gap {
	if rival && !math.IsInf(gap.Least, 1) {
		gap.Least = 0
	}
	return gap
}

// A crowd is so many rivals in one slice.
const crowd = 1000

// Crowded reports whether a crowd of a grouping's groups stands undecided.
func (l *Loop) Crowded(g Grouping) bool {
	return slices.ContainsFunc(l.inputs[l.find(g)].slices, func(s slice) bool { return s.rivals >= crowd })
}

// giveUpOnCrowds lets a slice be hopeless where a crowd of groups stands undecided, and not even the best of them could
// meet the bound. One rival may be dropped before it must, but so many are dropped only by reading nearly all rows.
func (in *input) giveUpOnCrowds() {
	for i := range in.slices {
		if s := &in.slices[i]; s.rivals >= crowd && s.nearest > s.gap.Least && !math.IsInf(s.nearest, 1) {
			s.gap.Least = s.nearest
		}
	}
}

// open reports whether a slice is sampled, and some value needs more of it.
func (in *input) open(slice int) bool {
	return !in.sample.Slices[slice].Whole && !in.slices[slice].gap.Met()
}

func (in *input) misses() bool {
	for i := range in.slices {
		if in.open(i) {
			return true
		}
	}
	return false
}

// Gaps returns those of the slices of a grouping's sample.
func (l *Loop) Gaps(g Grouping) (gaps []selector.Gap) {
	for _, s := range l.inputs[l.find(g)].slices {
		gaps = append(gaps, s.gap)
	}
	return gaps
}
