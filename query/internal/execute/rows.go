package execute

import (
	"context"
	"errors"
	"fmt"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// errNoRows marks a table whose rows are neither in the store nor still at their source.
var errNoRows = errors.New("keeps no base rows")

// tableSample draws a table's TABLESAMPLE, once for the statement.
func (s *statement) tableSample(ctx context.Context, t *join.Table) (_ *scan.TableSample, err error) {
	if s.samples == nil {
		s.samples = map[*join.Table]*scan.TableSample{}
	}
	if s.samples[t] == nil {
		s.samples[t], err = t.TableSample(ctx, t.Sample)
	}
	return s.samples[t], err
}

// storedRows returns the rows that stand for a table, or false where the store lacks them.
func (s *statement) storedRows(ctx context.Context, t *join.Table) (_ []scan.Piece, stored bool, _ error) {
	switch {
	case t.Name == "":
		return []scan.Piece{{Runs: []scan.Run{{To: 1}}}}, true, nil
	case t.Sample != nil:
		sample, err := s.tableSample(ctx, t)
		if err != nil {
			return nil, false, err
		}
		return sample.Pieces, true, nil
	case t.HasBase():
		pieces, err := t.Base(ctx)
		return pieces, true, err
	}
	return nil, false, nil
}

// rescan hands over a table's rows from its sources. A piece is valid only during the call.
func (s *statement) rescan(ctx context.Context, t *join.Table, take func(scan.Piece) error) error {
	if s.Rescan == nil {
		return fmt.Errorf("%s %w; add WITH ERROR, or rebuild it with --keep all", t.Name, errNoRows)
	}
	for i, segment := range t.Segments {
		var refusal error
		err := s.Rescan(ctx, t.Table.Table, segment, func(vectors []*column.Vector) error {
			refusal = take(scan.Piece{Segment: i, Vectors: vectors, Runs: []scan.Run{{To: int32(vectors[0].Len())}}})
			return refusal
		})
		switch {
		case refusal != nil:
			return refusal
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return fmt.Errorf("%s %w, and its source cannot be read again: %w", t.Name, errNoRows, err)
		}
	}
	return nil
}

// joinedRows returns all rows of a joined table, in memory where they come from its source.
func (s *statement) joinedRows(ctx context.Context, t *join.Table) ([]scan.Piece, error) {
	pieces, stored, err := s.storedRows(ctx, t)
	if stored || err != nil {
		return pieces, err
	}
	account := s.Budget.Open("the rows of " + t.Alias + " in a join")
	if err := account.Hold(8 * t.Rows() * int64(len(t.Columns))); err != nil {
		account.Release()
		return nil, err
	}
	err = s.rescan(ctx, t, func(piece scan.Piece) error {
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
}
