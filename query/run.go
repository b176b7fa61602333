package query

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/engine"
	"github.com/glimpse/glimpse/query/internal/exact"
	"github.com/glimpse/glimpse/query/internal/execute"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Query answers one statement.
func (db *DB) Query(ctx context.Context, statement string) (*Result, error) {
	return db.Run(ctx, Request{SQL: statement})
}

// Run answers one statement with settings of its own.
func (db *DB) Run(ctx context.Context, request Request) (result *Result, err error) {
	started := time.Now()
	statement, err := sql.Parse(request.SQL)
	if err != nil {
		return nil, located(err, request.SQL)
	}
	snapshot, err := db.latest(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	if statement.Analyze != nil {
		result, err = db.analyze(ctx, snapshot, statement.Analyze)
	} else {
		call := selection{db: db, snapshot: snapshot, request: request, statement: statement, started: started}
		if result, err = call.run(ctx, false); errors.Is(err, exact.ErrWideSum) {
			result, err = call.run(ctx, true)
		}
	}
	if err != nil {
		return nil, located(err, request.SQL)
	}
	result.Elapsed = time.Since(started)
	return result, nil
}

// selection is one SELECT on one state of the store.
type selection struct {
	db        *DB
	snapshot  *scan.Snapshot
	request   Request
	statement *sql.Statement
	started   time.Time
}

func (s selection) run(ctx context.Context, wideSums bool) (result *Result, err error) {
	q, err := bind.Bind(s.snapshot, s.statement.Select, wideSums)
	if err != nil {
		return nil, err
	}
	if q.Goal, err = s.goal(q); err != nil {
		return nil, err
	}
	settings := s.settings(q)
	if s.db.engine != nil && q.Goal.Confidence > 0 {
		exported := &engine.Exported{Client: s.db.engine}
		settings.Engine = exported.Sum
		defer func() { reportEngine(exported, result) }()
	}
	if s.statement.Explain {
		return explain(ctx, q, settings, s.statement.ExplainAnalyze)
	}
	answer, err := execute.Run(ctx, q, settings)
	if err != nil {
		return nil, err
	}
	s.record(q)
	return newResult(q, answer, settings.Budget)
}

// goal returns the clauses that the request leaves in force.
func (s selection) goal(q *join.Block) (sql.Goal, error) {
	switch {
	case s.request.Exact || len(s.statement.Select.From) == 0:
		return sql.Goal{}, nil
	case q.Goal.Confidence > 0 || len(q.Aggregates) == 0 || slices.ContainsFunc(q.Tables, func(t join.Table) bool { return t.Sample != nil }):
		return q.Goal, nil
	}
	goal, err := sql.ParseGoal(s.request.DefaultClause)
	return goal, located(err, s.request.DefaultClause)
}

func (s selection) settings(q *join.Block) execute.Settings {
	o := s.db.options
	settings := execute.Settings{
		Workers: o.Workers, Budget: &memory.Budget{Limit: o.MemoryBytes}, SamplesOnly: o.Fallback != FallbackExact,
		Join: o.Join, Rescan: o.Rescan, Started: s.started, Recipe: s.db.recipe,
	}
	if o.Fallback == FallbackError {
		settings.Unmet = ErrUnmet
	}
	if s.request.Progress != nil && !s.statement.Explain && !s.request.Exact {
		settings.Progress = func(answer *output.Answer) {
			// An expression can fail on an early estimate and not on the answer.
			if result, err := newResult(q, answer, settings.Budget); err == nil {
				result.Elapsed = time.Since(s.started)
				s.request.Progress(result)
			}
		}
	}
	return settings
}
