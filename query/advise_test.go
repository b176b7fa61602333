package query_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/query"
	"github.com/glimpse/glimpse/query/internal/workload"
)

func TestLogHasMembersAndNoLiterals(t *testing.T) {
	shops := exactWrite(t, "shops", 0, 60, []exactColumn{
		{"shop", column.Int, func(row int) string { return fmt.Sprint(row) }},
		{"town name", column.String, func(row int) string { return fmt.Sprint("town", row%5) }},
		{"opened", column.Timestamp, func(int) string { return "2020-01-01 10:00:00" }},
	})
	store := exactBuild(t, []exactSegment{visits(t, 0, 500), shops}, 512)
	var want []string
	db := exactOpen(t, store, query.Options{LogWorkload: true})
	for _, test := range [][2]string{
		{"SELECT shop, avg(ms) FROM v WHERE page = 'secret' AND NOT paid GROUP BY 1", "v [shop] [{page 1 0} {paid 0 0}] summable"},
		{"SELECT median(ms) FROM v WHERE shop IN (4242, 7) WITH ERROR 5%", "v [] [{shop 2 0}]"},
		{"SELECT year(day), lower(page), count(*) FROM v GROUP BY ALL", "v [date_part('year', day) lower(page)] [] summable"},
		{"SELECT page || 'secret', max(ms + 4242) FROM v WHERE id % 4242 = 1 GROUP BY 1", "v [page] [{id 0 0}]"},
		{`SELECT "town name", sum(ms) FROM shops JOIN v USING (shop) WHERE "town name" <> 'secret' GROUP BY 1`, `v ["shops.town name"] [{"shops.town name" 0 0}] summable`},
		{`SELECT count(*) FROM shops WHERE opened > '4242-01-01' GROUP BY "town name"`, `shops ["town name"] [{date_trunc('day', opened) 0 0}]`},
		{"SELECT * FROM v WHERE id = 4242", ""},
		{"SELECT count(*) FROM v TABLESAMPLE (10)", ""},
		{"EXPLAIN SELECT count(*) FROM v", ""},
	} {
		if answered(t, db, test[0]); test[1] != "" {
			want = append(want, test[1])
		}
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	entries, err := workload.Read(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprint(e.Table, " ", e.Groups, e.Filters)+map[bool]string{true: " summable"}[e.Summable])
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("logged\n%s\nwant\n%s", got, want)
	}
	if text, _ := json.Marshal(entries); strings.Contains(string(text), "secret") || strings.Contains(string(text), "4242") {
		t.Errorf("a literal is in %s", text)
	}
}

func TestAdviceReadsFewerRowsWithinItsLimits(t *testing.T) {
	statements := []string{
		"SELECT shop, avg(ms) FROM v WHERE paid GROUP BY shop WITH ERROR 10%",
		"SELECT median(ms) FROM v WHERE shop = 45 WITH ERROR 10%",
		"SELECT day, count(*) FROM v GROUP BY day WITH ERROR 2%",
		"SELECT id, count(*) FROM v GROUP BY id",
	}
	store := exactBuild(t, []exactSegment{visits(t, 0, 60_000, "page")}, 4096)
	db := exactOpen(t, store, query.Options{})
	rowsRead := func() (rows int64) {
		for _, statement := range statements[:3] {
			rows += answered(t, db, statement).Plan.RowsRead
		}
		return rows
	}
	request := query.AdviceRequest{Table: "v", Statements: statements, BudgetBytes: 1_400_000}
	advise := func(churn int) (advice *query.Advice, changes int, bytes int64) {
		request.Churn = churn
		advice, err := db.Advise(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range advice.Families {
			if bytes += f.Bytes; f.Action != "keep" {
				changes++
			}
		}
		return advice, changes, bytes
	}
	for churn := range 3 {
		if advice, changes, bytes := advise(churn); changes != churn || bytes > request.BudgetBytes {
			t.Errorf("churn %d: %+v", churn, advice.Families)
		}
	}
	before := rowsRead()
	advice, _, _ := advise(-1)
	if _, err := builder.Build(t.Context(), store, builder.Options{Table: "v", ColumnSets: advice.ColumnSets, Budget: "1400KB"}); err != nil {
		t.Fatal(err)
	}
	if after := rowsRead(); after*10 > before {
		t.Errorf("with %q the workload reads %d rows, and before it %d", advice.ColumnSets, after, before)
	}
	if again, changes, _ := advise(-1); changes > 0 {
		t.Errorf("after %q, more changes: %+v", advice.ColumnSets, again.Families)
	}
}
