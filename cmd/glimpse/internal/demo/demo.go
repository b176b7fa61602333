// Package demo generates a skewed table and shows approximate answers beside exact ones.
package demo

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

const clause = " WITH ERROR 5% CONFIDENCE 95%"

var questions = []struct{ point, sql string }{
	{"A few thousand rows answer for millions.", "SELECT avg(latency_ms) FROM %s WHERE status = 200"},
	{"Rare groups get the same promise as common ones.", "SELECT country, avg(latency_ms) FROM %s WHERE status = 200 GROUP BY country ORDER BY country"},
	{"Revenue is mostly zero with a heavy tail; its outliers are always read.", "SELECT count(*), sum(revenue) FROM %s WHERE device = 'phone' AND latency_ms > 30"},
	{"Quantiles have intervals too.", "SELECT device, median(latency_ms) FROM %s WHERE day >= '2025-04-01' GROUP BY device ORDER BY device"},
}

// Name returns the first of demo, demo_2, … that is free or holds these very rows.
// No table is ever replaced.
func Name(manifest *catalog.Manifest, rows int) (name string, built bool) {
	name = "demo"
	for i := 2; ; i++ {
		table := manifest.Table(name)
		if table == nil || table.Seed == seed && table.Rows() == int64(rows) && slices.Equal(table.Columns, columns) {
			return name, table != nil
		}
		name = fmt.Sprintf("demo_%d", i)
	}
}

// Build generates the rows and builds o.Table from them.
func Build(ctx context.Context, store blobs.Store, o builder.Options, rows int) (*builder.Summary, error) {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(writeRequests(writer, rows)) }()
	o.Sources, o.Stdin, o.Format = []string{"-"}, reader, "csv"
	o.ColumnSets, o.Seed = []string{"country", "device"}, new(uint64(seed))
	return builder.Build(ctx, store, o)
}

// Show answers each question both ways.
func Show(ctx context.Context, db *query.DB, out *screen.Screen, table string) error {
	for _, question := range questions {
		sql := fmt.Sprintf(question.sql, table) + clause
		var answers [2]*query.Result
		for i, exact := range []bool{false, true} {
			for range 2 { // the second run is warm, for both alike
				var err error
				if answers[i], err = db.Run(ctx, query.Request{SQL: sql, Exact: exact}); err != nil {
					return err
				}
			}
		}
		comparison, err := render.Compare(out, answers[0], answers[1])
		if err != nil {
			return err
		}
		lines := []string{"", out.Paint(screen.Bold, question.point)}
		for _, line := range out.Wrap(sql) {
			lines = append(lines, out.Paint(screen.Accent, line))
		}
		if err := out.Print(slices.Concat(lines, []string{""}, comparison)...); err != nil {
			return err
		}
	}
	return nil
}
