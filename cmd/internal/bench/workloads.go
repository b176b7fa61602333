package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/glimpse/glimpse/query"
	files "github.com/glimpse/glimpse/testdata/bench"
)

// dashboard times the queries that analysts write, on the events table.
func (b *bench) dashboard(ctx context.Context) error {
	d, db, err := b.openEvents(ctx, b.rows)
	if err != nil {
		return err
	}
	defer db.Close()
	queries := queriesOf(files.Dashboard)
	duck, err := b.timeDuckDB(ctx, d.duckdb, "", queries...)
	if err != nil {
		return err
	}
	t := b.table("The dashboard's queries at 5%/95%, "+count(b.rows)+" rows", "Query", "Source", "Rows read", "Of the table", "Worst error", "glimpse", "DuckDB exact")
	for i, sql := range queries {
		truth, err := b.answer(ctx, d.duckdb, sql)
		if err != nil {
			return err
		}
		took, s, err := b.timeQuery(ctx, db, bounded(sql, usualBound))
		if err != nil {
			return err
		}
		plan := s.last().Plan
		t.row(fmt.Sprint("D", i+1), plan.Source, count(plan.RowsRead), percent(float64(plan.RowsRead)/float64(b.rows)), compare(truth, s.last()).worst(), duration(took), beside(duck[i], took))
	}
	return nil
}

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

// release times the twelve queries in an earlier binary and in this one, on a store that the earlier has built.
func (b *bench) release(ctx context.Context) error {
	if b.earlier == "" {
		fmt.Fprintln(b.out, "\nThe earlier release is skipped: --earlier is not given.")
		return nil
	}
	d, err := b.eventFiles(ctx, b.rows)
	if err != nil {
		return err
	}
	earlier := *b
	earlier.binary = b.earlier
	store := filepath.Join(b.cache, fmt.Sprintf("events-%d.earlier.store", b.rows))
	if _, err := earlier.build(ctx, store, "events", d.parquet, eventsFlags...); err != nil {
		return err
	}
	_, err = b.compareTimes("Latency at 5%/95% against an earlier release", []labelled{{label: "Earlier"}, {label: "Now"}}, func(binary int, sql string) (time.Duration, error) {
		run, err := []*bench{&earlier, b}[binary].limited(ctx, store, sql)
		return run.took(), err
	})
	return err
}
