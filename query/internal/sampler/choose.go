package sampler

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/selectivity"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/selector"
)

// Matching guesses how many of the driver's rows pass its filter, from the family whose strata decide the most of it.
func Matching(p *join.Plan, covers []*cover.Cover) float64 {
	best := slices.MinFunc(covers, func(a, b *cover.Cover) int {
		return cmp.Or(cmp.Compare(len(a.Filter), len(b.Filter)), cmp.Compare(a.Size(), b.Size()))
	})
	return float64(best.Size()) * selectivity.Of(best.Filter, p.Driver)
}

// Choose picks the family to sample, among covers that have strata.
func Choose(ctx context.Context, p *join.Plan, covers []*cover.Cover, goal sql.Goal, matching float64) (selector.Choice, error) {
	columns, err := NewColumns(ctx, p, covers[0])
	if err != nil {
		return selector.Choice{}, err
	}
	demands := intervals.Demands(p.Query.Aggregates, make([]bool, len(p.Query.Aggregates)))
	demands = slices.DeleteFunc(demands, func(d intervals.Demand) bool { return d.Squared || d.Extreme })
	candidates, fewest := make([]selector.Candidate, len(covers)), math.Inf(1)
	for i, c := range covers {
		candidates[i] = selector.Candidate{Strata: len(c.Strata), Keys: len(c.Keys), Slices: make([]selector.Slice, c.Slices.Len())}
		var b *bias
		if mayBias(p, c, goal) {
			own, err := NewColumns(ctx, p, c)
			if err != nil {
				return selector.Choice{}, err
			}
			if b = newBias(p, c, own, goal); b != nil {
				candidates[i].Gain = b.gain
			}
		}
		for s, places := range c.Places() {
			for _, place := range places {
				candidates[i].Slices[s].Size += c.Family.Sizes[c.Strata[place]]
			}
			candidates[i].Slices[s].Stored = b.effectiveSize(c, places, c.Stored)
		}
		fewest = min(fewest, float64(c.Size()))
	}
	// The need is in rows of the most selective cover, of which only some match.
	rows := float64(p.Driver.Rows())
	need := columns.need(goal, demands, columns.deepest()) / min(max(matching/fewest, 0.01), 1)
	return selector.Choose(candidates, min(need, rows), rows), nil
}

// MayServe reports whether a cover is worth a first look, where the slices with open gaps of another have run out.
// Its sample must have a good part as many matching rows, and clearly more than each of those if it cannot name their groups.
func MayServe(c, exhausted *cover.Cover, gaps []selector.Gap) bool {
	const leastShare, leastGain = 0.5, 1.5
	own := samplingRate(c, expr.Rows(0, len(c.Strata)))
	for slice, places := range exhausted.Places() {
		if !Names(c, exhausted) && !gaps[slice].Met() && own < leastGain*samplingRate(exhausted, places) {
			return false
		}
	}
	return own > leastShare*samplingRate(exhausted, expr.Rows(0, len(exhausted.Strata)))
}

// Names reports whether a cover's strata determine every grouping key that another's do.
func Names(c, other *cover.Cover) bool {
	return !slices.ContainsFunc(other.Keys, func(key int) bool { return !slices.Contains(c.Keys, key) })
}

func samplingRate(c *cover.Cover, places []int32) float64 {
	var size int64
	for _, place := range places {
		size += c.Family.Sizes[c.Strata[place]]
	}
	return float64((*bias)(nil).effectiveSize(c, places, c.Stored)) / float64(size)
}
