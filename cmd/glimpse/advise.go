package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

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
		Short: "Choose a table's samples from its queries",
		Long: `Choose the column sets, time column, keys and lookups under which a table's queries read
fewest rows, within the budget. The queries are those that the store has logged, or those
of --workload.`,
		Example: `  glimpse advise flights
  glimpse advise flights --workload report.sql --budget 50% --apply`,
		Args: arguments("TABLE"),
	}
	flags := command.Flags()
	flags.SortFlags = false
	file := flags.String("workload", "", "take the queries from this `file`, or - for standard input")
	churn := flags.Uint16("churn", 0, "add and drop at most `n` families together (default any number)")
	apply := flags.Bool("apply", false, "redraw the samples as advised")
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
		if len(advice.Awaited) > 0 {
			a.log.Note("some statements were passed over, as the store has no table " + strings.Join(advice.Awaited, " or "))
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
		summary, err := a.redraw(ctx, store, table.Name, settings.Budget, advice)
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
	// A retention would count from a new time column, and might drop rows.
	request.Table, request.Timeless = table.Name, table.Retention > 0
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

// redraw gives a table the samples that were advised.
func (a *app) redraw(ctx context.Context, store blobs.Store, table, budget string, advice *query.Advice) (*builder.Summary, error) {
	defer a.log.Done()
	o := a.builderOptions(table)
	o.Budget, o.Time, o.ColumnSets, o.Keys, o.Lookups = budget, advice.Time, advice.ColumnSets, advice.Keys, advice.Lookups
	return builder.Build(ctx, store, o)
}
