package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/query"
	"github.com/glimpse/glimpse/query/internal/approx"
)

func either(yes bool, a, b float64) float64 {
	if yes {
		return a
	}
	return b
}

// skewed has a column for each shape of data that breaks the textbook interval. g has
// four large strata, one of them NULL, and three of one row. h cuts across them, and
// tie splits the rows into 40 groups that differ only by chance. The second batch
// is unlike the first.
var skewed = sync.OnceValue(func() generated {
	row := func(scale float64) func(r *rand.Rand, i int) string {
		return func(r *rand.Rand, i int) string {
			g := []string{"a", "a", "a", "b", "b", "c", "c", ""}[r.IntN(8)]
			if i < 3 && scale == 1 {
				g = fmt.Sprint("lone", i)
			}
			normal := r.NormFloat64()
			nullable := fmt.Sprintf("%.2f", scale*r.ExpFloat64())
			if r.IntN(2) == 0 {
				nullable = ""
			}
			return fmt.Sprintf("%s,%d,%d,%d,%.2f,%.2f,%.2f,%.0f,%.2f,%.0f,%s,%.2f,%.2f,%.2f", g, r.IntN(3), r.IntN(40), r.IntN(1000),
				scale*math.Exp(1+1.2*normal), math.Pow(r.Float64(), -1/1.5), either(r.IntN(1500) == 0, 3000, 10)+r.Float64(), either(r.IntN(150) == 0, 60, 1),
				either(r.IntN(10) == 0, scale*10*r.ExpFloat64(), 0), either(r.IntN(400) == 0, 0, 1), nullable,
				0.05+r.NormFloat64(), 1e9+normal+r.NormFloat64(), 10*r.Float64()+2*normal)
		}
	}
	const header = "g,h,tie,u,lognormal,pareto,spikes,bumps,zeros,nearly,nullable,centred,far,mild"
	return generated{name: "t", sets: []string{"g"}, batches: []string{generate(header, 70_000, 1, row(1)), generate(header, 30_000, 2, row(1.5))}}
})

// shapes are asked with each recipe.
var shapes = []experiment{
	{name: "lognormal", sql: "SELECT g, avg(lognormal) FROM t WHERE u < 900 GROUP BY g WITH ERROR 15%", estimated: 0.5},
	{name: "Pareto 1.5", sql: "SELECT g, avg(pareto) FROM t WHERE u < 900 GROUP BY g WITH ERROR 20%", estimated: 0.5},
	{name: "rare spikes", sql: "SELECT g, avg(spikes) FROM t WHERE u < 900 GROUP BY g WITH ERROR 5%", estimated: 0.5},
	{name: "spikes too many for outliers", sql: "SELECT g, avg(bumps) FROM t WHERE u < 900 GROUP BY g WITH ERROR 20%", estimated: 0.5},
	{name: "mostly zeros", sql: "SELECT g, sum(zeros) FROM t WHERE u < 900 GROUP BY g WITH ERROR 30%", estimated: 0.5},
	{name: "0/1 near 1", sql: "SELECT g, avg(nearly) FROM t WHERE u < 900 GROUP BY g WITH ERROR 1%", estimated: 0.5},
	{name: "selective filter", sql: "SELECT count(*), avg(mild) FROM t WHERE u < 10 WITH ERROR 35%", estimated: 0.9},
	{name: "groups across strata", sql: "SELECT h, sum(pareto), count(*) FROM t WHERE g <> 'b' GROUP BY h WITH ERROR 25%", estimated: 0.9},
}

var best = query.Options{Fallback: query.FallbackBest}

