package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
)

// sales has values that depend on the filter, the groups and time. The strata name the
// regions. Products are text, so that nothing lists them, and a few are very rare. The 30 shops differ only by chance.
var sales = sync.OnceValue(func() []generated {
	rows := generate("day,region,product,shop,paid,amount", 40_000, 8, func(r *rand.Rand, i int) string {
		month, region, product := 1+i*6/40_000, zipf(r, 5), zipf(r, 6)
		if r.IntN(400) == 0 {
			product = 100 + r.IntN(60)
		}
		paid := r.Float64() < 0.5+0.05*float64(region)
		amount := math.Exp(0.8*r.NormFloat64()) * (1 + 0.3*float64(month)) * either(paid, 1.5, 1) * either(r.IntN(200) == 0, 12, 1)
		return fmt.Sprintf("2025-%02d-%02d,r%d,p%d,%d,%t,%.2f", month, 1+r.IntN(28), region, product, r.IntN(30), paid, amount)
	})
	regions := generate("region,zone,rate", 5, 9, func(_ *rand.Rand, i int) string { return fmt.Sprintf("r%d,z%d,%d", i+1, i%2, i+1) })
	return []generated{{name: "sales", batches: []string{rows}, sets: []string{"region"}}, {name: "regions", batches: []string{regions}, dimension: true}}
})

const (
	byMonth  = "(SELECT date_trunc('month', day) AS month, count(*) AS n, sum(amount) AS total, avg(amount) AS mean, median(amount) AS middle FROM sales WHERE paid GROUP BY 1)"
	byRegion = "(SELECT region, count(*) AS n, sum(amount) AS total FROM sales WHERE paid GROUP BY 1)"
	byShop   = "(SELECT shop, count(*) AS n, avg(amount) AS mean FROM sales WHERE paid GROUP BY 1)"
	ranked   = "SELECT region, product, count(*) AS n, row_number() OVER (PARTITION BY region ORDER BY count(*) DESC) AS place FROM sales WHERE paid GROUP BY 1, 2"
)

