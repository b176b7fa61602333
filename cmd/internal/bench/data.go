package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/query"
	files "github.com/glimpse/glimpse/testdata/bench"
)

const asParquet = "FORMAT parquet, COMPRESSION zstd"

// A new table of many fewer rows is refused: the smallest samples of eventsFlags outgrow their budget.
const leastRows = 60_000

// fewerRows is the size of the smaller events table.
func (b *bench) fewerRows() int64 { return max(b.rows/10, leastRows) }

// eventsFlags are the options that queries.sql names.
var eventsFlags = strings.Fields("--strata country --strata country,city --strata customer_id --strata os,status --budget 50%")

// queriesOf returns the queries of a file that has one a line.
func queriesOf(text string) (queries []string) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "--") {
			queries = append(queries, strings.TrimRight(line, ";\r\n"))
		}
	}
	return queries
}

var twelve = queriesOf(files.Queries)

// cached returns the path of a file or folder in the cache, which appears there only when complete.
func (b *bench) cached(name string, create func(path string) error) (string, error) {
	path := filepath.Join(b.cache, name)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	b.log.Print("generating ", name)
	partial := filepath.Join(b.scratch, filepath.Base(name))
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), create(partial)); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

// generate returns the DuckDB database that a script makes for a number of rows.
func (b *bench) generate(ctx context.Context, name, script string, rows int64) (string, error) {
	return b.cached(fmt.Sprintf("%s-%d.duckdb", name, rows), func(path string) error {
		_, err := b.script(ctx, path, fmt.Sprintf("SET VARIABLE n = %d;\n%s", rows, script))
		return err
	})
}

// export returns the file that DuckDB's COPY makes of a query.
func (b *bench) export(ctx context.Context, database, sql, name, options string) (string, error) {
	return b.cached(name, func(path string) error {
		_, err := b.script(ctx, ":memory:", fmt.Sprintf("ATTACH %s AS source (READ_ONLY); USE source; COPY (%s) TO %s (%s)", quoted(database), sql, quoted(path), options))
		return err
	})
}

// dataSet is the events table at one size: the paths of its forms.
type dataSet struct{ duckdb, parquet, store string }

// eventFiles does not build the store.
func (b *bench) eventFiles(ctx context.Context, rows int64) (d dataSet, err error) {
	name := fmt.Sprintf("events-%d", rows)
	d.store = filepath.Join(b.cache, name+".store")
	if d.duckdb, err = b.generate(ctx, "events", files.Events, rows); err == nil {
		d.parquet, err = b.export(ctx, d.duckdb, "FROM events", name+".parquet", asParquet)
	}
	return d, err
}

func (b *bench) events(ctx context.Context, rows int64) (dataSet, error) {
	d, err := b.eventFiles(ctx, rows)
	if err != nil {
		return d, err
	}
	return d, b.update(d.store, func() error {
		_, err := b.build(ctx, d.store, "events", d.parquet, eventsFlags...)
		return err
	})
}

// update brings a cached store up to date, once a run. A build that has nothing to change returns at once.
func (b *bench) update(store string, build func() error) error {
	if b.stores[store] {
		return nil
	}
	b.log.Print("updating ", filepath.Base(store))
	if b.rebuild {
		if err := os.RemoveAll(store); err != nil {
			return err
		}
	}
	err := build()
	b.stores[store] = err == nil
	return err
}

func (b *bench) build(ctx context.Context, store, table, source string, flags ...string) (usage, error) {
	return execute(ctx, b.binary, slices.Concat([]string{"build", table, source, "--store", store, "--seed", "1"}, flags)...)
}

// clone returns a copy of a store that may be written to. Links will do, as a store's files never change.
func (b *bench) clone(store string) (string, error) {
	clone, err := os.MkdirTemp(b.scratch, "store-")
	if err != nil {
		return "", err
	}
	return clone, fs.WalkDir(os.DirFS(store), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(clone, name), 0o777)
		}
		return os.Link(filepath.Join(store, name), filepath.Join(clone, name))
	})
}

func open(ctx context.Context, path string, options query.Options) (*query.DB, error) {
	store, err := blobs.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return query.Open(ctx, store, options)
}

// openEvents returns a DB that the caller must close.
func (b *bench) openEvents(ctx context.Context, rows int64) (dataSet, *query.DB, error) {
	d, err := b.events(ctx, rows)
	if err != nil {
		return d, nil, err
	}
	db, err := open(ctx, d.store, query.Options{})
	return d, db, err
}
