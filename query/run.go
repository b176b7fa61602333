package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/execute"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/pushdown"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Query answers one statement.
func (db *DB) Query(ctx context.Context, statement string) (*Result, error) {
	return db.Run(ctx, Request{SQL: statement})
}

// Run answers one statement with settings of its own.
func (db *DB) Run(ctx context.Context, request Request) (result *Result, err error) {
	defer parallel.Recover(&err)
	started := time.Now()
	if request.Fallback = cmp.Or(request.Fallback, db.options.Fallback); !request.Fallback.known() {
		return nil, request.Fallback.unknown()
	}
	statement, err := sql.Parse(request.SQL)
	if err != nil {
		return nil, located(err, request.SQL)
	}
	snapshot, err := db.latest(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	c := &call{db: db, snapshot: snapshot, request: request, statement: statement, started: started}
	if statement.Analyze != nil {
		result, err = c.analyze(ctx)
	} else {
		result, err = c.answer(ctx)
	}
	if err == nil && request.Stream != nil && len(result.Rows) > 0 {
		err, result.Rows = request.Stream(&Result{Columns: result.Columns, Rows: result.Rows, Plan: result.Plan}), nil
	}
	if err != nil {
		return nil, located(err, request.SQL)
	}
	result.Elapsed = time.Since(started)
	return result, nil
}

// call is one request on one state of the store.
type call struct {
	db        *DB
	snapshot  *scan.Snapshot
	request   Request
	statement *sql.Statement
	started   time.Time
	streamed  bool // some rows have left
}

func (db *DB) catalog(manifest *catalog.Manifest) bind.Catalog {
	return bind.Catalog{Manifest: manifest, Views: db.options.Views, System: db.options.SystemTable}
}

func (db *DB) budget() *memory.Budget {
	return memory.ForStatement(db.options.MemoryBytes, db.pool)
}

// answer starts again, with floats, where exact numbers outgrow 64 bits.
func (c *call) answer(ctx context.Context) (*Result, error) {
	for options := (bind.Options{Parameters: c.request.Params}); ; {
		result, err := c.attempt(ctx, options)
		switch {
		case err == nil && options.FloatDecimals:
			result.Notes = append(result.Notes, "a decimal passed 18 digits, so this answer was computed in floats")
			return result, nil
		case c.streamed && errors.Is(err, aggregate.ErrWideSum), c.streamed && errors.Is(err, expr.ErrDecimalRange):
			return nil, fmt.Errorf("%w, and some rows have been sent: cast its operand to DOUBLE", err)
		case errors.Is(err, aggregate.ErrWideSum) && !options.WideSums:
			options.WideSums = true
		case errors.Is(err, expr.ErrDecimalRange) && !options.FloatDecimals:
			options.FloatDecimals = true
		default:
			return result, err
		}
	}
}

func (c *call) attempt(ctx context.Context, options bind.Options) (result *Result, err error) {
	bound, err := bind.Bind(c.statement, c.db.catalog(c.snapshot.Manifest), options)
	if err != nil {
		return nil, err
	}
	goal, err := c.goal(bound)
	if err != nil {
		return nil, err
	}
	bound = bound.WithGoal(goal)
	budget := c.db.budget()
	defer budget.Close()
	e := c.execution(budget)
	if c.db.engine != nil && bound.Goal.Confidence > 0 {
		exported := &pushdown.Exported{Client: c.db.engine}
		e.Engine = exported.Sum
		defer func() { reportEngine(exported, result) }()
	}
	if c.statement.Explain {
		lines, err := e.Explain(ctx, bound, c.statement.ExplainAnalyze)
		return explanation(lines).described(e.Report, e.RowsTotal, bound.Goal), err
	}
	columns := columnsOf(bound)
	if c.request.Progress != nil && !c.request.Exact {
		e.Preview = func(batch execute.Batch, report operator.Report) {
			early := &Result{Columns: columns, Rows: cellsOf(batch), Elapsed: time.Since(c.started)}
			c.request.Progress(early.described(report, e.RowsTotal, bound.Goal))
		}
	}
	result = &Result{Columns: columns, Rows: [][]Cell{}}
	account := budget.Open("its result")
	err = e.Run(ctx, bound, func(batch execute.Batch) error {
		if c.request.Stream != nil {
			return c.stream(columns, bound.Goal, batch, &account)
		}
		if err := account.Grow(cellBytes(batch)); err != nil {
			return err
		}
		result.Rows = append(result.Rows, cellsOf(batch)...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.record(ctx, e)
	if options.WideSums && !options.FloatDecimals && roundsSums(bound) {
		e.Report.Add(operator.Report{Notes: []string{"a sum passed 64 bits, so arithmetic on it was done in floats"}})
	}
	return result.described(e.Report, e.RowsTotal, bound.Goal), nil
}

// roundsSums reports whether some float is computed from aggregates, and has no exact digits.
func roundsSums(bound *plan.Statement) bool {
	for i, aggregated := range bound.Aggregated() {
		if out := bound.Outputs[i]; aggregated && out.Digits == nil && out.Node.Type == column.Float && out.Node.Op != expr.Slot {
			return true
		}
	}
	return false
}

// stream hands a batch to the caller, in parts whose cells take little memory.
func (c *call) stream(columns []Column, goal sql.Goal, batch execute.Batch, account *memory.Account) error {
	const partBytes = 2 << 20
	asked := Plan{RelativeError: goal.Relative, AbsoluteError: goal.Absolute, Confidence: goal.Confidence}
	step := max(int(int64(batch.Rows)*partBytes/cellBytes(batch)), 1)
	for from := 0; from < batch.Rows; from += step {
		part := sliced(batch, from, min(from+step, batch.Rows))
		if err := account.Hold(cellBytes(part)); err != nil {
			return err
		}
		c.streamed = true
		if err := c.request.Stream(&Result{Columns: columns, Rows: cellsOf(part), Plan: asked}); err != nil {
			return err
		}
	}
	return nil
}

// goal returns the clauses that the request leaves in force.
func (c *call) goal(bound *plan.Statement) (sql.Goal, error) {
	scans := plan.Scans(bound.Root)
	switch {
	case c.request.Exact || len(scans) == 0:
		return sql.Goal{}, nil
	case bound.Goal.Confidence > 0 || c.request.DefaultClause == "" || !bound.Summarises() ||
		slices.ContainsFunc(c.statement.Tables, func(t *sql.TableName) bool { return t.Sample != nil }):
		return bound.Goal, nil
	}
	goal, err := sql.ParseGoal(c.request.DefaultClause)
	return goal, located(err, c.request.DefaultClause)
}

func (c *call) execution(budget *memory.Budget) *execute.Execution {
	o := c.db.options
	e := &execute.Execution{
		Runner:      &operator.Runner{Snapshot: c.snapshot, Workers: o.Workers, Budget: budget, Rescan: o.Rescan},
		SamplesOnly: c.request.Fallback != FallbackExact, Join: o.Join, Started: c.started, Recipe: c.db.recipe,
	}
	if c.request.Fallback == FallbackError {
		e.Unmet = ErrUnmet
	}
	return e
}
