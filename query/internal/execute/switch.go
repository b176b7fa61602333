package execute

import (
	"cmp"
	"context"
	"slices"

	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/sampler"
)

// A trial reads at most this share of a table, and this many rows.
const trialShare, mostTrialRows = 0.02, 250_000

// trial is a family that stands in the place of a grouping's own, until it is settled.
type trial struct {
	*choice
	approx.Outlook
	settle func(keep bool)
}

// try reads enough of one of a grouping's covers to predict it.
func (x *estimation) try(ctx context.Context, g approx.Grouping, index int) (t trial, _ error) {
	a := x.sampled[g.Aggregate]
	t.choice = new(*a.groupings[g.Set])
	own := t.covers[t.Index]
	// A joined sample keeps count of what it has met, so each look needs its own.
	t.Index, t.plan = index, t.plan.Unloaded()
	if err := x.prepare(ctx, a, t.plan); err != nil {
		return t, err
	}
	if !sampler.Names(t.covers[index], own) && len(own.Keys) == len(t.plan.Query.Keys) {
		t.named = own.Slices.Len()
	}
	source, err := x.source(ctx, a, t.choice)
	if err != nil {
		return t, err
	}
	source.Named = t.named
	t.settle = x.loop.Try(g, source)
	if err = x.loop.Pilot(ctx); err == nil {
		t.Outlook, err = x.loop.Probe(ctx, g, min(int64(trialShare*float64(t.plan.Driver.Rows())), mostTrialRows))
	}
	if err != nil {
		t.settle(false)
	}
	return t, err
}

// others returns the covers that a grouping could turn to. The loop must have looked at its own.
func (x *estimation) others(g approx.Grouping) (indexes []int) {
	a, goal := x.sampled[g.Aggregate], x.statement.Goal
	c := a.groupings[g.Set]
	if !bounded(goal) || goal.Within > 0 || c.known || c.distinct != nil || a.unestimable != "" {
		return nil
	}
	for index, other := range c.covers {
		own := c.covers[c.Index]
		// Groups that its own names would be lost unseen, unless it names them all and so can count them.
		keepsGroups := sampler.Names(other, own) || len(own.Keys) == len(c.plan.Query.Keys)
		// A trial among a crowd costs much, and ends as the last did unless its strata tell more of the groups apart.
		promising := len(other.Keys) > len(own.Keys) || !x.loop.Crowded(g)
		if index != c.Index && !slices.Contains(c.tried, index) && keepsGroups && promising && sampler.MayServe(other, own, x.loop.Gaps(g)) {
			indexes = append(indexes, index)
		}
	}
	// The costs are guesses from the statistics, but good enough to order the trials.
	slices.SortStableFunc(indexes, func(i, j int) int { return cmp.Compare(c.Costs[i], c.Costs[j]) })
	return indexes
}

// switchFamily gives a grouping whose family has run out another that is predicted to meet the bound, if there is one.
func (x *estimation) switchFamily(ctx context.Context, g approx.Grouping) (bool, error) {
	a := x.sampled[g.Aggregate]
	own := a.groupings[g.Set]
	for _, index := range x.others(g) {
		own.tried = append(own.tried, index)
		t, err := x.try(ctx, g, index)
		if err != nil {
			return false, err
		}
		if t.settle(t.Serves); t.Serves {
			t.tried, a.groupings[g.Set] = append(own.tried, own.Index), t.choice
			return true, nil
		}
	}
	return false, x.loop.Pilot(ctx)
}
