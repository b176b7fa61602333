package server_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

const (
	eventRows = 150_000
	// estimated is answered from a sample under a bound of 5%.
	estimated = "SELECT city, avg(x) AS mean FROM events WHERE ok GROUP BY city ORDER BY city"
	// endless takes hours.
	endless = "SELECT count(*) FROM events a, events b, events c WHERE sin(a.x + b.x + c.x) > 2"

	kinds = `id,name,score,price,ok,day,at
1,<img src=x onerror=alert(1)>,1.5,19.99,true,2024-01-31,2024-01-31 05:00:00.25
2,"O'Neil \ Åsa",-2e20,-0.05,false,1999-12-31,1999-12-31 23:59:59
3,,,,,,
`
)

// store holds the tables events and kinds. No test changes it.
var store blobs.Store

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "glimpse-server-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	if store, err = blobs.Open(context.Background(), folder); err != nil {
		log.Fatal(err)
	}
	var events strings.Builder
	events.WriteString("id,city,x,ok,day\n")
	random := rand.New(rand.NewPCG(1, 2))
	for id := range eventRows {
		city := random.IntN(3)
		fmt.Fprintf(&events, "%d,%s,%.2f,%t,2024-%02d-01\n", id, []string{"Lima", "Oslo", "Pune"}[city], float64(10*city)+50*random.Float64(), id%4 > 0, 1+id*12/eventRows)
	}
	if err := errors.Join(
		build(store, builder.Options{Table: "events", ColumnSets: []string{"city"}, Budget: "40%"}, events.String()),
		build(store, builder.Options{Table: "kinds", Types: map[string]column.Type{"price": column.Decimal(2), "score": column.Float}}, kinds),
	); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func build(store blobs.Store, o builder.Options, csv string) error {
	o.Sources, o.Stdin, o.Format, o.Seed = []string{"-"}, strings.NewReader(csv), "csv", new(uint64(1))
	_, err := builder.Build(context.Background(), store, o)
	return err
}

// running is a server on loopback.
type running struct {
	*server.Server
	t *testing.T
	// stop tells it to drain, and waits for that.
	stop func() error
}

func start(t *testing.T, changes ...func(*server.Options)) *running {
	return startOn(t, store, changes...)
}

func startOn(t *testing.T, store blobs.Store, changes ...func(*server.Options)) *running {
	t.Helper()
	loopback := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	o := server.Options{
		Postgres: loopback, HTTP: loopback, Log: screen.NewLog(screen.Plain(io.Discard, 0), false),
		Limits: service.Limits{Connections: 50, Queue: 50, StatementTime: time.Minute, IdleTime: time.Minute},
		Query:  query.Options{Workers: 2, MemoryBytes: 1 << 30},
	}
	for _, change := range changes {
		change(&o)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s, err := server.Listen(ctx, store, o)
	check(t, err)
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx) }()
	r := &running{s, t, sync.OnceValue(func() error {
		cancel()
		return <-ended
	})}
	t.Cleanup(func() {
		check(t, r.stop())
	})
	return r
}

const password = "sésame ouvre-toi"

// secured gives a server the password and a certificate for loopback.
func secured(t *testing.T) func(*server.Options) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = "test"
	signed, err := x509.CreateCertificate(cryptorand.Reader, template, template, key.Public(), key)
	check(t, err)
	leaf, err := x509.ParseCertificate(signed)
	check(t, err)
	return func(o *server.Options) {
		o.Password, o.TLS = password, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key, Leaf: leaf}}}
	}
}

func (r *running) address() string {
	return strings.TrimSuffix(strings.TrimPrefix(r.PostgresURL, "postgresql://"), "/glimpse")
}

// dial connects with settings in libpq's form.
func (r *running) dial(settings string, changes ...func(*pgx.ConnConfig)) (*pgx.Conn, error) {
	host, port, _ := net.SplitHostPort(r.address())
	config, err := pgx.ParseConfig(fmt.Sprintf("host=%s port=%s user=ada %s", host, port, settings))
	check(r.t, err)
	for _, change := range changes {
		change(config)
	}
	conn, err := pgx.ConnectConfig(r.t.Context(), config)
	if err == nil {
		r.t.Cleanup(func() { conn.PgConn().Conn().Close() })
	}
	return conn, err
}

func (r *running) connect(changes ...func(*pgx.ConnConfig)) *pgx.Conn {
	r.t.Helper()
	conn, err := r.dial("sslmode=disable", changes...)
	check(r.t, err)
	return conn
}

// ask sends a simple query, and spells its results with | between values, or its error's code.
func ask(t *testing.T, conn *pgx.Conn, sql string) string {
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Logf("%s: %v", sql, err)
		return codeOf(err)
	}
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			values := make([]string, len(row))
			for i, value := range row {
				if values[i] = string(value); value == nil {
					values[i] = "NULL"
				}
			}
			lines = append(lines, strings.Join(values, "|"))
		}
	}
	return strings.Join(lines, "\n")
}

// script holds each query, in turn on one connection, to what ask gives for it.
func script(t *testing.T, conn *pgx.Conn, steps ...[2]string) {
	t.Helper()
	for _, step := range steps {
		if got := ask(t, conn, step[0]); got != step[1] {
			t.Errorf("%s\ngot  %q\nwant %q", step[0], got, step[1])
		}
	}
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return fmt.Sprint(err)
}

// metric returns the value of one line of /metrics, or 0.
func (r *running) metric(name string) float64 {
	_, body := r.request("GET /metrics", "")
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (\S+)$`).FindStringSubmatch(body)
	if match == nil {
		return 0
	}
	value, err := strconv.ParseFloat(match[1], 64)
	check(r.t, err)
	return value
}

func (r *running) awaitMetric(name string, want float64) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); r.metric(name) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("%s stays %v, and not %v", name, r.metric(name), want)
		}
	}
}

// request takes a method and a path, and headers as names and values in turn.
func (r *running) request(line, body string, headers ...string) (status int, answer string) {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, r.HTTPURL+path, strings.NewReader(body))
	check(r.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	check(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(r.t, err)
	return response.StatusCode, string(text)
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\ngot  %v\nwant %v", what, got, want)
	}
}
