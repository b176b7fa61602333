package sampler

import (
	"context"
	"errors"

	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Engine adds up rows where a copy of the samples lies, in place of the store.
type Engine func(context.Context, Order) (moments.Sums, error)

// ErrNotThere is an Engine's answer for rows that it lacks. The store then supplies them.
var ErrNotThere = errors.New("the engine lacks these rows")

// Order asks for the moments of the rows that pass Plan's filter, by part and Keys.
type Order struct {
	Plan       *join.Plan
	Cover      *cover.Cover
	Spec       *moments.Spec
	Keys       []*expr.Node
	Thresholds []OutlierThreshold
	// Ranges name sampled rows, of which those beyond a threshold are left out. A row's
	// part is its range's Label. Without ranges, the order is for the rows beyond any
	// threshold, each once; a row's part is then len(Cover.Strata) plus its slice.
	Ranges []scan.Stretch
}

// remote has an Engine add up a family's rows.
type remote struct{ *family }

func (r remote) sumRanges(ctx context.Context, ranges []scan.Stretch) ([]lane, error) {
	if len(ranges) == 0 {
		return nil, nil
	}
	lanes, err := r.ask(ctx, ranges)
	if errors.Is(err, ErrNotThere) {
		return r.family.sumRanges(ctx, ranges)
	}
	return lanes, err
}

func (r remote) sumOutliers(ctx context.Context) ([]lane, error) { return r.ask(ctx, nil) }

func (r remote) ask(ctx context.Context, ranges []scan.Stretch) ([]lane, error) {
	sums, err := r.Engine(ctx, Order{r.Joining, r.Cover, r.Spec, r.keys, r.thresholds, ranges})
	if err != nil {
		return nil, err
	}
	all := r.newTally()
	all.AddSums(sums)
	return []lane{{Tally: all}}, nil
}
