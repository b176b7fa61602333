package aggregate

import (
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/strata/estimate"
)

// The regr_ functions describe the least-squares line through the pairs (y, x) that have no NULL.
func init() {
	// The count and the means are the usual ones, over those pairs.
	for name, arg := range map[Func]int{"regr_avgy": 0, "regr_avgx": 1, "regr_count": 0} {
		define(name, definition{names: map[string]signature{string(name): binary}, settle: func(b *binding) error {
			if b.Distinct {
				return sql.Errorf(b.syntax.Span, "%s does not take DISTINCT", name)
			}
			if err := b.numbers(); err != nil {
				return err
			}
			pair := b.Args
			if name == "regr_count" {
				b.Func, b.Args, b.Type = Count, nil, column.Int
			} else {
				b.Func, b.Args = Avg, pair[arg:arg+1]
			}
			return b.skipNulls(pair...)
		}})
	}
	positive := within(0, math.Inf(1))
	defineMoment("regr_sxx", moment{
		measures: ofPair, limits: positive,
		exact:     func(m centred) (float64, bool) { return m.xx, true },
		estimated: func(s sampled) estimate.Estimate { return s.Times(s.count(), s.variance(1)) },
	})
	defineMoment("regr_syy", moment{
		measures: ofPair[:4], limits: positive,
		exact:     func(m centred) (float64, bool) { return m.yy, true },
		estimated: func(s sampled) estimate.Estimate { return s.Times(s.count(), s.variance(0)) },
	})
	defineMoment("regr_sxy", moment{
		measures:  ofPair[:3],
		exact:     func(m centred) (float64, bool) { return m.xy, true },
		estimated: func(s sampled) estimate.Estimate { return s.Times(s.count(), s.covariance()) },
	})
	defineMoment("regr_slope", moment{
		measures:  ofPair,
		exact:     func(m centred) (float64, bool) { return m.xy / m.xx, true },
		estimated: sampled.slope,
	})
	defineMoment("regr_intercept", moment{
		measures:  ofPair,
		exact:     func(m centred) (float64, bool) { return m.meanY - m.xy/m.xx*m.meanX, m.xx != 0 },
		estimated: func(s sampled) estimate.Estimate { return s.mean(0).Plus(s.Times(s.slope(), s.mean(1)).Scaled(-1)) },
	})
	defineMoment("regr_r2", moment{
		measures: ofPair, limits: within(0, 1),
		exact: func(m centred) (float64, bool) {
			if m.yy == 0 {
				return 1, m.xx != 0
			}
			return m.correlation() * m.correlation(), m.xx != 0
		},
		estimated: func(s sampled) estimate.Estimate { return s.Times(s.correlation(), s.correlation()) },
	})
}

func (s sampled) slope() estimate.Estimate { return s.Over(s.covariance(), s.variance(1)) }
