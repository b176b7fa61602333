package server_test

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server"
)

const runningNow = "glimpse_statements_running"

// begin sends a query without waiting for its answer.
func begin(t *testing.T, conn *pgx.Conn, sql string) <-chan string {
	answer := make(chan string, 1)
	go func() { answer <- ask(t, conn, sql) }()
	return answer
}

func TestConcurrentCancelEndsOneStatement(t *testing.T) {
	r := start(t, func(o *server.Options) { o.Limits.Connections = 2 })
	conn, other := r.connect(), r.connect()
	_, err := r.dial("sslmode=disable")
	equal(t, "a connection past the limit", codeOf(err), "53300")

	answer := begin(t, conn, endless)
	r.awaitMetric(runningNow, 1)
	check(t, conn.PgConn().CancelRequest(t.Context()))
	equal(t, "cancelled by its key", <-answer, "57014")

	answer = begin(t, conn, endless)
	r.awaitMetric(runningNow, 1)
	equal(t, "pg_cancel_backend", ask(t, other, fmt.Sprintf("SELECT pg_cancel_backend(%d)", conn.PgConn().PID())), "t")
	equal(t, "cancelled by another connection", <-answer, "57014")
	script(t, conn, [2]string{"SET statement_timeout = 30;" + endless, "57014"}, [2]string{"SELECT 1", "1"})
}

func TestServersTimeLimitCannotBeRaised(t *testing.T) {
	r := start(t, func(o *server.Options) { o.Limits.StatementTime = 50 * time.Millisecond })
	script(t, r.connect(), [2]string{"SET statement_timeout = '1h';" + endless, "57014"})
	status, _ := r.request("POST /query", `{"sql": "`+endless+`"}`)
	equal(t, "over HTTP", status, http.StatusGatewayTimeout)
}

