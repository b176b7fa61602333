package intervals

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/control"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Wants lists the measures that a control could help. One that stands in a cell with
// another is left out, for their errors may cancel better as they are.
func (e *Estimator) Wants() (wants []control.Want) {
	for _, c := range e.calls {
		if c.Estimator == nil || e.Spec.Units {
			continue
		}
		want := control.Want{Measure: c.measures[0], Filter: c.Filter}
		switch {
		case c.Kind == aggregate.Ranked:
			want.Use = control.Quantile
		case c.Func == aggregate.Sum:
			want.Use = control.Sum
		case c.Func == aggregate.Avg:
			want.Use = control.Mean
		case c.Func != aggregate.Count:
			continue
		}
		if want.Use != control.Count {
			want.Arg, want.Shift = Bare(c.Args[0]), c.shifts[0]
		}
		related := func(p estimate.Product) bool { return (p.A/2 == want.Measure) != (p.B/2 == want.Measure) }
		if i := slices.IndexFunc(wants, func(w control.Want) bool { return w.Measure == want.Measure }); i >= 0 {
			wants[i].Use = max(wants[i].Use, want.Use) // a sum needs more rows than the mean of the same values
		} else if want.Use == control.Quantile || !slices.ContainsFunc(e.Spec.Products, related) {
			wants = append(wants, want)
		}
	}
	return wants
}
