// Package clickhousetest gives tests the ClickHouse servers of .ci/clickhouse.sh.
package clickhousetest

import (
	"context"
	"fmt"
	"html"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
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

// User is a user without a password, with a profile of its own.
type User struct {
	Name string
	// Settings holds NAME=VALUE pairs, parted by spaces. Constraints is XML.
	Settings, Constraints string
	// Grants replaces the right to do everything.
	Grants []string
}

func usersXML(users []User) string {
	var profiles, accounts strings.Builder
	for _, user := range users {
		fmt.Fprintf(&profiles, "<%s><constraints>%s</constraints>", user.Name, user.Constraints)
		for pair := range strings.FieldsSeq(user.Settings) {
			name, value, _ := strings.Cut(pair, "=")
			fmt.Fprintf(&profiles, "<%s>%s</%[1]s>", name, html.EscapeString(value))
		}
		fmt.Fprintf(&profiles, "</%s>", user.Name)
		fmt.Fprintf(&accounts, "<%s><password/><profile>%[1]s</profile>", user.Name)
		if user.Grants != nil {
			fmt.Fprintf(&accounts, "<grants><query>GRANT %s</query></grants>", strings.Join(user.Grants, "</query><query>GRANT "))
		}
		fmt.Fprintf(&accounts, "</%s>", user.Name)
	}
	return fmt.Sprintf("<clickhouse><profiles>%s</profiles><users>%s</users></clickhouse>", &profiles, &accounts)
}

// As returns the database's address for another user.
func (db *DB) As(user string) string { return strings.Replace(db.URL, "//default@", "//"+user+"@", 1) }

// ReaderURL returns the database's address for the read-only user.
func (db *DB) ReaderURL() string { return db.As(url.UserPassword(Reader, ReaderPassword).String()) }

// Launch starts a server with further users that the test may kill, or skips the test.
func Launch(t testing.TB, users ...User) *Server {
	t.Helper()
	s := &Server{launcher: variable(t, "GLIMPSE_TEST_CLICKHOUSE_LAUNCHER"), folder: t.TempDir()}
	if err := os.CopyFS(s.folder, fstest.MapFS{"users.d/test.xml": {Data: []byte(usersXML(users))}}); err != nil {
		t.Fatal(err)
	}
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
