package builder

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// Deletion says which rows Delete removes.
type Deletion struct {
	// Where is an SQL condition on the table's columns. Rows for which it is NULL stay.
	Where string
	// DryRun only counts the rows.
	DryRun bool
}

// Delete removes rows from a table's base rows, samples, outliers and statistics.
// The store keeps no trace of them, or of the condition, once catalog.Collect has
// removed the replaced files. A table without base rows can lose only whole days.
func Delete(ctx context.Context, store blobs.Store, o Options, d Deletion) (*Summary, error) {
	if len(o.Sources) > 0 {
		return nil, wrongOption("a deletion takes no sources")
	}
	j, err := newJob(store, o)
	if err != nil {
		return nil, err
	}
	if d.DryRun {
		return j.countDeletion(ctx, d.Where)
	}
	summary, err := j.run(ctx, func(ctx context.Context, current *catalog.Table) (*catalog.Table, error) {
		next, where, err := j.prepareDeletion(current, d.Where)
		if err != nil {
			return nil, err
		}
		if err := j.apply(ctx, current, next, edit{where: where}); err != nil {
			return nil, err
		}
		if j.summary.Removed > 0 {
			// What ANALYZE found may quote the rows, and a new lineage ends it.
			next.Deleted, next.Lineage = next.Deleted+j.summary.Removed, rand.Text()
		}
		return next, nil
	})
	if err != nil {
		return nil, err
	}
	return summary, j.redrawDependents(ctx, summary)
}

func (j *job) prepareDeletion(current *catalog.Table, condition string) (next *catalog.Table, where *expression.Expression, err error) {
	if next, err = j.revise(current); err != nil {
		return nil, nil, err
	}
	if where, err = expression.Compile(condition, next.Columns); err != nil {
		return nil, nil, wrongOption("--where: %w", err)
	}
	const needsBase = "table %s keeps only samples, so %s; to delete other rows, take them out of the sources and use --sync"
	switch {
	case where.Type() != column.Bool:
		return nil, nil, wrongOption("--where takes a condition, such as user_id = 7, and %s is %s", where, where.Type())
	case !next.SamplesOnly:
	case next.Time == "":
		return nil, nil, fmt.Errorf(needsBase, next.Name, "only whole days could be deleted, and it was built without --time")
	case slices.ContainsFunc(where.Columns(), func(col int) bool { return col != clockOf(next).col }):
		return nil, nil, fmt.Errorf(needsBase, next.Name, "only whole days can be deleted, by a condition on "+next.Time+" alone")
	}
	return next, where, nil
}

func (j *job) countDeletion(ctx context.Context, condition string) (*Summary, error) {
	manifest, err := catalog.Load(ctx, j.store)
	if err != nil {
		return nil, err
	}
	table := upgraded(manifest.Table(j.Table))
	j.dimensions.manifest = manifest
	_, where, err := j.prepareDeletion(table, condition)
	if err != nil {
		return nil, err
	}
	summary := &Summary{Table: table, Unchanged: true}
	for _, segment := range table.Segments {
		rows, err := j.countMatches(ctx, table, segment, where)
		if err != nil {
			return nil, err
		}
		summary.Removed += rows
	}
	summary.Elapsed = time.Since(j.started)
	return summary, nil
}

func (j *job) countMatches(ctx context.Context, table *catalog.Table, segment *catalog.Segment, where *expression.Expression) (rows int64, _ error) {
	if !table.SamplesOnly {
		kept, expired, err := j.trim(ctx, table, everything(table, segment, j.store), edit{where: where})
		return segment.Rows - kept.Count - expired, err
	}
	days, met, err := j.judgeDays(ctx, table, segment, where)
	for i, day := range days {
		if met[i] {
			rows += day.Count
		}
	}
	return rows, err
}
