package query_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/glimpse/glimpse/query"
)

func TestEstimatesFlowOrSayWhyNot(t *testing.T) {
	t.Parallel()
	store, err := buildTables(t, 1, sales()...)
	if err != nil {
		t.Fatal(err)
	}
	db, patient := openStore(t, store, query.Options{}), openStore(t, store, best)
	const byProduct = "(SELECT product, count(*) AS n FROM sales WHERE paid GROUP BY 1)"
	for _, c := range []struct {
		name, sql, source, note string
		db                      *query.DB
	}{
		{"months that are all seen", "SELECT month, n / lag(n) OVER (ORDER BY month) FROM " + byMonth, "sample", "", db},
		{"a lag over groups that may be missing", "SELECT product, lag(n) OVER (ORDER BY product) FROM " + byProduct, "base", "the column set (product) would serve", db},
		{"a count of them", "SELECT count(*), max(n) FROM " + byProduct, "base", "could change the answer", db},
		{"which is otherwise unmet", "SELECT count(*), avg(n) FROM " + byProduct, "sample", "unmet", patient},
		{"a weighted sum of them", "SELECT sum(n * length(product)) FROM " + byProduct, "base", "could change the answer", db},
		{"grouping by an estimate", "SELECT n // 1000, count(*) FROM " + byRegion + " GROUP BY 1", "base", "grouped by an estimate", db},
		{"a deviation of estimates", "SELECT stddev(n) FROM " + byRegion, "base", "taken over estimates", db},
		{"IN over estimates", "SELECT zone FROM regions WHERE region IN (SELECT region FROM " + byRegion + " WHERE n > 3000)", "base", "", db},
		{"a gap that may not be one", "SELECT region, coalesce(n, 0) FROM regions LEFT JOIN (SELECT 'r' || length(product) AS region, count(*) AS n FROM sales WHERE paid GROUP BY 1) USING (region)", "base", "could change", db},
		{"a gap that is one", "SELECT i, coalesce(n, 0) FROM generate_series(1, 8) AS s(i) LEFT JOIN " + byMonth + " ON month(month) = i", "sample", "", db},
		{"one branch exact", "SELECT count(DISTINCT shop) FROM sales UNION ALL SELECT count(*) FROM sales WHERE paid", "sample+base", "a subquery was computed exactly: count(DISTINCT shop)", db},
		{"a threshold from rows", "SELECT count(*) FROM sales WHERE amount > (SELECT median(amount) FROM sales)", "sample+base", "statistics do not give it", db},
		{"a joined subquery", "SELECT sum(amount * z.n) FROM sales JOIN (SELECT region, max(rate) AS n FROM regions GROUP BY 1) z USING (region)", "sample+base", "", db},
		{"EXISTS", "SELECT avg(amount) FROM sales s WHERE paid AND EXISTS (FROM regions r WHERE r.region = s.region AND rate > 1)", "sample", "", db},
		{"close ranks", "SELECT shop, rank() OVER (ORDER BY n) FROM " + byShop, "base", "too close to call", db},
		{"a logarithm of a group not yet seen", "SELECT region, ln(count(*)) FROM sales WHERE shop = 3 AND amount > 4 GROUP BY 1", "sample", "", db},
		{"a rollup from statistics", "SELECT region, sum(amount) FROM sales GROUP BY ROLLUP (region)", "statistics", "", db},
		{"a rollup whose total is", "SELECT shop, sum(amount) FROM sales GROUP BY ROLLUP (shop)", "sample", "", patient},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, truth := ask(t, c.db, c.sql+" WITH ERROR 30% CONFIDENCE 99.9%"), rowsByKey(ask(t, db, c.sql))
			if got.Plan.Source != c.source || !hasNote(got, c.note) {
				t.Errorf("plan %+v\nnotes %q", got.Plan, got.Notes)
			}
			o := outcome{cellMisses: map[string]int{}}
			if len(truth) < len(got.Rows) {
				return // its rows have no keys to tell them apart
			}
			if err := o.add(got, truth, truth); err != nil || o.misses > 0 {
				t.Error(err, o.lastMiss)
			}
			if text := ask(t, c.db, "EXPLAIN "+c.sql+" WITH ERROR 30%").Explanation; !strings.Contains(strings.Join(text, "\n"), "Chosen: ") {
				t.Errorf("EXPLAIN says %q", text)
			}
		})
	}

	t.Run("shares add up, and cost less than their parts", func(t *testing.T) {
		shares := ask(t, db, "SELECT paid, count(*) / sum(count(*)) OVER () FROM sales WHERE shop % 3 > 0 GROUP BY 1 WITH ERROR 6%")
		apart := ask(t, db, "SELECT paid, count(*) / (SELECT count(*) FROM sales WHERE shop % 3 > 0) FROM sales WHERE shop % 3 > 0 GROUP BY 1 WITH ERROR 6%")
		if sum := shares.Rows[0][1].Value.Float + shares.Rows[1][1].Value.Float; math.Abs(sum-1) > 1e-9 || 3*shares.Plan.RowsRead > 2*apart.Plan.RowsRead {
			t.Errorf("shares add up to %g, from %d rows against %d", sum, shares.Plan.RowsRead, apart.Plan.RowsRead)
		}
	})
	t.Run("the bound is on the cells shown", func(t *testing.T) {
		total, each := ask(t, db, "SELECT sum(n) FROM "+byShop+" WITH ERROR 20%"), ask(t, db, "SELECT shop, n FROM "+byShop+" WITH ERROR 20%")
		if statuses(total) != "met" || 4*total.Plan.RowsRead > each.Plan.RowsRead {
			t.Errorf("%s from %d rows, and each group from %d", statuses(total), total.Plan.RowsRead, each.Plan.RowsRead)
		}
	})
	t.Run("the ends of an interval are columns", func(t *testing.T) {
		row := ask(t, db, "SELECT avg(amount), lower_bound(avg(amount)), 2 * upper_bound(avg(amount)) FROM sales WHERE paid WITH ERROR 10%").Rows[0]
		alone := ask(t, db, "SELECT lower_bound(avg(amount)) FROM sales WHERE paid WITH ERROR 10%").Rows[0]
		if row[0].Status != query.Met || row[1].Value.Float != row[0].Low || row[2].Value.Float != 2*row[0].High || alone[0] != row[1] {
			t.Errorf("%v, and alone %v", row, alone)
		}
	})
	t.Run("progress and a deadline", func(t *testing.T) {
		const sql = "SELECT region, total / sum(total) OVER () FROM " + byRegion
		var widths []float64
		last, err := db.Run(t.Context(), query.Request{SQL: sql, Progress: func(r *query.Result) { widths = append(widths, r.Rows[0][1].High-r.Rows[0][1].Low) }})
		if err != nil || len(widths) < 2 || widths[len(widths)-1] >= widths[0] || last.Rows[0][1].Status != query.Exact {
			t.Errorf("widths %v, then %v, %v", widths, last, err)
		}
		if got := ask(t, db, sql+" WITH ERROR 1% WITHIN 0.001 MILLISECONDS"); got.Rows[0][1].Status != query.Unmet || !hasNote(got, "time ran out") {
			t.Errorf("%v", got)
		}
	})
	t.Run("the first rows of an order are the true ones", func(t *testing.T) {
		const sql = "SELECT amount FROM sales WHERE paid ORDER BY amount DESC LIMIT 2"
		got, want := ask(t, db, sql+" WITH ERROR 5%"), ask(t, db, sql)
		if got.Rows[1][0] != want.Rows[1][0] || got.Rows[1][1].Value.Float != 1 || !hasNote(got, "first rows") {
			t.Errorf("got %v, want %v", got, want.Rows)
		}
	})
	t.Run("a fallback names an error that can be met", func(t *testing.T) {
		const sql = "SELECT shop, avg(amount) FROM sales WHERE paid GROUP BY 1 "
		note := strings.Join(ask(t, db, sql+"WITH ERROR 8%").Notes, "\n")
		clause := regexp.MustCompile(`WITH ERROR [\d.]+%`).FindString(note)
		if got := ask(t, db, sql+clause); clause == "" || got.Plan.Source != "sample" || !strings.Contains(note, "the column set (shop)") {
			t.Errorf("the note %q leads to %+v", note, got.Plan)
		}
	})
}

