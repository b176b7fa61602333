package query

import (
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/output"
)

// newResult finishes an answer and copies its cells out of the executor's vectors.
func newResult(q *join.Block, answer *output.Answer, budget *memory.Budget) (_ *Result, err error) {
	result := &Result{Plan: newPlan(q, answer), Notes: answer.Notes}
	for _, out := range q.Outputs {
		result.Columns = append(result.Columns, Column{out.Name, out.Node.Type, q.Aggregated(out.Node)})
	}
	if answer.Weighted {
		result.Columns = append(result.Columns, Column{Name: "_weight", Type: column.Float})
	}
	table := answer.Rows
	if answer.Groups != nil {
		if table, err = answer.Groups.Finish(q); err != nil {
			return nil, err
		}
	}
	width, account := len(result.Columns), budget.Open("its result")
	defer account.Release()
	if err := account.Hold(int64(len(table.Rows)) * int64(width) * output.CellBytes); err != nil {
		return nil, err
	}
	cells := make([]Cell, len(table.Rows)*width)
	result.Rows = make([][]Cell, len(table.Rows))
	for i, row := range table.Rows {
		result.Rows[i] = cells[i*width : (i+1)*width : (i+1)*width]
		for col := range width {
			cell := &result.Rows[i][col]
			*cell = exactCell(table.Columns[col].Value(int(row)))
			if result.Columns[col].Aggregate {
				group := int(table.Groups[row])
				cell.Digits = answer.Groups.Digits(group, q.Outputs[col].Node)
				if group < len(answer.Groups.Bounds) {
					cell.bound(answer.Groups.Bounds[group][col])
				}
			}
		}
	}
	return result, nil
}

func exactCell(value column.Value) Cell {
	value.Text = strings.Clone(value.Text) // or it would keep a whole dictionary alive
	return Cell{Value: value, Low: value.Number(), High: value.Number(), Status: Exact}
}

func (c *Cell) bound(b output.Bound) {
	if !b.Estimated {
		return
	}
	c.Low, c.High, c.Status = b.Low, b.High, Met
	if b.Unmet {
		c.Status = Unmet
	}
}

func newPlan(q *join.Block, answer *output.Answer) Plan {
	p := Plan{
		Source: string(answer.Source), Family: answer.Family, Bucket: answer.Bucket, Buckets: answer.Buckets, Join: answer.Join,
		RowsRead: answer.RowsRead, GroupsComplete: !answer.Partial,
		RelativeError: q.Goal.Relative, AbsoluteError: q.Goal.Absolute, Confidence: q.Goal.Confidence,
	}
	for _, table := range q.Tables {
		p.RowsTotal += table.Rows()
	}
	return p
}
