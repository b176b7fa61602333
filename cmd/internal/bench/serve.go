package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// served is a glimpse serve process.
type served struct {
	process        *exec.Cmd
	http, postgres string
}

func (b *bench) serve(ctx context.Context, store string) (*served, error) {
	s := &served{process: exec.CommandContext(ctx, b.binary, "serve", "--store", store, "--postgres", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-workload=false")}
	s.process.Stderr = os.Stderr
	out, err := s.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(out)
	for _, address := range []*string{&s.http, &s.postgres} {
		if !lines.Scan() {
			return nil, fmt.Errorf("glimpse serve did not start: %w", s.process.Wait())
		}
		*address = lines.Text()[strings.LastIndex(lines.Text(), " ")+1:]
	}
	return s, nil
}

func (s *served) stop() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

// connect returns a connection that lasts as long as the server.
func (s *served) connect(ctx context.Context) (*pgx.Conn, error) {
	return pgx.Connect(ctx, s.postgres+"?user=bench&sslmode=disable")
}

func (b *bench) serveEvents(ctx context.Context) (*served, error) {
	d, err := b.events(ctx, b.rows)
	if err != nil {
		return nil, err
	}
	return b.serve(ctx, d.store)
}

// scaled cuts a time that suits 100M rows to the size of this run.
func (b *bench) scaled(full time.Duration) time.Duration {
	return max(100*time.Millisecond, time.Duration(float64(full)*min(1, float64(b.rows)/1e8)))
}

// fetch takes the time to read and decode a whole result.
func fetch(ctx context.Context, conn *pgx.Conn, sql string, mode pgx.QueryExecMode) (time.Duration, error) {
	start := time.Now()
	rows, _ := conn.Query(ctx, sql, mode)
	_, err := pgx.CollectRows(rows, pgx.CollectableRow.Values)
	return time.Since(start), err
}

// post returns how much longer an answer took than the server says.
func (s *served) post(sql string) (time.Duration, error) {
	request, _ := json.Marshal(map[string]string{"sql": sql})
	start := time.Now()
	response, err := http.Post(s.http+"/query", "application/json", bytes.NewReader(request))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	took := time.Since(start)
	var answer struct {
		Elapsed float64 `json:"elapsed_ms"`
	}
	if err != nil || json.Unmarshal(body, &answer) != nil || response.StatusCode != http.StatusOK {
		return 0, errors.Join(err, fmt.Errorf("%s: %s", response.Status, body))
	}
	return took - time.Duration(answer.Elapsed*float64(time.Millisecond)), nil
}

// wire sets each query's time at a client against its time in the library. HTTP's answers tell the latter themselves.
func (b *bench) wire(ctx context.Context) error {
	d, db, err := b.openEvents(ctx, b.rows)
	if err != nil {
		return err
	}
	defer db.Close()
	s, err := b.serve(ctx, d.store)
	if err != nil {
		return err
	}
	defer s.stop()
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	var inLibrary []time.Duration
	var added [3][]time.Duration
	for _, sql := range twelve {
		sql = bounded(sql, usualBound)
		times, err := b.mediansApart((&statement{db: db, sql: sql}).trial(ctx),
			func() (time.Duration, error) { return fetch(ctx, conn, sql, pgx.QueryExecModeSimpleProtocol) },
			func() (time.Duration, error) { return fetch(ctx, conn, sql, pgx.QueryExecModeCacheStatement) },
			func() (time.Duration, error) { return s.post(sql) })
		if err != nil {
			return err
		}
		inLibrary = append(inLibrary, times[0])
		for i, more := range []time.Duration{times[1] - times[0], times[2] - times[0], times[3]} {
			added[i] = append(added[i], more)
		}
	}
	t := b.table(fmt.Sprintf("What the wire adds to the twelve queries, %s rows", count(b.rows)), "Protocol", "Median query in the library", "Median added", "Most added")
	for i, name := range []string{"PostgreSQL, simple", "PostgreSQL, prepared", "HTTP"} {
		t.row(name, duration(quantile(inLibrary, 0.5)), duration(quantile(added[i], 0.5)), duration(slices.Max(added[i])))
	}
	return nil
}

// load has each client ask the twelve queries in turn for a while. It returns every latency, and the queries a second.
func (s *served) load(ctx context.Context, clients int, length time.Duration) (latencies []time.Duration, rate float64, err error) {
	conns := make([]*pgx.Conn, clients)
	for i := range conns {
		if conns[i], err = s.connect(ctx); err != nil {
			return nil, 0, err
		}
		defer conns[i].Close(ctx)
	}
	each := make([][]time.Duration, clients)
	var group errgroup.Group
	start := time.Now()
	for i, conn := range conns {
		group.Go(func() error {
			for next := i; next == i || time.Since(start) < length; next++ {
				took, err := fetch(ctx, conn, bounded(twelve[next%len(twelve)], usualBound), pgx.QueryExecModeCacheStatement)
				if err != nil {
					return err
				}
				each[i] = append(each[i], took)
			}
			return nil
		})
	}
	err = group.Wait()
	latencies = slices.Concat(each...)
	return latencies, float64(len(latencies)) / time.Since(start).Seconds(), err
}

func (s *served) warm(ctx context.Context) error {
	_, _, err := s.load(ctx, len(twelve), 0)
	return err
}

func (b *bench) clients(ctx context.Context) error {
	s, err := b.serveEvents(ctx)
	if err != nil {
		return err
	}
	defer s.stop()
	if err := s.warm(ctx); err != nil {
		return err
	}
	t := b.table(fmt.Sprintf("Many clients, %s rows", count(b.rows)), "Clients", "Queries a second", "Against one client", "Median", "99th percentile")
	var alone float64
	for _, clients := range []int{1, 8, 64} {
		latencies, rate, err := s.load(ctx, clients, b.scaled(10*time.Second))
		if err != nil {
			return err
		}
		if clients == 1 {
			alone = rate
		}
		t.row(fmt.Sprint(clients), digits(rate), digits(rate/alone)+"×", duration(quantile(latencies, 0.5)), duration(quantile(latencies, 0.99)))
	}
	return nil
}

// besideScan repeats one exact scan for as long as it measures the sampled queries.
func (b *bench) besideScan(ctx context.Context) error {
	s, err := b.serveEvents(ctx)
	if err != nil {
		return err
	}
	defer s.stop()
	scanner, err := s.connect(ctx)
	if err = errors.Join(err, s.warm(ctx)); err != nil {
		return err
	}
	idle, _, err := s.load(ctx, 1, b.scaled(10*time.Second))
	if err != nil {
		return err
	}
	scanning, stop := context.WithCancel(ctx)
	defer stop()
	var group errgroup.Group
	group.Go(func() (err error) {
		for err == nil && scanning.Err() == nil {
			_, err = fetch(ctx, scanner, "SELECT city, avg(latency_ms), sum(bytes) FROM events WHERE path LIKE '/api/%' GROUP BY city", pgx.QueryExecModeCacheStatement)
		}
		return err
	})
	busy, _, err := s.load(ctx, 1, b.scaled(20*time.Second))
	stop()
	if err = errors.Join(err, group.Wait()); err != nil {
		return err
	}
	t := b.table(fmt.Sprintf("Sampled queries beside an exact scan, %s rows", count(b.rows)), "Latency", "Idle", "Beside the scan", "Ratio")
	for i, q := range []float64{0.5, 0.99} {
		t.row([]string{"Median", "99th percentile"}[i], duration(quantile(idle, q)), duration(quantile(busy, q)), ratio(quantile(busy, q), quantile(idle, q)))
	}
	return nil
}
