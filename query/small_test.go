package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query"
)

// visitsBatch has one site in fifty rows small, and its values far more spread than the others'. Waits have a far tail
// of a few rows. Its last 60 rows fall in the next month.
func visitsBatch(month, rows int) string {
	return generate("id,day,shop,site,note,paid,wait,amount", rows, uint64(month), func(r *rand.Rand, i int) string {
		site, spread := fmt.Sprint("big", r.IntN(3)), 0.2
		if r.IntN(50) == 0 {
			site, spread = fmt.Sprint("small", r.IntN(2)), 2
		}
		shop, wait, day := fmt.Sprint(zipf(r, 300)), r.IntN(200), fmt.Sprintf("2025-%02d-%02d", month, 1+i*28/rows)
		if i%400 == 0 {
			shop = ""
		}
		if i%2000 == 1999 {
			wait = 1000 + r.IntN(200)
		}
		if i >= rows-60 {
			day = fmt.Sprintf("2025-%02d-01", month+1)
		}
		amount := fmt.Sprintf("%.2f", math.Exp(spread*r.NormFloat64())*float64(10+month))
		if r.IntN(20) == 0 {
			amount = ""
		}
		return fmt.Sprintf("%d,%s,%s,%s,n%d,%t,%d,%s", month*1_000_000+i, day, shop, site, r.IntN(50), r.IntN(4) > 0, wait, amount)
	})
}

// The second batch of siteVisits is too small for an index.
var siteVisits = sync.OnceValue(func() generated {
	return generated{name: "visits", batches: []string{visitsBatch(1, 18_000), visitsBatch(2, 800)}, sets: []string{"site"}, budget: "20KB"}
})

func TestCoverageBesideSmallGroups(t *testing.T) {
	t.Parallel()
	kinds := []experiment{
		{name: "small strata", sql: "SELECT site, avg(amount), count(*) FROM visits WHERE paid GROUP BY 1 WITH ERROR 15%", estimated: 0.5},
		{name: "shares beside small strata", sql: "SELECT site, sum(amount) / sum(sum(amount)) OVER () FROM visits WHERE paid GROUP BY 1 WITH ERROR 20%", estimated: 0.9},
		{name: "tail bins", sql: "SELECT wait // 100 AS bin, count(*), avg(wait) FROM visits GROUP BY 1 WITH ERROR 30%", estimated: 0.4},
	}
	outcomes := simulate(t, []generated{siteVisits()}, kinds)
	checkPromise(t, kinds, outcomes)
	for i, o := range outcomes {
		if rows := o.rowsRead / int64(o.runs); rows > 18_800/4 {
			t.Errorf("%s reads %d rows a query", kinds[i].name, rows)
		}
	}
}

// smallGroups is a table of files in a folder, beside its twin without column sets, which can only be scanned.
type smallGroups struct {
	*testing.T
	store  blobs.Store
	folder string
}

func (s smallGroups) write(name, content string) {
	if err := os.WriteFile(filepath.Join(s.folder, name), []byte(content), 0o666); err != nil {
		s.Fatal(err)
	}
}

func (s smallGroups) each(change func(builder.Options) (*builder.Summary, error)) {
	s.Helper()
	for table, sets := range map[string][]string{"visits": {"shop", "site, paid"}, "twin": nil} {
		if _, err := change(builder.Options{Table: table, ColumnSets: sets, Budget: "50%", Seed: new(uint64(1)), BlockRows: 1024}); err != nil {
			s.Fatal(err)
		}
	}
}

func (s smallGroups) sync() {
	s.Helper()
	s.each(func(o builder.Options) (*builder.Summary, error) {
		o.Sources, o.Sync = []string{s.folder}, true
		return builder.Build(s.Context(), s.store, o)
	})
}

// check asks twice, as the second answer comes from the cache, and without room in the cache.
func (s smallGroups) check(when string) {
	s.Helper()
	roomy, tight := openStore(s, s.store, query.Options{}), openStore(s, s.store, query.Options{CacheBytes: 1})
	for _, sql := range []string{
		"SELECT * FROM visits WHERE shop = 40",
		"SELECT id, shop, note FROM visits WHERE shop IN (35, 36, 299) AND paid LIMIT 70 OFFSET 30",
		"SELECT id, amount FROM visits WHERE shop IS NULL ORDER BY amount DESC, id LIMIT 5",
		"SELECT shop, note, sum(amount), count(*), median(wait) FROM visits WHERE shop IN (20, 21, 250) GROUP BY ALL ORDER BY ALL",
		"SELECT max(wait), min(amount) FROM visits WHERE site = 'small1' AND note > 'n3'",
		"SELECT paid, first(id), string_agg(note, '') FROM visits WHERE site = 'small0' AND NOT paid GROUP BY 1",
		"SELECT count(*), sum(wait) FROM visits WHERE shop = 45 AND id BETWEEN 1001000 AND 1009000",
		"SELECT count(*), sum(a.wait * n) FROM visits a JOIN (VALUES ('n1', 2), ('n2', 3)) v(note, n) USING (note) WHERE shop + 0 = 20 LIMIT 1",
	} {
		want := ask(s, roomy, strings.Replace(sql, "visits", "twin", 1))
		for _, db := range []*query.DB{roomy, roomy, tight} {
			got := ask(s, db, sql)
			if len(want.Rows) == 0 || fmt.Sprint(got.Rows) != fmt.Sprint(want.Rows) {
				s.Fatalf("%s: %s\n got %v\nwant %v", when, sql, got.Rows, want.Rows)
			}
			if !strings.Contains(sql, "JOIN") && got.Plan.RowsRead > got.Plan.RowsTotal/10 {
				s.Errorf("%s: %s read %d of %d rows", when, sql, got.Plan.RowsRead, got.Plan.RowsTotal)
			}
		}
	}
	manifest, err := catalog.Load(s.Context(), s.store)
	if err == nil {
		_, err = catalog.Verify(s.Context(), s.store, manifest)
	}
	if err != nil {
		s.Fatal(err)
	}
}

