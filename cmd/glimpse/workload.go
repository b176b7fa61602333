package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/overview"
	"github.com/glimpse/glimpse/config"
	"github.com/glimpse/glimpse/query"
)

// workloadBuild builds tables with their own settings, and the samples that a workload needs.
type workloadBuild struct {
	*app
	file       string
	statements []string
	// all says that every table of glimpse.yaml is built, whether the workload names it or not.
	all bool
}

// choose advises on a table. Like any build that is no append, one that prunes leaves only what it is given.
func (w *workloadBuild) choose(ctx context.Context, store blobs.Store, table *catalog.Table, budget string, asked catalog.Asked, prune bool) (*query.Advice, error) {
	advice, err := w.advise(ctx, store, table, budget, query.AdviceRequest{
		Statements: w.statements, Churn: noChurnLimit, KeepOrder: true, Prune: prune, Fixed: asked.ColumnSets, FixedKeys: asked.Keys, FixedLookups: asked.Lookups,
	})
	if unsampled, ok := errors.AsType[*query.UnsampledError](err); ok {
		return &query.Advice{Awaited: unsampled.Awaited, Notes: unsampled.Notes}, nil
	}
	return advice, err
}

// run builds a table. Choosing takes rows, so a new table is built first and then sampled again.
func (w *workloadBuild) run(ctx context.Context, store blobs.Store, t *config.Table) error {
	if slices.Contains(t.Sources, "-") && (w.file == "-" || t.Keep == "samples") {
		return wrongCallf("with this --workload, standard input would be read twice: give the rows in a file")
	}
	asked, prune := catalog.Asked{ColumnSets: t.ColumnSets, Keys: t.Keys, Lookups: t.Lookups}, !t.Append && !t.Sync
	old, missing := findTable(ctx, store, t.Name)
	// The table being replaced is a good guess at the new one, and mostly spares the second pass.
	if missing == nil {
		if advice, err := w.choose(ctx, store, old, t.Budget, asked, prune); err == nil && advice.Queries != nil {
			guess(t, advice, old)
		}
	}
	first, err := w.runBuild(ctx, store, t)
	if err != nil {
		return err
	}
	last := first
	advice, err := w.choose(ctx, store, first.Table, t.Budget, asked, prune)
	switch {
	case err != nil || advice.Queries == nil:
	case first.Table.SamplesOnly && !slices.Contains(t.Sources, "-"):
		t.ColumnSets = advice.ColumnSets
		last, err = w.runBuild(ctx, store, t)
	default:
		last, err = w.redraw(ctx, store, t.Name, "", advice)
	}
	if err != nil && w.all && ctx.Err() == nil && advice == nil {
		first.Notes = append(first.Notes, err.Error())
		return w.summarize(first, "built")
	} else if err != nil {
		return errors.Join(w.summarize(first, "built"), fmt.Errorf("table %s is built, but not for the workload: %w", t.Name, err))
	}
	first.Table, first.Unchanged, first.Elapsed = last.Table, first.Unchanged && last.Unchanged, first.Elapsed+last.Elapsed
	first.Notes = append(first.Notes, slices.DeleteFunc(last.Notes, func(note string) bool { return slices.Contains(first.Notes, note) })...)
	if err := w.conclude(ctx, store, first, "built", advice, asked); err != nil || missing == nil {
		return err
	}
	return w.resume(ctx, store, t.Name)
}

// guess adds the advice for an earlier state of a table to the settings of its next build.
func guess(t *config.Table, advice *query.Advice, old *catalog.Table) {
	if len(t.Lookups) > 0 {
		return // they may differ from those that the advice builds on
	}
	t.ColumnSets, t.Keys, t.Lookups = slices.Concat(t.ColumnSets, advice.ColumnSets), slices.Concat(t.Keys, advice.Keys), advice.Lookups
	if t.Retention == 0 && t.Keep != "samples" {
		t.Time = cmp.Or(t.Time, advice.Time, old.Time)
	}
}

// conclude reports on a table, and records whether its workload awaits others.
func (w *workloadBuild) conclude(ctx context.Context, store blobs.Store, summary *builder.Summary, verb string, advice *query.Advice, asked catalog.Asked) error {
	name, awaiting := summary.Table.Name, &asked
	if summary.Notes = append(summary.Notes, advice.Notes...); len(advice.Awaited) == 0 || summary.Table.SamplesOnly {
		awaiting = nil
	}
	if missing := strings.Join(advice.Awaited, " or "); awaiting != nil {
		summary.Notes = append(summary.Notes, "some queries of "+name+" join tables that are not built yet, such as "+advice.Awaited[0]+"; the --workload that builds the last of them chooses these samples again")
	} else if missing != "" {
		summary.Notes = append(summary.Notes, "some statements were passed over, as the store has no table "+missing)
	}
	if err := setAwaiting(ctx, store, summary.Table, awaiting); err != nil {
		return err
	}
	if advice.Queries != nil && !summary.Unchanged {
		if err := w.out.Print(append(overview.Gains(w.out, advice), "")...); err != nil {
			return err
		}
	}
	return w.summarize(summary, verb)
}

func setAwaiting(ctx context.Context, store blobs.Store, table *catalog.Table, awaiting *catalog.Asked) error {
	if fmt.Sprint(awaiting) == fmt.Sprint(table.Awaiting) {
		return nil
	}
	_, err := catalog.Commit(ctx, store, func(m *catalog.Manifest) error {
		if own := m.Table(table.Name); own != nil {
			own.Awaiting = awaiting
		}
		return nil
	})
	return err
}

// resume chooses again for the tables that a new one was the last to keep waiting.
func (w *workloadBuild) resume(ctx context.Context, store blobs.Store, built string) error {
	manifest, err := catalog.Load(ctx, store)
	if err != nil {
		return err
	}
	for _, table := range manifest.Tables {
		if table.Awaiting == nil || strings.EqualFold(table.Name, built) {
			continue
		}
		advice, err := w.choose(ctx, store, table, "", *table.Awaiting, true)
		if err != nil || len(advice.Awaited) > 0 {
			continue // the workload is not this table's, or not yet whole
		}
		summary := &builder.Summary{Table: table, Unchanged: true}
		if advice.Queries != nil {
			if summary, err = w.redraw(ctx, store, table.Name, "", advice); err != nil {
				return fmt.Errorf("table %s is built, but %s was not sampled again for the workload: %w", built, table.Name, err)
			}
		}
		if summary.Unchanged {
			err = setAwaiting(ctx, store, table, nil)
		} else {
			err = errors.Join(w.out.Print(""), w.conclude(ctx, store, summary, "redrawn", advice, catalog.Asked{}))
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
