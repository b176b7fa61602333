package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/query/internal/statistics"
	"github.com/glimpse/glimpse/query/internal/workload"
	"github.com/glimpse/glimpse/selector"
)

// aggregation is an aggregate that is being sampled.
type aggregation struct {
	*plan.Aggregate
	joins     *join.Loader
	groupings []*choice
	// unestimable names a call of which a sample says nothing, or is empty.
	unestimable string
}

// scans reports whether an exact scan could take the samples' place, as it cannot a table sample's.
func (a *aggregation) scans() bool { return a.groupings[0].picked == nil }

// choice is what one grouping is to be sampled from.
type choice struct {
	plan   *join.Plan
	covers []*cover.Cover
	selector.Choice
	matching float64
	// known says that the chosen cover's statistics give every call.
	known bool
	// exact, where not empty, says why there is nothing to sample.
	exact string
	// tried lists the covers that have been given up.
	tried []int
	// named, where not 0, is how many groups one of those named.
	named int

	// Either picked is the driver's table sample, or stored is the sampler of the chosen cover.
	picked *scan.TableSample
	stored sampler.Stored
	// distinct has the calls that key samples serve, whatever the cover.
	distinct []*sampler.Distinct
	// contest is set where the one cover is that of a key's heaviest values. With hashed, no other field is.
	contest *contest
	hashed  *sampler.Hashed
}

// sample adds an aggregate to the loop, unless it is as well computed exactly.
func (x *estimation) sample(ctx context.Context, a *plan.Aggregate) (err error) {
	if x.isSplit(a) {
		return x.sampleByKey(ctx, a)
	}
	own := &aggregation{Aggregate: a, joins: x.Loader(ctx)}
	defer func() {
		if x.sampled[a] == nil {
			own.joins.Release()
		}
	}()
	for _, grouping := range flow.Groupings(a) {
		block, err := x.block(ctx, grouping)
		if err != nil {
			return err
		}
		if join.Best(block).Driver.Derive != nil {
			return x.refuse(a, "it aggregates a subquery that must see every row")
		}
		if why, err := x.hopeless(ctx, a, block); err != nil {
			return err
		} else if why != "" {
			return x.refuse(a, why)
		}
		c, err := x.choose(ctx, own, block)
		if err != nil || c.exact != "" {
			x.exact[a] = c.exact
			return err
		}
		own.groupings = append(own.groupings, c)
	}
	if !slices.ContainsFunc(own.groupings, func(c *choice) bool { return !c.known }) {
		x.exact[a] = "the strata's statistics give the answer"
		return nil
	}
	sources := make([]approx.Source, len(own.groupings))
	for i, c := range own.groupings {
		if sources[i], err = x.source(ctx, own, c); err != nil {
			return err
		}
		own.unestimable = cmp.Or(own.unestimable, sources[i].Estimator.Unestimable())
	}
	x.sampled[a] = own
	x.loop.Add(a, sources)
	return nil
}

// choose picks a block's join order and methods, and its family.
func (x *estimation) choose(ctx context.Context, a *aggregation, block *join.Block) (*choice, error) {
	goal, hasSample := x.statement.Goal, slices.ContainsFunc(block.Tables, func(t join.Table) bool { return t.Sample != nil })
	switch {
	case hasSample && goal.Confidence > 0:
		return x.chooseTableSample(ctx, a, block)
	case hasSample || !asksForEstimates(goal) && x.loop.Looked == nil:
		return &choice{exact: notAsked}, nil
	}
	if c, err := x.chooseContest(ctx, a.Aggregate, block); c != nil || err != nil {
		return cmp.Or(c, new(choice)), err
	}
	p, err := x.sampledJoins(ctx, a, block)
	if err != nil {
		return new(choice), err
	}
	return x.chooseFamily(ctx, p)
}

const noMatch = "the strata show that no row matches"

func (x *estimation) chooseFamily(ctx context.Context, p *join.Plan) (c *choice, err error) {
	c = &choice{plan: p}
	if c.covers, err = cover.All(ctx, p); err != nil {
		return c, err
	}
	if slices.ContainsFunc(c.covers, func(c *cover.Cover) bool { return len(c.Strata) == 0 }) {
		c.exact = noMatch
		return c, nil
	}
	c.matching = sampler.Matching(p, c.covers)
	if known := operator.Known(p, c.covers); known != nil && !x.listing {
		c.known, c.Index = true, slices.Index(c.covers, known)
		return c, nil
	}
	c.Choice, err = sampler.Choose(ctx, p, c.covers, x.statement.Goal, c.matching)
	return c, err
}

