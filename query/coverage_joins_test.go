package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/query"
)

func zipf(r *rand.Rand, n int) int { return int(math.Pow(float64(n+1), r.Float64())) }

// linked is a chain a → b → c and a dimension d. Key k is skewed on both sides and
// sometimes NULL or unmatched, one is the same everywhere, and none never matches.
var linked = sync.OnceValue(func() []generated {
	a := generate("k,wide,one,none,g,x", 30_000, 4, func(r *rand.Rand, i int) string {
		k := fmt.Sprint(zipf(r, 60))
		if r.IntN(20) == 0 {
			k = ""
		}
		return fmt.Sprintf("%s,%d,%.0f,%d,%d,%.2f", k, r.IntN(3000), either(i%100 == 0, 1, 2), 7+r.IntN(5), r.IntN(2), 1+r.ExpFloat64())
	})
	b := generate("k,wide,one,none,j,y", 12_000, 5, func(r *rand.Rand, i int) string {
		k := 1 + r.IntN(50)
		if i%4 == 0 {
			k = zipf(r, 50)
		}
		return fmt.Sprintf("%d,%d,1,%d,%d,%.2f", k, r.IntN(3000), r.IntN(5), zipf(r, 20), 1+float64(k%3)*r.ExpFloat64())
	})
	c := generate("j,z", 400, 6, func(r *rand.Rand, _ int) string { return fmt.Sprintf("%d,%.2f", 1+r.IntN(18), 1+r.Float64()) })
	d := generate("k,region,rate", 50, 7, func(r *rand.Rand, i int) string { return fmt.Sprintf("%d,r%d,%.2f", i+1, i%3, 1+r.Float64()) })
	return []generated{
		{name: "a", batches: []string{a}, sets: []string{"k"}}, {name: "b", batches: []string{b}, sets: []string{"k", "one", "j"}},
		{name: "c", batches: []string{c}, sets: []string{"j"}}, {name: "d", batches: []string{d}, dimension: true},
	}
})

func TestCoverageOfJoins(t *testing.T) {
	t.Parallel()
	forced := func(method string) query.Options { return query.Options{Join: method, Fallback: query.FallbackBest} }
	experiments := []experiment{
		{name: "foreign key", sql: "SELECT region, sum(x * rate), median(x) FROM a JOIN d USING (k) GROUP BY region WITH ERROR 10%", join: "synopsis", estimated: 0.9},
		{name: "unmatched keys", sql: "SELECT region, count(*), avg(x) FROM a LEFT JOIN d USING (k) WHERE g = 0 GROUP BY region WITH ERROR 15%", join: "synopsis", estimated: 0.7},
		{name: "whole table with repeated keys", sql: "SELECT g, count(*), sum(y), median(y) FROM a JOIN b USING (wide) GROUP BY g WITH ERROR 15%", options: forced("synopsis"), join: "synopsis", estimated: 0.9},
		{name: "self-join", sql: "SELECT count(*), sum(l.x * r.x) FROM a l JOIN a r USING (wide) WITH ERROR 10%", join: "synopsis", estimated: 0.9},
		{name: "stratified, skewed keys", sql: "SELECT g, count(*), sum(x * y), avg(y) FROM a JOIN b USING (k) GROUP BY g WITH ERROR 20%", options: best, join: "stratified", estimated: 1},
		{name: "stratified, filtered partner", sql: "SELECT count(*), median(y) FROM a JOIN b USING (k) WHERE y > 2 AND x > 3 WITH ERROR 30%", options: best, join: "stratified", estimated: 1},
		{name: "stratified, one key", sql: "SELECT count(*), avg(y) FROM a JOIN b USING (one) WITH ERROR 45%", options: best, join: "stratified", estimated: 1},
		{name: "wander", sql: "SELECT count(*), avg(x * z), sum(y) FROM a JOIN b USING (k) JOIN c USING (j) WHERE x > 5 WITH ERROR 30%", options: best, join: "wander", estimated: 1},
		{name: "ripple", sql: "SELECT g, count(*), sum(x * y), avg(y) FROM a JOIN b USING (wide) GROUP BY g WITH ERROR 30%", options: best, join: "ripple", estimated: 1},
		{name: "ripple, skewed keys", sql: "SELECT count(*), avg(y) FROM a JOIN b USING (k) WHERE x > 3 WITH ERROR 30%", options: forced("ripple"), join: "ripple", estimated: 1},
		{name: "ripple, one key", sql: "SELECT count(*), avg(y) FROM a JOIN b USING (one) WITH ERROR 3% WITHIN 0.001 MILLISECONDS", options: forced("ripple"), join: "ripple", estimated: 1},
		{name: "ripple, no matches", sql: "SELECT count(*), sum(y) FROM a JOIN b USING (none) WITH ERROR 10%", options: forced("ripple"), join: "ripple"},
		{name: "stratified, no matches", sql: "SELECT count(*), sum(y) FROM a JOIN b ON a.none = b.one WITH ERROR 10%"},
		{name: "wander, no matches", sql: "SELECT count(*), sum(y) FROM a JOIN b ON a.none = b.one JOIN c USING (j) WITH ERROR 10%"},
	}
	checkPromise(t, experiments, simulate(t, linked(), experiments))
}

// One key has far larger values than the others, and a few of its partners decide whether they count.
func TestCoverageOfAJoinThatOneKeyRules(t *testing.T) {
	t.Parallel()
	f := generate("k,price,qty", 20_000, 1, func(_ *rand.Rand, i int) string {
		return fmt.Sprintf("%d,%.0[2]f,%.0[2]f", i%400, either(i%400 == 7, 20, 1))
	})
	q := generate("k,y,pad", 9600, 2, func(r *rand.Rand, i int) string {
		return fmt.Sprintf("%d,%.0f,%v", i%400, either(i%400 != 7 || i < 1600, 1, 0), r.Float64())
	})
	const sql = "SELECT sum(f.price * f.qty * q.y) FROM f JOIN q ON f.k = q.k WITH ERROR 10%"
	experiments := []experiment{{name: "one key rules", sql: sql}, {name: "one key rules, unmet", sql: sql, options: best, join: "stratified", estimated: 1}}
	tables := []generated{{name: "f", batches: []string{f}, budget: "16MB"}, {name: "q", batches: []string{q}, sets: []string{"k"}, budget: "60KB"}}
	checkPromise(t, experiments, simulate(t, tables, experiments))
}
