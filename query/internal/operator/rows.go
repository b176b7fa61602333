package operator

import (
	"context"
	"errors"
	"fmt"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// ErrNoRows marks a table whose rows are neither in the store nor still at their source.
var ErrNoRows = errors.New("keeps no base rows")

// TableSample draws a table's TABLESAMPLE, once for the statement.
func (r *Runner) TableSample(ctx context.Context, t *join.Table) (_ *scan.TableSample, err error) {
	if r.samples == nil {
		r.samples = map[*sql.TableSample]*scan.TableSample{}
	}
	if r.samples[t.Sample] == nil {
		r.samples[t.Sample], err = t.TableSample(ctx, t.Sample)
	}
	return r.samples[t.Sample], err
}

// storedRows returns the rows that stand for a table, less the blocks whose guideposts
// miss some bounds. It reports false where the store lacks them.
func (r *Runner) storedRows(ctx context.Context, t *join.Table, bounds []scan.Bound) (pieces []scan.Piece, stored bool, err error) {
	switch {
	case t.Sample != nil:
		sample, err := r.TableSample(ctx, t)
		if err != nil {
			return nil, false, err
		}
		pieces, err = scan.Prune(ctx, sample.Pieces, bounds)
		return pieces, true, err
	case !t.HasBase():
		return nil, false, nil
	}
	pieces, err = t.BaseWithin(ctx, bounds)
	return pieces, true, err
}

func lostSource(t *join.Table, err error) error {
	return fmt.Errorf("%s %w, and its source cannot be read again: %w", t.Name, ErrNoRows, err)
}

// rescan hands over a table's rows from its sources. A piece is valid only during the call.
func (r *Runner) rescan(ctx context.Context, t *join.Table, take func(scan.Piece) error) error {
	if r.Rescan == nil {
		return fmt.Errorf("%s %w; add WITH ERROR, or rebuild it with --keep all", t.Name, ErrNoRows)
	}
	for i, segment := range t.Segments {
		var refusal error
		err := r.Rescan(ctx, t.Table.Table, segment, func(vectors []*column.Vector) error {
			refusal = take(scan.Piece{Segment: i, Vectors: vectors, Runs: []scan.Run{{To: int32(vectors[0].Len())}}})
			return refusal
		})
		switch {
		case refusal != nil:
			return refusal
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return lostSource(t, err)
		}
	}
	return nil
}

// Loader returns a loader of joined tables. The caller must Release it, and report its RowsRead.
func (r *Runner) Loader(ctx context.Context) *join.Loader {
	return &join.Loader{Budget: r.Budget, Workers: r.Workers, Rows: func(t *join.Table, account *memory.Account) ([]scan.Piece, error) {
		pieces, stored, err := r.storedRows(ctx, t, nil)
		if stored || err != nil {
			return pieces, err
		}
		if err := account.Hold(8 * t.Rows() * int64(len(t.Columns))); err != nil {
			return nil, err
		}
		err = r.rescan(ctx, t, func(piece scan.Piece) error {
			kept := make([]*column.Vector, len(piece.Vectors))
			for col, vector := range piece.Vectors {
				kept[col] = &column.Vector{Type: vector.Type}
				kept[col].AppendRows(vector, expr.Rows(0, vector.Len()))
			}
			piece.Vectors = kept
			pieces = append(pieces, piece)
			return nil
		})
		return pieces, err
	}}
}
