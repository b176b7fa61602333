// Package clickhousetest gives tests the ClickHouse servers of .ci/clickhouse.sh.
package clickhousetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/clickhouse"
)

// The launcher's read-only user.
const (
	Reader         = "analyst"
	ReaderPassword = "s3cr@t/pw"
)

// DB is a database of one test, dropped when the test ends.
type DB struct {
	*clickhouse.Client
	Name string
	Host string
	// URL is the database's address, to which a table's name may be added.
	URL string

	t      testing.TB
	server string
}

func variable(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("%s is not set: source .ci/clickhouse.sh to start ClickHouse", name)
	}
	return value
}

func freshName() string { return fmt.Sprintf("test_%016x", rand.Uint64()) }

// Open returns an empty database on the shared server, or skips the test.
func Open(t testing.TB) *DB {
	t.Helper()
	return open(t, variable(t, "GLIMPSE_TEST_CLICKHOUSE"), freshName())
}

func open(t testing.TB, server, name string) *DB {
	t.Helper()
	db := &DB{Name: name, URL: server + "/" + name, t: t, server: server}
	address, err := clickhouse.ParseAddress(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	db.Client, db.Host = clickhouse.NewClient(address), address.Host
	db.Run("CREATE DATABASE $db")
	t.Cleanup(func() {
		if err := db.Exec(context.Background(), "DROP DATABASE "+name+" SYNC"); err != nil {
			t.Log(err) // the test may have killed the server
		}
		db.Close()
	})
	return db
}

// OpenCluster returns the name of a cluster of two shards, and an empty
// database of one name on each, or skips the test.
func OpenCluster(t testing.TB) (cluster string, first, second *DB) {
	t.Helper()
	cluster, first = variable(t, "GLIMPSE_TEST_CLICKHOUSE_CLUSTER"), Open(t)
	host := first.Text("SELECT host_name || ':' || toString(port) FROM system.clusters WHERE NOT is_local AND cluster = " + clickhouse.QuoteText(cluster))
	return cluster, first, open(t, strings.Replace(first.server, first.Host, host, 1), first.Name)
}

// Run executes statements, in which $db stands for the database.
func (db *DB) Run(statements ...string) {
	db.t.Helper()
	for _, statement := range statements {
		if err := db.Exec(context.Background(), strings.ReplaceAll(statement, "$db", db.Name)); err != nil {
			db.t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Text returns a result with spaces between values and line breaks between rows.
func (db *DB) Text(query string) string {
	db.t.Helper()
	columns, err := db.QueryAll(context.Background(), strings.ReplaceAll(query, "$db", db.Name))
	if err != nil {
		db.t.Fatalf("%s: %v", query, err)
	}
	lines := make([]string, columns[0].Len())
	for row := range lines {
		cells := make([]string, len(columns))
		for col, v := range columns {
			cells[col] = v.Value(row).String()
		}
		lines[row] = strings.Join(cells, " ")
	}
	return strings.Join(lines, "\n")
}

// Expect fails the test unless Text of the query is want.
func (db *DB) Expect(query, want string) {
	db.t.Helper()
	if got := db.Text(query); got != want {
		db.t.Errorf("%s\ngot:\n%s\nwant:\n%s", query, got, want)
	}
}

// Server is a server of one test's own.
type Server struct {
	*DB
	launcher, folder, port string
	process                *exec.Cmd
}

// Launch starts a server that the test may kill, or skips the test.
func Launch(t testing.TB) *Server {
	t.Helper()
	s := &Server{launcher: variable(t, "GLIMPSE_TEST_CLICKHOUSE_LAUNCHER"), folder: t.TempDir()}
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, s.port, _ = net.SplitHostPort(probe.Addr().String())
	probe.Close()
	t.Cleanup(s.Kill)
	s.Start(t)
	s.DB = open(t, "clickhouse://default@127.0.0.1:"+s.port, freshName())
	return s
}

// Start brings the server up, with the data that it had.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	s.process = exec.Command(s.launcher, s.folder, s.port)
	if err := s.process.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", "127.0.0.1:"+s.port)
		if err == nil {
			conn.Close()
			return
		}
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(s.folder + "/log")
			t.Fatalf("ClickHouse did not start: %v\n%s", err, log)
		}
	}
}

// Kill ends the server without warning. It may be called again.
func (s *Server) Kill() {
	if s.process.Process != nil {
		s.process.Process.Kill()
		s.process.Wait()
	}
}
