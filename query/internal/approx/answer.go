package approx

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Answer is a statement's rows, with a vector for each output.
type Answer struct {
	Rows            int
	Columns, Digits []*column.Vector
	// Bounds is nil for an output that is exact.
	Bounds [][]intervals.Bound
	// Partial says that a row may be missing.
	Partial bool
	Notes   []string
}

// Answer returns the statement's rows as they stand, met or not. With final, the loop is not to go on.
func (l *Loop) Answer(ctx context.Context, final bool) (*Answer, error) {
	if err := l.judge(ctx, true); err != nil {
		return nil, err
	}
	r := l.result
	answer := &Answer{Columns: r.Values, Digits: r.Digits, Rows: r.Rows, Bounds: make([][]intervals.Bound, len(r.Cells))}
	for col, cells := range r.Cells {
		if cells != nil {
			answer.Bounds[col] = make([]intervals.Bound, len(cells))
		}
		for row, q := range cells {
			// No cell is met in a row that may not exist.
			if q != nil {
				answer.Bounds[col][row] = q.Bound(q.Gap(l.bound).Met() && !r.Unseen[row])
			}
		}
	}
	answer.Partial, answer.Notes = r.Dropped || len(r.Missing) > 0, l.notes()
	if why := l.Unmet(); final && why != nil {
		answer.Notes = append(append(answer.Notes, "some cells are unmet: "+why[0]), why[1:]...)
	}
	return answer, nil
}

// Largest returns the grouping whose sample has given the most rows.
func (l *Loop) Largest() (_ *plan.Aggregate, set int) {
	largest := l.inputs[0]
	for _, in := range l.inputs {
		if in.sample.RowsRead > largest.sample.RowsRead {
			largest = in
		}
	}
	return largest.Aggregate, largest.Set
}
