package aggregate

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Estimator says how a sample estimates an aggregate.
type Estimator struct {
	Kind EstimatorKind
	// Measures lists what is added up over the rows on which no argument is NULL: each
	// the product of these arguments, by place, less their shifts.
	Measures [][]int
	// Centred asks for a typical value as each argument's shift, and for the bootstrap to
	// check the interval. Otherwise the shift is the possible value nearest 0.
	Centred bool
	// Additive says that the aggregate of a union of groups is the sum of theirs.
	Additive bool
	// Limits bounds the result, given bounds on the first argument. It is nil for no bounds.
	Limits func(arg expr.Range) expr.Range
	// Statistic computes an aggregate of the kind Totals, given the number in e of each of Measures and each argument's shift.
	Statistic func(e *estimate.Evidence, measures []int, shifts []float64) estimate.Estimate
}

// EstimatorKind is what an estimate rests on.
type EstimatorKind uint8

const (
	Totals   EstimatorKind = iota // a function of estimated totals
	Ranked                        // a quantile at Call.Fraction
	Least                         // a minimum, which a sample can prove but never estimate
	Greatest                      // likewise, a maximum
)

// Estimator returns how to estimate the call, or nil where it must be computed exactly.
func (c Call) Estimator() *Estimator {
	e := definitions[c.Func].estimator
	switch {
	case e == nil, c.Distinct, c.Type == column.String, c.Type == column.Bool:
	case isTime(c.Type) && (e.Kind == Totals || e.Kind == Ranked):
	case e.Kind == Ranked && (c.Fraction == 0 || c.Fraction == 1):
	default:
		return e
	}
	return nil
}

// ClickHouse returns the call in ClickHouse's SQL, or false where that would give another value. The
// arguments are nullable, and NULL where FILTER fails; that of count(*) is a constant.
func (c Call) ClickHouse(args []string) (text string, ok bool) {
	if write := definitions[c.Func].clickHouse; write != nil && (!c.Distinct || c.Func == Count) {
		text = write(c, args)
	}
	return text, text != ""
}

func likeArgument(arg expr.Range) expr.Range { return arg }

func within(low, high float64) func(expr.Range) expr.Range {
	return func(expr.Range) expr.Range { return expr.Range{Low: low, High: high} }
}

func constant(x float64) estimate.Estimate { return estimate.Between(x, x, x) }