func TestTheAbsoluteHintIsAtTheScaleOfTheAnswer(t *testing.T) {
	t.Parallel()
	// Hour 23 has a handful of rows with a wide interval. The other means run from -4 to 40.
	rows := generate("hour,delay", 30_000, 1, func(r *rand.Rand, i int) string {
		hour := either(i%1500 == 0, 23, float64(i%23))
		return fmt.Sprintf("%.0f,%.0f", hour, 2*hour-4+40*(r.ExpFloat64()-1)*either(hour == 23, 10, 1))
	})
	got := ask(t, openTables(t, query.Options{}, generated{name: "t", batches: []string{rows}}), "SELECT hour, avg(delay) FROM t GROUP BY 1 WITH ERROR 5%")
	hint := regexp.MustCompile(`OR ABSOLUTE ([\d.]+),`).FindStringSubmatch(strings.Join(got.Notes, "\n"))
	if hint == nil {
		t.Fatalf("no hint in %q", got.Notes)
	}
	if bound, _ := strconv.ParseFloat(hint[1], 64); bound < 0.5 || bound > 5 {
		t.Errorf("the hint is %s", hint[1])
	}
}

func TestEstimatedSecondMomentsSurviveALargeMean(t *testing.T) {
	t.Parallel()
	rows := generate("g,u,ms,apart", 30_000, 1, func(r *rand.Rand, i int) string {
		return fmt.Sprintf("%d,%d,%d,%d", i%3, r.IntN(10), 1700000000000+i*7919%10, i%3*1700000000000+r.IntN(10))
	})
	store, err := buildTables(t, 1, generated{name: "t", batches: []string{rows}, sets: []string{"g"}})
	if err != nil {
		t.Fatal(err)
	}
	db, patient := openStore(t, store, query.Options{}), openStore(t, store, best)
	for sql, sampled := range map[string]bool{
		"SELECT stddev_pop(ms), var_samp(ms), covar_pop(ms, ms + u), corr(ms, ms + u), regr_slope(ms + u, ms) FROM t WHERE u < 9 WITH ERROR 20% CONFIDENCE 99.9%": true,
		"SELECT var_pop(ms) FROM t WHERE u < 9 WITH ERROR 60% USING BERNSTEIN":                                                                                    true,
		"SELECT g, stddev_pop(apart) FROM t WHERE u < 9 GROUP BY g WITH ERROR 20% CONFIDENCE 99.9%":                                                               false,
	} {
		truth := rowsByKey(ask(t, db, cut(sql, " WITH ")))
		for _, db := range []*query.DB{db, patient} {
			o, got := outcome{cellMisses: map[string]int{}}, ask(t, db, sql)
			if err := o.add(got, truth, truth); err != nil || o.misses > 0 || sampled && (o.estimates < o.cells || len(got.Notes) > 0) {
				t.Errorf("%s: %v %s %v", sql, err, o.lastMiss, got.Notes)
			}
		}
	}
}

