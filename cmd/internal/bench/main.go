// Bench measures glimpse beside its peers and prints Markdown tables. It knows
// only the binary and the public API. docs/benchmarks.md has the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// section prints one table. Its name is a part's, or a part's and its own.
type section struct {
	name string
	run  func(*bench, context.Context) error
}

// The builds come first: they leave fresh stores to the rest, and Linux counts
// this process's peak memory, still small then, into that of its children.
var sections = []section{
	{"build/parquet", (*bench).buildParquet},
	{"build/csv", (*bench).buildCSV},
	{"build/append", (*bench).buildAppend},
	{"build/options", (*bench).buildOptions},
	{"build/stream", (*bench).buildStream},
	{"build/daily", (*bench).buildDaily},
	{"queries/sampled", (*bench).sampled},
	{"queries/exact", (*bench).exact},
	{"queries/fallback", (*bench).fallback},
	{"queries/process", (*bench).process},
	{"queries/growth", (*bench).growth},
	{"queries/dashboard", (*bench).dashboard},
	{"release", (*bench).release},
	{"workload", (*bench).folder},
	{"within", (*bench).within},
	{"tablesample", (*bench).tableSample},
	{"analyze", (*bench).analyze},
	{"joins", (*bench).joins},
	{"serve/wire", (*bench).wire},
	{"serve/clients", (*bench).clients},
	{"serve/scan", (*bench).besideScan},
	{"serve/soak", (*bench).soak},
}

// bench is one run of the program.
type bench struct {
	rows                      int64
	runs, appends             int
	rebuild                   bool
	cache, duckdb, clickhouse string
	workload, earlier         string

	out io.Writer
	log *log.Logger
	// scratch lies in the cache, so that stores can be linked into it.
	scratch, binary string

	stores      map[string]bool // those brought up to date
	builds      map[int64]usage
	duckdbTimes []time.Duration // of the twelve queries
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	b := &bench{out: out, log: log.New(progress, "", log.Ltime), stores: map[string]bool{}, builds: map[int64]usage{}}
	parts, err := b.parse(args)
	if err != nil {
		return err
	}
	chosen, err := choose(parts)
	if err != nil {
		return err
	}
	if b.duckdb, err = exec.LookPath(b.duckdb); err != nil {
		return fmt.Errorf("%w; name DuckDB's program with --duckdb", err)
	}
	if err := os.MkdirAll(b.cache, 0o777); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp(b.cache, "scratch-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if err := b.begin(ctx); err != nil {
		return err
	}
	// A failure costs only its own table: the others take minutes.
	var failures []error
	for _, s := range chosen {
		b.log.Print(s.name)
		if err := s.run(b, ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			b.log.Print(s.name, " failed")
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
	}
	return errors.Join(failures...)
}

// parse sets the options and returns the parts named.
func (b *bench) parse(args []string) (parts []string, err error) {
	userCache, _ := os.UserCacheDir() // without one, the cache is under the working folder
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SetOutput(b.log.Writer())
	flags.Int64Var(&b.rows, "rows", 100_000_000, "rows of the events table; other sizes follow from it")
	flags.IntVar(&b.runs, "runs", 31, "most timed runs of a query")
	flags.IntVar(&b.appends, "appends", 365, "appends of build/daily")
	flags.BoolVar(&b.rebuild, "rebuild", false, "build the cached stores anew, as is needed after a change to the builder")
	flags.StringVar(&b.cache, "cache", filepath.Join(userCache, "glimpse", "bench"), "`folder` for generated data and stores")
	flags.StringVar(&b.duckdb, "duckdb", cmp.Or(os.Getenv("GLIMPSE_TEST_DUCKDB"), "duckdb"), "DuckDB's `program`")
	flags.StringVar(&b.workload, "workload", "", "`folder` of Parquet files and their queries.sql, for the part workload")
	flags.StringVar(&b.earlier, "earlier", "", "`program` of an earlier release, for the part release")
	b.clickhouse = os.Getenv("GLIMPSE_TEST_CLICKHOUSE")
	flags.Usage = func() {
		fmt.Fprintf(flags.Output(), "usage: go run ./cmd/internal/bench [PART...]\nparts: %s\n%s", partNames(), flags.FlagUsages())
	}
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if b.rows < leastRows || b.runs < 1 || b.appends < 1 {
		return nil, fmt.Errorf("--rows must be at least %d, and --runs and --appends at least 1", leastRows)
	}
	if b.cache, err = filepath.Abs(b.cache); flags.NArg() == 0 {
		return []string{"queries"}, err
	}
	return flags.Args(), err
}

func partNames() string {
	names := []string{"all", "build", "queries", "serve"}
	for _, s := range sections {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}

func (s section) in(part string) bool {
	return part == "all" || part == s.name || strings.HasPrefix(s.name, part+"/")
}

func choose(parts []string) ([]section, error) {
	for _, part := range parts {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.in(part) }) {
			return nil, fmt.Errorf("unknown part %q; there are %s", part, partNames())
		}
	}
	return slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return !slices.ContainsFunc(parts, s.in) }), nil
}

// begin compiles the binary and says what the figures were measured with.
func (b *bench) begin(ctx context.Context) error {
	b.binary = filepath.Join(b.scratch, "glimpse.exe") // Windows needs the suffix, and no other system minds
	if _, err := execute(ctx, "go", "build", "-o", b.binary, "github.com/glimpse/glimpse/cmd/glimpse"); err != nil {
		return err
	}
	version, err := exec.CommandContext(ctx, b.duckdb, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", b.duckdb, err)
	}
	_, err = fmt.Fprintf(b.out, "%d cores, %s/%s, %s, DuckDB %s\n", runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version(), strings.TrimSpace(string(version)))
	return err
}
