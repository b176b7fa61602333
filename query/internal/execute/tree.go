package execute

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/rewrite"
)

// Batch is some rows of a result. It is valid only while it is being handed over.
type Batch struct {
	Rows int
	// Columns has a vector for each output, and then the weights where the statement is Weighted.
	Columns []*column.Vector
	// Digits and Bounds are by output, and may be short or have nil entries.
	Digits []*column.Vector
	Bounds [][]output.Bound
}

// Execution is one statement on its way to an answer. What it reads goes to its Runner's Report.
type Execution struct {
	*operator.Runner
	Settings Settings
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
	if e.Rewritten = s; !e.estimating(s) {
		return e.exact(ctx, s, emit)
	}
	return e.estimate(ctx, s, emit)
}

// Explain says how a bound statement would be answered. With analyze it also answers it, and says what that took.
func (e *Execution) Explain(ctx context.Context, bound *plan.Statement, analyze bool) ([]string, error) {
	s, err := e.Rewrite(ctx, bound, e.estimating(bound))
	if err != nil {
		return nil, err
	}
	if e.estimating(s) {
		return e.explainEstimate(ctx, s, analyze)
	}
	return e.explainExact(ctx, s, "no estimate was asked for", analyze)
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
		err = e.exact(ctx, inner, func(b Batch) error {
			if row != nil || b.Rows > 1 {
				return join.ErrSeveralRows
			}
			for _, vector := range b.Columns {
				row = append(row, vector.Value(0))
			}
			return nil
		})
		return row, err
	})
	if err == nil {
		s, err = rewrite.Statement(s)
	}
	if err != nil {
		return nil, err
	}
	for _, scan := range plan.Scans(s.Root) {
		e.RowsTotal += scan.Table.Rows()
	}
	return s, nil
}

// plan returns the operators of a statement's outputs, which are followed by their digits and by weights of 1.
func (e *Execution) plan(ctx context.Context, s *plan.Statement) (*operator.Query, error) {
	nodes := s.Reads()
	if s.Weighted {
		nodes = append(nodes, expr.NewConstant(column.Value{Type: column.Float, Float: 1}))
	}
	for _, out := range s.Outputs {
		if out.Digits != nil {
			nodes = append(nodes, out.Digits)
		}
	}
	return e.Plan(ctx, s.Types, s.Root, nodes)
}

func (e *Execution) exact(ctx context.Context, s *plan.Statement, emit func(Batch) error) error {
	q, err := e.plan(ctx, s)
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

func (e *Execution) explainExact(ctx context.Context, s *plan.Statement, why string, analyze bool) ([]string, error) {
	q, err := e.plan(ctx, s)
	if err != nil {
		return nil, err
	}
	lines, err := q.Explain(ctx, why)
	if err != nil || !analyze {
		return lines, err
	}
	started := time.Now()
	err = q.Each(ctx, func([]*column.Vector, int) error { return nil })
	return append(lines, readLine(e.Report, started)), err
}

func readLine(r operator.Report, started time.Time) string {
	return fmt.Sprintf("Read: %s rows, from %s, in %.3g ms", humanize.Comma(r.RowsRead), cmp.Or(r.Source, operator.FromNothing), time.Since(started).Seconds()*1000)
}
