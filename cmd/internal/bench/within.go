package main

import (
	"context"
	"fmt"
	"time"

	"github.com/glimpse/glimpse/query"
)

func (b *bench) within(ctx context.Context) error {
	d, db, err := b.openEvents(ctx, b.rows)
	if err != nil {
		return err
	}
	defer db.Close()
	t := b.table("The twelve queries under WITHIN, "+count(b.rows)+" rows", "Deadline", "Runs ended by 1.1×", "Median time", "95th percentile", "Longest",
		"Median rows read", "Exact runs", "Mean error", "Intervals that hold", "Groups unmatched")
	for _, deadline := range []time.Duration{10 * time.Millisecond, 100 * time.Millisecond, time.Second} {
		var runs timedRuns
		for _, sql := range twelve {
			truth, err := b.answer(ctx, d.duckdb, sql)
			if err != nil {
				return err
			}
			if err := runs.add(ctx, db, sql, truth, deadline, min(b.runs, max(2, int(time.Second/deadline)))); err != nil {
				return err
			}
		}
		late := func(q float64) string { return beside(quantile(runs.times, q), deadline) }
		t.row(duration(deadline), outOf(runs.punctual, len(runs.times)), late(0.5), late(0.95), late(1), count(quantile(runs.reads, 0.5)),
			outOf(runs.exact, len(runs.times)), percent(runs.errors/float64(len(runs.times))), outOf(runs.covered, runs.cells), count(int64(runs.strays)))
	}
	return nil
}

// timedRuns gathers the runs under one deadline.
type timedRuns struct {
	times                                   []time.Duration
	reads                                   []int64
	punctual, exact, cells, covered, strays int
	errors                                  float64 // the sum of each run's mean
}

// add counts every run, the first too: a deadline holds whether or not the query is warm.
func (r *timedRuns) add(ctx context.Context, db *query.DB, sql string, truth answer, deadline time.Duration, runs int) error {
	sql += fmt.Sprintf(" WITHIN %d MILLISECONDS", deadline.Milliseconds())
	for range runs {
		start := time.Now()
		result, err := db.Query(ctx, sql)
		took := time.Since(start)
		if err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
		r.times, r.reads = append(r.times, took), append(r.reads, result.Plan.RowsRead)
		if took <= deadline+deadline/10 {
			r.punctual++
		}
		a := compare(truth, result)
		if a.strays == 0 && a.mean() == 0 {
			r.exact++
		}
		r.cells, r.covered, r.strays, r.errors = r.cells+len(a.errors), r.covered+a.covered, r.strays+a.strays, r.errors+a.mean()
	}
	return nil
}
