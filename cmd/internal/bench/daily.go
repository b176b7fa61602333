package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/glimpse/glimpse/builder"
)

const (
	lastWeek = "SELECT ts::DATE AS day, count(*), quantile_cont(latency_ms, 0.95) FROM events WHERE ts >= (SELECT max(ts)::DATE - 6 FROM events) AND cached GROUP BY day"
	// openFiles is the limit under which the queries run.
	openFiles = 64
)

var dailyFlags = append(slices.Clip(eventsFlags), "--time", "ts")

// dayFolders returns the events as a folder for each append, in order. DuckDB may cut one into several files.
func (b *bench) dayFolders(ctx context.Context, d dataSet) ([]string, error) {
	// The numbers have one length, so that the folders sort by date.
	days := fmt.Sprintf("SELECT *, 100000 + (dayofyear(ts) - 1) * %d // 365 AS day FROM events", b.appends)
	folder, err := b.export(ctx, d.duckdb, days, fmt.Sprintf("events-%d-by-%d", b.rows, b.appends), asParquet+", PARTITION_BY (day)")
	if err != nil {
		return nil, err
	}
	return filepath.Glob(filepath.Join(folder, "*"))
}

// grown is the events table after its appends.
type grown struct {
	store, logs string
	days        []string // a file of each append, in logs
	used        usage
	// earlier has a copy of the store after a quarter, a half and three quarters of the appends.
	earlier []labelled
}

func (b *bench) grow(ctx context.Context, folders []string) (g grown, _ error) {
	g.store, g.logs = filepath.Join(b.scratch, "daily.store"), filepath.Join(b.scratch, "logs")
	if err := os.Mkdir(g.logs, 0o777); err != nil {
		return g, err
	}
	for i, folder := range folders {
		files, err := filepath.Glob(filepath.Join(folder, "*.parquet"))
		if err != nil {
			return g, err
		}
		// Away from their folder, the files gain no column from its name.
		var day string
		for k, file := range files {
			day = filepath.Join(g.logs, fmt.Sprintf("%05d-%03d.parquet", i, k))
			if _, err := warm(file); err != nil {
				return g, err
			}
			if err := os.Link(file, day); err != nil {
				return g, err
			}
		}
		used, err := b.build(ctx, g.store, "events", filepath.Join(g.logs, fmt.Sprintf("%05d-*", i)), append(slices.Clip(dailyFlags), "--append")...)
		if err != nil {
			return g, err
		}
		g.days, g.used.wall, g.used.cpu = append(g.days, day), g.used.wall+used.wall, g.used.cpu+used.cpu
		if done := i + 1; done < len(folders) && 4*done/len(folders) > 4*i/len(folders) {
			clone, err := b.clone(g.store)
			if err != nil {
				return g, err
			}
			g.earlier = append(g.earlier, labelled{fmt.Sprint(done), clone})
		}
	}
	return g, nil
}

// buildDaily grows the events table day by day, and holds it against one build with the same options.
func (b *bench) buildDaily(ctx context.Context) error {
	d, err := b.events(ctx, b.rows)
	if err != nil {
		return err
	}
	folders, err := b.dayFolders(ctx, d)
	if err != nil {
		return err
	}
	if _, err := warm(d.parquet); err != nil {
		return err
	}
	whole := filepath.Join(b.scratch, "whole.store")
	one, err := b.build(ctx, whole, "events", d.parquet, dailyFlags...)
	if err != nil {
		return err
	}
	g, err := b.grow(ctx, folders)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("after %d appends with no compaction, %s rows", len(folders), count(b.rows))
	means, err := b.limitedTwelve(ctx, "Latency at 5%/95% "+title,
		labelled{"One build", whole}, labelled{"Appended", g.store}, labelled{"One build without `--time`", d.store})
	if err != nil {
		return err
	}

	t := b.table("A table "+title, "Measure", "Appended", "Against", "Ratio")
	t.row(fmt.Sprintf("The twelve queries at 5%%, under `ulimit -n %d`", openFiles), duration(means[1]), duration(means[0])+" after one build", ratio(means[1], means[0]))
	t.row("The appends with their merges", duration(g.used.wall), duration(one.wall)+" for one build", ratio(g.used.wall, one.wall))
	t.row("Their CPU time", duration(g.used.cpu), duration(one.cpu), ratio(g.used.cpu, one.cpu))
	table, err := eventsTable(ctx, g.store)
	if err != nil {
		return err
	}
	budget, err := builder.BudgetBytes(table, "")
	if err != nil {
		return err
	}
	_, samples := storedBytes(table)
	t.row(fmt.Sprintf("Samples, in %d segments", len(table.Segments)), size(samples), size(budget)+" of budget", ratio(samples, budget))
	synced, err := b.replaceDay(ctx, g)
	if err != nil {
		return err
	}
	t.row("Replacing one day with `--sync`", duration(synced.wall), duration(one.wall)+" for one build", percent(float64(synced.wall)/float64(one.wall)))
	t.row("Its CPU time", duration(synced.cpu), duration(one.cpu), percent(float64(synced.cpu)/float64(one.cpu)))
	for _, s := range append(g.earlier, labelled{fmt.Sprint(len(folders)), g.store}) {
		requests, err := b.firstRequests(ctx, s.store, bounded(twelve[0], usualBound))
		if err != nil {
			return err
		}
		t.row("S3 requests of Q1 in a new process, after "+s.label+" appends", count(requests), "", "")
	}
	week, err := b.limited(ctx, g.store, bounded(lastWeek, usualBound))
	if err != nil {
		return err
	}
	duck, err := b.timeDuckDB(ctx, d.duckdb, "", lastWeek)
	if err != nil {
		return err
	}
	t.row(fmt.Sprintf("The last seven days at 5%%, from %s rows (%s)", count(week.Plan.RowsRead), week.Plan.Source),
		duration(week.took()), duration(duck[0])+" in DuckDB", ratio(duck[0], week.took())+" faster")
	return nil
}

// replaceDay corrects a day that lies in one of the largest segments, in a copy of the store.
func (b *bench) replaceDay(ctx context.Context, g grown) (usage, error) {
	day, corrected := g.days[len(g.days)*200/365], filepath.Join(b.scratch, "corrected.parquet")
	sql := fmt.Sprintf("COPY (SELECT * REPLACE (latency_ms * 2 AS latency_ms) FROM %s) TO %s (%s)", quoted(day), quoted(corrected), asParquet)
	if _, err := b.script(ctx, ":memory:", sql); err != nil {
		return usage{}, err
	}
	if err := os.Rename(corrected, day); err != nil {
		return usage{}, err
	}
	store, err := b.clone(g.store)
	if err != nil {
		return usage{}, err
	}
	return b.build(ctx, store, "events", g.logs, "--sync")
}

// limitedTwelve prints the times of the twelve queries on each store, and returns their geometric means.
func (b *bench) limitedTwelve(ctx context.Context, title string, stores ...labelled) ([]time.Duration, error) {
	return b.compareTimes(title, stores, func(store int, sql string) (time.Duration, error) {
		run, err := b.limited(ctx, stores[store].store, sql)
		return run.took(), err
	})
}
