package query

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/execute"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// shown returns the type that callers see. A decimal is a float whose cells have Digits.
func shown(t column.Type) column.Type {
	if t.IsDecimal() {
		return column.Float
	}
	return t
}

func columnsOf(bound *plan.Statement) []Column {
	columns := make([]Column, len(bound.Outputs))
	for i, aggregated := range bound.Aggregated() {
		t := bound.Outputs[i].Node.Type
		columns[i] = Column{Name: bound.Outputs[i].Name, Type: shown(t), Aggregate: aggregated, Decimal: t.IsDecimal()}
	}
	if bound.Weighted {
		columns = append(columns, Column{Name: "_weight", Type: column.Float})
	}
	return columns
}

// cellsOf copies a batch out of the operators' vectors.
func cellsOf(batch execute.Batch) [][]Cell {
	width := len(batch.Columns)
	cells, rows := make([]Cell, batch.Rows*width), make([][]Cell, batch.Rows)
	for i := range rows {
		rows[i] = cells[i*width : (i+1)*width : (i+1)*width]
		for col, vector := range batch.Columns {
			rows[i][col] = exactCell(vector.Value(i))
			if col < len(batch.Digits) && batch.Digits[col] != nil && batch.Digits[col].Value(i).Text != "" {
				rows[i][col].Digits = strings.Clone(batch.Digits[col].Value(i).Text)
			}
			if col < len(batch.Bounds) && batch.Bounds[col] != nil {
				rows[i][col].bound(batch.Bounds[col][i])
			}
		}
	}
	return rows
}

// cellBytes returns the memory that cellsOf will take.
func cellBytes(batch execute.Batch) int64 {
	bytes := int64(batch.Rows) * (int64(len(batch.Columns))*int64(unsafe.Sizeof(Cell{})) + int64(unsafe.Sizeof([]Cell{})))
	for _, vector := range batch.Columns {
		for _, code := range vector.Codes {
			bytes += int64(len(vector.Dict.At(code)))
		}
	}
	return bytes
}

// sliced returns rows [from, to) of a batch.
func sliced(batch execute.Batch, from, to int) execute.Batch {
	part := execute.Batch{Rows: to - from, Columns: slices.Clone(batch.Columns), Digits: slices.Clone(batch.Digits), Bounds: slices.Clone(batch.Bounds)}
	for _, vectors := range [][]*column.Vector{part.Columns, part.Digits} {
		for i, vector := range vectors {
			if vector != nil {
				vectors[i] = new(vector.Slice(from, to))
			}
		}
	}
	for i, bounds := range part.Bounds {
		if bounds != nil {
			part.Bounds[i] = bounds[from:to]
		}
	}
	return part
}

func exactCell(value column.Value) Cell {
	value.Text = strings.Clone(value.Text) // or it would keep a whole dictionary alive
	cell := Cell{Value: value, Low: value.Number(), High: value.Number(), Status: Exact}
	if value.Type.IsDecimal() {
		if cell.Value = (column.Value{Type: column.Float, Null: value.Null, Float: cell.Low}); !value.Null {
			cell.Digits = value.String()
		}
	}
	return cell
}

func (c *Cell) bound(b intervals.Bound) {
	if !b.Estimated {
		return
	}
	c.Low, c.High, c.Status, c.Digits = b.Low, b.High, Met, ""
	if b.Unmet {
		c.Status = Unmet
	}
}

var planColumns = []Column{{Name: "plan", Type: column.String}}

// explanation returns the result of an EXPLAIN.
func explanation(lines []string) *Result {
	result := &Result{Columns: slices.Clone(planColumns), Explanation: lines}
	for _, line := range lines {
		result.Rows = append(result.Rows, []Cell{exactCell(column.Value{Type: column.String, Text: line})})
	}
	return result
}

// described gives a result its plan and notes.
func (r *Result) described(report operator.Report, rowsTotal int64, goal sql.Goal) *Result {
	r.Notes, r.Plan = report.Notes, Plan{
		Source: string(cmp.Or(report.Source, operator.FromNothing)), Family: report.Family, Bucket: report.Bucket, Buckets: report.Buckets, Join: report.Join,
		RowsRead: report.RowsRead, RowsTotal: rowsTotal, GroupsComplete: !report.Partial,
		RelativeError: goal.Relative, AbsoluteError: goal.Absolute, Confidence: goal.Confidence,
	}
	return r
}
