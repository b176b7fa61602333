package aggregate

import (
	"math"

	"github.com/glimpse/glimpse/strata/estimate"
)

const (
	VarSamp    Func = "var_samp"
	VarPop     Func = "var_pop"
	StddevSamp Func = "stddev_samp"
	StddevPop  Func = "stddev_pop"
	CovarSamp  Func = "covar_samp"
	CovarPop   Func = "covar_pop"
	Corr       Func = "corr"
)

func init() {
	positive := within(0, math.Inf(1))
	defineMoment(VarPop, moment{
		measures: ofOne, limits: positive, clickHouse: "varPopStable",
		exact:     func(m centred) (float64, bool) { return m.xx / m.count, true },
		estimated: func(s sampled) estimate.Estimate { return s.covariance() },
	})
	defineMoment(VarSamp, moment{
		alias: "variance", measures: ofOne, limits: positive, clickHouse: "varSampStable",
		exact:     func(m centred) (float64, bool) { return m.xx / (m.count - 1), m.count > 1 },
		estimated: func(s sampled) estimate.Estimate { return s.unbiased() },
	})
	defineMoment(StddevPop, moment{
		measures: ofOne, limits: positive, clickHouse: "stddevPopStable",
		exact:     func(m centred) (float64, bool) { return math.Sqrt(m.xx / m.count), true },
		estimated: func(s sampled) estimate.Estimate { return s.Root(s.covariance()) },
	})
	defineMoment(StddevSamp, moment{
		alias: "stddev", measures: ofOne, limits: positive, clickHouse: "stddevSampStable",
		exact:     func(m centred) (float64, bool) { return math.Sqrt(m.xx / (m.count - 1)), m.count > 1 },
		estimated: func(s sampled) estimate.Estimate { return s.Root(s.unbiased()) },
	})
	defineMoment(CovarPop, moment{
		measures: ofPair[:3], clickHouse: "covarPopStable",
		exact:     func(m centred) (float64, bool) { return m.xy / m.count, true },
		estimated: func(s sampled) estimate.Estimate { return s.covariance() },
	})
	defineMoment(CovarSamp, moment{
		measures: ofPair[:3], clickHouse: "covarSampStable",
		exact:     func(m centred) (float64, bool) { return m.xy / (m.count - 1), m.count > 1 },
		estimated: func(s sampled) estimate.Estimate { return s.unbiased() },
	})
	defineMoment(Corr, moment{
		measures: ofPair, limits: within(-1, 1), clickHouse: "corrStable",
		exact:     func(m centred) (float64, bool) { return m.correlation(), true },
		estimated: func(s sampled) estimate.Estimate { return s.correlation() },
	})
}
