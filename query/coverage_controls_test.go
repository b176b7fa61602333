package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/glimpse/glimpse/query/internal/approx"
)

// controlled has two strata with histograms and a third without, and a small second batch that is unlike the first. The
// filters depend on the values and on time: kept drops only the rows that are bumped, which are too many to be outliers.
// huge is x but for a few values beside which all the others are lost in a sum, and far has a large mean.
func controlled() generated {
	row := func(scale float64) func(r *rand.Rand, i int) string {
		return func(r *rand.Rand, i int) string {
			g, normal, bumped := zipf(r, 2)+int(either(r.IntN(30) == 0, 2, 0)), r.NormFloat64(), r.IntN(650) == 0
			x := scale * math.Exp(3+0.2*float64(g)+0.6*normal+float64(i)/100_000)
			nullable := fmt.Sprintf("%.1f", x)
			if r.IntN(10) == 0 {
				nullable = ""
			}
			return fmt.Sprintf("%d,%t,%t,%t,%.3f,%s,%.2f,%d,%.2f,%.0f,%g", min(g, 3), r.IntN(10) > 0, r.NormFloat64()+normal < 1, !bumped, x, nullable,
				either(bumped, 100, 1+r.Float64()/10), int(x/8), normal+0.5, 1.7e12+x, either(i%5000 == 0, 1e19, math.Round(x)))
		}
	}
	const header = "g,mostly,low,kept,x,nullable,bumps,steps,signed,far,huge"
	return generated{name: "t", sets: []string{"g"}, budget: "8MB", batches: []string{generate(header, 40_000, 1, row(1)), generate(header, 1000, 2, row(1.5))}}
}

func TestCoverageWithControls(t *testing.T) {
	t.Parallel()
	// Each of these must read far fewer rows than it does without controls.
	gains := []experiment{
		{name: "sum under a mild filter", sql: "SELECT sum(x) FROM t WHERE mostly WITH ERROR 2%", estimated: 1},
		{name: "mean with NULLs, by stratum", sql: "SELECT g, avg(nullable) FROM t WHERE mostly AND g < 3 GROUP BY g WITH ERROR 2%", estimated: 1},
		{name: "count over an edge", sql: "SELECT count(*) FROM t WHERE x > 50 WITH ERROR 3%", estimated: 1},
		{name: "count between edges", sql: "SELECT g, count(*) FROM t WHERE nullable BETWEEN 23 AND 57 AND g < 3 GROUP BY g WITH ERROR 2%", estimated: 1},
		{name: "quantiles without a filter", sql: "SELECT median(x), quantile_cont(nullable, 0.9) FROM t WITH ERROR 3%", estimated: 1},
		{name: "median under a mild filter", sql: "SELECT g, median(x) FROM t WHERE mostly AND g < 3 GROUP BY g WITH ERROR 3%", estimated: 1},
	}
	trap := experiment{name: "filter drops a few large rows", sql: "SELECT g, sum(bumps) FROM t WHERE kept GROUP BY g WITH ERROR 10%", estimated: 0.6}
	experiments := slices.Concat(gains, []experiment{
		trap,
		{name: "filter drops the large values", sql: "SELECT g, sum(x), avg(nullable), median(x) FROM t WHERE low GROUP BY g WITH ERROR 8%", estimated: 0.6},
		{name: "filter keeps the large values", sql: "SELECT sum(x), avg(x), count(*), quantile_cont(x, 0.2) FROM t WHERE x >= 27 WITH ERROR 5%", estimated: 1},
		{name: "large rows pass", sql: "SELECT g, avg(bumps), median(bumps) FROM t WHERE mostly OR NOT kept GROUP BY g WITH ERROR 12%", estimated: 0.6},
		{name: "ties", sql: "SELECT median(steps), quantile_disc(steps, 0.8), count(*) FILTER (WHERE steps <= 3) FROM t WHERE mostly WITH ERROR 30%", estimated: 1},
		{name: "FILTER", sql: "SELECT sum(x) FILTER (WHERE low), count(nullable) FILTER (WHERE x < 33), median(x) FILTER (WHERE mostly) FROM t WITH ERROR 5%", estimated: 1},
		{name: "signed values", sql: "SELECT sum(signed), median(signed), count(*) FROM t WHERE signed > -1.23 WITH ERROR 8%", estimated: 1},
		{name: "a large mean", sql: "SELECT avg(far) FROM t WHERE mostly WITH ERROR ABSOLUTE 1", estimated: 1},
		{name: "huge values left out", sql: "SELECT sum(huge) FROM t WHERE huge < 1e6 AND mostly WITH ERROR 5%", estimated: 1},
		{name: "shares of controlled sums", sql: "SELECT g, sum(x) / sum(sum(x)) OVER () FROM t WHERE mostly GROUP BY g WITH ERROR 8%", estimated: 0.9},
	})
	first := len(experiments)
	for _, e := range gains {
		e.recipe = approx.Uncontrolled
		experiments = append(experiments, e)
	}
	trap.recipe = approx.Unguarded
	experiments = append(experiments, trap)
	outcomes := simulate(t, []generated{controlled()}, experiments)
	checkPromise(t, experiments, outcomes)
	for i, e := range gains {
		if with, without := outcomes[i].rowsRead, outcomes[first+i].rowsRead; 2*with > without {
			t.Errorf("%s read %d rows with controls, and %d without", e.name, with, without)
		}
	}
	if outcomes[len(outcomes)-1].broken() == "" {
		t.Errorf("%s keeps the promise without the guard, so the test cannot tell what that is for", trap.name)
	}
}
