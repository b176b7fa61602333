package execute

import (
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// scaledPlan returns the join order that the one table with a TABLESAMPLE drives.
func (s *statement) scaledPlan() (*join.Plan, error) {
	plans := join.Orders(s.query)
	driven := slices.IndexFunc(plans, func(p *join.Plan) bool { return p.Driver.Sample != nil })
	for i := range s.query.Tables {
		if t := &s.query.Tables[i]; t.Sample != nil && (driven < 0 || t != plans[driven].Driver) {
			return nil, sql.Errorf(t.Sample.Span, "with a confidence, only one table may have a table sample, and not the right side of a LEFT JOIN; WITH ERROR samples a join by itself")
		}
	}
	if s.query.Goal.Within > 0 {
		return nil, sql.Errorf(s.query.Goal.Span, "a table sample fixes the rows to read, so WITHIN cannot choose them; leave one out")
	}
	return plans[driven], nil
}

// scale estimates the whole table's answer from its TABLESAMPLE.
func (s *statement) scale(ctx context.Context) (*output.Answer, error) {
	p, err := s.scaledPlan()
	if err != nil {
		return nil, err
	}
	sample, err := s.tableSample(ctx, p.Driver)
	if err != nil {
		return nil, err
	}
	if !s.query.Grouped {
		answer, err := s.exactly(ctx, nil)
		if err == nil {
			weights := answer.Rows.Columns[len(answer.Rows.Columns)-1]
			*weights = column.Vector{Type: column.Float, Floats: slices.Repeat([]float64{sample.Draws[0].Weight()}, weights.Len())}
		}
		return answer, err
	}
	if err := s.joins.All(ctx, p); err != nil {
		return nil, err
	}
	covers, err := cover.All(ctx, p)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(covers, func(c *cover.Cover) bool { return len(c.Strata) == 0 }) {
		p.Driver.Sample = nil // no row of the table matches
		return s.exact(ctx, nil)
	}
	if sample.Rows == 0 {
		return nil, errors.New("the table sample has no rows to scale up; take a larger share")
	}
	settings := s.loopSettings(0)
	settings.Engine = nil
	if s.loop, err = approx.Scale(ctx, p, covers[0], sample, settings); err != nil {
		return nil, err
	}
	defer s.loop.Release()
	answer, err := s.loop.Answer()
	if err == nil {
		answer.Join = methodOf(p)
	}
	return answer, err
}
