package query_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query"
)

var newGolden = flag.String("new-golden", "", "write testdata/golden/`NAME` for a new format")

const goldenFolder = "../testdata/golden"

// goldenStatements read every kind of file. Those with an error clause are held against
// their exact answer, since which rows the selector reads is no part of the format.
var goldenStatements = []string{
	"SELECT * FROM t WHERE id % 997 = 0 ORDER BY id",
	"SELECT count(*), sum(id), sum(price), sum(noise), sum(rare), min(ts), max(day), count(DISTINCT path), count(late), sum(wide) FROM t WHERE id >= 0",
	"SELECT g, count(*), sum(price), min(noise), max(ts), count(late) FROM t GROUP BY g",
	"SELECT date_trunc('month', ts), count(*), sum(wide) FROM t GROUP BY 1",
	"SELECT k, median(id), max(path) FROM t WHERE k IN (250, 299) GROUP BY k",
	"SELECT name, sum(price) FROM t JOIN d USING (g) WHERE ok GROUP BY name",
	"SELECT g, count(*), sum(price) FROM thin GROUP BY g",
	"SELECT g, avg(price), sum(id) FROM t WHERE ok GROUP BY g WITH ERROR 30% CONFIDENCE 99.9%",
	"SELECT avg(k), sum(rare) FROM t WHERE k < 5 AND ok WITH ERROR 30% CONFIDENCE 99.9%",
	"SELECT ts::DATE, count(*), sum(amount), min(site), max(ts) FROM log GROUP BY 1",
	"SELECT ts, visitor, amount FROM log WHERE site = 's9' AND amount > 20 ORDER BY ALL",
	"SELECT visitor, count(*) FROM log GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
	"SELECT name, count(*), sum(amount) FROM log JOIN d USING (g) GROUP BY 1",
	"SELECT id, length(body), right(body, 5) FROM essays",
	"SELECT name, avg(amount) FROM log JOIN d USING (g) WHERE visitor > 2 GROUP BY 1 WITH ERROR 30% CONFIDENCE 99.9%",
	"SELECT count(*), median(amount) FROM log WHERE amount > 4 WITH ERROR 30% CONFIDENCE 99.9%",
	"SELECT count(DISTINCT visitor) FROM log WHERE amount > 2 WITH ERROR 30% CONFIDENCE 99.9%",
	"SELECT avg(length(site)) FROM log WHERE amount > 2 WITH ERROR 30% CONFIDENCE 99.9%",
}

func goldenAnswer(t *testing.T, db *query.DB, sql string) string {
	exact, text := ask(t, db, cut(sql, " WITH ERROR")), sql+"\n"
	for _, row := range exact.Rows {
		text += keyOf(&query.Result{Columns: make([]query.Column, len(row))}, row) + "\n"
	}
	if strings.Contains(sql, " WITH ERROR") {
		o, truth := outcome{cellMisses: map[string]int{}}, rowsByKey(exact)
		if err := o.add(ask(t, db, sql), truth, truth); err != nil || o.misses > 0 || o.estimates == 0 {
			t.Errorf("%s: %d estimates; %s %v", sql, o.estimates, o.lastMiss, err)
		}
	}
	return text
}

