package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/overview"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/config"
)

func buildCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "build [TABLE [SOURCE...]]",
		Short: "Build a table's samples from files, S3 or ClickHouse",
		Long: `Build a table's samples. A SOURCE is a file, glob, folder, - for standard input,
s3://bucket/key or clickhouse://USER@HOST:PORT/DATABASE/TABLE.

Without a SOURCE, the sources are those of glimpse.yaml; if it names none, the samples
are redrawn from the table's base rows. Without a TABLE, every table of glimpse.yaml
is brought up to date.`,
		Example: `  glimpse build flights flights.csv.gz --strata carrier --strata origin,dest
  glimpse build logs 'logs/*.parquet' --time ts --sync --retention 90d
  glimpse build flights --strata "date_trunc('day', time_hour)"`,
	}
	flags := command.Flags()
	flags.SortFlags = false
	config.AddFlags(flags, "strata", "time", "key", "lookup", "budget", "seed", "keep", "append", "sync", "force", "retention", "dimension",
		"type", "input-format", "delimiter", "header", "encoding", "date-format", "quote", "escape", "null", "decimal-mark",
		"skip-bad-rows", "rejects", "where", "watermark",
		"memory", "workers", "temp-dir", "block-rows")
	workload := flags.String("workload", "", "add the samples that the queries of this `file` need, as advise chooses them")
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, args []string) error {
		build := a.build
		if flags.Changed("workload") {
			statements, err := readWorkload(ctx, *workload)
			if err != nil {
				return err
			}
			build = (&workloadBuild{app: a, file: *workload, statements: statements, all: len(args) == 0}).run
		}
		if len(args) == 0 {
			return a.buildAll(ctx, store, flags, build)
		}
		table, err := a.config.Table(args[0])
		if err != nil {
			return wrongCall{err}
		}
		if len(args) > 1 {
			table.Sources = args[1:]
		}
		if len(table.Sources) == 0 {
			if _, err := findTable(ctx, store, table.Name); errors.Is(err, overview.ErrNoTable) {
				return wrongCallf("there is no table %q to redraw; a new one needs a source: glimpse build TABLE SOURCE", table.Name)
			}
		}
		return build(ctx, store, table)
	})
	return command
}

// buildAll goes on after a table fails, so that one bad file does not hold up a nightly job.
func (a *app) buildAll(ctx context.Context, store blobs.Store, flags *pflag.FlagSet, build func(context.Context, blobs.Store, *config.Table) error) error {
	names := a.config.Tables()
	if len(names) == 0 {
		return wrongCallf("nothing to build: give a TABLE and its SOURCE, or declare tables in %s", cmp.Or(a.config.Path, "glimpse.yaml"))
	}
	if flags.Changed("strata") || flags.Changed("key") || flags.Changed("lookup") || flags.Changed("type") {
		return wrongCallf("--strata, --key, --lookup and --type name columns of one table: give the TABLE too")
	}
	var failed []string
	for i, name := range a.dimensionsFirst(names) {
		table, err := a.config.Table(name)
		if err != nil {
			return wrongCall{err}
		}
		if i > len(failed) {
			if err := a.out.Print(""); err != nil {
				return err
			}
		}
		if err := build(ctx, store, table); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			a.log.Error(fmt.Errorf("table %s: %w", name, err))
			failed = append(failed, name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d tables failed and are as they were: %s", len(failed), len(names), strings.Join(failed, ", "))
	}
	return nil
}

func (a *app) build(ctx context.Context, store blobs.Store, t *config.Table) error {
	summary, err := a.runBuild(ctx, store, t)
	// Settings that are given by hand must not be chosen anew later.
	if err == nil && (t.ColumnSets != nil || t.Keys != nil || t.Lookups != nil) {
		err = setAwaiting(ctx, store, summary.Table, nil)
	}
	if err != nil {
		return err
	}
	return a.summarize(summary, "built")
}

func (a *app) runBuild(ctx context.Context, store blobs.Store, t *config.Table) (*builder.Summary, error) {
	rejects := &rejectsFile{wanted: cmp.Or(t.Rejects, t.Name+".rejects.jsonl")}
	o := a.builderOptions(t.Name)
	o.Sources, o.ColumnSets, o.Seed, o.Budget = t.Sources, t.ColumnSets, t.Seed, t.Budget
	o.SamplesOnly, o.Append, o.Dimension, o.Retention, o.BlockRows = t.Keep == "samples", t.Append, t.Dimension, t.Retention, t.BlockRows
	o.Format, o.Delimiter, o.Header, o.Encoding, o.DateFormat = t.InputFormat, t.Delimiter, t.Header, t.Encoding, t.DateFormat
	o.Quote, o.Escape, o.Null, o.DecimalMark = t.Quote, t.Escape, t.Null, t.DecimalMark
	o.Types, o.SkipBadRows, o.Rejects, o.Stdin = t.Types, t.SkipBadRows, rejects, &standardInput{ctx: ctx}
	o.Time, o.Keys, o.Sync, o.Force = t.Time, t.Keys, t.Sync, t.Force
	o.Where, o.Watermark, o.Lookups = t.Where, t.Watermark, t.Lookups
	summary, err := builder.Build(ctx, store, o)
	a.log.Done()
	if err != nil {
		return nil, errors.Join(err, rejects.discard())
	}
	if t.Append || t.Sync {
		a.collectReplaced(ctx, store, summary)
	}
	if rejects.file != nil {
		a.log.Note(fmt.Sprintf("%s skipped; see %s", render.Count(int64(summary.Rejected), "bad row", "bad rows"), rejects.file.Name()))
	}
	return summary, rejects.close()
}

// collectReplaced spares a table that merges as it grows the need for gc. It never
// shortens the usual grace period, which queries of other programs rely on.
func (a *app) collectReplaced(ctx context.Context, store blobs.Store, summary *builder.Summary) {
	if summary.Unchanged {
		return
	}
	if _, err := catalog.Collect(ctx, store, catalog.CollectOptions{Grace: max(a.config.Grace, time.Hour), ReplacedOnly: true}); err != nil {
		a.log.Note(fmt.Sprintf("replaced files remain: %v", err))
	}
}

// summarize reports a change to a table.
func (a *app) summarize(summary *builder.Summary, verb string) error {
	for _, note := range summary.Notes {
		a.log.Note(note)
	}
	table := overview.Of(summary.Table)
	a.log.Event(verb, "table", table.Name, "unchanged", summary.Unchanged, "rows_added", summary.Rows, "rows_removed", summary.Removed, "rows_rejected", summary.Rejected,
		"rows", table.Rows, "segments", len(table.Segments), "bytes", table.Bytes, "elapsed_ms", render.Milliseconds(summary.Elapsed))
	ending := verb + " in " + render.Duration(summary.Elapsed)
	if summary.Unchanged {
		ending = "already up to date"
	} else if summary.Rows > 0 && summary.Rows != table.Rows {
		ending += ", adding " + render.Count(summary.Rows, "row", "rows")
	}
	if summary.Removed > 0 {
		ending += ", removing " + render.Count(summary.Removed, "row", "rows")
	}
	if summary.Received > 0 {
		ending += "; received " + humanize.Bytes(uint64(summary.Received))
	}
	return a.out.Print(append(overview.Summary(a.out, table), ending)...)
}
