package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/audit"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/config"
	"github.com/glimpse/glimpse/query"
)

func auditCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "audit [SQL]",
		Short: "Test the error bounds on your own data and queries",
		Long: `Redraw the samples from the base rows many times, without changing the store, and hold
each answer against the exact one. Exits 1 if a query breaks its promise.`,
		Example: "  glimpse audit -f workload.sql --rebuilds 50 --html audit.html",
	}
	var o audit.Options
	flags := command.Flags()
	flags.SortFlags = false
	file := flags.StringP("file", "f", "", "read the queries from this `file`, or - for standard input")
	flags.IntVar(&o.Rebuilds, "rebuilds", 20, "times to redraw the samples; 0 tries the stored ones")
	flags.Uint64Var(&o.FirstSeed, "seed", 1, "seed of the first rebuild")
	flags.StringVar(&o.DefaultClause, "clause", "WITH ERROR 5% CONFIDENCE 95%", "`clause` for the queries that have none")
	page := flags.String("html", "", "also write a page with plots to this `file`")
	params := addParamFlag(flags)
	config.AddFlags(flags, "format", "fallback", "join", "memory", "cache", "workers", "temp-dir")
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, args []string) (err error) {
		if o.Rebuilds < 0 {
			return wrongCallf("--rebuilds cannot be negative")
		}
		if err := query.CheckClause(o.DefaultClause); err != nil {
			return wrongCallf("--clause: %w", err)
		}
		if err := checkPage(*page, *file); err != nil {
			return wrongCallf("--html: %w", err)
		}
		if o.Statements, err = readStatements(ctx, args, *file); err != nil {
			return err
		}
		if err := params.check(o.Statements); err != nil {
			return err
		}
		o.Params = params.values()
		o.Build, o.Query = a.builderOptions(""), a.queryOptions()
		o.Build.Progress, o.Query.Engine = nil, "" // an engine holds the stored samples, not the redrawn ones
		o.Progress = func(stage string, done float64) { a.log.Progress("audit", stage, done, 0) }
		report, err := audit.Run(ctx, store, o)
		a.log.Done()
		if err != nil {
			return err
		}
		return a.printAudit(report, *page)
	})
	return command
}

// checkPage finds a mistaken --html before the long wait, and before it replaces the workload.
func checkPage(page, workload string) error {
	if page == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(page)); err != nil {
		return err
	}
	existing, err := os.Stat(page)
	if err != nil {
		return nil
	}
	if source, err := os.Stat(workload); existing.IsDir() || err == nil && os.SameFile(existing, source) {
		return fmt.Errorf("%s is a folder or the workload: name a file for the page", page)
	}
	return nil
}

func (a *app) printAudit(report *audit.Report, page string) (err error) {
	switch a.config.Format {
	case "json":
		err = render.JSONLine(a.out, report)
	case "csv":
		err = render.GridCSV(a.out, report.Figures(), a.csvOptions())
	default:
		err = a.out.Print(report.Lines(a.out)...)
	}
	if page != "" {
		var html bytes.Buffer
		if err := report.WriteHTML(&html); err != nil {
			return err
		}
		err = errors.Join(err, os.WriteFile(page, html.Bytes(), 0o666))
	}
	if broken := report.Broken(); broken > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %d queries broke the promise", broken, len(report.Queries)))
	}
	return err
}