func writeGolden(t *testing.T, folder string) {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s is never rewritten", folder)
	}
	store, err := blobs.Open(t.Context(), filepath.Join(folder, "store"))
	if err != nil {
		t.Fatal(err)
	}
	rows := func(from, count int, last string, cells func(r *rand.Rand) string) string {
		return generate("id,g,k,ok,price,noise,rare,ts,day,path,"+last, count, uint64(from), func(r *rand.Rand, i int) string {
			id := from + i
			return fmt.Sprintf("%d,%s,%d,%t,%.2f,%g,%.0f,2025-%02d-01 %02d:00:00,2024-02-%02d,/é/%d,%s", id, []string{"a", "a", "b", ""}[r.IntN(4)], zipf(r, 320), r.IntN(3) > 0,
				math.Exp(2+r.NormFloat64()), math.Sqrt(float64(id/8)), either(r.IntN(1200) == 0, 900, 1), 1+id/2500, id/400%24, 1+r.IntN(2)*28, r.IntN(40), cells(r))
		})
	}
	first := rows(0, 6000, "wide", func(r *rand.Rand) string { return fmt.Sprint(r.IntN(3) << 40) })
	second := rows(6000, 1000, "wide,late", func(r *rand.Rand) string { return fmt.Sprintf("%d.5,%d", r.IntN(3), r.IntN(9)) })
	// The log's first segment is large enough for an index, and its strata for histograms.
	log := func(firstDay, count int) string {
		return generate("ts,site,visitor,g,amount", count, uint64(firstDay), func(r *rand.Rand, i int) string {
			return fmt.Sprintf("2025-03-%02d %02d:00:00,s%d,%d,%s,%.2f", firstDay+i/6000, i/250%24, int(either(r.IntN(10) == 0, float64(zipf(r, 12)), 0)), zipf(r, 6000),
				[]string{"a", "a", "b", "c"}[r.IntN(4)], math.Exp(2+0.6*r.NormFloat64()))
		})
	}
	logOptions := builder.Options{
		Table: "log", Time: "ts", Keys: []string{"visitor"}, ColumnSets: []string{"site", "d.name"}, Lookups: []string{"d USING (g)"},
		Types: map[string]column.Type{"amount": column.Decimal(2)}, Budget: "200KB",
	}
	for _, build := range []struct {
		builder.Options
		rows string
	}{
		{builder.Options{Table: "t", ColumnSets: []string{"g", "k", "date_trunc('month', ts)"}, Budget: "160KB", BlockRows: 1024}, first},
		{builder.Options{Table: "t", Append: true}, second},
		{builder.Options{Table: "thin", ColumnSets: []string{"g"}, SamplesOnly: true, Budget: "12KB"}, second},
		{builder.Options{Table: "d", Dimension: true}, "g,name\na,first\nb,second\n"},
		{logOptions, log(10, 18_000)},
		{builder.Options{Table: "log", Append: true}, log(13, 600)},
		{builder.Options{Table: "log", Append: true}, log(11, 200)},
		{builder.Options{Table: "essays"}, "id,body\n1," + strings.Repeat("again ", 60_000) + "\n2," + strings.Repeat("and é", 60_000) + "\n"},
	} {
		build.Sources, build.Stdin, build.Seed = []string{"-"}, strings.NewReader(build.rows), new(uint64(1))
		if _, err := builder.Build(t.Context(), store, build.Options); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := builder.Delete(t.Context(), store, builder.Options{Table: "log"}, builder.Deletion{Where: "ts >= '2025-03-13 02:00'"}); err != nil {
		t.Fatal(err)
	}
	db, answers := openStore(t, store, query.Options{Fallback: query.FallbackBest}), ""
	ask(t, db, "ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS g, price")
	for _, sql := range goldenStatements {
		answers += goldenAnswer(t, db, sql) + "\n"
	}
	if err := os.WriteFile(filepath.Join(folder, "answers.txt"), []byte(answers), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestGoldenStoresOpenWithTheSameAnswers(t *testing.T) {
	if *newGolden != "" {
		writeGolden(t, filepath.Join(goldenFolder, *newGolden))
	}
	folders, _ := filepath.Glob(filepath.Join(goldenFolder, "format-*"))
	if len(folders) == 0 {
		t.Fatal("there is no golden store")
	}
	for _, folder := range folders {
		own := t.TempDir()
		answers, err := os.ReadFile(filepath.Join(folder, "answers.txt"))
		if err = errors.Join(err, os.CopyFS(own, os.DirFS(filepath.Join(folder, "store")))); err != nil {
			t.Fatal(err)
		}
		store, err := blobs.Open(t.Context(), own)
		if err != nil {
			t.Fatal(err)
		}
		manifest, err := catalog.Load(t.Context(), store)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := catalog.Verify(t.Context(), store, manifest); err != nil {
			t.Fatal(err)
		}
		check := func(when string) {
			db := openStore(t, store, query.Options{Fallback: query.FallbackBest})
			for want := range strings.SplitSeq(strings.TrimSpace(string(answers)), "\n\n") {
				if got := goldenAnswer(t, db, cut(want, "\n")); got != want+"\n" {
					t.Errorf("%s, %s: got\n%swant\n%s", folder, when, got, want)
				}
			}
		}
		check("as written")
		for _, table := range manifest.Tables {
			if table.SamplesOnly {
				continue
			}
			if _, err := builder.Compact(t.Context(), store, builder.Options{Table: table.Name}); err != nil {
				t.Fatal(err)
			}
		}
		check("compacted")
	}
}
