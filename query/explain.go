package query

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/execute"
	"github.com/glimpse/glimpse/query/internal/join"
)

func explain(ctx context.Context, q *join.Block, settings execute.Settings, analyze bool) (*Result, error) {
	lines, answer, err := execute.Explain(ctx, q, settings, analyze)
	if err != nil {
		return nil, err
	}
	result := &Result{Columns: []Column{{Name: "plan", Type: column.String}}, Explanation: lines, Plan: newPlan(q, answer), Notes: answer.Notes}
	for _, line := range lines {
		result.Rows = append(result.Rows, []Cell{exactCell(column.Value{Type: column.String, Text: line})})
	}
	return result, nil
}
