package cell

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/tally"
	"github.com/glimpse/glimpse/strata/estimate"
)

// kind is how an aggregate is found.
type kind uint8

const (
	known    kind = iota // from the strata's statistics
	totalled             // a function of estimated totals
	ranked               // a quantile
	extreme              // MIN or MAX, which a sample can prove but never estimate
	unestimable
)

type compiledAggregate struct {
	aggregate.Call
	kind      kind
	measures  []int
	shift     float64
	limits    expr.Range // of the result
	resampled bool
}

// filtered returns the arguments, as NULL on rows that fail the aggregate's FILTER.
func filtered(a aggregate.Call) []*expr.Node {
	if a.Filter == nil {
		return a.Args
	}
	args := slices.Clone(a.Args)
	if len(args) == 0 {
		args = append(args, expr.NewConstant(column.Value{Type: column.Int}))
	}
	for i, arg := range args {
		null := expr.NewConstant(column.Value{Type: arg.Type, Null: true})
		args[i] = &expr.Node{Op: expr.Case, Type: arg.Type, Args: []*expr.Node{a.Filter, arg, null}}
	}
	return args
}

func (s *Sheet) compileAggregate(a aggregate.Call, isKnown bool, shape Shape) compiledAggregate {
	c := compiledAggregate{Call: a, kind: totalled, limits: scan.Unbounded}
	input := tally.Input{Args: filtered(a)}
	quantile := a.Func == aggregate.Quantile || a.Func == aggregate.QuantileDisc
	switch {
	case isKnown:
		c.kind = known
	case a.Distinct, a.Type == column.String, a.Type == column.Bool, quantile && (!a.Type.Numeric() || a.Fraction == 0 || a.Fraction == 1):
		c.kind = unestimable
	case a.Func == aggregate.Count:
		c.measures, c.limits.Low = []int{s.Spec.Measure(input, false)}, 0
	case a.Func.SecondOrder():
		s.compileSecondOrder(&c, input, shape)
	case a.Func == aggregate.Sum || a.Func == aggregate.Avg:
		values, _ := shape(input.Args[0])
		if values.Low <= values.High {
			c.shift = min(max(0, values.Low), values.High)
		}
		input.Shifts = []float64{c.shift}
		c.measures = []int{s.Spec.Measure(input, false, 0)}
		if c.limits = values; a.Func == aggregate.Sum {
			c.limits = expr.Range{Low: unlessBelowZero(values.Low), High: -unlessBelowZero(-values.High)}
		}
	default:
		if c.kind = extreme; quantile {
			c.kind = ranked
		}
		input.Shifts = []float64{0}
		c.measures = []int{s.Spec.Measure(input, true, 0)}
		c.limits, _ = shape(input.Args[0])
	}
	method := s.query.Goal.Method
	c.resampled = c.kind == totalled && (method == "bootstrap" || method == "" && a.Func.SecondOrder())
	return c
}

// unlessBelowZero bounds from below a sum of values that are at least least.
func unlessBelowZero(least float64) float64 {
	if least < 0 {
		return math.Inf(-1)
	}
	return 0
}

// compileSecondOrder lists the measures x, y and xy, and for a correlation xx and yy.
func (s *Sheet) compileSecondOrder(c *compiledAggregate, input tally.Input, shape Shape) {
	for _, arg := range input.Args {
		_, centre := shape(arg)
		input.Shifts = append(input.Shifts, centre)
	}
	y := len(input.Args) - 1
	c.measures = []int{s.Spec.Measure(input, false, 0), s.Spec.Measure(input, false, y), s.Spec.Measure(input, false, 0, y)}
	if c.Func == aggregate.Corr {
		c.measures = append(c.measures, s.Spec.Measure(input, false, 0, 0), s.Spec.Measure(input, false, y, y))
		c.limits = expr.Range{Low: -1, High: 1}
	} else if y == 0 {
		c.limits.Low = 0
	}
}

// statistic computes an aggregate from totals.
func (a *compiledAggregate) statistic(e *estimate.Evidence) estimate.Estimate {
	m := a.measures
	switch a.Func {
	case aggregate.Count:
		return e.Count(m[0])
	case aggregate.Sum:
		return e.Sum(m[0], a.shift)
	case aggregate.Avg:
		mean := e.Mean(m[0])
		mean.Value += a.shift
		return mean
	}
	covariance := func(x, y, xy int) estimate.Estimate {
		return e.Mean(xy).Plus(e.Times(e.Mean(x), e.Mean(y)).Scaled(-1))
	}
	result := covariance(m[0], m[1], m[2])
	switch a.Func {
	case aggregate.Corr:
		return e.Over(result, e.Root(e.Times(covariance(m[0], m[0], m[3]), covariance(m[1], m[1], m[4]))))
	case aggregate.VarSamp, aggregate.StddevSamp, aggregate.CovarSamp:
		rows := e.Count(m[0])
		result = e.Times(result, e.Over(rows, rows.Plus(estimate.Between(-1, -1, -1))))
	}
	if a.Func == aggregate.StddevSamp || a.Func == aggregate.StddevPop {
		return e.Root(result)
	}
	return result
}

// nearest returns the value closest to x that the aggregate can have.
func (a *compiledAggregate) nearest(x float64) float64 {
	if a.Type == column.Int {
		return math.Round(x)
	}
	return min(max(x, a.limits.Low), a.limits.High)
}
