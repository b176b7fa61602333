// Package execute answers one bound statement: exactly, or through the sample loop. It chooses
// the route of each aggregate, which EXPLAIN then prints. It knows nothing of the public types.
package execute

import (
	"context"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/rewrite"
	"github.com/glimpse/glimpse/query/internal/sampler"
)

// Batch is some rows of a result. It is valid only while it is being handed over.
type Batch struct {
	Rows int
	// Columns has a vector for each output, and then the weights where the statement is Weighted.
	Columns []*column.Vector
	// Digits and Bounds are by output, and may be short or have nil entries.
	Digits []*column.Vector
	Bounds [][]intervals.Bound
}

// Execution is one statement on its way to an answer. What it reads goes to its Runner's Report.
type Execution struct {
	*operator.Runner
	// SamplesOnly forbids an exact scan where the samples run out, and with Unmet that is this error.
	SamplesOnly bool
	Unmet       error
	Engine      sampler.Engine
	Recipe      approx.Recipe
	Join        string // a forced method, or "auto"
	Started     time.Time
	// Preview, where set, receives an estimate of the whole result after each look but the last.
	Preview func(Batch, operator.Report)
	// RowsTotal counts the rows of every table, once for each time that the statement names it.
	RowsTotal int64
	// Rewritten is the statement as it ran.
	Rewritten *plan.Statement
}

// Run answers a bound statement.
func (e *Execution) Run(ctx context.Context, bound *plan.Statement, emit func(Batch) error) error {
	s, err := e.Rewrite(ctx, bound, e.estimating(bound))
	if err != nil {
		return err
	}
	e.Rewritten = s
	_, err = e.answer(ctx, s, emit)
	return err
}

// answer runs a statement that has been rewritten, and returns its looks at samples.
func (e *Execution) answer(ctx context.Context, s *plan.Statement, emit func(Batch) error) ([]approx.Look, error) {
	s, err := e.withHeaviest(ctx, s)
	switch {
	case err != nil:
		return nil, err
	case s.Weighted:
		return e.list(ctx, s, emit)
	case e.estimating(s):
		return e.estimate(ctx, s, emit)
	}
	return nil, e.exact(ctx, s, emit)
}

func (e *Execution) estimating(s *plan.Statement) bool {
	return s.Goal.Confidence > 0 || e.Preview != nil
}

// Rewrite computes the scalar subqueries that are to be constants, and applies the rules.
func (e *Execution) Rewrite(ctx context.Context, s *plan.Statement, estimating bool) (*plan.Statement, error) {
	s, err := rewrite.Constants(s, estimating, func(inner *plan.Statement) (row []column.Value, err error) {
		if inner, err = e.Rewrite(ctx, inner, false); err != nil {
			return nil, err
		}
		before := e.Report.RowsRead
		err = e.exact(ctx, inner, func(b Batch) error {
			if row != nil || b.Rows > 1 {
				return join.ErrSeveralRows
			}
			for _, vector := range b.Columns {
				row = append(row, vector.Value(0))
			}
			return nil
		})
		// An estimate in its place would be a false threshold for every row.
		if estimating && e.Report.RowsRead > before && asksForEstimates(s.Goal) {
			e.Report.Add(operator.Report{Notes: []string{subqueryExact + "its value chooses rows, and statistics do not give it"}})
		}
		return row, err
	})
	if err == nil {
		s, err = rewrite.Statement(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	if estimating {
		s = rewrite.PerKey(s)
	}
	for _, scan := range plan.Scans(s.Root) {
		e.RowsTotal += scan.Table.Rows()
	}
	return s, nil
}

// plan returns the operators of a statement's outputs, which are followed by the weight, if it is Weighted, and by their digits.
func (e *Execution) plan(ctx context.Context, s *plan.Statement, weight *expr.Node) (*operator.Query, error) {
	nodes := s.Reads()
	if s.Weighted {
		nodes = append(nodes, weight)
	}
	for _, out := range s.Outputs {
		if out.Digits != nil {
			nodes = append(nodes, out.Digits)
		}
	}
	return e.Plan(ctx, s.Types, s.Root, nodes)
}

var unitWeight = expr.NewConstant(column.Value{Type: column.Float, Float: 1})

func (e *Execution) exact(ctx context.Context, s *plan.Statement, emit func(Batch) error) error {
	return e.weighted(ctx, s, unitWeight, emit)
}

// weighted runs a statement over all the rows that it names.
func (e *Execution) weighted(ctx context.Context, s *plan.Statement, weight *expr.Node, emit func(Batch) error) error {
	q, err := e.plan(ctx, s, weight)
	if err != nil {
		return err
	}
	digits := make([]*column.Vector, len(s.Outputs))
	return q.Each(ctx, func(columns []*column.Vector, rows int) error {
		for i, out := range slices.Backward(s.Outputs) {
			if last := len(columns) - 1; out.Digits != nil {
				digits[i], columns = columns[last], columns[:last]
			}
		}
		return emit(Batch{Rows: rows, Columns: columns, Digits: digits})
	})
}
