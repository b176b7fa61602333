package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/glimpse/glimpse/query"
)

// heavySales has mostly zeros and a Pareto tail, in two batches of unlike scale. The filters depend on the size: big
// passes mostly large values, and top a few that are each the largest of their class. Group 4 has only zeros.
func heavySales(sets ...string) generated {
	row := func(scale float64) func(r *rand.Rand, i int) string {
		return func(r *rand.Rand, i int) string {
			g, x := zipf(r, 3), either(r.IntN(5) == 0, scale*math.Pow(1-r.Float64(), -1/1.4), 0)
			if r.IntN(100) == 0 {
				g, x = 4, 0
			}
			fraction, _ := math.Frexp(x)
			nullable := fmt.Sprintf("%.2f", x)
			if r.IntN(4) == 0 {
				nullable = ""
			}
			return fmt.Sprintf("%d,%t,%t,%t,%.2f,%s,%.2f,%.2f", g, r.IntN(2) == 0, r.Float64() < x/(x+8), fraction > 0.9, x, nullable,
				either(r.IntN(5) == 0, -x, x), r.Float64()/10)
		}
	}
	const header = "g,half,big,top,x,nullable,signed,discount"
	return generated{name: "t", sets: sets, budget: "3MB", batches: []string{generate(header, 50_000, 1, row(3)), generate(header, 4000, 2, row(20))}}
}

func TestCoverageOfSumsByMagnitude(t *testing.T) {
	t.Parallel()
	experiments := []experiment{
		{name: "half of the rows", sql: "SELECT sum(x) FROM t WHERE half WITH ERROR 10%", estimated: 1},
		{name: "a product", sql: "SELECT sum(x * (1 - discount)) FROM t WHERE half WITH ERROR 10%", estimated: 1},
		{name: "the large values pass", sql: "SELECT sum(x) FROM t WHERE big WITH ERROR 8%", estimated: 1},
		{name: "both signs", sql: "SELECT sum(signed) FROM t WHERE half WITH ERROR 20%", estimated: 1},
		{name: "the small values pass", sql: "SELECT sum(x) FROM t WHERE NOT big WITH ERROR 20%", estimated: 1},
		{name: "the top of each class", sql: "SELECT sum(x) FROM t WHERE top WITH ERROR 25%", estimated: 1},
		{name: "a threshold", sql: "SELECT sum(x) FROM t WHERE half AND x < 50 WITH ERROR 10%", estimated: 1},
		{name: "groups, one of zeros", sql: "SELECT g, sum(x) FROM t WHERE half GROUP BY g WITH ERROR 15%", estimated: 0.7},
		{name: "shares", sql: "SELECT g, sum(x) / sum(sum(x)) OVER () FROM t WHERE half AND g < 4 GROUP BY g WITH ERROR 15%", estimated: 0.9},
		{name: "a ratio of two sums", sql: "SELECT sum(x) FILTER (WHERE big) / sum(x) FROM t WHERE half WITH ERROR 10%", estimated: 1},
		{name: "NULLs in another column", sql: "SELECT sum(nullable), sum(x) FROM t WHERE half WITH ERROR 20%", estimated: 1},
		{name: "beside a count", sql: "SELECT sum(x), count(*) FROM t WHERE half WITH ERROR 20%", estimated: 1},
	}
	outcomes := simulate(t, []generated{heavySales("magnitude(x)", "magnitude(signed)", "g, magnitude(x)")}, experiments)
	checkPromise(t, experiments, outcomes)
	plain := openTables(t, best, heavySales("g"))
	for i, e := range experiments[:4] {
		if biased, even := outcomes[i].rowsRead/int64(outcomes[i].runs), ask(t, plain, e.sql).Plan.RowsRead; 4*biased > even {
			t.Errorf("%s reads %d rows by magnitude, and %d without", e.name, biased, even)
		}
	}
}

// The strata of zeros are hardly read, yet they decide between 0 and NULL.
func TestASumByMagnitudeFindsItsOnlyZero(t *testing.T) {
	t.Parallel()
	rows := generate("id,x", 60_000, 1, func(r *rand.Rand, i int) string {
		return fmt.Sprintf("%d,%.0f", i, either(i%200 == 0, math.Pow(1-r.Float64(), -1/1.2), 0))
	})
	db := openTables(t, query.Options{}, generated{name: "t", sets: []string{"magnitude(x)"}, budget: "100KB", batches: []string{rows}})
	for sql, null := range map[string]bool{"id % 59999 = 31": false, "id % 59999 = 60000": true} {
		if got := ask(t, db, "SELECT sum(x) FROM t WHERE "+sql+" WITH ERROR 5%").Rows[0][0].Value; got.Null != null || !null && got.Number() != 0 {
			t.Errorf("where %s, the sum is %v", sql, got)
		}
	}
}

func TestAdviceHasClassesForAHeavyTail(t *testing.T) {
	t.Parallel()
	db := openTables(t, query.Options{}, heavySales())
	for sql, want := range map[string]bool{"SELECT sum(x)": true, "SELECT sum(discount)": false, "SELECT sum(x), count(*)": false} {
		advice, err := db.Advise(t.Context(), query.AdviceRequest{Table: "t", Statements: []string{sql + " FROM t WHERE signed + discount > 0 WITH ERROR 10%"}, BudgetBytes: 1e6, Churn: 1})
		if err != nil || slices.Contains(advice.ColumnSets, "magnitude(x)") != want {
			t.Errorf("%s: %+v, %v", sql, advice, err)
		}
	}
}