func TestConcurrentVanishedClientsFreeTheirStatements(t *testing.T) {
	r := start(t)
	busy, stalled, suspended := r.raw(), r.raw(), r.raw()
	busy.expect("", &pgproto3.Parse{Query: endless}, bind, execute, endBatch)
	stalled.expect("RowDescription", &pgproto3.Query{String: "SELECT a.city FROM events a, events b"})
	suspended.expect(`ParseComplete BindComplete "0" PortalSuspended`, &pgproto3.Parse{Query: "SELECT id FROM events"}, bind, &pgproto3.Execute{MaxRows: 1}, flush)
	overHTTP, err := net.Dial("tcp", strings.TrimPrefix(r.HTTPURL, "http://"))
	check(t, err)
	body := `{"sql": "` + endless + `"}`
	fmt.Fprintf(overHTTP, "POST /query HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	r.awaitMetric(runningNow, 2)
	for _, conn := range []net.Conn{busy, stalled, suspended, overHTTP} {
		conn.Close()
	}
	r.awaitMetric(`glimpse_statements_total{code="57014",protocol="postgres"}`, 3)
	r.awaitMetric(`glimpse_statements_total{code="57014",protocol="http"}`, 1)
	r.awaitMetric(`glimpse_connections{protocol="postgres"}`, 0)
	r.awaitMetric(runningNow, 0)
}

func TestConcurrentStatementsShareOnePool(t *testing.T) {
	const sorted = "BEGIN; DECLARE c CURSOR FOR SELECT * FROM events ORDER BY x; MOVE 1 c"
	r := start(t, func(o *server.Options) { o.Query.MemoryBytes = 64 << 20 })
	var holders []*pgx.Conn
	for answer := ""; answer == ""; answer = ask(t, holders[len(holders)-1], sorted) {
		if holders = append(holders, r.connect()); len(holders) > 40 {
			t.Fatal("the pool never filled")
		}
	}
	refused := holders[len(holders)-1]
	equal(t, "while the pool is full", ask(t, refused, "ROLLBACK;"+sorted), "53200")
	for _, holder := range holders[:len(holders)-1] {
		holder.PgConn().Conn().Close()
	}
	r.awaitMetric(`glimpse_connections{protocol="postgres"}`, 1)
	equal(t, "once the others have gone", ask(t, refused, "ROLLBACK;"+sorted), "")
}

func TestSourcesAreNeverReadAgain(t *testing.T) {
	source := filepath.Join(t.TempDir(), "numbers.csv")
	rows := []byte("n\n")
	for n := range 200_000 {
		rows = fmt.Appendln(rows, n*n%1_000_003)
	}
	check(t, os.WriteFile(source, rows, 0o666))
	sampled, err := blobs.Open(t.Context(), t.TempDir())
	check(t, err)
	_, err = builder.Build(t.Context(), sampled, builder.Options{Table: "numbers", Sources: []string{source}, SamplesOnly: true, Budget: "300KB"})
	check(t, err)
	conn := startOn(t, sampled, func(o *server.Options) { o.Query.Rescan = builder.Scan }).connect()
	_, err = conn.Exec(t.Context(), "SELECT count(*) FROM numbers WHERE n % 2 = 0")
	if err == nil || !strings.Contains(err.Error(), "base rows") {
		t.Errorf("an exact answer without base rows: %v", err)
	}
	_, err = conn.Exec(t.Context(), "SELECT count(*) FROM numbers WHERE n % 2 = 0 WITH ERROR 10%")
	check(t, err)
}

// gatedStore calls before as it opens a file.
type gatedStore struct {
	blobs.Store
	before atomic.Pointer[func()]
}

func (g *gatedStore) Open(ctx context.Context, name string) (blobs.Object, error) {
	if before := g.before.Load(); before != nil {
		(*before)()
	}
	return g.Store.Open(ctx, name)
}

func TestPanicEndsOneStatement(t *testing.T) {
	gated := &gatedStore{Store: store}
	r := startOn(t, gated)
	conn := r.connect()
	gated.before.Store(new(func() { panic(fs.ErrInvalid) }))
	equal(t, "the statement", ask(t, conn, "SELECT name FROM kinds"), "XX000")
	status, _ := r.request("POST /query", `{"sql": "SELECT name FROM kinds"}`)
	equal(t, "over HTTP", status, http.StatusInternalServerError)
	gated.before.Store(nil)
	equal(t, "the next statement", ask(t, conn, "SELECT id FROM kinds"), "1\n2\n3")
	equal(t, "statements left running", r.metric(runningNow), 0)
}

func TestConcurrentShutdownLetsStatementsFinish(t *testing.T) {
	gated := &gatedStore{Store: store}
	r := startOn(t, gated)
	idle, busy, gate := r.raw(), r.connect(), make(chan struct{})
	gated.before.Store(new(func() { <-gate }))
	answer := begin(t, busy, "SELECT id FROM kinds")
	r.awaitMetric(runningNow, 1)
	go r.stop()
	idle.expect("FATAL:57P01 closed")
	close(gate)
	equal(t, "the running statement", <-answer, "1\n2\n3")
	check(t, r.stop())
}

func TestConcurrentClientsSeeWholeCommits(t *testing.T) {
	const appends, batch = 4, "n\n1\n2\n3\n"
	growing, err := blobs.Open(t.Context(), t.TempDir())
	check(t, err)
	check(t, build(growing, builder.Options{Table: "log"}, batch))
	r := startOn(t, growing)
	var clients sync.WaitGroup
	for range 4 {
		conn := r.connect()
		clients.Go(func() {
			for seen := 0; seen < 3*(appends+1); time.Sleep(2 * time.Millisecond) {
				answer := ask(t, conn, "SELECT count(*), sum(n) FROM log WHERE n % 7 > 0")
				count, _, _ := strings.Cut(answer, "|")
				rows, _ := strconv.Atoi(count)
				if rows < seen || rows%3 != 0 || answer != fmt.Sprint(rows, "|", 2*rows) {
					t.Errorf("after %d rows: %s", seen, answer)
					return
				}
				seen = rows
			}
		})
	}
	for i := range appends {
		check(t, build(growing, builder.Options{Table: "log", Append: true}, batch+strings.Repeat("\n", i+1)))
	}
	clients.Wait()
}
