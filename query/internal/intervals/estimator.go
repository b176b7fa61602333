package intervals

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Shape says where an expression's values lie: surely within limits, and mostly near centre.
type Shape func(*expr.Node) (limits expr.Range, centre float64)

// Request is the aggregates to estimate, and what will be done with them.
type Request struct {
	Calls []aggregate.Call
	// Known marks the calls that the strata's statistics give.
	Known []bool
	// Related lists sets of calls that may stand in one cell, and so need covariances.
	Related [][]int
	// Pooled says that the estimates are added up over groups.
	Pooled bool
	Shape  Shape
	// Units says that rows are drawn in bunches.
	Units bool
	// Method is the name after USING, if any.
	Method string
}

// Estimator turns a group's moments into its aggregates. It is for one goroutine.
type Estimator struct {
	Spec moments.Spec

	calls             []call
	pooled, resamples bool
}

// call is an aggregate, compiled. One without an Estimator is known, or beyond a sample.
type call struct {
	aggregate.Call
	*aggregate.Estimator
	known, resampled bool
	measures         []int
	shifts           []float64
	limits           expr.Range // of the result
}

// NewEstimator compiles a request.
func NewEstimator(r Request) *Estimator {
	e := &Estimator{pooled: r.Pooled}
	for i, a := range r.Calls {
		c := call{Call: a, known: r.Known[i], limits: scan.Unbounded}
		if !c.known {
			c.Estimator = a.Estimator()
		}
		if c.Estimator != nil {
			e.compile(&c, r.Shape)
			c.resampled = c.Kind == aggregate.Totals && (r.Method == "bootstrap" || r.Method == "" && c.Centred)
		}
		e.calls, e.resamples = append(e.calls, c), e.resamples || c.resampled
	}
	if len(e.Spec.Measures) == 0 {
		e.Spec.Measure(moments.Input{}, false)
	}
	for _, related := range r.Related {
		var measures []int
		for _, i := range related {
			measures = append(measures, e.calls[i].measures...)
		}
		e.Spec.Relate(measures)
	}
	e.Spec.Units = r.Units || e.resamples
	e.Spec.Finish()
	return e
}

// Filtered returns a call's arguments, as NULL on rows that fail the aggregate's FILTER.
func Filtered(a aggregate.Call) []*expr.Node {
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

// counts reports whether a call reads no values, only whether there are any.
func (c *call) counts() bool {
	return c.Kind == aggregate.Totals && !slices.ContainsFunc(c.Measures, func(factors []int) bool { return len(factors) > 0 })
}

func (e *Estimator) compile(c *call, shape Shape) {
	input, values := moments.Input{Args: Filtered(c.Call)}, scan.Unbounded
	for i := 0; !c.counts() && i < len(input.Args); i++ {
		limits, shift := shape(input.Args[i])
		if !c.Centred {
			shift = 0
		}
		if !c.Centred && c.Kind == aggregate.Totals && limits.Low <= limits.High {
			shift = min(max(0, limits.Low), limits.High)
		}
		if input.Shifts = append(input.Shifts, shift); i == 0 {
			values = limits
		}
	}
	if c.shifts = input.Shifts; c.Kind != aggregate.Totals {
		c.measures, c.limits = []int{e.Spec.Measure(input, true, 0)}, values
		return
	}
	for _, factors := range c.Measures {
		c.measures = append(c.measures, e.Spec.Measure(input, false, factors...))
	}
	if e.Spec.Relate(c.measures); c.Limits != nil {
		c.limits = c.Limits(values)
	}
}

// spells reports whether a call only gives the digits of an exact sum, which an estimate does without.
func (c *call) spells() bool { return c.Func == aggregate.Sum && c.Type == column.String }

// Unestimable returns an aggregate of which a sample says nothing, or "".
func (e *Estimator) Unestimable() string {
	if i := slices.IndexFunc(e.calls, func(c call) bool { return c.Estimator == nil && !c.known && !c.spells() }); i >= 0 {
		return e.calls[i].Text
	}
	return ""
}

// Additive reports whether a call over several groups is the sum of its value in each.
func (e *Estimator) Additive(i int) bool { return e.calls[i].Estimator != nil && e.calls[i].Additive }

// MostPerRow bounds what one unread row adds to an Additive call.
func (e *Estimator) MostPerRow(i int, spans []estimate.Span) float64 {
	c := &e.calls[i]
	if c.counts() {
		return 1
	}
	return spans[c.measures[0]].High + c.shifts[0]
}

// Demand is an argument whose range decides how many rows an aggregate needs.
type Demand struct {
	Arg *expr.Node
	// Squared says that its squares are added up, and Extreme that its least or greatest value is wanted.
	Squared, Extreme bool
}

// Demands lists the arguments that outliers could help, of the calls that are not known.
func Demands(calls []aggregate.Call, known []bool) (demands []Demand) {
	for i, a := range calls {
		c := call{Estimator: a.Estimator()}
		if known[i] || c.Estimator == nil || c.Kind == aggregate.Ranked || c.counts() {
			continue
		}
		for _, arg := range Filtered(a) {
			demands = append(demands, Demand{arg, c.Centred, c.Kind != aggregate.Totals})
		}
	}
	return demands
}

// nearest returns the value closest to x that the aggregate can have.
func (c *call) nearest(x float64) float64 {
	if c.Type != column.Float {
		return math.Round(x*float64(c.Type.One())) / float64(c.Type.One())
	}
	return min(max(x, c.limits.Low), c.limits.High)
}
