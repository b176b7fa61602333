package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
)

// warm reads a file into the page cache, and returns its size.
func warm(path string) (bytes int64, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(io.Discard, file)
}

// fullBuild builds the cached store from nothing, once a run.
func (b *bench) fullBuild(ctx context.Context, rows int64) (dataSet, usage, error) {
	d, err := b.eventFiles(ctx, rows)
	if used, done := b.builds[rows]; done || err != nil {
		return d, used, err
	}
	if _, err := warm(d.parquet); err != nil {
		return d, usage{}, err
	}
	if err := os.RemoveAll(d.store); err != nil {
		return d, usage{}, err
	}
	used, err := b.build(ctx, d.store, "events", d.parquet, eventsFlags...)
	if err == nil {
		b.builds[rows], b.stores[d.store] = used, true
	}
	return d, used, err
}

// plainLoad has DuckDB load a file into a new database on disk.
func (b *bench) plainLoad(ctx context.Context, source string) (usage, error) {
	database := filepath.Join(b.scratch, "load.duckdb")
	defer os.Remove(database)
	return b.script(ctx, database, "CREATE TABLE events AS FROM "+quoted(source))
}

func eventsTable(ctx context.Context, path string) (*catalog.Table, error) {
	store, err := blobs.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	manifest, err := catalog.Load(ctx, store)
	if err != nil {
		return nil, err
	}
	return manifest.Table("events"), nil
}

// storedBytes returns the size of a table's base rows, and of its other files.
func storedBytes(table *catalog.Table) (base, samples int64) {
	for _, segment := range table.Segments {
		for _, file := range segment.Files() {
			samples += file.Bytes
		}
		base += segment.Base.Bytes
	}
	return base, samples - base
}

func (b *bench) buildParquet(ctx context.Context) error {
	t := b.table("Build from Parquet with four column sets", "Rows", "glimpse", "CPU", "Peak memory", "DuckDB's load", "Its peak memory",
		"glimpse ÷ DuckDB", "Base rows", "zstd Parquet", "Base ÷ Parquet", "Samples")
	var builds, loads []usage
	for _, rows := range []int64{b.fewerRows(), b.rows} {
		d, own, err := b.fullBuild(ctx, rows)
		if err != nil {
			return err
		}
		parquet, err := warm(d.parquet)
		if err != nil {
			return err
		}
		duck, err := b.plainLoad(ctx, d.parquet)
		if err != nil {
			return err
		}
		table, err := eventsTable(ctx, d.store)
		if err != nil {
			return err
		}
		base, samples := storedBytes(table)
		t.row(count(rows), duration(own.wall), duration(own.cpu), size(own.peakBytes), duration(duck.wall), size(duck.peakBytes),
			ratio(own.wall, duck.wall), size(base), size(parquet), ratio(base, parquet), size(samples))
		builds, loads = append(builds, own), append(loads, duck)
	}
	t.row("Growth", ratio(builds[1].wall, builds[0].wall), ratio(builds[1].cpu, builds[0].cpu), ratio(builds[1].peakBytes, builds[0].peakBytes),
		ratio(loads[1].wall, loads[0].wall), ratio(loads[1].peakBytes, loads[0].peakBytes), "", "", "", "", "")
	return nil
}

func (b *bench) buildCSV(ctx context.Context) error {
	rows := b.fewerRows()
	d, err := b.eventFiles(ctx, rows)
	if err != nil {
		return err
	}
	source, err := b.export(ctx, d.duckdb, "FROM events", fmt.Sprintf("events-%d.csv", rows), "FORMAT csv")
	if err != nil {
		return err
	}
	bytes, err := warm(source)
	if err != nil {
		return err
	}
	own, err := b.build(ctx, filepath.Join(b.scratch, "csv.store"), "events", source, eventsFlags...)
	if err != nil {
		return err
	}
	duck, err := b.plainLoad(ctx, source)
	if err != nil {
		return err
	}
	perSecond := func(n int64) int64 { return int64(float64(n) / own.wall.Seconds()) }
	t := b.table("Build from CSV with four column sets", "Rows", "File", "glimpse", "Rows a second", "Bytes a second", "Peak memory", "DuckDB's load", "glimpse ÷ DuckDB")
	t.row(count(rows), size(bytes), duration(own.wall), count(perSecond(rows)), size(perSecond(bytes)), size(own.peakBytes), duration(duck.wall), ratio(own.wall, duck.wall))
	return nil
}

func (b *bench) buildAppend(ctx context.Context) error {
	more, err := b.eventFiles(ctx, b.rows/100)
	if err != nil {
		return err
	}
	d, full, err := b.fullBuild(ctx, b.rows)
	if err != nil {
		return err
	}
	times, err := b.medians(func() (time.Duration, error) {
		store, err := b.clone(d.store)
		if err != nil {
			return 0, err
		}
		used, err := b.build(ctx, store, "events", more.parquet, "--append")
		return used.wall, err
	})
	if err != nil {
		return err
	}
	t := b.table("Appending 1%", "Rows", "Rows added", "Append", "Full build", "Share")
	t.row(count(b.rows), count(b.rows/100), duration(times[0]), duration(full.wall), percent(float64(times[0])/float64(full.wall)))
	return nil
}
