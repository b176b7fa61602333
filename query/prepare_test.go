package query_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query"
)

func typed(text string) column.Value { return column.Value{Type: column.String, Text: text} }

func TestAPreparedStatementRunsConcurrently(t *testing.T) {
	views := map[string]string{"paid": "FROM orders WHERE paid"}
	db := exactOpen(t, exactBuild(t, exactScriptTables, 2), query.Options{Views: views})
	s, err := db.Prepare(t.Context(), "SELECT count(*) AS n, max(d) AS latest FROM paid WHERE id > $1 AND d < $2")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(s.Parameters, s.Columns); got != "[int date] [{n int true false} {latest date true false}]" {
		t.Errorf("got %s", got)
	}
	var running sync.WaitGroup
	for want, params := range map[string][]column.Value{
		"3 | 2024-02-01": {{Type: column.Int}, typed("2025-01-01")},
		"2 | 2024-02-01": {typed("3.5"), typed("2025-01-01")}, // not rounded to 4
		"2 | 2024-01-31": {typed("0"), {Type: column.Date, Int: 19754}},
		"0 | NULL":       {{Null: true}, typed("2025-01-01")},
	} {
		running.Go(func() {
			result, err := s.Query(t.Context(), params...)
			if got := exactOutput(result, err); !strings.HasSuffix(got, "\n"+want+"\n") || !reflect.DeepEqual(result.Columns, s.Columns) {
				t.Errorf("%v: got %s, want %s", params, got, want)
			}
		})
	}
	running.Wait()
	if _, err := s.Query(t.Context(), typed("1"), typed("' OR true --")); err == nil || !strings.Contains(err.Error(), "parameter 2: cannot convert") {
		t.Errorf("text for a date: %v", err)
	}
}

func TestStreamedRowsNeedNotFitInMemory(t *testing.T) {
	db := exactOpen(t, exactBuild(t, exactScriptTables, 2), query.Options{MemoryBytes: 4_000_000})
	const many, rows = "FROM range(200000)", 200_000
	if _, err := db.Query(t.Context(), many); !errors.Is(err, query.ErrMemory) {
		t.Errorf("as one result: %v", err)
	}
	var next int64
	result, err := db.Run(t.Context(), query.Request{SQL: many, Stream: func(batch *query.Result) error {
		for _, row := range batch.Rows {
			if next++; row[0].Value.Int != next-1 {
				return fmt.Errorf("row %d is %v", next, row[0].Value)
			}
		}
		return nil
	}})
	if err != nil || next != rows || len(result.Rows) != 0 {
		t.Errorf("streamed %d rows: %v", next, err)
	}
	enough := errors.New("enough")
	if _, err := db.Run(t.Context(), query.Request{SQL: many, Stream: func(*query.Result) error { return enough }}); !errors.Is(err, enough) {
		t.Errorf("a caller that stops: %v", err)
	}
}

func TestRowsReadAndRowsTotalCountTheSameTables(t *testing.T) {
	db := exactOpen(t, exactBuild(t, exactScriptTables, 2), query.Options{})
	for _, statement := range []string{
		"SELECT sum(x * id) FROM orders JOIN cities ON length(orders.city) < length(country)",
		"SELECT id FROM orders WHERE city IN (SELECT lower(city) FROM cities GROUP BY 1 HAVING median(length(country)) > 0)",
		"SELECT id FROM orders WHERE x * id < (SELECT median(length(country)) FROM cities)",
	} {
		for range 2 { // the second time, the cache has the joined table
			if plan := answered(t, db, statement).Plan; plan.RowsRead != 10 || plan.RowsTotal != 10 {
				t.Errorf("%s read %d of %d rows, want 10 of 10", statement, plan.RowsRead, plan.RowsTotal)
			}
		}
	}
}

func TestTheWidestSelectListIsAnswered(t *testing.T) {
	db := exactOpen(t, exactBuild(t, exactScriptTables, 2), query.Options{})
	items := make([]string, 10_000)
	for i := range items {
		items[i] = fmt.Sprintf("sum(id + %d) AS s%[1]d", i)
	}
	row := answered(t, db, "SELECT * FROM (SELECT "+strings.Join(items, ", ")+" FROM orders)").Rows[0]
	if last := row[len(row)-1].Value.Int; len(row) != len(items) || last != 15+5*9999 {
		t.Errorf("got %d columns, the last %d", len(row), last)
	}
}
