package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/overview"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/session"
	"github.com/glimpse/glimpse/config"
	"github.com/glimpse/glimpse/query"
)

const noChurnLimit = -1

func adviseCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "advise TABLE",
		Short: "Choose a table's column sets from its queries",
		Long: `Choose the column sets under which a table's queries read fewest rows, within the
budget. The queries are those that the store has logged, or those of --workload.`,
		Example: `  glimpse advise flights
  glimpse advise flights --workload report.sql --budget 50% --apply`,
		Args: arguments("TABLE"),
	}
	flags := command.Flags()
	flags.SortFlags = false
	file := flags.String("workload", "", "take the queries from this `file`, or - for standard input")
	churn := flags.Uint16("churn", 0, "add and drop at most `n` families together (default any number)")
	apply := flags.Bool("apply", false, "redraw the samples with the chosen column sets")
	config.AddFlags(flags, "budget", "format", "memory", "workers", "temp-dir")
	flags.Lookup("budget").Usage = "`cap` on all samples together, such as 50% or 2GB (default the table's)"
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, args []string) error {
		if a.config.Format == "csv" {
			return wrongCallf("advice has no CSV form: use --format table or json")
		}
		settings, err := a.config.Table(args[0])
		if err != nil {
			return wrongCall{err}
		}
		table, err := findTable(ctx, store, args[0])
		if err != nil {
			return err
		}
		request := query.AdviceRequest{Churn: noChurnLimit}
		if flags.Changed("churn") {
			request.Churn = int(*churn)
		}
		if flags.Changed("workload") {
			if request.Statements, err = readWorkload(ctx, *file); err != nil {
				return err
			}
		}
		advice, err := a.advise(ctx, store, table, settings.Budget, request)
		if err != nil {
			return err
		}
		for _, note := range advice.Notes {
			a.log.Note(note)
		}
		if a.config.Format == "json" {
			err = render.JSONLine(a.out, advice)
		} else {
			err = a.out.Print(overview.Advice(a.out, table.Name, advice)...)
		}
		if err != nil || !*apply {
			return err
		}
		if settings.ColumnSets != nil {
			defer a.log.Note(fmt.Sprintf("%s declares column sets for %s, and the next build goes back to them", a.config.Path, table.Name))
		}
		clock := advice.Time
		if clock != "" && table.Retention > 0 {
			a.log.Note(fmt.Sprintf("--time is left out, since the retention would then count from %s and might drop rows; to add it, run glimpse build %s --time %[1]s", clock, table.Name))
			clock = ""
		}
		summary, err := a.redraw(ctx, store, table.Name, settings.Budget, clock, advice.ColumnSets)
		if err != nil || a.config.Format == "json" {
			return err
		}
		return errors.Join(a.out.Print(""), a.summarize(summary, "redrawn"))
	})
	return command
}

// readWorkload leaves out SET, which only a session knows.
func readWorkload(ctx context.Context, file string) ([]string, error) {
	if file == "" {
		return nil, wrongCallf("--workload is empty: give a file of queries")
	}
	statements, err := readStatements(ctx, nil, file)
	for i, statement := range statements {
		if session.IsSet(statement) {
			statements[i] = "SELECT 1" // the others keep their numbers
		}
	}
	return statements, err
}

func (a *app) advise(ctx context.Context, store blobs.Store, table *catalog.Table, budget string, request query.AdviceRequest) (_ *query.Advice, err error) {
	request.Table = table.Name
	if request.BudgetBytes, err = builder.BudgetBytes(table, budget); err != nil {
		return nil, err
	}
	db, err := query.Open(ctx, store, query.Options{Views: a.config.Views()})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return db.Advise(ctx, request)
}

func (a *app) redraw(ctx context.Context, store blobs.Store, table, budget, clock string, columnSets []string) (*builder.Summary, error) {
	defer a.log.Done()
	o := a.builderOptions(table)
	o.Budget, o.Time, o.ColumnSets = budget, clock, columnSets
	return builder.Build(ctx, store, o)
}

// buildForWorkload builds a table with its own column sets and those that a workload
// needs. Choosing takes rows, so a new table is built first and then sampled again.
func (a *app) buildForWorkload(ctx context.Context, store blobs.Store, t config.Table, file string) error {
	if slices.Contains(t.Sources, "-") && (file == "-" || t.Keep == "samples") {
		return wrongCallf("with this --workload, standard input would be read twice: give the rows in a file")
	}
	statements, err := readWorkload(ctx, file)
	if err != nil {
		return err
	}
	fixed := t.ColumnSets
	var notes []string
	choose := func(table *catalog.Table) ([]string, error) {
		advice, err := a.advise(ctx, store, table, t.Budget, query.AdviceRequest{Statements: statements, Churn: noChurnLimit, Fixed: fixed})
		if err != nil {
			return nil, err
		}
		if notes = advice.Notes; advice.Time != "" {
			notes = append(notes, "many of the queries ask about "+advice.Time+", so --time "+advice.Time+" would serve them better")
		}
		// Like any build that is no append, this one leaves only the column sets that it is given.
		sets := append([]string{}, fixed...)
		for i, set := range advice.ColumnSets {
			if t.Append || t.Sync || slices.ContainsFunc(advice.Queries, func(q query.AdvisedQuery) bool { return slices.Equal(q.Family, advice.Families[i+1].Columns) }) {
				sets = append(sets, set)
			}
		}
		return sets, nil
	}
	// The table being replaced is a good guess at the new one, and mostly spares the second pass.
	if old, err := findTable(ctx, store, t.Name); err == nil {
		if sets, err := choose(old); err == nil {
			t.ColumnSets = sets
		}
	}
	first, err := a.runBuild(ctx, store, &t)
	if err != nil {
		return err
	}
	last := first
	if t.ColumnSets, err = choose(first.Table); err == nil && first.Table.SamplesOnly && !slices.Contains(t.Sources, "-") {
		last, err = a.runBuild(ctx, store, &t)
	} else if err == nil {
		last, err = a.redraw(ctx, store, t.Name, "", "", t.ColumnSets)
	}
	if err != nil {
		return errors.Join(a.summarize(first, "built"), fmt.Errorf("table %s is built, but not for the workload: %w", t.Name, err))
	}
	first.Table, first.Unchanged, first.Elapsed = last.Table, first.Unchanged && last.Unchanged, first.Elapsed+last.Elapsed
	first.Notes = append(first.Notes, slices.DeleteFunc(last.Notes, func(note string) bool { return slices.Contains(first.Notes, note) })...)
	first.Notes = append(first.Notes, notes...)
	return a.summarize(first, "built")
}
