package clickhouse_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

func connect(t *testing.T, text string) *clickhouse.Client {
	t.Helper()
	address, err := clickhouse.ParseAddress(text)
	if err != nil {
		t.Fatal(err)
	}
	client := clickhouse.NewClient(address)
	t.Cleanup(client.Close)
	return client
}

// serve handles each connection to a new port, counting from 1, and returns the port's address.
func serve(t *testing.T, handle func(n int64, conn net.Conn)) (string, *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	count := new(atomic.Int64)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			n := count.Add(1)
			go func() {
				defer conn.Close()
				handle(n, conn)
			}()
		}
	}()
	return listener.Addr().String(), count
}

// relay joins a connection to a server, until so many bytes have come from it.
func relay(conn net.Conn, host string, bytes int64) {
	server, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	go func() {
		io.Copy(server, conn)
		server.Close()
	}()
	io.CopyN(conn, server, bytes)
}

func TestPasswordComesFromAddressOrEnvironment(t *testing.T) {
	db := clickhousetest.Open(t)
	for _, c := range []struct {
		user        *url.Userinfo
		environment string
		works       bool
	}{
		{url.UserPassword(clickhousetest.Reader, clickhousetest.ReaderPassword), "", true},
		{url.User(clickhousetest.Reader), clickhousetest.ReaderPassword, true},
		{url.UserPassword(clickhousetest.Reader, "hunter2"), "", false},
		{url.User(clickhousetest.Reader), "hunter2", false},
	} {
		t.Setenv("CLICKHOUSE_PASSWORD", c.environment)
		_, err := connect(t, "clickhouse://"+c.user.String()+"@"+db.Host+"/d").QueryAll(t.Context(), "SELECT 1")
		if (err == nil) != c.works || err != nil && (strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "CLICKHOUSE_PASSWORD")) {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestTLSChecksTheCertificate(t *testing.T) {
	db := clickhousetest.Open(t)
	issuer := httptest.NewTLSServer(nil) // only for its certificate, which names 127.0.0.1
	issuer.Close()
	host, _ := serve(t, func(_ int64, conn net.Conn) { relay(tls.Server(conn, issuer.TLS), db.Host, 1<<30) })
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for options, want := range map[string]string{"?secure=true&ca=" + url.QueryEscape(ca): "", "?secure=true": "certificate", "": "secure=true"} {
		_, err := connect(t, strings.Replace(db.URL, db.Host, host, 1)+options).QueryAll(t.Context(), "SELECT 1")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", options, err)
		}
	}
}

func TestRetriesAreBoundedAndNeverRepeatRows(t *testing.T) {
	db := clickhousetest.Open(t)
	for _, c := range []struct {
		name                string
		bytes, broken, want int64
		works               bool
	}{
		{"two logins break", 0, 2, 3, true},
		{"all logins break", 0, 99, 3, false},
		{"breaks before the first row", 1000, 1, 2, true},
		{"breaks after the first row", 2 << 20, 1, 1, false},
	} {
		host, connections := serve(t, func(n int64, conn net.Conn) {
			if n > c.broken {
				relay(conn, db.Host, 1<<30)
			} else {
				relay(conn, db.Host, c.bytes)
			}
		})
		got, err := connect(t, strings.Replace(db.URL, db.Host, host, 1)).QueryAll(t.Context(), "SELECT toInt64(rand64()) FROM numbers(500000)")
		if (err == nil) != c.works || connections.Load() != c.want || err == nil && got[0].Len() != 500000 {
			t.Errorf("%s: %d connections, %v", c.name, connections.Load(), err)
		}
	}
}

func TestSilentServerTimesOut(t *testing.T) {
	host, _ := serve(t, func(_ int64, conn net.Conn) { io.Copy(io.Discard, conn) })
	if _, err := connect(t, "clickhouse://"+host+"/d?timeout=50ms").QueryAll(t.Context(), "SELECT 1"); err == nil || !strings.Contains(err.Error(), host) {
		t.Errorf("at login: %v", err)
	}
	db := clickhousetest.Open(t)
	host, _ = serve(t, func(_ int64, conn net.Conn) {
		relay(conn, db.Host, 100000)
		<-t.Context().Done()
	})
	_, err := connect(t, strings.Replace(db.URL, db.Host, host, 1)+"?timeout=1s").QueryAll(t.Context(), "SELECT toInt64(rand64()) FROM numbers(500000)")
	if err == nil || !strings.Contains(err.Error(), "no answer for 1s") {
		t.Errorf("in a result: %v", err)
	}
}

func TestStoppedQueryLeavesNoRowsForTheNext(t *testing.T) {
	db := clickhousetest.Open(t)
	enough := errors.New("enough")
	for round := range 30 {
		ctx, cancel := context.WithCancel(t.Context())
		want := []error{enough, context.Canceled}[round%2]
		err := db.Query(ctx, "SELECT number FROM system.numbers SETTINGS max_block_size = 100", func([]*column.Vector) error {
			if want == enough {
				return enough
			}
			cancel()
			return nil
		})
		cancel()
		if err != want {
			t.Fatalf("got %v, want %v", err, want)
		}
		db.Expect("SELECT -7", "-7")
	}
}
