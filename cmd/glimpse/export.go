package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
)

func exportCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "export TABLE --to clickhouse://USER@HOST:PORT/DATABASE",
		Short: "Copy a table's samples into ClickHouse",
		Long: `Copy a table's samples into ClickHouse: a table for each family, in which
sum(x * _weight) estimates a total, with the strata and the outliers beside them.
Readers see each table's old rows or its new ones, never a mix. Only the segments
that ClickHouse lacks are sent.

The password comes from the address or from CLICKHOUSE_PASSWORD.`,
		Example: `  glimpse export flights --to clickhouse://default@localhost:9000/samples
  glimpse export flights --to clickhouse://default@localhost:9000/samples --family origin,dest --bucket 2`,
		Args: arguments("TABLE"),
	}
	var (
		o      builder.ExportOptions
		bucket uint8
	)
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.To, "to", "", "the database's `ADDRESS`")
	flags.StringArrayVar(&o.Families, "family", nil, "export only the family on `COL[,COL...]`, or uniform; may be repeated")
	flags.Uint8Var(&bucket, "bucket", 0, "export only the rows with _bucket up to `N`, which counts from 0 (default all)")
	flags.StringVar(&o.Cluster, "cluster", "", "spread the rows over the shards of the cluster `NAME`, behind Distributed tables")
	flags.BoolVar(&o.Force, "force", false, "replace tables that no export of this table made, and send every row again")
	flags.BoolVar(&o.DryRun, "dry-run", false, "print the statements that create the tables, and do not connect")
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, args []string) error {
		if o.To == "" {
			return wrongCallf("missing --to clickhouse://USER@HOST:PORT/DATABASE")
		}
		if flags.Changed("bucket") {
			o.Buckets = int(bucket) + 1
		}
		return a.export(ctx, store, args[0], o)
	})
	return command
}

func (a *app) export(ctx context.Context, store blobs.Store, name string, o builder.ExportOptions) error {
	table, err := findTable(ctx, store, name)
	if err != nil {
		return err
	}
	o.Progress = func(p builder.Progress) { a.log.Progress(table.Name, p.Stage, p.Done, p.Rows) }
	summary, err := builder.Export(ctx, store, table, o)
	a.log.Done()
	if errors.Is(err, builder.ErrOptions) {
		return wrongCall{err}
	} else if err != nil {
		return err
	}
	for _, note := range summary.Notes {
		a.log.Note(note)
	}
	if o.DryRun {
		return a.out.Print(strings.Join(summary.DDL, ";\n\n") + ";")
	}
	grid := screen.Grid{screen.Texts("table"), screen.Numbers("rows")}
	var sent, rows int64
	for _, t := range summary.Tables {
		sent, rows = sent+t.Sent, rows+t.Rows
		if t.View {
			grid.Add(t.Name, "view")
		} else {
			grid.Add(t.Name, humanize.Comma(t.Rows))
		}
	}
	a.log.Event("exported", "table", table.Name, "tables", len(summary.Tables), "sent_rows", sent, "elapsed_ms", render.Milliseconds(summary.Elapsed))
	outcome := "exported in " + render.Duration(summary.Elapsed)
	if sent < rows {
		outcome += fmt.Sprintf("; sent %s of %s rows, as ClickHouse had the rest", humanize.Comma(sent), humanize.Comma(rows))
	}
	return a.out.Print(append(grid.Lines(a.out), outcome)...)
}
