// Package execute answers one bound query: it picks the join methods, and the
// statistics, a sample or the base rows. It knows nothing of the public types.
package execute

import (
	"context"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Settings are what a statement runs under.
type Settings struct {
	Workers int
	Budget  *memory.Budget
	// SamplesOnly forbids an exact scan where the samples run out, and with Unmet that is this error.
	SamplesOnly bool
	Unmet       error
	Engine      approx.Engine
	Recipe      approx.Recipe
	Join        string // a forced method, or "auto"
	Rescan      func(context.Context, *catalog.Table, *catalog.Segment, func([]*column.Vector) error) error
	Started     time.Time
	Progress    func(*output.Answer)
}

// statement is one query on its way to an answer.
type statement struct {
	Settings
	query   *join.Block
	joins   join.Loader
	samples map[*join.Table]*scan.TableSample
	notes   []string
	loop    *approx.Loop // the last to run, for EXPLAIN ANALYZE
}

func newStatement(ctx context.Context, q *join.Block, settings Settings) *statement {
	s := &statement{Settings: settings, query: q}
	for i := range q.Tables {
		if t := &q.Tables[i]; t.Sample != nil && t.Sample.Fraction == 1 {
			t.Sample = nil
		}
	}
	s.joins = join.Loader{Budget: s.Budget, Rows: func(t *join.Table, _ *memory.Account) ([]scan.Piece, error) { return s.joinedRows(ctx, t) }}
	return s
}

// Run answers a query.
func Run(ctx context.Context, q *join.Block, settings Settings) (*output.Answer, error) {
	s := newStatement(ctx, q, settings)
	defer s.joins.Release()
	return s.run(ctx)
}

func (s *statement) run(ctx context.Context) (*output.Answer, error) {
	switch {
	case s.wantsExact():
		return s.exact(ctx, nil)
	case s.hasTableSample():
		return s.scale(ctx)
	}
	return s.sample(ctx)
}

func (s *statement) hasTableSample() bool {
	return slices.ContainsFunc(s.query.Tables, func(t join.Table) bool { return t.Sample != nil })
}

// wantsExact reports whether no estimate was asked for, or none could differ from the exact answer.
func (s *statement) wantsExact() bool {
	q := s.query
	switch {
	case q.Tables[0].Name == "" || q.Grouped && len(q.Aggregates) == 0:
		return true
	case s.hasTableSample():
		return q.Goal.Confidence == 0
	case q.Goal.Relative == 0 && q.Goal.Absolute == 0 && q.Goal.Within == 0:
		return s.Progress == nil || !q.Grouped
	}
	return false
}