var treeKinds = []experiment{
	{name: "share of strata", sql: "SELECT region, sum(amount) / sum(sum(amount)) OVER () FROM sales WHERE paid GROUP BY 1 WITH ERROR 20%", estimated: 0.9},
	{name: "share, groups missing", sql: "SELECT product, count(*) / sum(count(*)) OVER () FROM sales WHERE paid GROUP BY 1 WITH ERROR ABSOLUTE 0.04", estimated: 0.9},
	{name: "share within a stratum", sql: "SELECT region, paid, sum(amount) / sum(sum(amount)) OVER (PARTITION BY region) FROM sales GROUP BY 1, 2 WITH ERROR 40%", estimated: 0.9},
	{name: "share of a subquery", sql: "SELECT region, count(*) / (SELECT count(*) FROM sales WHERE paid) FROM sales WHERE paid GROUP BY 1 WITH ERROR 20%", estimated: 0.9},
	{name: "lagged ratio", sql: "SELECT month, mean / lag(mean) OVER (ORDER BY month), middle / lead(middle) OVER (ORDER BY month) FROM " + byMonth + " WITH ERROR 35%", estimated: 0.7},
	{name: "lagged difference", sql: "SELECT month, n - lag(n, 1, 0) OVER (ORDER BY month) FROM " + byMonth + " WITH ERROR ABSOLUTE 900", estimated: 0.9},
	{name: "running and moving", sql: "SELECT month, sum(total) OVER (ORDER BY month), avg(mean) OVER (ORDER BY month ROWS 2 PRECEDING) FROM " + byMonth + " WITH ERROR 35%", estimated: 0.9},
	{name: "rollup", sql: "SELECT region, paid, avg(amount), count(*), median(amount) FROM sales WHERE shop > 2 GROUP BY ROLLUP (region, paid) WITH ERROR 35%", estimated: 0.9},
	{name: "sum over missing groups", sql: "SELECT sum(n), sum(total) FROM (SELECT product, shop, count(*) AS n, sum(amount) AS total FROM sales WHERE paid GROUP BY 1, 2) WITH ERROR 15%", estimated: 0.9},
	{name: "mean of means", sql: "SELECT avg(mean), sum(mean * n) / sum(n), count(*) FROM " + byShop + " WITH ERROR 40%", estimated: 0.6},
	{name: "greatest and middle group", sql: "SELECT max(n), median(n) FROM " + byShop + " WITH ERROR 40%", estimated: 0.9},
	{name: "joined, then summed", sql: "SELECT zone, sum(total * rate) FROM " + byRegion + " JOIN regions USING (region) GROUP BY 1 WITH ERROR 15%", estimated: 0.9},
	{name: "two samples of one table", sql: "SELECT a.region, a.n + b.n, a.n / b.n FROM " + byRegion + " a JOIN " + byRegion + " b USING (region) WITH ERROR 25%", estimated: 0.9},
	{name: "union", sql: "SELECT 'paid' AS kind, median(amount) FROM sales WHERE paid UNION ALL SELECT 'not', avg(amount) FROM sales WHERE NOT paid WITH ERROR 20%", estimated: 0.9},
	{name: "groups over a threshold", sql: "SELECT count(*), sum(n) FROM " + byRegion + " WHERE n > 3000 WITH ERROR 30%", estimated: 0.9},
	{name: "above the mean group", sql: "SELECT shop, n FROM " + byShop + " QUALIFY n > 1.02 * avg(n) OVER () WITH ERROR 40%", all: "SELECT shop, n FROM " + byShop, estimated: 0.9},
	{name: "first two of each", sql: "SELECT region, product, n FROM (" + ranked + ") WHERE place <= 2 WITH ERROR 30%", all: "SELECT region, product, n FROM (" + ranked + ")", estimated: 0.9},
	{name: "ranks shown", sql: "SELECT * FROM (" + ranked + ") WHERE place = 1 WITH ERROR 30%", all: ranked, estimated: 0.9},
	{name: "ranks of equals", sql: "SELECT shop, rank() OVER (ORDER BY n) FROM " + byShop + " WITH ERROR 10%", options: best, estimated: 0.9},
	{name: "best of equals in each", sql: "SELECT paid, shop, avg(amount) AS mean FROM sales GROUP BY 1, 2 QUALIFY rank() OVER (PARTITION BY paid ORDER BY mean DESC) = 1 WITH ERROR 45%",
		all: "SELECT paid, shop, avg(amount) AS mean FROM sales GROUP BY 1, 2", options: best, estimated: 0.9},
	{name: "threshold from statistics", sql: "SELECT count(*) FROM sales WHERE amount > (SELECT 2 * avg(amount) FROM sales) WITH ERROR 20%", estimated: 0.9},
	{name: "threshold from rows", sql: "SELECT count(*), avg(amount) FROM sales WHERE amount > (SELECT avg(amount) FROM sales WHERE paid) WITH ERROR 25%", estimated: 0.9},
}

func TestCoverageThroughTheTree(t *testing.T) {
	t.Parallel()
	checkPromise(t, treeKinds, simulate(t, sales(), treeKinds))
}

// Only the two days that the range cuts are sampled. The days between give their stored totals.
func TestCoverageOfARangeThatCutsTwoPeriods(t *testing.T) {
	t.Parallel()
	rows := generate("ts,g,n,x", 24_000, 1, func(r *rand.Rand, i int) string {
		return fmt.Sprintf("2025-03-%02d %02d:00:00,%d,%d,%.2f", 1+i/2400, i%2400/100, r.IntN(2), r.IntN(50)-60, float64(1+i%2400/100)*math.Exp(r.NormFloat64()))
	})
	const cutting = " FROM t WHERE ts >= '2025-03-02 15:00' AND ts < '2025-03-09 09:00'"
	experiments := []experiment{
		{name: "two cut days", sql: "SELECT count(*), sum(x), avg(x), sum(n), count(n)" + cutting + " WITH ERROR 3%", estimated: 1},
		{name: "and whole ones", sql: "SELECT ts::DATE, count(*), avg(n)" + cutting + " GROUP BY 1 WITH ERROR 30%", estimated: 0.2},
	}
	outcomes := simulate(t, []generated{{name: "t", batches: []string{rows}, sets: []string{"date_trunc('day', ts)"}}}, experiments)
	if checkPromise(t, experiments, outcomes); outcomes[0].rowsRead > 4800*int64(outcomes[0].runs) || outcomes[1].estimates != 4*outcomes[1].runs {
		t.Errorf("more than the cut days was read or estimated: %+v", outcomes)
	}
}
