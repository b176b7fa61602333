package query_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/query"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

// shardedRequests spreads skewed rows over two shards, behind the Distributed
// table requests. With copies above 1, each row stands that many times in a row.
func shardedRequests(t *testing.T, rows, copies int) (cluster string, db *clickhousetest.DB) {
	cluster, db, second := clickhousetest.OpenCluster(t)
	for shard, on := range []*clickhousetest.DB{db, second} {
		on.Run(fmt.Sprintf(`CREATE TABLE $db.part ENGINE = MergeTree ORDER BY id AS
			WITH intDiv(number, %d) AS n, (salt -> (cityHash64(n, salt) %% 1000000 + 0.5) / 1000000) AS u
			SELECT toUInt32(n) AS id,
				toLowCardinality(if(u(1) < 0.1, NULL, 'c' || toString(toInt8(pow(6, u(2)))))) AS country,
				toDateTime(1700000000 + toInt32(u(3) * 864000), 'Asia/Tokyo') AS ts,
				if(u(4) < 0.05, NULL, (1 + %d) * pow(u(5), -1 / 2.2)) AS latency,
				toInt32(u(6) * 1000) AS size, toBool(u(7) < 0.3) AS cached, toDecimal64(u(8) * 100, 2) AS price,
				9223372036854775807 - toInt64(n) AS huge, [0, -0., 1.5, nan, inf][1 + cityHash64(n) %% 5] AS odd
			FROM numbers(%d, %d)`, copies, shard, shard*rows/4, (1+2*shard)*rows/4))
	}
	db.Run("CREATE TABLE $db.requests AS $db.part ENGINE = Distributed(" + cluster + ", $db, part)")
	return cluster, db
}

func importRequests(t *testing.T, db *clickhousetest.DB, o builder.Options) blobs.Store {
	t.Helper()
	store, err := blobs.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	o.Table, o.Sources = "t", []string{db.URL + "/requests"}
	if _, err := builder.Build(t.Context(), store, o); err != nil {
		t.Fatal(err)
	}
	return store
}

