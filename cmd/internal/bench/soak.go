package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/glimpse/glimpse/query"
)

const (
	soakClients = 4
	soakReports = 5
	// The exact query reads base rows of every segment that has a late day.
	soakExact   = "SELECT count(*), coalesce(sum(bytes), 0) FROM events WHERE ts >= '2025-12-30' AND cached"
	soakSampled = "SELECT count(*), sum(bytes) FROM events WHERE status = 200 AND latency_ms > 100"
)

// totals are a count and a sum.
type totals [2]int64

func readTotals(ctx context.Context, conn *pgx.Conn, sql string) (t totals, err error) {
	err = conn.QueryRow(ctx, sql).Scan(&t[0], &t[1])
	return t, err
}

// growingAnswer is a query's exact answer at the start, and what each append adds: all of them have the same rows.
type growingAnswer struct{ first, step totals }

// matches reports whether an answer lies within a share of the truth after some number of appends, from least to most.
func (g growingAnswer) matches(got totals, least, most int64, share float64) bool {
	for appends := least; appends <= most; appends++ {
		near := func(i int) bool {
			truth := g.first[i] + appends*g.step[i]
			return math.Abs(float64(got[i]-truth)) <= share*float64(truth)
		}
		if near(0) && near(1) {
			return true
		}
	}
	return false
}

// soaking is a server whose table grows while it is asked.
type soaking struct {
	*served
	exact, sampled growingAnswer
	// begun counts the appends that have started, and due those that committed over a second ago.
	begun, due     atomic.Int64
	answers, wrong atomic.Int64
}

func (b *bench) soak(ctx context.Context) error {
	batch, err := b.eventFiles(ctx, max(b.rows/10_000, 1000))
	if err != nil {
		return err
	}
	d, err := b.events(ctx, b.rows)
	if err != nil {
		return err
	}
	store, err := b.clone(d.store)
	if err != nil {
		return err
	}
	s := new(soaking)
	if s.served, err = b.serve(ctx, store); err != nil {
		return err
	}
	defer s.stop()
	if err := b.learnAnswers(ctx, s, store, batch.parquet); err != nil {
		return err
	}

	length := b.scaled(5 * time.Minute)
	group, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(ctx)
	defer stop()
	for range soakClients {
		group.Go(func() error { return s.keepAsking(ctx, running) })
	}
	group.Go(func() error { return b.keepAppending(ctx, running, s, store, batch.parquet) })
	t := b.table(fmt.Sprintf("%d clients beside appends and gc, %s rows", soakClients, count(b.rows)), "After", "Appends", "Answers", "Wrong", "Goroutines", "Heap goal", "Resident")
	for report := 1; report <= soakReports && err == nil && ctx.Err() == nil; report++ {
		time.Sleep(length / soakReports)
		var gauge func(string) int64
		if gauge, err = s.gauges(); err == nil {
			t.row(duration(length*time.Duration(report)/soakReports), count(s.begun.Load()), count(s.answers.Load()), count(s.wrong.Load()),
				count(gauge("go_goroutines")), size(gauge("go_memstats_next_gc_bytes")), size(gauge("process_resident_memory_bytes")))
		}
	}
	stop()
	if err = errors.Join(err, group.Wait()); err == nil && s.wrong.Load() > 0 {
		err = fmt.Errorf("%d answers were wrong", s.wrong.Load())
	}
	return err
}

// learnAnswers asks the table, and a table of one batch, exactly.
func (b *bench) learnAnswers(ctx context.Context, s *soaking, store, batch string) error {
	alone, err := os.MkdirTemp(b.scratch, "store-")
	if err != nil {
		return err
	}
	if _, err := b.build(ctx, alone, "events", batch); err != nil {
		return err
	}
	for path, into := range map[string][2]*totals{store: {&s.exact.first, &s.sampled.first}, alone: {&s.exact.step, &s.sampled.step}} {
		db, err := open(ctx, path, query.Options{})
		if err != nil {
			return err
		}
		defer db.Close()
		for i, sql := range []string{soakExact, soakSampled} {
			result, err := db.Query(ctx, sql)
			if err != nil {
				return err
			}
			*into[i] = totals{result.Rows[0][0].Value.Int, result.Rows[0][1].Value.Int}
		}
	}
	return nil
}

// keepAsking counts an estimate as wrong at three times its bound, which is some six standard errors.
func (s *soaking) keepAsking(ctx, running context.Context) error {
	conn, err := s.connect(ctx)
	for i := 0; err == nil && running.Err() == nil; i++ {
		sql, answer, share := bounded(soakSampled, usualBound), s.sampled, 3*usualBound
		if i%10 == 0 {
			sql, answer, share = soakExact, s.exact, 0
		}
		least := s.due.Load()
		var got totals
		if got, err = readTotals(ctx, conn, sql); err == nil && !answer.matches(got, least, s.begun.Load(), share) {
			s.wrong.Add(1)
		}
		s.answers.Add(1)
	}
	return err
}

func (b *bench) keepAppending(ctx, running context.Context, s *soaking, store, batch string) error {
	content, err := os.ReadFile(batch)
	for err == nil && running.Err() == nil {
		// A table takes a file's content only once, but standard input every time.
		build := exec.CommandContext(ctx, b.binary, "build", "events", "-", "--store", store, "--append")
		build.Stdin = bytes.NewReader(content)
		s.begun.Add(1)
		if _, err := measure(build); err != nil {
			return err
		}
		time.AfterFunc(time.Second, func() { s.due.Add(1) })
		_, err = execute(ctx, b.binary, "gc", "--store", store, "--grace", "10s")
		time.Sleep(b.scaled(2 * time.Second))
	}
	return err
}

// gauges reads the server's metrics.
func (s *served) gauges() (func(name string) int64, error) {
	response, err := http.Get(s.http + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	return func(name string) (sum int64) {
		for _, metric := range families[name].GetMetric() {
			sum += int64(metric.GetGauge().GetValue())
		}
		return sum
	}, err
}
