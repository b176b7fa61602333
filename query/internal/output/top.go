package output

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Promise is the best value that a piece's guidepost allows, negated where the least is best.
type Promise struct {
	Piece int
	Best  float64
}

// Promises ranks pieces by how great, or else how small, a column's values can be.
func Promises(ctx context.Context, pieces []scan.Piece, col int, greatest bool) ([]Promise, error) {
	promises := make([]Promise, len(pieces))
	for i := range pieces {
		values, err := pieces[i].Range(ctx, col)
		if err != nil {
			return nil, err
		}
		if promises[i] = (Promise{i, values.High}); !greatest {
			promises[i].Best = -values.Low
		}
	}
	slices.SortFunc(promises, func(a, b Promise) int { return cmp.Or(cmp.Compare(b.Best, a.Best), a.Piece-b.Piece) })
	return promises, nil
}

// contenders drops the pieces that cannot reach ORDER BY … LIMIT, for their guideposts are
// beaten by enough rows of the most promising few.
func (l *Lister) contenders(ctx context.Context, pieces []scan.Piece) ([]scan.Piece, error) {
	q, driver := l.plan.Query, l.plan.Driver
	wanted := Wanted(q)
	if wanted <= 0 || len(q.Order) == 0 || len(pieces) < 16 {
		return pieces, nil
	}
	key := q.Order[0]
	if key.NullsFirst || key.Node.Op != expr.Slot || !driver.Has(key.Node.Slot) || key.Node.Type == column.String {
		return pieces, nil
	}
	bound := scan.Bound{Column: key.Node.Slot - driver.Offset, Range: scan.Unbounded}
	promises, err := Promises(ctx, pieces, bound.Column, key.Descending)
	if err != nil {
		return nil, err
	}
	var few []scan.Piece
	for _, promise := range promises[:min(wanted+4, len(pieces)/16)] {
		few = append(few, pieces[promise.Piece])
	}
	scout := NewLister(l.plan, len(l.workers), l.budget)
	err = scout.read(ctx, few)
	scout.kept.account.Release()
	if l.RowsRead += scout.RowsRead; err != nil || scout.kept.count < wanted {
		return pieces, err
	}
	switch last := scout.kept.columns[len(q.Outputs)].Value(int(scout.sorted(&scout.kept)[wanted-1])); {
	case last.Null || math.IsNaN(last.Float):
		return pieces, nil
	case key.Descending:
		bound.Low = last.Number()
	default:
		bound.High = last.Number()
	}
	return scan.Prune(ctx, pieces, []scan.Bound{bound})
}
