package execute

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// A table this small is joined whole unless a family covers its key: a ripple would read it all.
const smallTableRows = 10_000

// methodOf names how a plan joins, or returns "" for one table.
func methodOf(p *join.Plan) string {
	walks, method := 0, ""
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

// sampledJoins returns the plan that the loop is to run, with its joined tables loaded.
func (s *statement) sampledJoins(ctx context.Context) (*join.Plan, error) {
	q := s.counting()
	best := join.Orders(q)[0]
	if err := s.prepare(ctx, best); err != nil {
		return nil, err
	}
	if methodOf(best) == "wander" {
		order, err := s.bestWalk(ctx, best)
		if err != nil {
			return nil, err
		}
		best = join.Orders(q)[order]
		if err := s.prepare(ctx, best); err != nil {
			return nil, err
		}
	}
	if used := methodOf(best); used != "" && s.Join != "auto" && used != s.Join {
		s.notes = append(s.notes, "the "+s.Join+" join does not apply here, so the "+used+" join was used")
	}
	return best, nil
}

// prepare gives each step its method. A table is sampled at most once, or a row
// would meet itself far too often; and a ripple has no other sample beside it.
func (s *statement) prepare(ctx context.Context, p *join.Plan) error {
	sampled, rippled := []*scan.Table{p.Driver.Table}, false
	proven := p.Query.Goal.Method != "" && p.Query.Goal.Method != "bootstrap"
	for _, step := range p.Steps {
		may := s.query.Grouped && s.Join != "synopsis" && !proven && !rippled && step.Table.Kind == plan.Inner && len(step.Probe) > 0 &&
			step.Table.Rows() > 0 && !slices.Contains(sampled, step.Table.Table) && (s.Join != "auto" || !step.Table.Dimension)
		var err error
		if may {
			err = s.sampleStep(ctx, p, step, len(sampled) == 1)
		} else {
			err = s.joins.Whole(ctx, p, step)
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

func (s *statement) sampleStep(ctx context.Context, p *join.Plan, step *join.Step, mayRipple bool) error {
	if s.Join == "ripple" && mayRipple {
		return s.joins.Ripple(ctx, step)
	}
	family, err := join.KeyFamily(ctx, step)
	if err != nil {
		return err
	}
	if family != nil && (s.Join != "auto" || int64(len(family.Sizes)) < step.Table.Rows()) {
		return s.joins.Walk(ctx, p, step, family)
	}
	if mayRipple && step.Table.Rows() > smallTableRows {
		repeats, err := s.joins.Repeats(ctx, p, step)
		if err != nil {
			return err
		}
		if repeats {
			return s.joins.Ripple(ctx, step)
		}
	}
	err = s.joins.Whole(ctx, p, step)
	if mayRipple && (errors.Is(err, memory.ErrExceeded) || errors.Is(err, errNoRows)) {
		return s.joins.Ripple(ctx, step)
	}
	return err
}

// bestWalk takes trial walks in each order that families allow, and returns the
// place in join.Orders of the one that promises to meet the goal with the fewest.
func (s *statement) bestWalk(ctx context.Context, first *join.Plan) (best int, _ error) {
	least := math.Inf(1)
	for i, p := range join.Orders(first.Query) {
		if i == 0 {
			p = first
		} else if walkable, err := s.walkable(ctx, p); err != nil {
			return 0, err
		} else if !walkable {
			continue
		} else if err := s.prepare(ctx, p); err != nil {
			return 0, err
		}
		rows, err := s.trial(ctx, p)
		if err != nil {
			return 0, err
		}
		if rows < least {
			best, least = i, rows
		}
	}
	return best, nil
}

// walkable reports whether a plan needs no table whole but dimensions.
func (s *statement) walkable(ctx context.Context, p *join.Plan) (bool, error) {
	for _, step := range p.Steps {
		if family, err := join.KeyFamily(ctx, step); err != nil || len(step.Probe) == 0 || family == nil && !step.Table.Dimension {
			return false, err
		}
	}
	return !p.Driver.Dimension, nil
}

func (s *statement) trial(ctx context.Context, p *join.Plan) (rows float64, _ error) {
	c, err := s.choose(ctx, p)
	if err != nil || c.exact != "" {
		return 0, err
	}
	loop, err := approx.New(ctx, p, c.cover(), s.loopSettings(c.matching))
	if err != nil {
		return 0, err
	}
	defer loop.Release()
	if rows, err = loop.Trial(ctx); err == nil {
		s.joins.RowsRead += loop.Looks[0].Rows
	}
	return rows, err
}
