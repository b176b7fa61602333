package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/glimpse/glimpse/query"
	files "github.com/glimpse/glimpse/testdata/bench"
)

var dashboardFlags = slices.Concat(dailyFlags, strings.Fields("--key user_id --key path"))

func (b *bench) dashboardStore() string {
	return filepath.Join(b.cache, fmt.Sprintf("events-%d.dashboard.store", b.rows))
}

// buildOptions says what a time column and keys add to a build.
func (b *bench) buildOptions(ctx context.Context) error {
	d, plain, err := b.fullBuild(ctx, b.rows)
	if err != nil {
		return err
	}
	t := b.table("What options cost a build, "+count(b.rows)+" rows", "Options", "Time", "Peak memory")
	t.row("Four column sets", duration(plain.wall), size(plain.peakBytes))
	store := b.dashboardStore()
	for _, flags := range [][]string{dailyFlags, dashboardFlags} {
		if err := os.RemoveAll(store); err != nil {
			return err
		}
		used, err := b.build(ctx, store, "events", d.parquet, flags...)
		if err != nil {
			return err
		}
		t.row("And `"+strings.Join(flags[len(eventsFlags):], " ")+"`", beside(used.wall, plain.wall), size(used.peakBytes))
	}
	b.stores[store] = true
	return nil
}

// dashboard times the queries that analysts write, on the events table with a time column and keys.
func (b *bench) dashboard(ctx context.Context) error {
	d, err := b.eventFiles(ctx, b.rows)
	if err != nil {
		return err
	}
	store := b.dashboardStore()
	if err := b.update(store, func() error {
		_, err := b.build(ctx, store, "events", d.parquet, dashboardFlags...)
		return err
	}); err != nil {
		return err
	}
	db, err := open(ctx, store, query.Options{})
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
	var times []time.Duration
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
		times = append(times, took)
	}
	t.row("Geometric mean", "", "", "", "", duration(geometricMean(times)), beside(geometricMean(duck), geometricMean(times)))
	return nil
}
