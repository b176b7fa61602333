package builder

import (
	"crypto/rand"
	"flag"
	"fmt"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

var sourceRows = flag.Int("source-rows", 20_000_000, "rows of BenchmarkClickHouse's table")

// A year of skewed web requests. The arguments are all the rows, and a shard's first and number.
const requestsSQL = `CREATE TABLE $db.part ENGINE = MergeTree PARTITION BY toYYYYMM(ts) ORDER BY ts AS
	WITH salt -> (intHash64(number * 16 + salt) + 1.) / 1.8446744073709556e19 AS u, (salt, n) -> toInt32(pow(n + 1, u(salt))) AS zipf
	SELECT toDateTime('2025-01-01', 'UTC') + intDiv(number * 31536000, %d) AS ts,
		toLowCardinality('country_' || toString(zipf(1, 100))) AS country,
		toLowCardinality(['android', 'ios', 'windows', 'macos', 'linux', 'chromeos'][zipf(2, 6)]) AS os,
		zipf(3, 2000) AS customer_id, zipf(4, 5000000) AS user_id, '/video/' || toString(zipf(5, 20000)) AS path,
		toInt16(multiIf(u(6) < 0.9, 200, u(6) < 0.98, 404, 500)) AS status, toBool(u(7) < 0.7) AS cached,
		if(u(8) < 0.02, NULL, round(50 * pow(u(9), -1 / 3), 1)) AS latency_ms, toInt64(8000 * pow(u(10), -1 / 2)) AS bytes
	FROM numbers(%d, %d)`

// BenchmarkClickHouse imports from two shards, and exports to one and to both.
// %-received compares an import's bytes on the wire with those of streaming.
func BenchmarkClickHouse(b *testing.B) {
	cluster, first, second := clickhousetest.OpenCluster(b)
	for shard, db := range []*clickhousetest.DB{first, second} {
		db.Run(fmt.Sprintf(requestsSQL, *sourceRows, shard**sourceRows/2, *sourceRows/2), "OPTIMIZE TABLE $db.part FINAL")
	}
	first.Run("CREATE TABLE $db.requests AS $db.part ENGINE = Distributed(" + cluster + ", $db, part)")
	var (
		streamed *Summary
		stream   blobs.Store
		folder   = b.TempDir()
	)
	for _, c := range []struct{ keep, budget string }{{"all", "25%"}, {"samples", "25%"}, {"samples", "20MB"}} {
		b.Run(fmt.Sprintf("import/keep=%s/budget=%s", c.keep, c.budget), func(b *testing.B) {
			var summary *Summary
			for b.Loop() {
				store, err := blobs.Open(b.Context(), fmt.Sprintf("%s/%s", folder, rand.Text()))
				if err == nil {
					summary, err = Build(b.Context(), store, Options{
						Table: "t", Sources: []string{first.URL + "/requests"}, ColumnSets: []string{"country, os"}, Budget: c.budget, SamplesOnly: c.keep == "samples",
					})
				}
				if err != nil {
					b.Fatal(err)
				}
				if c.keep == "all" {
					streamed, stream = summary, store
				}
			}
			b.ReportMetric(float64(summary.Rows)/summary.Elapsed.Seconds(), "rows/s")
			b.ReportMetric(float64(summary.Received)/1e6, "MB-received")
			if streamed != nil {
				b.ReportMetric(100*float64(summary.Received)/float64(streamed.Received), "%-received")
			}
		})
	}
	for shards, cluster := range []string{"", cluster} {
		b.Run(fmt.Sprintf("export/shards=%d", shards+1), func(b *testing.B) {
			if streamed == nil {
				b.Skip("it exports what import/keep=all has built")
			}
			var rows int64
			for b.Loop() {
				summary, err := Export(b.Context(), stream, streamed.Table, ExportOptions{To: first.URL, Cluster: cluster})
				if err != nil {
					b.Fatal(err)
				}
				for _, table := range summary.Tables {
					rows += table.Rows
				}
			}
			b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
			b.ReportMetric(float64(rows)/float64(b.N), "rows/op")
		})
	}
}
