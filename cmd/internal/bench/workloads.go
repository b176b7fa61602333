package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/glimpse/glimpse/query"
)

// folder times someone else's workload, such as TPC-H, exactly. Each Parquet file of a folder is a table.
func (b *bench) folder(ctx context.Context) error {
	if b.workload == "" {
		fmt.Fprintln(b.out, "\nThe workload is skipped: --workload is not given.")
		return nil
	}
	script, err := os.ReadFile(filepath.Join(b.workload, "queries.sql"))
	if err != nil {
		return err
	}
	store, database := filepath.Join(b.scratch, "workload.store"), filepath.Join(b.scratch, "workload.duckdb")
	if err := b.loadFolder(ctx, store, database); err != nil {
		return err
	}
	queries, _ := query.Split(string(script) + "\n;")
	duck, err := b.timeDuckDB(ctx, database, "", queries...)
	if err != nil {
		return err
	}
	t := b.table("The queries of "+filepath.Base(b.workload)+", exactly", "Query", "First run", "glimpse", "DuckDB", "glimpse ÷ DuckDB")
	var firsts, times []time.Duration
	for i, sql := range queries {
		db, err := open(ctx, store, query.Options{})
		if err != nil {
			return err
		}
		took, s, err := b.timeQuery(ctx, db, sql)
		if db.Close(); err != nil {
			return err
		}
		firsts, times = append(firsts, s.results[0].Elapsed), append(times, took)
		t.row(fmt.Sprint(i+1), duration(firsts[i]), duration(took), duration(duck[i]), ratio(took, duck[i]))
	}
	own, peer := geometricMean(times), geometricMean(duck)
	t.row("Geometric mean", duration(geometricMean(firsts)), duration(own), duration(peer), ratio(own, peer))
	return nil
}

func (b *bench) loadFolder(ctx context.Context, store, database string) error {
	paths, err := filepath.Glob(filepath.Join(b.workload, "*.parquet"))
	for i := 0; err == nil && i < len(paths); i++ {
		table := strings.TrimSuffix(filepath.Base(paths[i]), ".parquet")
		if _, err = b.build(ctx, store, table, paths[i]); err == nil { // which has checked the name
			_, err = b.script(ctx, database, fmt.Sprintf(`CREATE TABLE "%s" AS FROM %s`, table, quoted(paths[i])))
		}
	}
	return err
}
