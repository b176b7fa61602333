package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/selector"
)

const (
	// The loop aims to end at this share of the time allowed; the rest is for the result's cells.
	deadlineShare = 0.93
	// The rows of a listing that has only a time bound are those at which their count is this close.
	listingError = 0.01
)

// choice is the family that a query is to be sampled from.
type choice struct {
	plan   *join.Plan
	covers []*cover.Cover
	selector.Choice
	matching float64
	// exact, where not empty, says why there is nothing to sample.
	exact string
}

func (c choice) cover() *cover.Cover { return c.covers[c.Index] }

func (s *statement) deadline() time.Time {
	if s.query.Goal.Within == 0 {
		return time.Time{}
	}
	return s.Started.Add(time.Duration(deadlineShare * float64(s.query.Goal.Within)))
}

// counting returns the query that the loop estimates: the statement's own, or the count of the rows that it lists.
func (s *statement) counting() *join.Block {
	if s.query.Grouped {
		return s.query
	}
	q := *s.query
	q.Grouped, q.Order, q.Limit, q.Offset = true, nil, -1, 0
	q.Aggregates = []aggregate.Call{{Func: aggregate.Count, Type: column.Int}}
	q.Outputs = []join.Output{{Node: expr.NewSlot(0, column.Int)}}
	if q.Goal.Relative == 0 && q.Goal.Absolute == 0 {
		q.Goal.Relative = listingError
	}
	return &q
}

func (s *statement) loopSettings(matching float64) approx.Settings {
	return approx.Settings{
		Workers: s.Workers, Budget: s.Budget, Joins: &s.joins, Engine: s.Engine, Recipe: s.Recipe,
		Listing: !s.query.Grouped, Deadline: s.deadline(),
		Patient: s.query.Goal.Within > 0 || s.SamplesOnly && s.query.Goal.Confidence > 0, Matching: matching,
	}
}

func (s *statement) choose(ctx context.Context, p *join.Plan) (c choice, err error) {
	c.plan = p
	if c.covers, err = cover.All(ctx, p); err != nil {
		return c, err
	}
	switch {
	case slices.ContainsFunc(c.covers, func(c *cover.Cover) bool { return len(c.Strata) == 0 }):
		c.exact = "the strata show that no row matches"
	case s.query.Grouped && known(p, c.covers) != nil:
		c.exact = "the strata's statistics give the answer"
	default:
		c.matching = approx.Matching(p, c.covers)
		c.Choice, err = approx.Choose(ctx, p, c.covers, c.matching)
	}
	return c, err
}

// sample answers a query with an error or time clause, or shows its progress.
func (s *statement) sample(ctx context.Context) (answer *output.Answer, err error) {
	p, err := s.sampledJoins(ctx)
	if err != nil {
		return nil, err
	}
	c, err := s.choose(ctx, p)
	if err != nil {
		return nil, err
	}
	if c.exact != "" {
		return s.exactly(ctx, nil)
	}
	settings := s.loopSettings(c.matching)
	if s.Progress != nil && s.query.Grouped {
		settings.Looked = func(loop *approx.Loop) error { return s.show(loop, p) }
	}
	if s.loop, err = approx.New(ctx, p, c.cover(), settings); err != nil {
		return nil, err
	}
	defer s.loop.Release()
	if answer, err = s.converge(ctx, p); err != nil {
		return nil, err
	}
	if len(p.Steps) > 0 && answer.Source != output.FromBase {
		answer.Join = methodOf(p)
	}
	answer.Notes = slices.Concat(answer.Notes, s.notes)
	return answer, nil
}

func (s *statement) show(loop *approx.Loop, p *join.Plan) error {
	answer, err := loop.Preview()
	if err == nil {
		answer.Join = methodOf(p)
		s.Progress(answer)
	}
	return err
}

