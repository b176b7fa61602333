package builder

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/builder/internal/export"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// ExportOptions says what Export writes and where.
type ExportOptions struct {
	// To is clickhouse://USER@HOST:PORT/DATABASE.
	To string
	// Families holds column sets such as "origin,dest", or "uniform". Nil means all.
	Families []string
	// Buckets is how many of each family's buckets to write. Zero means all.
	Buckets int
	// Cluster spreads the rows over that cluster's shards, behind Distributed tables.
	Cluster string
	// Force replaces tables that no export of this table made, and sends every row.
	Force bool
	// DryRun leaves the server alone.
	DryRun   bool
	Progress func(Progress)
}

// ExportSummary describes an export.
type ExportSummary struct {
	Tables []ExportedTable
	// DDL makes the same tables, empty.
	DDL     []string
	Notes   []string
	Elapsed time.Duration
}

// ExportedTable is a table or a view in ClickHouse.
type ExportedTable struct {
	Name string
	Rows int64
	// Sent counts the rows that ClickHouse did not have already.
	Sent int64
	View bool
}

// Export copies a table's samples, strata and outliers into a ClickHouse
// database. It sends only the segments that are not there yet. Whatever fails,
// each table there holds its old rows or its new ones.
func Export(ctx context.Context, store blobs.Store, table *catalog.Table, o ExportOptions) (*ExportSummary, error) {
	start, table := time.Now(), table.Synopsis()
	to, err := clickhouse.ParseAddress(o.To)
	switch {
	case err != nil:
		return nil, optionError{err}
	case to.Table != "":
		return nil, wrongOption("%s names a table: an export names its own tables, so give only the database", to)
	case o.Buckets < 0:
		return nil, wrongOption("the number of buckets to export cannot be negative")
	}
	options := export.Options{To: to, Buckets: o.Buckets, Cluster: o.Cluster, Force: o.Force}
	for _, text := range o.Families {
		family, err := findFamily(table, text)
		if err != nil {
			return nil, err
		}
		options.Families = append(options.Families, family)
	}
	plan, err := export.NewPlan(ctx, store, table, options)
	if err != nil {
		return nil, err
	}
	summary := &ExportSummary{DDL: plan.DDL()}
	if !o.DryRun {
		err = plan.Run(ctx, func(sent, toSend int64) {
			if o.Progress != nil {
				o.Progress(Progress{Stage: "exporting", Done: float64(sent) / float64(toSend), Rows: sent})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for _, t := range plan.Tables {
		summary.Tables = append(summary.Tables, ExportedTable{Name: t.Name, Rows: t.Rows, Sent: t.Sent, View: t.ViewOf != ""})
	}
	summary.Notes, summary.Elapsed = plan.Notes, time.Since(start)
	return summary, nil
}

// findFamily returns the index of a column set, whose members may come in any order.
func findFamily(table *catalog.Table, text string) (int, error) {
	members, _ := splitColumnSet(text, table.Columns) // text that does not parse names no family
	for i, member := range members {
		if compiled, err := expression.Compile(member, table.Columns); err == nil {
			members[i] = compiled.String()
		}
	}
	slices.Sort(members)
	known := []string{"uniform"}
	for i, set := range table.ColumnSets[1:] {
		if slices.Equal(members, slices.Sorted(slices.Values(set))) {
			return i + 1, nil
		}
		known = append(known, strings.Join(set, ","))
	}
	if strings.EqualFold(text, "uniform") {
		return 0, nil
	}
	return 0, wrongOption("table %q has no family %q; it has: %s", table.Name, text, strings.Join(known, "; "))
}
