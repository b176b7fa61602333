package main

import (
	"context"
	"fmt"
	"time"

	"github.com/glimpse/glimpse/query"
)

const usualBound = 0.05

func bounded(sql string, bound float64) string {
	return sql + " WITH ERROR " + percent(bound) + " CONFIDENCE 95%"
}

// peer is another way to answer the twelve queries.
type peer struct {
	name  string
	times []time.Duration
}

func (b *bench) duckDBExact(ctx context.Context, d dataSet) (_ []time.Duration, err error) {
	if b.duckdbTimes == nil {
		b.duckdbTimes, err = b.timeDuckDB(ctx, d.duckdb, "", twelve...)
	}
	return b.duckdbTimes, err
}

func (b *bench) peers(ctx context.Context, d dataSet) ([]peer, error) {
	exact, err := b.duckDBExact(ctx, d)
	if err != nil {
		return nil, err
	}
	// A temporary table lives in memory, and hides the stored one of its name.
	sample, err := b.timeDuckDB(ctx, d.duckdb, "CREATE TEMP TABLE events AS FROM events USING SAMPLE 1% (bernoulli, 1);", twelve...)
	if err != nil {
		return nil, err
	}
	peers := []peer{{"DuckDB exact", exact}, {"DuckDB, 1% sample", sample}}
	if b.clickhouse == "" {
		fmt.Fprintln(b.out, "\nClickHouse is skipped: GLIMPSE_TEST_CLICKHOUSE is not set.")
		return peers, nil
	}
	version, times, err := b.timeClickHouse(ctx, d.parquet, twelve)
	return append(peers, peer{"ClickHouse " + version + ", SAMPLE 0.01", times}), err
}

// beside gives a peer's time, and how many times glimpse's that is.
func beside(peer, own time.Duration) string { return duration(peer) + " (" + ratio(peer, own) + ")" }

