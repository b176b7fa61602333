package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query"
)

func TestEveryPartAtATinySize(t *testing.T) {
	if os.Getenv("GLIMPSE_TEST_DUCKDB") == "" {
		t.Skip("GLIMPSE_TEST_DUCKDB is not set")
	}
	workload := t.TempDir()
	script := "COPY (FROM range(9) r(i)) TO " + quoted(filepath.Join(workload, "t.parquet"))
	if err := errors.Join(exec.Command(os.Getenv("GLIMPSE_TEST_DUCKDB"), "-c", script).Run(), os.WriteFile(filepath.Join(workload, "queries.sql"), []byte("SELECT sum(i) FROM t"), 0o666)); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	// At this size no tie makes Q12's top ten ambiguous.
	if err := run(t.Context(), []string{"all", "--rows=64000", "--runs=1", "--appends=2", "--workload", workload, "--cache", t.TempDir()}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	for pattern, want := range map[string]int{
		`(?m)^### `:                    len(sections) + 3, // two bounds, the distinct values, and the grown and streamed tables, but no earlier release
		`(?m)^\| Q\d+ \|`:              7 * len(twelve),
		`(?m)^\| Q\d+ \| \S+ \| 0% \|`: len(twelve), // the exact answers are DuckDB's
		`(?m)^\| D\d+ \|`:              14,
		`(?m)^\| Many-to-many`:         7,
		`(?s)ClickHouse is skipped|SAMPLE 0\.01.*SAMPLE 0\.01`: 1,
		`NaN|Inf`: 0,
	} {
		if got := len(regexp.MustCompile(pattern).FindAllString(text, -1)); got != want {
			t.Errorf("%s matches %d times, want %d", pattern, got, want)
		}
	}
	if t.Failed() {
		t.Log(text)
	}
}

func TestAccuracyMatchesGroupsByKey(t *testing.T) {
	row := func(key string, value, margin float64) []query.Cell {
		return []query.Cell{
			{Value: column.Value{Type: column.String, Text: key}},
			{Value: column.Value{Type: column.Float, Float: value}, Low: value - margin, High: value + margin},
		}
	}
	a := compare(answer{{"a", "100"}, {"b", "200"}, {"missing", "1"}}, &query.Result{
		Columns: []query.Column{{}, {Aggregate: true}},
		Rows:    [][]query.Cell{row("b", 204, 5), row("extra", 1, 0), row("a", 90, 5)},
	})
	if got, want := a.worst(), "10% (groups unmatched: 2)"; got != want || a.within(0.05) != 1 || a.covered != 1 {
		t.Errorf("worst %q, want %q; %d in bound and %d covered, want 1 and 1", got, want, a.within(0.05), a.covered)
	}
}
