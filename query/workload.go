package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/query/internal/advise"
	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/execute"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/query/internal/synopsis"
	"github.com/glimpse/glimpse/query/internal/workload"
)

// Past this many different aggregates, a workload's are told apart by their shapes alone.
const mostMeasured = 100

func reduce(ctx context.Context, e *execute.Execution, s *plan.Statement, judge synopsis.Judge) ([]workload.Entry, error) {
	return workload.Reduce(s, func(a *plan.Aggregate) (*join.Block, error) { return e.Outline(ctx, s.Types, a) }, judge)
}

// record counts a query that was answered, unless it only checks an earlier answer.
func (c *call) record(ctx context.Context, e *execute.Execution) {
	if !c.db.options.LogWorkload || c.request.Exact {
		return
	}
	entries, err := reduce(ctx, e, e.Rewritten, workload.Unread{})
	for i := 0; err == nil && i < len(entries); i++ { // the log is no reason to fail an answer
		c.db.workload.Record(entries[i].Shape)
	}
}

// workloadFile reduces statements for the advisor of one table.
type workloadFile struct {
	db       *DB
	snapshot *scan.Snapshot
	table    *scan.Table
	profile  *advise.Profile

	entries []workload.Entry
	// named says that some statement names the table, and awaited has the tables that such statements name and the store lacks.
	named   bool
	awaited []string
	notes   []string
}

// read adds the aggregates of some statements. One that cannot be planned is passed over, with a note.
func (w *workloadFile) read(ctx context.Context, statements []string) error {
	own := map[string][]int{} // the entries of each text
	for i, text := range statements {
		if earlier, again := own[text]; again {
			for _, at := range earlier {
				w.entries[at].Count++
			}
			continue
		}
		entries, err := w.entriesOf(ctx, text)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			reason, _, _ := strings.Cut(located(err, text).Error(), "\n")
			w.notes = append(w.notes, fmt.Sprintf("statement %d of the workload was passed over: %s", i+1, reason))
		}
		for _, e := range entries {
			if e.SQL, e.Statement = text, i+1; concerns(e, w.table) {
				own[text], w.entries = append(own[text], len(w.entries)), append(w.entries, e)
			}
		}
	}
	if len(w.entries) > mostMeasured {
		var tally workload.Tally
		for _, e := range w.entries {
			tally.Add(e)
		}
		w.entries = tally.Entries()
	}
	return nil
}

// concerns reports whether a table's samples could serve an entry.
func concerns(e workload.Entry, table *scan.Table) bool {
	return strings.EqualFold(e.Table, table.Name) || strings.EqualFold(e.Partner.Table, table.Name)
}

// entriesOf plans a query that may read the table. Its scalar subqueries are computed, as they would be to answer it.
func (w *workloadFile) entriesOf(ctx context.Context, text string) ([]workload.Entry, error) {
	statement, err := sql.Parse(text)
	if err != nil || statement.Query == nil || statement.Describe {
		return nil, err
	}
	named := slices.ContainsFunc(statement.Tables, func(t *sql.TableName) bool { return w.snapshot.Table(t.Text) == w.table })
	w.named = w.named || named
	bound, _, err := bind.Describe(statement, w.db.catalog(w.snapshot.Manifest))
	if err != nil && named {
		return nil, w.awaiting(statement, err)
	}
	if err != nil || !slices.ContainsFunc(plan.Scans(bound.Root), func(n *plan.Scan) bool { return n.Table == w.table.Table }) {
		return nil, nil // it is another table's
	}
	w.named = true
	e := (&call{db: w.db, snapshot: w.snapshot}).execution(w.db.budget())
	defer e.Budget.Close()
	rewritten, err := e.Rewrite(ctx, bound, true)
	if err != nil {
		return nil, err
	}
	judge := w.profile.Judge(ctx, statement.Parameters == 0)
	entries, err := reduce(ctx, e, rewritten, judge)
	for i := 0; statement.Parameters > 0 && i < len(entries); i++ {
		entries[i].Literals = nil // they only stand in for the parameters
	}
	return entries, cmp.Or(err, judge.Err)
}

// awaiting takes the error of a statement that does not bind. It returns nil if that is for want of a table, which may be built later.
func (w *workloadFile) awaiting(statement *sql.Statement, err error) error {
	fault, located := errors.AsType[*sql.Error](err)
	at := slices.IndexFunc(statement.Tables, func(t *sql.TableName) bool {
		return located && t.Span == fault.Span && w.snapshot.Table(t.Text) == nil
	})
	if at < 0 {
		return err
	}
	if name := statement.Tables[at].Text; !slices.Contains(w.awaited, name) {
		w.awaited = append(w.awaited, name)
	}
	return nil
}