var cellKinds = []experiment{
	{name: "NULLs", sql: "SELECT g, sum(nullable), count(nullable), avg(nullable) FROM t WHERE h > 0 GROUP BY g WITH ERROR 15%", estimated: 0.5},
	{name: "two lists of outliers", sql: "SELECT g, sum(pareto), sum(spikes), avg(pareto * lognormal) FROM t WHERE u < 900 GROUP BY g WITH ERROR 30%", options: best, estimated: 0.5},
	{name: "covered and free keys", sql: "SELECT h, g, avg(mild) FROM t GROUP BY h, g WITH ERROR 10% CONFIDENCE 90%", estimated: 0.7},
	{name: "FILTER", sql: "SELECT count(*) FILTER (WHERE h = 0), avg(lognormal) FILTER (WHERE u < 500) FROM t WITH ERROR 10%", estimated: 0.9},
	{name: "filter on the column", sql: "SELECT g, avg(pareto) FROM t WHERE pareto < 20 GROUP BY g WITH ERROR 10%", estimated: 0.5},
	{name: "quantiles", sql: "SELECT g, median(lognormal), quantile_cont(pareto, 0.9), quantile_disc(u, 0.5) FROM t GROUP BY g WITH ERROR 20%", estimated: 0.5},
	{name: "quantiles with ties", sql: "SELECT h, median(tie), quantile_cont(zeros, 0.8), quantile_cont(zeros, 0.97) FROM t GROUP BY h WITH ERROR 25%", estimated: 0.9},
	{name: "ratio", sql: "SELECT g, sum(zeros) / nullif(sum(lognormal), 0) FROM t WHERE u < 900 GROUP BY g WITH ERROR 35%", estimated: 0.5},
	{name: "share and difference", sql: "SELECT g, 100.0 * count(*) FILTER (WHERE h = 0) / count(*), avg(lognormal) - avg(nearly) FROM t WHERE u < 900 GROUP BY g WITH ERROR 20%", estimated: 0.5},
	{name: "functions of aggregates", sql: "SELECT h, round(avg(mild), 1), ln(sum(lognormal)) - ln(count(*)), median(mild) + avg(mild), CASE WHEN avg(mild) > 1 THEN 'high' ELSE 'low' END FROM t GROUP BY h WITH ERROR 10%", estimated: 0.9},
	{name: "variance and deviation", sql: "SELECT h, variance(mild), stddev(mild), stddev_pop(far) FROM t GROUP BY h WITH ERROR 15%", estimated: 0.9},
	{name: "skewed deviation", sql: "SELECT stddev(lognormal), stddev(bumps) FROM t WITH ERROR 30%", estimated: 0.7},
	{name: "covariance and correlation", sql: "SELECT covar_samp(mild, far), corr(mild, far) FROM t WHERE u < 900 WITH ERROR 20%", estimated: 0.9},
	{name: "absolute", sql: "SELECT g, avg(centred), avg(far) FROM t WHERE u < 900 GROUP BY g WITH ERROR ABSOLUTE 0.15", estimated: 0.5},
	{name: "relative or absolute", sql: "SELECT h, avg(centred), sum(mild) FROM t GROUP BY h WITH ERROR 10% OR ABSOLUTE 0.1 CONFIDENCE 80%", estimated: 0.9},
	{name: "mean near zero", sql: "SELECT avg(centred) FROM t WHERE u < 900 WITH ERROR 40%", estimated: 0.1},
	{name: "joint", sql: "SELECT tie, avg(mild), count(*) FROM t GROUP BY tie WITH ERROR 30% CONFIDENCE 90% JOINT", estimated: 0.9},
	{name: "top 1 of equals", sql: "SELECT tie, avg(mild) AS m FROM t GROUP BY tie ORDER BY m DESC LIMIT 1 WITH ERROR 15%", estimated: 0.9},
	{name: "last of equals", sql: "SELECT DISTINCT tie, tie >= 0 AS same, count(*) AS n FROM t WHERE u < 900 GROUP BY tie ORDER BY same, n OFFSET 39 WITH ERROR 30%", estimated: 0.9},
	{name: "first that HAVING passes", sql: "SELECT h, avg(mild) AS m FROM t GROUP BY h HAVING m > 5 ORDER BY h LIMIT 1 WITH ERROR 15%", estimated: 0.9},
	{name: "HAVING that few pass", sql: "SELECT tie, avg(mild) AS m FROM t GROUP BY tie HAVING m > 5.3 WITH ERROR 15%", estimated: 0.9},
	{name: "unmet cells", sql: "SELECT tie, avg(lognormal), sum(zeros), max(pareto) FROM t WHERE u < 100 GROUP BY tie WITH ERROR 1%", options: best, estimated: 0.9},
	{name: "Hoeffding", sql: "SELECT g, avg(mild), count(*) FROM t WHERE u < 900 GROUP BY g WITH ERROR 35% USING HOEFFDING", estimated: 0.5},
	{name: "Serfling", sql: "SELECT sum(mild), median(mild) FROM t WHERE u < 900 WITH ERROR 20% USING SERFLING", estimated: 0.9},
	{name: "Chernoff", sql: "SELECT count(*), sum(nearly) FROM t WHERE u < 200 WITH ERROR 25% USING CHERNOFF", estimated: 0.9},
	{name: "Bernstein", sql: "SELECT avg(spikes), sum(lognormal) FROM t WHERE u < 900 WITH ERROR 30% USING BERNSTEIN", estimated: 0.9},
	{name: "bootstrap", sql: "SELECT avg(lognormal), sum(zeros) FROM t WHERE u < 900 WITH ERROR 20% USING BOOTSTRAP", estimated: 0.9},
	{name: "no time at all", sql: "SELECT g, avg(bumps), sum(pareto), median(mild) FROM t WHERE u < 900 GROUP BY g WITHIN 0.001 MILLISECONDS", estimated: 0.5},
	{name: "a little time", sql: "SELECT h, avg(bumps), sum(pareto) FROM t GROUP BY h WITHIN 1 MILLISECONDS", options: best, estimated: 0.9},
	{name: "BERNOULLI", sql: "SELECT g, sum(lognormal), avg(bumps) FROM t TABLESAMPLE BERNOULLI (3) REPEATABLE (SEED) GROUP BY g WITH CONFIDENCE 95%", estimated: 1},
}

