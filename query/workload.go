package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/query/internal/advise"
	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/execute"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/query/internal/workload"
)

// blocks returns the block of each Aggregate of a rewritten statement, however deep it lies.
func blocks(ctx context.Context, runner *operator.Runner, s *plan.Statement) (all []*join.Block, err error) {
	plan.Walk(s.Root, func(n plan.Node) {
		if groups, ok := n.(*plan.Aggregate); ok && err == nil {
			var block *join.Block
			block, err = runner.Block(ctx, s.Types, groups)
			all = append(all, block)
		}
	})
	return all, err
}

// record counts a query that was answered, unless it only checks an earlier answer.
func (c *call) record(ctx context.Context, e *execute.Execution) {
	if !c.db.options.LogWorkload || c.request.Exact {
		return
	}
	all, err := blocks(ctx, e.Runner, e.Rewritten)
	for i := 0; err == nil && i < len(all); i++ { // the log is no reason to fail an answer
		if shape, ok := workload.Of(all[i], e.Rewritten.Goal, workload.FromStatistics); ok {
			c.db.workload.Record(shape)
		}
	}
}

// shapes reduces the aggregates that sample a table. Their literals are at hand, so filters
// are measured. A statement that cannot be planned is passed over, with a note.
func (db *DB) shapes(ctx context.Context, snapshot *scan.Snapshot, table *scan.Table, profile *advise.Profile, statements []string) (_ []workload.Entry, notes []string, _ error) {
	var tally workload.Tally
	for i, text := range statements {
		all, goal, err := db.blocksOf(ctx, snapshot, table, text)
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if err != nil {
			reason, _, _ := strings.Cut(located(err, text).Error(), "\n")
			notes = append(notes, fmt.Sprintf("statement %d of the workload was passed over: %s", i+1, reason))
		}
		for _, q := range all {
			for _, slot := range expr.Slots(nil, q.Where) {
				if t := q.Tables[q.TableOf(slot)]; t.Table == table {
					if err := profile.Load(ctx, []int{slot - t.Offset}); err != nil {
						return nil, nil, err
					}
				}
			}
			if join.Best(q).Driver.Table != table {
				continue
			}
			if shape, ok := workload.Of(q, goal, profile.Measure); ok {
				tally.Record(shape)
			}
		}
	}
	return tally.Entries(), notes, nil
}

// blocksOf plans a query that may read a table. Its scalar subqueries are computed, as they would be to answer it.
func (db *DB) blocksOf(ctx context.Context, snapshot *scan.Snapshot, table *scan.Table, text string) ([]*join.Block, sql.Goal, error) {
	statement, err := sql.Parse(text)
	if err != nil || statement.Query == nil || statement.Describe {
		return nil, sql.Goal{}, err
	}
	named := slices.ContainsFunc(statement.Tables, func(t *sql.TableName) bool { return snapshot.Table(t.Text) == table })
	bound, _, err := bind.Describe(statement, db.catalog(snapshot.Manifest))
	if err != nil && named {
		return nil, sql.Goal{}, err
	}
	if err != nil || !slices.ContainsFunc(plan.Scans(bound.Root), func(n *plan.Scan) bool { return n.Table == table.Table }) {
		return nil, sql.Goal{}, nil // it is another table's
	}
	e := (&call{db: db, snapshot: snapshot}).execution(db.budget())
	defer e.Budget.Close()
	var all []*join.Block
	rewritten, err := e.Rewrite(ctx, bound, true)
	if err == nil {
		all, err = blocks(ctx, e.Runner, rewritten)
	}
	if err != nil {
		return nil, sql.Goal{}, err
	}
	return all, bound.Goal, nil
}
