package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/glimpse/glimpse/query"
)

// buildStream builds one year of the events and then ten, from a pipe, and keeps only their samples.
func (b *bench) buildStream(ctx context.Context) error {
	d, err := b.eventFiles(ctx, b.rows)
	if err != nil {
		return err
	}
	t := b.table("Build from a stream with `--keep samples`", "Rows", "Time, with DuckDB's writing", "glimpse's CPU", "Peak memory")
	var stores []labelled
	var dbs []*query.DB
	for _, years := range []int64{1, 10} {
		store := filepath.Join(b.scratch, fmt.Sprintf("stream-%d.store", years))
		used, err := b.streamYears(ctx, d, years, store)
		if err != nil {
			return err
		}
		t.row(count(years*b.rows), duration(used.wall), duration(used.cpu), size(used.peakBytes))
		db, err := open(ctx, store, query.Options{Fallback: query.FallbackBest}) // a stream cannot be read again
		if err != nil {
			return err
		}
		defer db.Close()
		stores, dbs = append(stores, labelled{count(years*b.rows) + " rows", store}), append(dbs, db)
	}
	_, err = b.compareTimes("Latency at 5%/95% on those samples", stores, func(store int, sql string) (time.Duration, error) {
		took, _, err := b.timeQuery(ctx, dbs[store], sql)
		return took, err
	})
	return err
}

// streamYears pipes the events into a build, once for each year up to their own. Drawing new values would take longer than the build.
func (b *bench) streamYears(ctx context.Context, d dataSet, years int64, store string) (usage, error) {
	var selects []string
	for back := years - 1; back >= 0; back-- {
		selects = append(selects, fmt.Sprintf("SELECT * REPLACE (ts - to_days(%d) AS ts) FROM events", 365*back))
	}
	// DuckDB would hold rows back to keep their order, and ten years do not fit in memory.
	writer := exec.CommandContext(ctx, b.duckdb, "-no-init", "-bail", "-readonly", d.duckdb, "-c",
		"SET preserve_insertion_order = false; COPY ("+strings.Join(selects, " UNION ALL ")+") TO '/dev/stdout' (FORMAT parquet)")
	writer.Stderr = b.log.Writer()
	rows, err := writer.StdoutPipe()
	if err != nil {
		return usage{}, err
	}
	if err := writer.Start(); err != nil {
		return usage{}, err
	}
	// Every size gets about half the bytes of one year, as the samples of a larger table need be no larger.
	flags := []string{"--store", store, "--seed", "1", "--keep", "samples", "--temp-dir", b.scratch, "--budget", fmt.Sprint(max(7*b.rows/1000, 1000), "KB")}
	build := exec.CommandContext(ctx, b.binary, slices.Concat([]string{"build", "events", "-"}, eventsFlags, flags)...)
	build.Stdin = rows
	used, err := measure(build)
	return used, errors.Join(err, rows.Close(), writer.Wait())
}