func openOn(t *testing.T, store blobs.Store, o query.Options) *query.DB {
	t.Helper()
	db, err := query.Open(t.Context(), store, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	if o.Engine == "" {
		db.SetRecipe(approx.Uncontrolled) // as an engine's answers are
	}
	return db
}

// answerAlike runs a statement on both and returns the first's result. Floats
// may differ by the order in which they were added.
func answerAlike(t *testing.T, remote, local *query.DB, statement string) *query.Result {
	t.Helper()
	got, err := remote.Query(t.Context(), statement)
	want, localErr := local.Query(t.Context(), statement)
	if err := errors.Join(err, localErr); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	if len(got.Rows) != len(want.Rows) {
		t.Fatalf("%s: got %d rows, want %d", statement, len(got.Rows), len(want.Rows))
	}
	near := func(a, b float64) bool {
		return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= 1e-9*min(math.Abs(a), math.Abs(b))
	}
	for r, row := range got.Rows {
		for c, a := range row {
			b := want.Rows[r][c]
			same := a.Value.Compare(b.Value) == 0 || a.Value.Type == column.Float && a.Value.Null == b.Value.Null && near(a.Value.Float, b.Value.Float)
			if !same || a.Value.Type != b.Value.Type || a.Status != b.Status || a.Digits != b.Digits || !near(a.Low, b.Low) || !near(a.High, b.High) {
				t.Fatalf("%s: row %d, column %d is\n%+v, want\n%+v", statement, r, c, a, b)
			}
		}
	}
	return got
}

func TestExactAnswersComeFromTheSourceTable(t *testing.T) {
	_, db := shardedRequests(t, 40_000, 1)
	o := builder.Options{ColumnSets: []string{"country"}, Where: "size != 7", Watermark: "id"}
	local := openOn(t, importRequests(t, db, o), query.Options{})
	o.SamplesOnly = true
	remote := openOn(t, importRequests(t, db, o), query.Options{})
	db.Run("INSERT INTO $db.part (id, size) VALUES (1000000, 500)") // after the watermark
	for statement, streamed := range map[string]bool{
		"SELECT country, count(*), count(latency), sum(size), avg(size), sum(price), avg(latency) FROM t WHERE size > 10 GROUP BY 1":                            false,
		"SELECT odd, cached, min(country), max(ts), min(latency), bool_or(size = 3), count(DISTINCT size) FROM t GROUP BY 1, 2":                                 false,
		"SELECT size % 400, min(odd), max(odd), sum(odd), avg(odd), count(DISTINCT odd) FROM t WHERE id < 900 GROUP BY 1":                                       false,
		"SELECT CAST(ts AS date) AS day, 1, sum(huge), count(*) FILTER (cached), sum(size) FILTER (size < 0) FROM t GROUP BY 1, 2 HAVING count(*) > 99":         false,
		"SELECT size % 300, stddev(latency), var_pop(size), covar_samp(latency, price), corr(size, id) FROM t WHERE id < 700 GROUP BY 1":                        false,
		"SELECT count(*), sum(size), avg(size), min(odd), max(latency), count(DISTINCT id), stddev(size) FROM t WHERE size + id < 0":                            false,
		"SELECT count(*), count(*) + 0, sum(1) FROM t WHERE country IS NULL AND size < 500":                                                                     false,
		"SELECT round(price), sum(price * size), avg(price), max(price), var_pop(price), sum(price * 1e0) FROM t WHERE price * 2 > 150.5 GROUP BY 1":            false,
		"SELECT sum(price * 900000000000000) FROM t WHERE size > 0":                                                                                             false,
		"SELECT cached, stddev_pop(1700000000000 + size % 10), var_samp(1.7e12 + size % 10), corr(huge, size), covar_pop(latency, 1e15 + id) FROM t GROUP BY 1": false,
		"SELECT (SELECT max(ts) FROM t WHERE size > 5), sum(price) FROM t WHERE size > (SELECT avg(size) FROM t WHERE cached)":                                  false,
		"SELECT id FROM t WHERE size = 8 AND id < 9000 UNION ALL SELECT size FROM t WHERE id + size = 5000 ORDER BY 1":                                          false,
		"SELECT country, median(latency) FROM t WHERE size > 10 GROUP BY 1":                                                                                     true,
		"SELECT count(*) FROM t WHERE sin(size) > 0 AND cached":                                                                                                 true,
		"SELECT * FROM t WHERE size = 8 ORDER BY latency DESC, id LIMIT 5":                                                                                      false,
		"SELECT 1 FROM t LIMIT 3": false,
	} {
		notes := strings.Join(answerAlike(t, remote, local, statement).Notes, "\n")
		if !strings.Contains(notes, db.Host) || strings.Contains(notes, "crossed the network") != streamed {
			t.Errorf("%s has the notes %q", statement, notes)
		}
	}
	db.Run("ALTER TABLE $db.part DELETE WHERE id = 1 SETTINGS mutations_sync = 1")
	if _, err := remote.Query(t.Context(), "SELECT sum(size * id) FROM t"); err == nil || !strings.Contains(err.Error(), "build the table again") {
		t.Errorf("a source that lost a row gave %v", err)
	}
}

func TestExactAnswersReadTheSourceAsTheImportDid(t *testing.T) {
	db := clickhousetest.Open(t)
	db.Run("CREATE TABLE $db.requests (id Int64, rate Float32) ENGINE = ReplacingMergeTree ORDER BY id", "SYSTEM STOP MERGES $db.requests",
		"INSERT INTO $db.requests SELECT number, 0.05 FROM numbers(40000)", "INSERT INTO $db.requests SELECT number, 0.07 FROM numbers(30000)")
	remote := openOn(t, importRequests(t, db, builder.Options{SamplesOnly: true, Budget: "10KB"}), query.Options{})
	result, err := remote.Query(t.Context(), "SELECT count(*) FROM t WHERE rate = 0.05")
	if err != nil || result.Rows[0][0].Value.Int != 10_000 {
		t.Errorf("got %+v, %v", result, err)
	}
}