// exactly is exact for a statement that asked for a sample: listed rows still have a weight.
func (s *statement) exactly(ctx context.Context, skip *output.Groups) (*output.Answer, error) {
	answer, err := s.exact(ctx, skip)
	if err != nil || answer.Rows == nil {
		return answer, err
	}
	last := len(answer.Rows.Columns) - 1
	answer.Rows.Columns[last] = &column.Vector{Type: column.Float, Floats: slices.Repeat([]float64{1}, answer.Rows.Columns[0].Len())}
	answer.Weighted = true
	return answer, nil
}

// converge runs the loop, and turns to the exact answer where the samples do not serve.
func (s *statement) converge(ctx context.Context, p *join.Plan) (*output.Answer, error) {
	loop, mayScan := s.loop, !s.SamplesOnly || s.query.Goal.Confidence == 0
	if name := loop.Unestimable(); name != "" && mayScan {
		answer, err := s.tryExact(ctx, nil, 0.7)
		if answer != nil && s.query.Goal.Confidence > 0 {
			answer.Notes = append(answer.Notes, "computed exactly: "+name+" cannot be estimated from a sample")
		}
		if answer != nil || err != nil {
			return answer, err
		}
		mayScan = false
		loop.Persist()
	}
	if err := loop.Run(ctx); err != nil {
		return nil, err
	}
	if loop.Spent() && mayScan && s.exactFits(p) {
		if answer, err := s.fallBack(ctx, p); answer != nil || err != nil {
			return answer, err
		}
		loop.Persist()
		if err := loop.Run(ctx); err != nil {
			return nil, err
		}
	}
	if s.Unmet != nil && loop.Missed() {
		return nil, fmt.Errorf("%w: %s; loosen the bound, or use --fallback exact or best", s.Unmet, loop.Why())
	}
	if s.query.Grouped {
		return loop.Answer()
	}
	return s.list(ctx, p)
}

// exactFits predicts whether the exact scan would end before the deadline, if any.
func (s *statement) exactFits(p *join.Plan) bool {
	if s.query.Goal.Within == 0 {
		return true
	}
	// Whole blocks cost much less by the row than a look's short runs.
	const bulkShare = 0.25
	return bulkShare*s.loop.RowTime()*float64(p.Driver.Rows()) < time.Until(s.deadline()).Seconds()
}

// fallBack computes exactly what the loop has not settled. It returns nil where it cannot.
func (s *statement) fallBack(ctx context.Context, p *join.Plan) (*output.Answer, error) {
	if s.loop.Looked != nil {
		if err := s.show(s.loop, p); err != nil {
			return nil, err
		}
	}
	rest, err := s.tryExact(ctx, s.loop.Settled(), 0.9)
	if rest == nil {
		return nil, err
	}
	return s.loop.Complete(rest)
}

// tryExact returns nil where the exact answer takes more than a share of the time
// left, or more than the store and the memory limit can give, and notes why.
func (s *statement) tryExact(ctx context.Context, skip *output.Groups, share float64) (*output.Answer, error) {
	bounded := ctx
	if s.query.Goal.Within > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, time.Duration(share*float64(time.Until(s.deadline()))))
		defer cancel()
	}
	answer, err := s.exactly(bounded, skip)
	switch {
	case err == nil || s.query.Goal.Confidence == 0 || ctx.Err() != nil:
		return answer, err
	case bounded.Err() != nil:
	case errors.Is(err, errNoRows) || errors.Is(err, memory.ErrExceeded) && len(s.query.Tables) > 1:
		s.notes = append(s.notes, "no exact answer: "+err.Error())
	default:
		return nil, err
	}
	return nil, nil
}

// list returns the rows that the loop has counted, with their weights.
func (s *statement) list(ctx context.Context, counted *join.Plan) (*output.Answer, error) {
	answer, pieces, weight, err := s.loop.Rows(ctx)
	if err != nil {
		return nil, err
	}
	p := counted.Unloaded()
	p.Query = s.query
	if err := s.joins.All(ctx, p); err != nil {
		return nil, err
	}
	lister := output.NewLister(p, s.Workers, s.Budget)
	lister.Weight = weight
	if err := lister.Add(ctx, pieces); err != nil && !errors.Is(err, output.ErrFull) {
		return nil, err
	}
	answer.Rows = lister.Finish()
	return answer, nil
}
