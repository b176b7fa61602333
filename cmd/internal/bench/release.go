package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// version is a binary, with the store of the events that it has built.
type version struct {
	*bench
	store string
}

// release times the twelve queries in an earlier binary and in this one.
func (b *bench) release(ctx context.Context) error {
	if b.earlier == "" {
		fmt.Fprintln(b.out, "\nThe earlier release is skipped: --earlier is not given.")
		return nil
	}
	d, err := b.events(ctx, b.rows)
	if err != nil {
		return err
	}
	earlier := version{new(*b), filepath.Join(b.cache, fmt.Sprintf("events-%d.earlier.store", b.rows))}
	earlier.binary = b.earlier
	if _, err := earlier.build(ctx, earlier.store, "events", d.parquet, eventsFlags...); err != nil {
		return err
	}
	t := b.table("The twelve queries against an earlier release, "+count(b.rows)+" rows", "Measure", "Now", "Earlier")
	for _, m := range []struct {
		name  string
		times func(version) ([]time.Duration, error)
	}{
		{"At 5%, warm", func(v version) ([]time.Duration, error) {
			return v.warmTimes(ctx, boundedAll(twelve, usualBound), b.runs)
		}},
		{"At 1%, warm", func(v version) ([]time.Duration, error) {
			return v.warmTimes(ctx, boundedAll(twelve, 0.01), min(b.runs, 9))
		}},
		{"At 5%, first run", func(v version) ([]time.Duration, error) { return v.firstTimes(ctx) }},
		{"Exactly", func(v version) ([]time.Duration, error) { return v.warmTimes(ctx, twelve, min(b.runs, 3)) }},
	} {
		before, err := m.times(earlier)
		if err != nil {
			return err
		}
		now, err := m.times(version{b, d.store})
		if err != nil {
			return err
		}
		t.row(m.name, duration(geometricMean(now)), beside(geometricMean(before), geometricMean(now)))
		t.row("The slowest of them", duration(slices.Max(now)), beside(slices.Max(before), slices.Max(now)))
	}
	return nil
}

func boundedAll(queries []string, bound float64) (all []string) {
	for _, sql := range queries {
		all = append(all, bounded(sql, bound))
	}
	return all
}

// warmTimes returns the median of so many runs of each query, after one more, all in one process.
func (v version) warmTimes(ctx context.Context, queries []string, runs int) (medians []time.Duration, _ error) {
	var script []string
	for _, sql := range queries {
		script = append(script, slices.Repeat([]string{sql}, 1+runs)...)
	}
	all, err := v.runScript(ctx, v.store, script)
	for own := range slices.Chunk(all, 1+runs) {
		var times []time.Duration
		for _, run := range own[1:] {
			times = append(times, run.took())
		}
		medians = append(medians, quantile(times, 0.5))
	}
	return medians, err
}

// firstTimes returns each query's median over processes that run the twelve once each.
func (v version) firstTimes(ctx context.Context) (medians []time.Duration, _ error) {
	times := make([][]time.Duration, len(twelve))
	for range v.runs {
		runs, err := v.runScript(ctx, v.store, boundedAll(twelve, usualBound))
		if err != nil {
			return nil, err
		}
		for i, run := range runs {
			times[i] = append(times[i], run.took())
		}
	}
	for _, own := range times {
		medians = append(medians, quantile(own, 0.5))
	}
	return medians, nil
}
