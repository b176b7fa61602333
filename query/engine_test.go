package query_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

func exportRequests(t *testing.T, store blobs.Store, o builder.ExportOptions) {
	t.Helper()
	manifest, err := catalog.Load(t.Context(), store)
	if err == nil {
		_, err = builder.Export(t.Context(), store, manifest.Table("t"), o)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func appendRequests(t *testing.T, store blobs.Store, db *clickhousetest.DB, where string) {
	t.Helper()
	if _, err := builder.Build(t.Context(), store, builder.Options{Table: "t", Sources: []string{db.URL + "/requests"}, Append: true, Where: where}); err != nil {
		t.Fatal(err)
	}
}

func sentStatements(t *testing.T, db *query.DB, statement string) []string {
	t.Helper()
	result, err := db.Query(t.Context(), "EXPLAIN ANALYZE "+statement)
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	return strings.Split(strings.Join(result.Explanation, "\n"), "Sent to ClickHouse:")[1:]
}

func TestEngineGivesTheLocalAnswersAndIntervals(t *testing.T) {
	cluster, db := shardedRequests(t, 300_000, 1)
	store := importRequests(t, db, builder.Options{ColumnSets: []string{"country", "size, cached"}, Where: "id % 3 > 0", Seed: new(uint64), Budget: "100%"})
	appendRequests(t, store, db, "id % 3 = 0")
	local, remote := openOn(t, store, query.Options{Fallback: query.FallbackBest}), openOn(t, store, query.Options{Fallback: query.FallbackBest, Engine: db.URL})
	statements := []string{
		"SELECT count(*) FROM t WHERE price > 30 WITH ERROR 2%",
		"SELECT country, avg(latency), sum(latency * price) / count(*) FROM t WHERE price > 10 GROUP BY 1 WITH ERROR 5%",
		"SELECT country, CAST(ts AS date) < DATE '2023-11-19', odd, sum(size) FILTER (cached), count(latency) FROM t WHERE country IS NULL OR country = 'c1' GROUP BY 1, 2, 3 WITH ERROR 20%",
		"SELECT date_trunc('week', ts), median(latency), quantile_cont(price, 0.9), max(price) FROM t WHERE id % 2 = 0 GROUP BY 1 WITH ERROR 5%",
		"SELECT size % 3, cached, sum(latency) - sum(price), avg(ln(size)) FROM t WHERE size > 0 AND ln(size) > 1 AND price < 90 GROUP BY 1, 2 WITH ERROR 10%",
		"SELECT avg(price) FROM t WHERE latency > 1.2 WITH ERROR 5% USING BERNSTEIN",
		"SELECT sum(latency) FROM t WHERE id % 2 = 2 WITH ERROR 5%",
		"SELECT country, sum(latency) / sum(sum(latency)) OVER () FROM t WHERE price > 10 GROUP BY 1 WITH ERROR 10%",
		"SELECT 'hit' AS kind, median(latency) FROM t WHERE cached UNION ALL SELECT 'miss', avg(latency) FROM t WHERE price > 10 WITH ERROR 5%",
		"SELECT cached, avg(price) FROM t WHERE latency > 1.2 GROUP BY ROLLUP (cached) WITH ERROR 5%",
		"SELECT stddev_pop(1700000000000 + id % 10) FROM t WHERE price > 10 WITH ERROR 30% USING BERNSTEIN",
	}
	var sent []string
	for _, o := range []builder.ExportOptions{{To: db.URL}, {To: db.URL, Cluster: cluster}} {
		exportRequests(t, store, o)
		for _, statement := range statements {
			if result := answerAlike(t, remote, local, statement); result.Plan.Source != "sample" || strings.Contains(strings.Join(result.Notes, ""), "not exported") {
				t.Errorf("%s was answered from %+v, with the notes %q", statement, result.Plan, result.Notes)
			}
		}
	}
	for _, statement := range []string{statements[1], statements[4]} {
		sent = append(sent, sentStatements(t, remote, statement)...)
	}
	for _, part := range []string{"`t__country`", "`t__outliers`", "_glimpse_stretches"} {
		if !slices.ContainsFunc(sent, func(sql string) bool { return strings.Contains(sql, part) }) {
			t.Errorf("no statement that was sent has %s", part)
		}
	}
}

func TestEngineSaysWhatItCannotDo(t *testing.T) {
	_, db := shardedRequests(t, 100_000, 1)
	store := importRequests(t, db, builder.Options{ColumnSets: []string{"country"}, Where: "id > 10", Budget: "100%"})
	local, remote := openOn(t, store, query.Options{}), openOn(t, store, query.Options{Engine: db.URL})
	const mean = "SELECT country, avg(size) FROM t WHERE cached GROUP BY 1 WITH ERROR 10%"
	refused := func(statement, words string) {
		t.Helper()
		if _, err := remote.Query(t.Context(), statement); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", statement, err, words)
		}
	}
	refused(mean, "cannot find an export")

	for _, part := range []builder.ExportOptions{{To: db.URL, Families: []string{"uniform"}}, {To: db.URL, Buckets: 1}} {
		exportRequests(t, store, part)
		if notes := answerAlike(t, remote, local, mean).Notes; !strings.Contains(strings.Join(notes, ""), "not exported") {
			t.Errorf("%+v gave the notes %q", part, notes)
		}
	}
	refused("SELECT avg(sin(size)) FROM t WITH ERROR 5%", "sin cannot be sent")
	refused("SELECT stddev(size) FROM t WHERE cached WITH ERROR 5%", "bootstrap")
	refused("SELECT avg(a.size) FROM t a JOIN t b ON a.id = b.id WITH ERROR 5%", "a join cannot be sent")

	// An export that stopped part way leaves one table newer than the record.
	exportRequests(t, store, builder.ExportOptions{To: db.URL})
	db.Run("RENAME TABLE $db.t__export TO $db.old")
	exportRequests(t, store, builder.ExportOptions{To: db.URL, Buckets: 2})
	db.Run("EXCHANGE TABLES $db.t__export AND $db.old")
	refused(mean, "different exports")

	appendRequests(t, store, db, "id <= 10")
	refused(mean, "other samples than its export")
}

// Each row stands 40 times, and one shard's latencies are twice the other's, so
// drawing duplicates together or favouring a shard would break the intervals.
func TestSamplesDrawnInsideAClusterKeepThePromise(t *testing.T) {
	cluster, db := shardedRequests(t, 240_000, 40)
	db.Run("CREATE OR REPLACE TABLE $db.requests (country Nullable(String), latency Nullable(Float64), cached Bool) ENGINE = Distributed(" + cluster + ", $db, part)")
	const (
		builds, alpha = 16, 0.05
		clause        = " WITH ERROR 15% CONFIDENCE 95%"
	)
	statements := []string{
		"SELECT country, avg(latency) FROM t WHERE NOT cached GROUP BY 1",
		"SELECT country, count(*) FROM t WHERE latency > 2.2 GROUP BY 1",
		"SELECT cached, sum(latency) FROM t GROUP BY 1",
	}
	whole := openOn(t, importRequests(t, db, builder.Options{}), query.Options{})
	cells, misses := make([]float64, len(statements)), make([]float64, len(statements))
	for seed := range uint64(builds) {
		sampled := openOn(t, importRequests(t, db, builder.Options{ColumnSets: []string{"country"}, SamplesOnly: true, Seed: &seed}), query.Options{Fallback: query.FallbackBest})
		for i, statement := range statements {
			truth, truthErr := whole.Query(t.Context(), statement)
			got, err := sampled.Query(t.Context(), statement+clause)
			if err != nil || truthErr != nil || len(got.Rows) != len(truth.Rows) || i < 2 && !got.Rows[len(got.Rows)-1][0].Value.Null {
				t.Fatalf("%s: %v, %v, %+v", statement, err, truthErr, got)
			}
			for r, row := range got.Rows {
				cell, want := row[1], truth.Rows[r][1].Value.Number()
				if cell.Status == query.Met {
					cells[i]++
				}
				if want < cell.Low || want > cell.High || cell.Status == query.Met && math.Abs(cell.Value.Number()-want) > 0.15*want {
					misses[i]++
				}
			}
		}
	}
	for i, statement := range statements {
		// Groups rest on different rows, so misses are about binomial: allow three deviations.
		if limit := cells[i]*alpha + 3*math.Sqrt(cells[i]*alpha*(1-alpha)); cells[i] < 2*builds || misses[i] > limit {
			t.Errorf("%s: %v of %v estimates missed", statement, misses[i], cells[i])
		}
	}
}