func TestSmallStrataAreReadWithoutTheOthers(t *testing.T) {
	t.Parallel()
	store, err := blobs.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := smallGroups{t, blobs.Unsynced(store), t.TempDir()}
	s.write("1.csv", visitsBatch(1, 30_000))
	s.sync()
	s.check("built")
	db := openStore(t, store, query.Options{})
	for sql, want := range map[string]string{
		"SELECT * FROM visits WHERE shop = 40":                                  "the index of family (shop)",
		"SELECT avg(amount) FROM visits WHERE shop = 20 AND paid WITH ERROR 1%": "computed exactly from their own rows",
	} {
		if plan := fmt.Sprint(ask(t, db, "EXPLAIN "+sql).Rows); !strings.Contains(plan, want) {
			t.Errorf("EXPLAIN %s says %s", sql, plan)
		}
	}

	s.write("2.csv", visitsBatch(2, 17_000))
	s.sync()
	s.write("3.csv", visitsBatch(3, 1000))
	s.sync()
	s.check("appended to")

	s.write("2.csv", visitsBatch(4, 18_000))
	s.sync()
	s.each(func(o builder.Options) (*builder.Summary, error) {
		return builder.Delete(t.Context(), s.store, builder.Options{Table: o.Table, BlockRows: o.BlockRows}, builder.Deletion{Where: "wait % 7 = 0"})
	})
	s.each(func(o builder.Options) (*builder.Summary, error) { return builder.Compact(t.Context(), s.store, o) })
	if _, err := catalog.Collect(t.Context(), s.store, catalog.CollectOptions{}); err != nil {
		t.Fatal(err)
	}
	s.check("synced, deleted from and compacted")
}

func TestRareGroupsAreFoundByTheirKeys(t *testing.T) {
	t.Parallel()
	db := openTables(t, query.Options{}, generated{name: "visits", batches: []string{visitsBatch(1, 66_000)}})
	for _, c := range []struct {
		sql  string
		most int64 // rows
	}{
		// The month lies in the last block, and the tail among the outliers.
		{"SELECT date_trunc('month', day), avg(wait) FROM visits WHERE id > 1000000 GROUP BY 1", 15_000},
		{"SELECT floor(wait / 100), count(*), sum(wait) FROM visits GROUP BY 1", 10_000},
		{"SELECT CASE WHEN wait >= 1000 THEN 'slow' WHEN wait < 100 THEN 'fast' END, paid, sum(wait) FROM visits GROUP BY 1, 2", 20_000},
	} {
		got, want := ask(t, db, c.sql+" WITH ERROR 10%"), rowsByKey(ask(t, db, c.sql))
		o := outcome{cellMisses: map[string]int{}}
		if err := o.add(got, want, want); err != nil {
			t.Errorf("%s: %v", c.sql, err)
		}
		if len(got.Rows) != len(want) || o.estimates == 0 || o.estimates == o.cells || got.Plan.RowsRead > c.most {
			t.Errorf("%s: %d of %d groups from %d rows: %v", c.sql, len(got.Rows), len(want), got.Plan.RowsRead, got.Rows)
		}
	}
}

func TestFirstRowsOfManyAreScanned(t *testing.T) {
	t.Parallel()
	rows := generate("shop,x", 450_000, 1, func(r *rand.Rand, i int) string { return fmt.Sprint(r.IntN(100), ",", i%7) })
	db := openTables(t, query.Options{}, generated{name: "t", batches: []string{rows}, sets: []string{"shop"}, budget: "4MB"})
	for limit, want := range map[string]string{"": "the index", " LIMIT 10000": "the index", " LIMIT 10": "the base rows"} {
		if plan := fmt.Sprint(ask(t, db, "EXPLAIN SELECT x FROM t WHERE shop < 4"+limit).Rows); !strings.Contains(plan, "from "+want) {
			t.Errorf("with%s, EXPLAIN says %s", limit, plan)
		}
	}
}

// Each of these would spend longer on its estimates than on the exact answer.
func TestCrowdsOfThinGroupsGoExactEarly(t *testing.T) {
	t.Parallel()
	const rows = 300_000
	text := generate("part,x", rows, 1, func(r *rand.Rand, _ int) string { return fmt.Sprint(r.IntN(30_000), ",", 1+r.IntN(100)) })
	db := openTables(t, query.Options{}, generated{name: "t", batches: []string{text}, budget: "25%"})
	for sql, scans := range map[string]int64{
		"SELECT part, sum(x) FROM t GROUP BY part HAVING sum(x) > 1200":                             1,
		"SELECT part, sum(x) FROM t GROUP BY part HAVING sum(x) > (SELECT sum(x * x) / 9e5 FROM t)": 2,
	} {
		got, want := ask(t, db, sql+" WITH ERROR 5%"), ask(t, db, sql)
		if wasted := got.Plan.RowsRead - scans*rows; got.Plan.Source != "base" || len(got.Rows) != len(want.Rows) || len(want.Rows) == 0 || wasted > rows/50 {
			t.Errorf("%s: %d rows for %d, from %+v", sql, len(got.Rows), len(want.Rows), got.Plan)
		}
	}
}