func (b *bench) sampled(ctx context.Context) error {
	d, db, err := b.openEvents(ctx, b.rows)
	if err != nil {
		return err
	}
	defer db.Close()
	peers, err := b.peers(ctx, d)
	if err != nil {
		return err
	}
	for _, bound := range []float64{usualBound, 0.01} {
		if err := b.sampledAt(ctx, d, db, bound, peers); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) sampledAt(ctx context.Context, d dataSet, db *query.DB, bound float64, peers []peer) error {
	columns := []string{"Query", "Source", "Rows read", "ns a row", "Worst error", "Cells in bound", "glimpse"}
	for _, p := range peers {
		columns = append(columns, p.name)
	}
	t := b.table(fmt.Sprintf("The twelve queries at %s/95%%, %s rows", percent(bound), count(b.rows)), columns...)
	row := func(name, source string, took time.Duration, read int64, a accuracy, of func(peer) time.Duration) {
		cells := []string{name, source, count(read), digits(float64(took) / float64(read)), a.worst(), outOf(a.within(bound), len(a.errors)), duration(took)}
		for _, p := range peers {
			cells = append(cells, beside(of(p), took))
		}
		t.row(cells...)
	}
	var times []time.Duration
	var reads []int64
	var all accuracy
	for i, sql := range twelve {
		truth, err := b.answer(ctx, d.duckdb, sql)
		if err != nil {
			return err
		}
		took, s, err := b.timeQuery(ctx, db, bounded(sql, bound))
		if err != nil {
			return err
		}
		plan := s.last().Plan
		row(queryName(i), plan.Source, took, plan.RowsRead, compare(truth, s.last()), func(p peer) time.Duration { return p.times[i] })
		times, reads = append(times, took), append(reads, plan.RowsRead)
		all.add(truth, s.last())
	}
	row("Geometric mean", "", geometricMean(times), geometricMean(reads), all, func(p peer) time.Duration { return geometricMean(p.times) })
	return nil
}

func (b *bench) exact(ctx context.Context) error {
	d, db, err := b.openEvents(ctx, b.rows)
	if err != nil {
		return err
	}
	defer db.Close()
	duck, err := b.duckDBExact(ctx, d)
	if err != nil {
		return err
	}
	t := b.table("The twelve queries exactly, "+count(b.rows)+" rows", "Query", "Rows read", "Worst error", "glimpse", "DuckDB", "glimpse ÷ DuckDB")
	var times []time.Duration
	for i, sql := range twelve {
		truth, err := b.answer(ctx, d.duckdb, sql)
		if err != nil {
			return err
		}
		took, s, err := b.timeQuery(ctx, db, sql)
		if err != nil {
			return err
		}
		t.row(queryName(i), count(s.last().Plan.RowsRead), compare(truth, s.last()).worst(), duration(took), duration(duck[i]), ratio(took, duck[i]))
		times = append(times, took)
	}
	own, peer := geometricMean(times), geometricMean(duck)
	t.row("Geometric mean", "", "", duration(own), duration(peer), ratio(own, peer))
	return nil
}

func (b *bench) fallback(ctx context.Context) error {
	_, db, err := b.openEvents(ctx, b.rows)
	if err != nil {
		return err
	}
	defer db.Close()
	t := b.table("Queries that fall back, "+count(b.rows)+" rows", "Cause", "Source", "Rows read", "With the clause", "Exact", "Ratio")
	for _, c := range []struct {
		cause, sql string
		bound      float64
	}{
		{"A bound of 0.001%", twelve[0], 0.00001},
		{"One rare user, in no column set", "SELECT avg(latency_ms) FROM events WHERE user_id = 100000", usualBound},
	} {
		with, without := &statement{db: db, sql: bounded(c.sql, c.bound)}, &statement{db: db, sql: c.sql}
		times, err := b.medians(with.trial(ctx), without.trial(ctx))
		if err != nil {
			return err
		}
		plan := with.last().Plan
		t.row(c.cause, plan.Source, count(plan.RowsRead), duration(times[0]), duration(times[1]), ratio(times[0], times[1]))
	}
	return nil
}

func (b *bench) process(ctx context.Context) error {
	d, err := b.events(ctx, b.rows)
	if err != nil {
		return err
	}
	store, err := b.clone(d.store) // the command logs its workload there
	if err != nil {
		return err
	}
	trials := []trial{processTrial(ctx, b.duckdb, "-c", "SELECT 1")}
	for _, sql := range twelve {
		trials = append(trials, processTrial(ctx, b.binary, "query", "--store", store, bounded(sql, usualBound)))
	}
	times, err := b.medians(trials...)
	if err != nil {
		return err
	}
	duck, own := times[0], times[1:]
	t := b.table("One query at 5%/95% as a whole process, "+count(b.rows)+" rows", "Query", "glimpse", "DuckDB's `SELECT 1`")
	for i, took := range own {
		t.row(queryName(i), duration(took), beside(duck, took))
	}
	t.row("Geometric mean", duration(geometricMean(own)), beside(duck, geometricMean(own)))
	return nil
}

func (b *bench) growth(ctx context.Context) error {
	var stores []labelled
	for _, rows := range []int64{b.fewerRows(), b.rows} {
		d, err := b.events(ctx, rows)
		if err != nil {
			return err
		}
		stores = append(stores, labelled{count(rows) + " rows", d.store})
	}
	return b.compareStores(ctx, "Latency at 5%/95% as the table grows", stores...)
}

type labelled struct{ label, store string }

// compareStores times the twelve queries on each store, against the first.
func (b *bench) compareStores(ctx context.Context, title string, stores ...labelled) error {
	var dbs []*query.DB
	for _, s := range stores {
		db, err := open(ctx, s.store, query.Options{})
		if err != nil {
			return err
		}
		defer db.Close()
		dbs = append(dbs, db)
	}
	_, err := b.compareTimes(title, stores, func(store int, sql string) (time.Duration, error) {
		took, _, err := b.timeQuery(ctx, dbs[store], sql)
		return took, err
	})
	return err
}

// compareTimes prints each store's time for the twelve queries, and returns the geometric means.
func (b *bench) compareTimes(title string, stores []labelled, timeOf func(store int, sql string) (time.Duration, error)) (means []time.Duration, err error) {
	columns := []string{"Query"}
	for _, s := range stores {
		columns = append(columns, s.label)
	}
	t := b.table(title, columns...)
	row := func(name string, times []time.Duration) {
		cells := []string{name, duration(times[0])}
		for _, took := range times[1:] {
			cells = append(cells, beside(took, times[0]))
		}
		t.row(cells...)
	}
	byStore := make([][]time.Duration, len(stores))
	for i, sql := range twelve {
		times := make([]time.Duration, len(stores))
		for s := range stores {
			if times[s], err = timeOf(s, bounded(sql, usualBound)); err != nil {
				return nil, err
			}
			byStore[s] = append(byStore[s], times[s])
		}
		row(queryName(i), times)
	}
	for _, times := range byStore {
		means = append(means, geometricMean(times))
	}
	row("Geometric mean", means)
	return means, nil
}
