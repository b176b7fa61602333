package query_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/query"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

func TestEngineFollowsATableThatChanges(t *testing.T) {
	db := clickhousetest.Open(t)
	db.Run("CREATE TABLE $db.src (id Int64, ts DateTime, kind Int8, price Decimal(10, 2), `http.ms` Int32, due Date32) ENGINE = MergeTree ORDER BY id")
	store, err := blobs.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	o := builder.Options{Table: "t", Sources: []string{db.URL + "/src"}, Sync: true, Time: "ts", Watermark: "id", ColumnSets: []string{"kind"}, Seed: new(uint64)}
	export := func(summary *builder.Summary, err error) {
		t.Helper()
		if err == nil {
			_, err = builder.Export(t.Context(), store, summary.Table, builder.ExportOptions{To: db.URL})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for batch := range 3 {
		db.Run(fmt.Sprintf(`INSERT INTO $db.src SELECT number, 1704067200 + 40 * number, intHash32(number) %% 3,
			toDecimal64(intHash64(number) %% 10000 + if(number %% 2999 = 0, 9000000, 0), 2) / 100, intDiv(number, 1000) + cityHash64(number) %% 100,
			toDate32('1970-01-01') + number %% 2 * 2932896 FROM numbers(%d, 60000)`, batch*60_000))
		export(builder.Build(t.Context(), store, o))
	}
	db.Run("ALTER TABLE $db.src UPDATE price = price + 50 WHERE id > 170000 SETTINGS mutations_sync = 1")
	export(builder.Build(t.Context(), store, o))
	export(builder.Delete(t.Context(), store, builder.Options{Table: "t"}, builder.Deletion{Where: "id < 9000"}))

	remote, local := openOn(t, store, query.Options{Engine: db.URL}), openOn(t, store, query.Options{})
	for _, statement := range []string{
		"SELECT kind, avg(price), avg(http.ms) FROM t WHERE id % 3 > 0 GROUP BY 1",
		"SELECT avg(http.ms), avg(price) FROM t WHERE ts >= '2024-02-20 03:00' AND id % 3 > 0", // leaves out the first segments
		"SELECT due, median(price) FROM t WHERE due = DATE '9999-12-31' GROUP BY 1",
		"SELECT avg(price) FROM t WHERE id % 3 = 1 UNION ALL SELECT avg(price * 2) FROM t WHERE id % 3 = 2",
		"WITH s AS (SELECT kind, sum(http.ms) AS ms FROM t WHERE id % 3 > 0 GROUP BY 1) SELECT kind, ms / sum(ms) OVER () FROM s ORDER BY 1",
	} {
		statement += " WITH ERROR 10%"
		answerAlike(t, remote, local, statement)
		if plan, err := remote.Query(t.Context(), "EXPLAIN "+statement); err != nil || !strings.Contains(strings.Join(plan.Explanation, "\n"), "Sent to ClickHouse") {
			t.Errorf("%s was not sent: %v", statement, err)
		}
	}
}
