package execute

import (
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/engine"
	"github.com/glimpse/glimpse/query/internal/exact"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// route is the cheapest way to a query's exact answer.
type route struct {
	plan   *join.Plan
	source output.Source
	cover  *cover.Cover // for statistics, or a sample that holds every matching row
	pieces []scan.Piece
	rescan bool
}

// exact computes the exact answer, less the groups with skip's keys.
func (s *statement) exact(ctx context.Context, skip *output.Groups) (*output.Answer, error) {
	r, err := s.route(ctx, skip == nil)
	if err != nil {
		return nil, err
	}
	return s.follow(ctx, r, skip)
}

func (s *statement) route(ctx context.Context, allGroups bool) (r route, err error) {
	r = route{plan: join.Orders(s.query)[0], source: output.FromBase}
	if err := s.joins.All(ctx, r.plan); err != nil {
		return r, err
	}
	driver := r.plan.Driver
	var covers []*cover.Cover
	switch {
	case driver.Name == "":
		r.source = output.FromNothing
	case driver.Sample != nil:
		r.source = output.FromTableSample
	case s.query.Grouped || !driver.HasBase(): // plain rows keep the source's order where they can
		if covers, err = cover.All(ctx, r.plan); err != nil {
			return r, err
		}
	}
	if c := known(r.plan, covers); c != nil && allGroups {
		return route{plan: r.plan, source: output.FromStatistics, cover: c}, nil
	}
	pieces, stored, err := s.storedRows(ctx, driver)
	if err != nil {
		return r, err
	}
	if r.pieces, err = scan.Prune(ctx, pieces, r.plan.Bounds()); err != nil {
		return r, err
	}
	r.rescan = !stored
	for _, c := range covers {
		if !r.rescan && 2*c.Size() > scan.Rows(r.pieces...) {
			continue
		}
		whole, complete, err := c.Whole(ctx, func(int) bool { return true })
		if err != nil {
			return r, err
		}
		if complete {
			r = route{plan: r.plan, source: output.FromSample, cover: c, pieces: whole}
		}
	}
	return r, nil
}

// known returns a cover whose strata give the whole answer, or nil.
func known(p *join.Plan, covers []*cover.Cover) *cover.Cover {
	for _, c := range covers {
		if p.Query.Grouped && c.Decided && len(c.Keys) == len(p.Query.Keys) &&
			!slices.ContainsFunc(p.Query.Aggregates, func(a aggregate.Call) bool { return !exact.Known(p, c, a) }) {
			return c
		}
	}
	return nil
}

func (s *statement) follow(ctx context.Context, r route, skip *output.Groups) (answer *output.Answer, err error) {
	if r.rescan {
		if source := engine.FindSource(s.query); source != nil {
			return s.atSource(ctx, source, r.plan, skip)
		}
	}
	answer = &output.Answer{Source: r.source}
	if len(r.plan.Steps) > 0 {
		answer.Join = "hash"
	}
	if r.cover != nil {
		answer.Family = r.cover.ColumnSet()
	}
	if r.source == output.FromSample {
		answer.Buckets = r.cover.Family.Buckets
		answer.Bucket = r.cover.Bucket(func(place int) int64 { return r.cover.Family.Sizes[r.cover.Strata[place]] })
	}
	feed := func(add func(context.Context, []scan.Piece) error) error {
		if !r.rescan {
			return add(ctx, r.pieces)
		}
		return s.rescan(ctx, r.plan.Driver, func(piece scan.Piece) error { return add(ctx, []scan.Piece{piece}) })
	}
	switch {
	case r.source == output.FromStatistics:
		answer.Groups, err = exact.FromStatistics(ctx, r.plan, r.cover)
	case s.query.Grouped:
		aggregator := exact.NewAggregator(r.plan, s.Workers, s.Budget, skip)
		if err := feed(aggregator.Add); err != nil {
			return nil, err
		}
		answer.RowsRead = aggregator.RowsRead
		answer.Groups, err = aggregator.Finish()
	default:
		lister := output.NewLister(r.plan, s.Workers, s.Budget)
		if err := feed(lister.Add); err != nil && !errors.Is(err, output.ErrFull) {
			return nil, err
		}
		answer.Rows, answer.RowsRead = lister.Finish(), lister.RowsRead
	}
	if r.source == output.FromTableSample {
		answer.RowsRead = min(answer.RowsRead, s.samples[r.plan.Driver].Rows)
	}
	answer.Partial = slices.ContainsFunc(s.query.Tables, func(t join.Table) bool { return t.Sample != nil && t.Sample.Fraction < 1 })
	return answer, err
}