func TestAFallbackHasTheMemoryOfTheExactAnswer(t *testing.T) {
	t.Parallel()
	facts := generate("k,x", 60_000, 1, func(r *rand.Rand, _ int) string { return fmt.Sprintf("%d,%d", r.IntN(50_000), r.IntN(100)) })
	keys := generate("k,y", 50_000, 2, func(r *rand.Rand, i int) string { return fmt.Sprintf("%d,%d", i, r.IntN(100)) })
	db := openTables(t, query.Options{MemoryBytes: 4 << 20, Workers: 1}, generated{name: "f", batches: []string{facts}}, generated{name: "d", batches: []string{keys}})
	const sql = "SELECT sum(x * y) FROM f JOIN d USING (k)"
	if got := ask(t, db, sql+" WITH ERROR 0.01%"); got.Rows[0][0] != ask(t, db, sql).Rows[0][0] {
		t.Errorf("got %v", got)
	}
	ask(t, db, "EXPLAIN ANALYZE "+sql+" WITH ERROR 0.01%")
}

// watched is a context that is cancelled at its nth check, and counts the checks.
type watched struct {
	context.Context
	left atomic.Int64
}

func (w *watched) Err() error {
	if w.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestTheBootstrapCanBeStopped(t *testing.T) {
	t.Parallel()
	db := openTables(t, query.Options{Workers: 1}, sales()...)
	checks := func(sql string) int64 {
		ctx := &watched{Context: t.Context()}
		ctx.left.Store(math.MaxInt32)
		if _, err := db.Query(ctx, sql); err != nil {
			t.Fatal(err)
		}
		return math.MaxInt32 - ctx.left.Load()
	}
	const sql = "SELECT shop, avg(amount) FROM sales GROUP BY 1 WITH ERROR ABSOLUTE 1000"
	checks(sql)
	plain, resampled := checks(sql), checks(sql+" USING BOOTSTRAP")
	ctx := &watched{Context: t.Context()}
	ctx.left.Store(plain + 10)
	if _, err := db.Query(ctx, sql+" USING BOOTSTRAP"); resampled < plain+30 || !errors.Is(err, context.Canceled) {
		t.Errorf("30 groups took %d checks, against %d without the bootstrap; cancelled among them: %v", resampled, plain, err)
	}
}
