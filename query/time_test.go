package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/query"
)

// clockStore has the same rows of four months, a few without a time, in a table for each of some options.
func clockStore(t *testing.T, count int, tables ...builder.Options) blobs.Store {
	rows := generate("id,ts,country,x", count, 1, func(r *rand.Rand, i int) string {
		ts := time.Date(2025, 1, 1, 0, 0, r.IntN(120*86400), 0, time.UTC).Format(time.DateTime)
		if i%1000 == 7 {
			ts = ""
		}
		return fmt.Sprintf("%d,%s,c%d,%.0f", i, ts, r.IntN(3), 100*math.Exp(r.NormFloat64()/2))
	})
	store, err := blobs.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range tables {
		o.Sources, o.Stdin, o.Seed = []string{"-"}, strings.NewReader(rows), new(uint64(1))
		if _, err := builder.Build(t.Context(), blobs.Unsynced(store), o); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func TestTimeIsUnderstoodHoweverItIsSpelt(t *testing.T) {
	db := openStore(t, clockStore(t, 70_000,
		builder.Options{Table: "plain"},
		builder.Options{Table: "daily", ColumnSets: []string{"date_trunc('day', ts)"}},
		builder.Options{Table: "timed", ColumnSets: []string{"country"}, Time: "ts"},
	), query.Options{})
	both := []string{"daily", "timed"}
	for text, fromStatistics := range map[string][]string{
		"date_trunc('month', ts), count(*), sum(x) FROM %s GROUP BY 1":                                       both,
		"ts::DATE, count(*), max(x) FROM %s GROUP BY 1":                                                      both,
		"dayname(ts), year(ts), week(ts), count(*) FROM %s GROUP BY 1, 2, 3":                                 both,
		"strftime(ts, '%%Y-%%m'), sum(x) FROM %s WHERE dayofweek(ts) IN (0, 6) GROUP BY 1":                   both,
		"1, count(DISTINCT ts::DATE), count(*) FILTER (WHERE ts < '2025-02-01') FROM %s":                     both,
		"1, sum(x) FROM %s WHERE ts >= '2025-01-10' AND ts < DATE '2025-03-03'":                              both,
		"1, sum(x) FROM %s WHERE ts::DATE BETWEEN '2025-01-10' AND '2025-01-12' OR ts IS NULL":               both,
		"ts::DATE, count(*) FROM %s WHERE ts >= (SELECT max(ts)::DATE - 6 FROM %[1]s) GROUP BY 1":            both,
		"1, count(*) FROM %s WHERE ts >= '2026-01-01'":                                                       both,
		"country, sum(x) FROM %s WHERE ts >= '2025-02-01' AND ts < '2025-03-01' GROUP BY 1":                  {"timed"},
		"country, month(ts), count(*) FROM %s GROUP BY 1, 2":                                                 {"timed"},
		"hour(ts), count(*) FROM %s GROUP BY 1":                                                              nil,
		"(ts + INTERVAL 2 HOUR)::DATE, count(*) FROM %s GROUP BY 1":                                          nil,
		"1, sum(x) FROM %s WHERE ts >= '2025-01-10 06:00' AND ts < '2025-03-03 18:00'":                       nil,
		"country, sum(x) FROM %s WHERE ts >= '2025-02-10' AND NOT ts > '2025-02-20' GROUP BY 1":              nil,
		"year(ts), count(*) FROM %s WHERE 100 // (day(ts) - 1) > 9 AND x > 100 OR country = 'c1' GROUP BY 1": nil,
	} {
		sql := "SELECT " + text + " ORDER BY ALL"
		// A condition on another column keeps the truth from the statistics.
		truth := ask(t, db, strings.ReplaceAll(fmt.Sprintf(sql, "plain"), "FROM plain", "FROM (SELECT * FROM plain WHERE id % 1 = 0)"))
		for _, table := range both {
			got := ask(t, db, fmt.Sprintf(sql, table))
			if fmt.Sprint(got.Rows) != fmt.Sprint(truth.Rows) {
				t.Errorf("%s gives %.300v, want %.300v", fmt.Sprintf(sql, table), fmt.Sprint(got.Rows), fmt.Sprint(truth.Rows))
			}
			if slices.Contains(fromStatistics, table) && got.Plan.RowsRead > 0 {
				t.Errorf("%s reads %d rows", fmt.Sprintf(sql, table), got.Plan.RowsRead)
			}
		}
	}
}

func TestAdviceProposesOneClock(t *testing.T) {
	store := clockStore(t, 30_000, builder.Options{Table: "t"})
	request := query.AdviceRequest{Table: "t", BudgetBytes: 400_000, Churn: -1}
	for _, key := range []string{"ts::DATE", "date_trunc('week', ts)", "date_trunc('month', ts)", "dayname(ts)", "strftime(ts, '%Y-%m')"} {
		request.Statements = append(request.Statements, "SELECT "+key+", count(*), sum(x) FROM t GROUP BY 1")
	}
	db := openStore(t, store, query.Options{})
	advice, err := db.Advise(t.Context(), request)
	if err != nil || advice.Time != "ts" || !slices.Equal(advice.ColumnSets, []string{"date_trunc('day', ts)"}) {
		t.Fatalf("advice %+v, %v", advice, err)
	}
	if _, err := builder.Build(t.Context(), store, builder.Options{Table: "t", Time: advice.Time, ColumnSets: advice.ColumnSets}); err != nil {
		t.Fatal(err)
	}
	for _, sql := range request.Statements {
		if rows := ask(t, db, sql).Plan.RowsRead; rows > 0 {
			t.Errorf("%s reads %d rows", sql, rows)
		}
	}
	request.Statements = []string{"SELECT country, sum(x) FROM t GROUP BY 1"}
	if advice, err = db.Advise(t.Context(), request); err != nil || advice.Time != "" || !slices.Contains(advice.ColumnSets, "date_trunc('day', ts)") {
		t.Errorf("for a table that has its clock, advice %+v, %v", advice, err)
	}
}
