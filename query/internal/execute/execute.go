// Package execute answers one bound query: it picks the join methods, and the
// statistics, a sample or the base rows. It knows nothing of the public types.
package execute

import (
	"context"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Settings are what a statement runs under.
type Settings struct {
	Workers int
	Budget  *memory.Budget
	// SamplesOnly forbids an exact scan where the samples run out.
	SamplesOnly bool
	Join        string // a forced method, or ""
	Rescan      func(context.Context, *catalog.Table, *catalog.Segment, func([]*column.Vector) error) error
	Started     time.Time
	Progress    func(*output.Answer)
}

// statement is one query on its way to an answer.
type statement struct {
	Settings
	query   *plan.Query
	joins   join.Loader
	samples map[*plan.Table]*scan.TableSample
}

func newStatement(ctx context.Context, q *plan.Query, settings Settings) *statement {
	s := &statement{Settings: settings, query: q}
	s.joins = join.Loader{Budget: s.Budget, Rows: func(t *plan.Table) ([]scan.Piece, error) { return s.joinedRows(ctx, t) }}
	return s
}

// Run answers a query.
func Run(ctx context.Context, q *plan.Query, settings Settings) (*output.Answer, error) {
	return newStatement(ctx, q, settings).exact(ctx, nil)
}
