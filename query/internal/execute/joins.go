package execute

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// A table this small is joined whole unless a family covers its key: a ripple would read it all.
const smallTableRows = 10_000

// methodOf names how a plan joins, or returns "" for one table.
func methodOf(p *join.Plan) string {
	walks, method := 0, ""
	if len(p.Query.LookedUp) > 0 {
		method = "synopsis"
	}
	for _, step := range p.Steps {
		switch {
		case step.Sample == nil:
			method = "synopsis"
		case !step.Sample.Walks():
			return "ripple"
		default:
			walks++
		}
	}
	switch {
	case walks == 0:
		return method
	case walks == 1:
		return "stratified"
	}
	return "wander"
}

// block returns what an aggregate's samples are drawn from. Listed rows, and a forced method, need the joined tables themselves,
// and so do the samples of keys.
func (x *estimation) block(ctx context.Context, a *plan.Aggregate) (*join.Block, error) {
	keyed := countsDistinct(a) && slices.ContainsFunc(plan.Scans(a), func(scan *plan.Scan) bool { return len(scan.Table.Keys) > 0 })
	if x.listing || keyed || x.Join != "auto" && x.Join != "synopsis" {
		return x.Block(ctx, x.statement.Types, a)
	}
	return x.SampledBlock(ctx, x.statement.Types, a)
}

// sampledJoins returns the plan that the loop is to run, with its joined tables loaded.
func (x *estimation) sampledJoins(ctx context.Context, a *aggregation, block *join.Block) (*join.Plan, error) {
	best := join.Best(block)
	if err := x.prepare(ctx, a, best); err != nil {
		return nil, err
	}
	if methodOf(best) == "wander" && len(block.LookedUp) == 0 {
		walked, err := x.bestWalk(ctx, a, best)
		if err != nil {
			return nil, err
		}
		best = walked.Unloaded()
		if err := x.prepare(ctx, a, best); err != nil {
			return nil, err
		}
	}
	if used := methodOf(best); used != "" && x.Join != "auto" && used != x.Join {
		x.notes = append(x.notes, "the "+x.Join+" join does not apply here, so the "+used+" join was used")
	}
	return best, nil
}

// prepare gives each step its method. A table is sampled at most once, or a row
// would meet itself far too often; and a ripple has no other sample beside it.
func (x *estimation) prepare(ctx context.Context, a *aggregation, p *join.Plan) error {
	sampled, rippled := []*scan.Table{p.Driver.Table}, false
	for _, step := range p.Steps {
		may := !x.listing && x.Join != "synopsis" && !sampler.DistributionFree(x.statement.Goal) && !rippled && step.Table.Kind == plan.Inner && len(step.Probe) > 0 &&
			step.Table.Rows() > 0 && !slices.Contains(sampled, step.Table.Table) && (x.Join != "auto" || !step.Table.Dimension)
		var err error
		if may {
			err = x.sampleStep(ctx, a, p, step, len(sampled) == 1)
		} else {
			err = a.joins.Whole(ctx, p, step)
		}
		if err != nil {
			return err
		}
		if step.Sample != nil {
			sampled, rippled = append(sampled, step.Table.Table), !step.Sample.Walks()
		}
	}
	return nil
}

func (x *estimation) sampleStep(ctx context.Context, a *aggregation, p *join.Plan, step *join.Step, mayRipple bool) error {
	if x.Join == "ripple" && mayRipple {
		return a.joins.Ripple(ctx, step)
	}
	family, err := join.KeyFamily(ctx, step)
	if err != nil {
		return err
	}
	if family != nil && (x.Join != "auto" || int64(len(family.Sizes)) < step.Table.Rows()) {
		return a.joins.Walk(ctx, p, step, family)
	}
	if mayRipple && step.Table.Rows() > smallTableRows {
		repeats, err := a.joins.Repeats(ctx, p, step)
		if err != nil {
			return err
		}
		if repeats {
			return a.joins.Ripple(ctx, step)
		}
	}
	err = a.joins.Whole(ctx, p, step)
	if mayRipple && (errors.Is(err, memory.ErrExceeded) || errors.Is(err, operator.ErrNoRows)) {
		return a.joins.Ripple(ctx, step)
	}
	return err
}

// bestWalk takes trial walks in each order that families allow, and returns the one that promises to meet the goal with the fewest.
func (x *estimation) bestWalk(ctx context.Context, a *aggregation, first *join.Plan) (*join.Plan, error) {
	best, least := first, math.Inf(1)
	for _, p := range join.Orders(first.Query) {
		if p.Driver == first.Driver {
			p = first
		} else if ok, err := walkable(ctx, p); err != nil {
			return nil, err
		} else if !ok {
			continue
		} else if err := x.prepare(ctx, a, p); err != nil {
			return nil, err
		}
		rows, err := x.trial(ctx, a, p)
		if err != nil {
			return nil, err
		}
		if rows < least {
			best, least = p, rows
		}
	}
	return best, nil
}

// walkable reports whether a plan needs no table whole but dimensions.
func walkable(ctx context.Context, p *join.Plan) (bool, error) {
	for _, step := range p.Steps {
		if family, err := join.KeyFamily(ctx, step); err != nil || len(step.Probe) == 0 || family == nil && !step.Table.Dimension {
			return false, err
		}
	}
	return !p.Driver.Dimension && p.Driver.Derive == nil, nil
}

// trial takes a first look in one order, and predicts the rows that the aggregate's own calls would take to meet the goal.
func (x *estimation) trial(ctx context.Context, a *aggregation, p *join.Plan) (rows float64, _ error) {
	c, err := x.chooseFamily(ctx, p)
	if err != nil || c.exact != "" {
		return 0, err
	}
	source, err := x.source(ctx, a, c)
	if err != nil {
		return 0, err
	}
	alone := &plan.Aggregate{Input: a.Input, Calls: a.Calls}
	s := &plan.Statement{Root: alone, Types: x.statement.Types, Goal: x.statement.Goal}
	for _, call := range a.Calls {
		s.Outputs = append(s.Outputs, plan.Output{Node: s.Types.Read(call.Slot)})
	}
	tree := flow.New(s, []*plan.Aggregate{alone}, x.collect, x.Budget)
	defer tree.Release()
	loop := approx.New(tree, approx.Settings{Goal: s.Goal, Budget: x.Budget})
	loop.Add(alone, []approx.Source{source})
	defer loop.Drop(alone)
	if err := loop.Pilot(ctx); err != nil {
		return 0, err
	}
	a.joins.RowsRead += loop.RowsRead()
	for i, gap := range loop.Gaps(approx.Grouping{Aggregate: alone}) {
		rows += float64(c.stored.Sample().Slices[i].Read) * max(gap.Miss*gap.Miss, 1)
	}
	return rows, nil
}
