package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/rewrite"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// numbers has 0 to 39,999 in order. The sort makes five morsels of them, where a series is one.
const numbers = "WITH n AS (SELECT i FROM range(40000) r(i) ORDER BY i) "

// run returns a statement's rows, and fails the test if its operators have kept any memory.
func run(ctx context.Context, t *testing.T, text string, workers int, limit int64, seen func()) (rows []string, err error) {
	t.Helper()
	statement, err := sql.Parse(numbers + text)
	if err != nil {
		t.Fatal(err)
	}
	manifest := new(catalog.Manifest)
	s, err := bind.Bind(statement, bind.Catalog{Manifest: manifest}, bind.Options{})
	if err == nil {
		s, err = rewrite.Statement(t.Context(), s)
	}
	if err != nil {
		t.Fatal(err)
	}
	r := &Runner{Snapshot: scan.NewSnapshot(nil, manifest, 0), Workers: workers, Budget: &memory.Budget{Limit: limit}}
	q, err := r.Plan(ctx, s.Types, s.Root, s.Reads())
	if err != nil {
		t.Fatal(err)
	}
	err = q.Each(ctx, func(columns []*column.Vector, count int) error {
		for row := range count {
			var cells []string
			for _, vector := range columns {
				cells = append(cells, vector.Value(row).String())
			}
			rows = append(rows, strings.Join(cells, " "))
		}
		seen()
		return nil
	})
	if held := r.Budget.Used(); held != 0 {
		t.Errorf("%s: %d bytes are still held after %v", text, held, err)
	}
	return rows, err
}

var everyOperator = map[string]string{
	"SELECT i FROM n WHERE i % 9000 = 1":                                                                             "1,9001,18001,27001,36001",
	"SELECT i FROM n WHERE i % 2 = 0 LIMIT 2 OFFSET 12000":                                                           "24000,24002",
	"SELECT i FROM (FROM n WHERE i > 5 LIMIT 30000) LIMIT 1 OFFSET 29999":                                            "30005",
	"SELECT i FROM (FROM n LIMIT 40000) ORDER BY i % 10000 DESC LIMIT 3":                                             "9999,19999,29999",
	"SELECT i % 2 AS odd, count(*) FROM n GROUP BY ROLLUP (odd)":                                                     "0 20000,1 20000,NULL 40000",
	"SELECT i FROM n QUALIFY sum(i) OVER (ORDER BY i) = 799980000":                                                   "39999",
	"SELECT a.i, b.i FROM n a FULL JOIN n b ON a.i = b.i + 1 WHERE a.i IS NULL OR b.i IS NULL":                       "0 NULL,NULL 39999",
	"SELECT i FROM n a WHERE NOT EXISTS (FROM n b WHERE b.i % 5000 = a.i % 5000 AND b.i > a.i + 2) AND i % 5000 = 7": "35007",
	"SELECT count(*) FROM (SELECT i FROM n EXCEPT ALL SELECT i // 2 FROM n)":                                         "20000",
	"SELECT sum(j) FROM n, generate_series(i, i + 1) s(j)":                                                           "1600000000",
}

func TestRowsAndTheirOrderDoNotDependOnWorkers(t *testing.T) {
	for text, want := range everyOperator {
		for _, workers := range []int{1, 4} {
			rows, err := run(t.Context(), t, text, workers, 1<<30, func() {})
			if got := strings.Join(rows, ","); err != nil || got != want {
				t.Errorf("%s, on %d workers: got %.100s, %v; want %s", text, workers, got, err, want)
			}
		}
	}
}

func TestARefusedStatementKeepsNoMemory(t *testing.T) {
	refused := 0
	for text := range everyOperator {
		for limit := int64(50_000); limit < 5_000_000; limit *= 3 {
			if _, err := run(t.Context(), t, text, 2, limit, func() {}); errors.Is(err, memory.ErrExceeded) {
				refused++
			} else if err != nil {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
	if refused < 2*len(everyOperator) {
		t.Errorf("only %d runs were refused", refused)
	}
}

func TestWorkersMeetErrorsInTheOrderOfRows(t *testing.T) {
	const failing = "SELECT (CASE WHEN i < 20000 THEN '1' ELSE 'bad ' || i END)::INT FROM (FROM n LIMIT 40000) ORDER BY i"
	for range 20 {
		if _, err := run(t.Context(), t, failing, 4, 1<<30, func() {}); err == nil || !strings.Contains(err.Error(), `"bad 20000"`) {
			t.Fatalf("got %v, want the first bad row", err)
		}
	}
}

func TestCancellingStopsAnEndlessStatement(t *testing.T) {
	for _, text := range []string{"FROM range(9000000000000000)", "SELECT a.i FROM n a, n b, n c"} {
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := run(ctx, t, text, 4, 1<<30, cancel); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestReportsAddUp(t *testing.T) {
	sample, base := Report{Source: FromSample, Family: []string{"a"}, RowsRead: 2, Notes: []string{"x"}}, Report{Source: FromBase, RowsRead: 5, Notes: []string{"x"}}
	parts := []Report{{Source: FromStatistics, Family: []string{"b"}}, sample, base}
	for range 2 {
		var all Report
		for _, part := range parts {
			all.Add(part)
		}
		if got := fmt.Sprint(all.Source, all.Family, all.RowsRead, all.Notes); got != "sample+base[a] 7 [x]" {
			t.Errorf("got %s", got)
		}
		slices.Reverse(parts)
	}
}