// scaledPlan returns the join order that the one table with a TABLESAMPLE drives.
func scaledPlan(block *join.Block, goal sql.Goal) (*join.Plan, error) {
	plans := join.Orders(block)
	driven := slices.IndexFunc(plans, func(p *join.Plan) bool { return p.Driver.Sample != nil })
	for i := range block.Tables {
		if t := &block.Tables[i]; t.Sample != nil && (driven < 0 || t != plans[driven].Driver) {
			return nil, sql.Errorf(t.Sample.Span, "with a confidence, only one table may have a table sample, and not the right side of a LEFT JOIN; WITH ERROR samples a join by itself")
		}
	}
	if goal.Within > 0 {
		return nil, sql.Errorf(goal.Span, "a table sample fixes the rows to read, so WITHIN cannot choose them; leave one out")
	}
	return plans[driven], nil
}

func (x *estimation) chooseTableSample(ctx context.Context, a *aggregation, block *join.Block) (c *choice, err error) {
	c = new(choice)
	if c.plan, err = scaledPlan(block, x.statement.Goal); err != nil {
		return c, err
	}
	if c.picked, err = x.TableSample(ctx, c.plan.Driver); err != nil {
		return c, err
	}
	if err := a.joins.All(ctx, c.plan); err != nil {
		return c, err
	}
	switch c.covers, err = cover.All(ctx, c.plan); {
	case err != nil:
	case slices.ContainsFunc(c.covers, func(c *cover.Cover) bool { return len(c.Strata) == 0 }):
		c.exact = noMatch
	case c.picked.Rows == 0:
		err = errors.New("the table sample has no rows to scale up; take a larger share")
	}
	return c, err
}

// source returns the sampler and the estimator of a choice.
func (x *estimation) source(ctx context.Context, a *aggregation, c *choice) (s approx.Source, err error) {
	p, chosen, goal := c.plan, c.covers[c.Index], x.statement.Goal
	calls := p.Query.Aggregates
	if s.Known, err = x.known(ctx, c); err != nil {
		return s, err
	}
	known := make([]bool, len(calls))
	for i, values := range s.Known {
		known[i] = values != nil || sampler.CountsKey(p, goal, calls[i])
	}
	columns, err := sampler.NewColumns(ctx, p, chosen)
	if err != nil {
		return s, err
	}
	related, pooled := x.tree.Needs(a.Aggregate)
	s.Estimator = intervals.NewEstimator(intervals.Request{
		Calls: calls, Known: known, Related: related, Pooled: pooled, Shape: columns.Shape, Method: goal.Method,
		Units: sampler.Bunched(p) || c.picked != nil && c.picked.UnitRows > 1,
	})
	request := sampler.Request{
		Joining: p, Cover: chosen, Columns: columns, Spec: &s.Estimator.Spec, Goal: goal, Matching: c.matching, Listing: x.listing,
		Workers: x.Workers, Budget: x.Budget, Joins: a.joins, Engine: x.Engine,
	}
	if x.Recipe != approx.Textbook {
		request.Demands = intervals.Demands(calls, known)
	}
	if x.Recipe != approx.Textbook && x.Recipe != approx.Uncontrolled {
		request.Wants = s.Estimator.Wants()
	}
	if c.contest != nil {
		s.Ranking, request.Engine = c.contest.ranking, nil
	}
	if c.picked != nil {
		s.Sampler = sampler.NewTable(request, c.picked)
	} else {
		c.stored = sampler.New(request)
		s.Sampler, s.Distinct = sampler.WithKeys(request, c.stored)
		c.distinct = s.Distinct
	}
	if s.WantedKey = wantedKey(p); c.contest == nil {
		s.Completer = sampler.NewCompleter(c.stored)
	}
	s.MostGroups = func(ctx context.Context) (float64, error) { return sampler.MostGroups(ctx, p, chosen, c.covers) }
	s.ColumnSet = func() []string { return betterSet(p, goal) }
	return s, nil
}

// known returns, for each call that the chosen cover's statistics give, its value in each slice.
func (x *estimation) known(ctx context.Context, c *choice) ([]*column.Vector, error) {
	p, chosen := c.plan, c.covers[c.Index]
	if x.listing || c.picked != nil || !slices.ContainsFunc(p.Query.Aggregates, func(call aggregate.Call) bool { return statistics.Known(p, chosen, call) }) {
		return make([]*column.Vector, len(p.Query.Aggregates)), nil
	}
	columns, _, err := statistics.Groups(ctx, p, chosen)
	if err != nil {
		return nil, err
	}
	return columns[len(p.Query.Keys):], nil
}

// betterSet returns the column set that names a block's groups and the values that it asks for, or nil if the table has it.
func betterSet(p *join.Plan, goal sql.Goal) []string {
	shape, _ := workload.Of(p.Query, goal, func([]*expr.Node, *join.Table) float64 { return 0 })
	set := shape.Groups
	for _, filter := range shape.Filters {
		if filter.Values > 0 && !slices.Contains(set, filter.Member) {
			set = append(set, filter.Member)
		}
	}
	for _, has := range p.Driver.ColumnSets {
		if !slices.ContainsFunc(set, func(member string) bool { return !slices.Contains(has, member) }) {
			return nil
		}
	}
	return set
}
