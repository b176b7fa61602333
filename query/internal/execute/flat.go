package execute

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/plan"
)

const notFlat = "estimates do not pass through subqueries, windows, sets or unions"

// flat returns the block of a statement that is one SELECT over stored tables, or nil.
func (e *Execution) flat(ctx context.Context, s *plan.Statement) (q *join.Block, err error) {
	n, limit, sorted, having := s.Root, &plan.Limit{Count: -1}, new(plan.Sort), new(plan.Filter)
	if own, ok := n.(*plan.Limit); ok {
		n, limit = own.Input, own
	}
	if own, ok := n.(*plan.Sort); ok {
		n, sorted = own.Input, own
	}
	if own, ok := n.(*plan.Filter); ok && !plan.ListsRows(n) {
		n, having = own.Input, own
	}
	slots := plan.Substitution{}
	if groups, ok := n.(*plan.Aggregate); ok && groups.Sets == nil {
		own := *groups
		own.Calls = slices.DeleteFunc(slices.Clone(own.Calls), func(c plan.Call) bool { return c.Func == aggregate.Sum && c.Type == column.String })
		for i, slot := range plan.Filled(&own) {
			slots[slot] = expr.NewSlot(i, s.Types[slot])
		}
		q, err = e.Block(ctx, s.Types, &own)
	} else if s.Weighted {
		q, err = e.Listing(ctx, s.Types, n, plan.Read(slices.Concat(s.Reads(), plan.KeysOf(sorted.Keys))...))
	}
	if q == nil || err != nil || slices.ContainsFunc(q.Tables, func(t join.Table) bool { return t.Derive != nil }) {
		return nil, err
	}
	for _, out := range s.Outputs {
		q.Outputs = append(q.Outputs, join.Output{Name: out.Name, Node: slots.Apply(out.Node)})
	}
	for _, key := range sorted.Keys {
		q.Order = append(q.Order, join.Order{Node: slots.Apply(key.Value), Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	if having.Conditions != nil {
		q.Having = slots.Apply(expr.All(having.Conditions))
	}
	q.Limit, q.Offset, q.Goal = limit.Count, limit.Offset, s.Goal
	return q, nil
}

func (e *Execution) estimate(ctx context.Context, s *plan.Statement, emit func(Batch) error) error {
	q, err := e.flat(ctx, s)
	if err != nil {
		return err
	}
	if q == nil {
		if s.Goal.Confidence > 0 {
			e.Report.Add(operator.Report{Notes: []string{"computed exactly: " + notFlat}})
		}
		return e.exact(ctx, s, emit)
	}
	settings := e.Settings
	if e.Preview != nil {
		settings.Progress = func(answer *output.Answer) {
			// An expression can fail on an early estimate and not on the answer.
			if batch, err := batchOf(s, q, answer); err == nil {
				e.Preview(batch, reportOf(answer))
			}
		}
	}
	answer, err := Run(ctx, q, settings)
	if err != nil {
		return err
	}
	e.Report.Add(reportOf(answer))
	batch, err := batchOf(s, q, answer)
	if err != nil || batch.Rows == 0 {
		return err
	}
	return emit(batch)
}

func (e *Execution) explainEstimate(ctx context.Context, s *plan.Statement, analyze bool) ([]string, error) {
	q, err := e.flat(ctx, s)
	if err != nil {
		return nil, err
	}
	if q == nil {
		return e.explainExact(ctx, s, notFlat, analyze)
	}
	lines, answer, err := Explain(ctx, q, e.Settings, analyze)
	if err == nil {
		e.Report.Add(reportOf(answer))
	}
	return lines, err
}

func reportOf(a *output.Answer) operator.Report {
	return operator.Report{Source: operator.Source(a.Source), Family: a.Family, Bucket: a.Bucket, Buckets: a.Buckets, Join: a.Join, RowsRead: a.RowsRead, Partial: a.Partial, Notes: a.Notes}
}

func batchOf(s *plan.Statement, q *join.Block, answer *output.Answer) (_ Batch, err error) {
	table, width := answer.Rows, len(q.Outputs)
	if answer.Groups != nil {
		if table, err = answer.Groups.Finish(q); err != nil {
			return Batch{}, err
		}
	}
	b := Batch{Rows: len(table.Rows), Digits: make([]*column.Vector, width), Bounds: make([][]output.Bound, width)}
	for col := range width {
		b.Columns = append(b.Columns, new(column.Vector))
		if b.Rows > 0 {
			b.Columns[col].Gather(table.Columns[col], table.Rows)
		}
		if !q.Aggregated(q.Outputs[col].Node) {
			continue
		}
		b.Digits[col], b.Bounds[col] = &column.Vector{Type: column.String}, make([]output.Bound, b.Rows)
		for i, row := range table.Rows {
			group := int(table.Groups[row])
			if b.Digits[col].Append(column.Value{Text: answer.Groups.Digits(group, q.Outputs[col].Node)}); group < len(answer.Groups.Bounds) {
				b.Bounds[col][i] = answer.Groups.Bounds[group][col]
			}
		}
	}
	if s.Weighted {
		weights := &column.Vector{Type: column.Float, Floats: slices.Repeat([]float64{1}, b.Rows)}
		if answer.Weighted {
			weights.Gather(table.Columns[width], table.Rows)
		}
		b.Columns = append(b.Columns, weights)
	}
	return b, nil
}
