package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/config"
)

func serveCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Answer SQL over PostgreSQL's protocol and HTTP, with a page to explore in",
		Long: `Run a read-only server until it is interrupted. It serves both protocols, unless
only one of --postgres and --http is given.`,
		Example: `  glimpse serve --clause "WITH ERROR 5%"
  glimpse serve --postgres :5433 --password-file password.txt --tls-cert cert.pem --tls-key key.pem`,
		Args: arguments(),
	}
	flags := command.Flags()
	flags.SortFlags = false
	serving := addServeFlags(flags)
	config.AddFlags(flags, "fallback", "join", "engine", "memory", "cache", "workers", "log-workload")
	flags.Lookup("memory").Usage = "memory for all running statements together (default 4GiB)"
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, _ []string) error {
		options, err := serving.options()
		if err != nil {
			return err
		}
		return a.serve(ctx, store, options)
	})
	return command
}

// serveFlags are the flags that serve and demo share.
type serveFlags struct {
	set                                    *pflag.FlagSet
	postgres, http, clause                 string
	passwordFile, certificateFile, keyFile string
	limits                                 service.Limits
}

func addServeFlags(set *pflag.FlagSet) *serveFlags {
	f := &serveFlags{set: set}
	set.StringVar(&f.postgres, "postgres", "127.0.0.1:5433", "`address` for PostgreSQL's protocol")
	set.StringVar(&f.http, "http", "127.0.0.1:8080", "`address` for the page and the HTTP API")
	set.StringVar(&f.clause, "clause", "", "`clause` for aggregate queries that have none, such as \"WITH ERROR 5%\"")
	set.StringVar(&f.passwordFile, "password-file", "", "`file` with the password, for any user name")
	set.StringVar(&f.certificateFile, "tls-cert", "", "PEM `file` with the certificate; clients must then use TLS")
	set.StringVar(&f.keyFile, "tls-key", "", "PEM `file` with the certificate's key")
	set.IntVar(&f.limits.Connections, "max-connections", 256, "most connections of each protocol")
	set.IntVar(&f.limits.Queue, "max-queue", 128, "most statements that wait for their turn")
	set.DurationVar(&f.limits.StatementTime, "statement-timeout", 5*time.Minute, "longest time for a statement")
	set.DurationVar(&f.limits.IdleTime, "idle-timeout", time.Hour, "longest time that a connection may be idle")
	return f
}

// options checks the flags and reads the files that they name. Any fault is a wrong call.
func (f *serveFlags) options() (o server.Options, err error) {
	o.Limits = f.limits
	if l := f.limits; l.Connections < 1 || l.Queue < 0 || l.StatementTime <= 0 || l.IdleTime <= 0 {
		return o, wrongCallf("--max-connections and the timeouts must be above 0, and --max-queue at least 0")
	}
	if o.Bound, err = service.ParseBound(f.clause); err != nil {
		return o, wrongCallf("--clause: %w", err)
	}
	if f.set.Changed("password-file") {
		if o.Password, err = readPassword(f.passwordFile); err != nil {
			return o, wrongCallf("--password-file: %w", err)
		}
	}
	if (f.certificateFile == "") != (f.keyFile == "") {
		return o, wrongCallf("--tls-cert and --tls-key go together")
	}
	if f.certificateFile != "" {
		certificate, err := tls.LoadX509KeyPair(f.certificateFile, f.keyFile)
		if err != nil {
			return o, wrongCallf("--tls-cert and --tls-key: %w", err)
		}
		o.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	if o.Postgres, err = f.address("postgres", f.postgres, o.Password); err != nil {
		return o, err
	}
	if o.HTTP, err = f.address("http", f.http, o.Password); err == nil && o.Postgres == nil && o.HTTP == nil {
		err = wrongCallf("there is nothing to serve: give --postgres or --http an address")
	}
	return o, err
}

// address returns nil for a protocol that is not to be served.
func (f *serveFlags) address(flag, value, password string) (*net.TCPAddr, error) {
	if value == "" || !f.set.Changed(flag) && (f.set.Changed("postgres") || f.set.Changed("http")) {
		return nil, nil
	}
	address, err := net.ResolveTCPAddr("tcp", value)
	switch {
	case err != nil:
		return nil, wrongCallf("--%s takes an address such as %s: %w", flag, f.set.Lookup(flag).DefValue, err)
	case password == "" && !address.IP.IsLoopback():
		return nil, wrongCallf("--%s %s reaches beyond loopback, which needs a password: give --password-file", flag, value)
	}
	return address, nil
}

func readPassword(name string) (string, error) {
	content, err := os.ReadFile(name)
	password := strings.Trim(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n")
	switch {
	case err != nil:
		return "", err
	case !utf8.ValidString(password) || strings.Contains(password, "\x00"):
		return "", fmt.Errorf("%s is not UTF-8 text", name)
	case strings.TrimSpace(password) == "":
		return "", fmt.Errorf("%s is empty", name)
	case strings.ContainsAny(password, "\r\n"):
		return "", fmt.Errorf("%s has more than one line", name)
	case strings.TrimSpace(password) != password:
		return "", fmt.Errorf("the password in %s starts or ends with a space", name)
	}
	return password, nil
}

func (a *app) serve(ctx context.Context, store blobs.Store, o server.Options) error {
	o.Log, o.Query = a.log, a.queryOptions()
	o.Query.LogWorkload = a.config.LogWorkload
	o.Query.MemoryBytes = cmp.Or(o.Query.MemoryBytes, statementMemory)
	o.Query.Workers = cmp.Or(o.Query.Workers, runtime.GOMAXPROCS(0))
	// With every thread in a scan, Go would look at the network only every 10 ms. Spare
	// threads leave it to the operating system, which prefers one that has just woken.
	runtime.GOMAXPROCS(2*max(o.Query.Workers, runtime.GOMAXPROCS(0)) + 2)

	s, err := server.Listen(ctx, store, o)
	if err != nil {
		return err
	}
	a.log.Event("serving", "postgres", s.PostgresURL, "http", s.HTTPURL)
	var lines []string
	if s.HTTPURL != "" {
		lines = append(lines, "The page and the API: "+s.HTTPURL)
	}
	if s.PostgresURL != "" {
		lines = append(lines, "PostgreSQL clients:   "+s.PostgresURL)
	}
	if o.TLS == nil && (o.HTTP != nil && !o.HTTP.IP.IsLoopback() || o.Postgres != nil && !o.Postgres.IP.IsLoopback()) {
		a.log.Note("without --tls-cert, answers and HTTP's password cross the network unencrypted")
	}
	return errors.Join(a.out.Print(lines...), s.Run(ctx))
}
