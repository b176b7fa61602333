package approx

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cell"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/selectivity"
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
func Choose(ctx context.Context, p *join.Plan, covers []*cover.Cover, matching float64) (selector.Choice, error) {
	columns, err := newColumns(ctx, p, covers[0])
	if err != nil {
		return selector.Choice{}, err
	}
	var demands []cell.Demand
	for _, a := range p.Query.Aggregates {
		if a.Func == aggregate.Sum || a.Func == aggregate.Avg {
			demands = append(demands, cell.Demand{Func: a.Func, Arg: a.Args[0]})
		}
	}
	deepest := make([]int, len(columns.levels))
	for slot, levels := range columns.levels {
		deepest[slot] = len(levels) - 1
	}
	candidates, fewest := make([]selector.Candidate, len(covers)), math.Inf(1)
	for i, c := range covers {
		candidates[i] = selector.Candidate{Strata: len(c.Strata), Keys: len(c.Keys), Slices: make([]selector.Slice, c.Slices.Len())}
		for s, places := range c.Places() {
			for _, place := range places {
				candidates[i].Slices[s].Size += c.Family.Sizes[c.Strata[place]]
			}
			candidates[i].Slices[s].Stored = worth(c, places, c.Stored)
		}
		fewest = min(fewest, float64(c.Size()))
	}
	// The need is in rows of the most selective cover, of which only some match.
	rows := float64(p.Driver.Rows())
	need := columns.need(p.Query, demands, deepest) / min(max(matching/fewest, 0.01), 1)
	return selector.Choose(candidates, min(need, rows), rows), nil
}

// Forecast is a bucket, and what reading it is likely to give.
type Forecast struct {
	Rows int64 // in the strata that may match
	// Miss is the worst cell's error over the bound: infinite where unknown.
	Miss float64
}

// Forecasts predicts each bucket from the looks so far.
func (l *Loop) Forecasts() []Forecast {
	family := l.cover.Family
	forecasts := make([]Forecast, family.Buckets)
	for bucket := range forecasts {
		f := &forecasts[bucket]
		held := func(place int32) int64 { return family.BucketRows(l.cover.Strata[place], bucket) }
		for _, s := range l.slices {
			var rows int64
			for _, place := range s.places {
				rows += held(place)
			}
			f.Rows += rows
			if s.state == whole && rows < s.size {
				f.Miss = math.Inf(1)
			} else if rows < s.size {
				f.Miss = max(f.Miss, s.gap.Miss*l.observation(&s).Shrinkage(float64(worth(l.cover, s.places, held))))
			}
		}
	}
	for len(forecasts) > 1 && forecasts[len(forecasts)-1].Rows == forecasts[len(forecasts)-2].Rows {
		forecasts = forecasts[:len(forecasts)-1]
	}
	return forecasts
}

// Trial takes a first look and predicts the rows that the goal would take.
func (l *Loop) Trial(ctx context.Context) (rows float64, _ error) {
	if err := l.Pilot(ctx); err != nil {
		return 0, err
	}
	for _, s := range l.slices {
		rows += float64(s.read) * max(s.gap.Miss*s.gap.Miss, 1)
	}
	return rows, nil
}

// Outliers returns how many outliers were read.
func (l *Loop) Outliers() (rows int64) {
	for _, cut := range l.cuts {
		for _, level := range cut.Levels {
			rows += level.Rows
		}
	}
	return rows
}
