package operator

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/pushdown"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/selectivity"
	"github.com/glimpse/glimpse/query/internal/statistics"
)

// route is the cheapest way to the rows of a stored driver. Running a block and explaining it both ask for it.
type route struct {
	Report
	// cover has strata that give the whole answer, or that hold every matching row. whole is then
	// the way to their rows, which become the pieces once they are wanted.
	cover  *cover.Cover
	whole  *scan.Whole
	pieces []scan.Piece
	// rescan says that the rows come from the table's sources, and remote that those are in ClickHouse.
	rescan bool
	remote *pushdown.Source
}

// covers holds the driver's families against a plan. That takes its joined tables, so it is
// tried only where those are stored.
func covers(ctx context.Context, p *join.Plan, loader *join.Loader) ([]*cover.Cover, error) {
	if slices.ContainsFunc(p.Query.Tables, func(t join.Table) bool { return t.Derive != nil }) || p.Driver.Sample != nil {
		return nil, nil
	}
	if err := loader.All(ctx, p); err != nil {
		return nil, err
	}
	return cover.All(ctx, p)
}

// Known returns a cover whose strata give all of a block's groups, or nil.
func Known(p *join.Plan, covers []*cover.Cover) *cover.Cover {
	for _, c := range covers {
		if p.Query.Grouped && c.Decided && len(c.Keys) == len(p.Query.Keys) &&
			!slices.ContainsFunc(p.Query.Aggregates, func(a aggregate.Call) bool { return !statistics.Known(p, c, a) }) {
			return c
		}
	}
	return nil
}

// route chooses. With mayKnow, the strata's statistics may stand in for the rows.
func (o *pipeline) route(ctx context.Context, p *join.Plan, loader *join.Loader, mayKnow bool) (r route, err error) {
	driver := p.Driver
	if r.Source = FromBase; driver.Sample != nil {
		r.Source = FromTableSample
	}
	var all []*cover.Cover
	// A sample has its rows in another order than the source, but an index has not.
	ordered := o.ordered && driver.HasBase()
	if !ordered || len(p.Filter) > 0 && driver.HasIndex() {
		if all, err = covers(ctx, p, loader); err != nil {
			return r, err
		}
	}
	if c := Known(p, all); c != nil && mayKnow && !ordered {
		return route{Report: Report{Source: FromStatistics, Family: c.ColumnSet()}, cover: c}, nil
	}
	var stored bool
	if r.pieces, stored, err = o.storedRows(ctx, driver, p.Bounds()); err != nil {
		return r, err
	}
	r.rescan = !stored
	most := scan.Rows(r.pieces...) / 2
	for _, c := range all {
		if !r.rescan && c.Size() > most {
			continue
		}
		whole := c.Family.Whole(c.Strata, ordered)
		if driver.IsSynopsis() {
			whole = c.WholeStrata(p)
		}
		if whole != nil && (r.rescan || whole.Cost() <= most && !o.scanEndsSooner(c, whole)) {
			r, most = wholeRoute(c, whole), whole.Cost()
		}
	}
	if r.rescan {
		r.remote = pushdown.FindSource(p.Query)
	}
	return r, nil
}

// scanEndsSooner predicts whether a scan would reach a limit before an index has located all its rows. The matching
// rows may all come late, so the index is kept where it costs little.
func (o *pipeline) scanEndsSooner(c *cover.Cover, whole *scan.Whole) bool {
	const fewRows = 16_384
	if o.firstRows == 0 || whole.Fetched <= fewRows {
		return false
	}
	matching := float64(c.Size()) * selectivity.Of(c.Filter, o.plan.Driver)
	return o.firstRows/matching*float64(o.plan.Driver.Rows()) < float64(whole.Fetched)
}

func wholeRoute(c *cover.Cover, whole *scan.Whole) route {
	r := route{Report: Report{Source: FromBase}, cover: c, whole: whole}
	if whole.Rows() == whole.Sampled {
		bucket := c.Bucket(func(place int) int64 { return c.Family.Sizes[c.Strata[place]] })
		r.Report = Report{Source: FromSample, Family: c.ColumnSet(), Bucket: bucket, Buckets: c.Family.Buckets}
	}
	return r
}