// tight are the bounds at which reading stops on width alone, so that intervals have the least to spare.
var tight = []experiment{
	{name: "tight counts", sql: "SELECT h, count(*) FROM t WHERE u % 2 = 0 GROUP BY h WITH ERROR 5%", estimated: 1},
	{name: "tight counts at 80%", sql: "SELECT h, count(*) FROM t WHERE u % 2 = 1 GROUP BY h WITH ERROR 4% CONFIDENCE 80%", estimated: 1},
	{name: "tight count at 99%", sql: "SELECT count(*) FROM t WHERE u % 3 = 1 WITH ERROR 4% CONFIDENCE 99%", estimated: 1},
	{name: "tight mean", sql: "SELECT avg(2 * mild) FROM t WHERE u < 900 WITH ERROR 2%", estimated: 1},
	{name: "tight skewed sum", sql: "SELECT sum(2 * lognormal) FROM t WHERE u < 900 WITH ERROR 4%", estimated: 1},
	{name: "tight controlled sum", sql: "SELECT sum(mild) FROM t WHERE u < 700 WITH ERROR 2%", estimated: 1},
	{name: "tight median", sql: "SELECT median(2 * lognormal) FROM t WITH ERROR 4%", estimated: 1},
	{name: "tight controlled median", sql: "SELECT median(lognormal) FROM t WHERE u < 700 WITH ERROR 3%", estimated: 1},
	{name: "median between ties", sql: "SELECT median(tie + 1) FROM t WHERE u < 800 WITH ERROR 3%", options: best, estimated: 1},
	{name: "median beside a gap", sql: "SELECT median(mild + CASE WHEN u < 502 THEN 100 ELSE 200 END) FROM t WITH ERROR 10%", options: best, estimated: 1},
}

func TestCoverage(t *testing.T) {
	t.Parallel()
	experiments := slices.Concat(shapes, cellKinds, tight)
	for _, recipe := range []approx.Recipe{approx.Unguarded, approx.Textbook} {
		for _, e := range shapes {
			e.recipe = recipe
			experiments = append(experiments, e)
		}
	}
	outcomes := simulate(t, []generated{skewed()}, experiments)
	checkPromise(t, experiments, outcomes)

	// The same check must fail where a part of the recipe is taken out.
	for i, e := range experiments {
		needed := e.name == "0/1 near 1" || e.name == "spikes too many for outliers" || (e.name == "rare spikes" || e.name == "Pareto 1.5") && e.recipe == approx.Textbook
		if e.recipe != 0 && needed && outcomes[i].broken() == "" {
			t.Errorf("%s keeps the promise under recipe %d, so the test cannot tell what the guard is for", e.name, e.recipe)
		}
	}
}

// In a table in time order, neighbouring rows are alike, and a sample of blocks is worth far less than its rows.
func TestCoverageOfBlockSamples(t *testing.T) {
	t.Parallel()
	level := 1.0
	rows := generate("g,x", 60_000, 3, func(r *rand.Rand, i int) string {
		if i%100 == 0 {
			level = math.Exp(r.NormFloat64())
		}
		return fmt.Sprintf("%d,%.2f", i/1000%3, level*(1+r.Float64()))
	})
	db := openTables(t, query.Options{}, generated{name: "t", batches: []string{rows}})
	for _, method := range []string{"SYSTEM (5)", "SYSTEM (30)", "BERNOULLI (1)"} {
		const selection = "SELECT g, count(*), sum(x), avg(x), median(x) FROM t"
		truth, o := rowsByKey(ask(t, db, selection+" GROUP BY g")), outcome{cellMisses: map[string]int{}}
		for seed := range 3 * *rebuilds {
			got := ask(t, db, fmt.Sprintf("%s TABLESAMPLE %s REPEATABLE (%d) GROUP BY g WITH CONFIDENCE 90%%", selection, method, seed))
			if err := o.add(got, truth, truth); err != nil {
				t.Fatal(err)
			}
		}
		checkPromise(t, []experiment{{name: method, estimated: 1}}, []outcome{o})
	}
}
