// Package cell turns a group's tally into the cells of a result, each with its
// interval and its distance from the goal. It reads no rows.
package cell

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/tally"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Shape says where an expression's values lie: surely within limits, and mostly near centre.
type Shape func(*expr.Node) (limits expr.Range, centre float64)

// Sheet is a query's cells, compiled. It is for one goroutine.
type Sheet struct {
	Spec tally.Spec
	// Shown counts the outputs that are computed from aggregates.
	Shown int
	// Intervals is the most separate intervals that one cell rests on.
	Intervals int

	query      *join.Block
	goal       selector.Goal
	aggregates []compiledAggregate
	outputs    []*formula // nil where no aggregate is read
	order      []*formula // likewise
	having     *formula
	operands   []*formula // the numbers that HAVING compares

	evidence   estimate.Evidence
	quantities []quantity       // of the aggregates
	slots      []*column.Vector // one group's, where a formula needs them
	resamples  bool
}

// NewSheet compiles a query. known marks the aggregates that the strata's
// statistics give, and units says that rows are drawn in bunches.
func NewSheet(q *join.Block, goal selector.Goal, known []bool, shape Shape, units bool) *Sheet {
	s := &Sheet{query: q, goal: goal, quantities: make([]quantity, len(q.Aggregates)), Intervals: 1}
	for i, a := range q.Aggregates {
		compiled := s.compileAggregate(a, known[i], shape)
		s.aggregates, s.resamples = append(s.aggregates, compiled), s.resamples || compiled.resampled
	}
	if len(s.Spec.Measures) == 0 {
		s.Spec.Measure(tally.Input{}, false)
	}
	for _, out := range q.Outputs {
		if s.outputs = append(s.outputs, s.compileCell(out.Node)); q.Aggregated(out.Node) {
			s.Shown++
		}
	}
	for _, key := range q.Order {
		s.order = append(s.order, s.compileCell(key.Node))
	}
	if q.Having != nil {
		s.having = s.compile(q.Having)
		s.addOperands(s.having)
		s.Intervals = max(s.Intervals, s.intervals(s.having))
	}
	s.Spec.Units = units || s.resamples
	s.Spec.Finish()
	s.evidence.Totals = estimate.NewTotals(s.Spec.Terms(), s.Spec.Products)
	return s
}

func (s *Sheet) compileCell(n *expr.Node) *formula {
	if !s.query.Aggregated(n) {
		return nil
	}
	f := s.compile(n)
	s.relate(f)
	s.Intervals = max(s.Intervals, s.intervals(f))
	return f
}

func (s *Sheet) relate(f *formula) {
	var measures []int
	for _, slot := range f.node.Slots(nil) {
		if slot >= len(s.query.Keys) {
			measures = append(measures, s.aggregates[slot-len(s.query.Keys)].measures...)
		}
	}
	s.Spec.Relate(measures)
}

func (s *Sheet) addOperands(f *formula) {
	if f.node.Type.Numeric() && s.query.Aggregated(f.node) {
		s.operands = append(s.operands, f)
		s.relate(f)
		return
	}
	for _, arg := range f.args {
		s.addOperands(arg)
	}
}

// intervals counts the intervals that must all hold for a formula's to hold.
// Arithmetic on totals has one, however many aggregates it reads.
func (s *Sheet) intervals(f *formula) int {
	separate, linear := s.parts(f)
	if linear {
		separate++
	}
	return separate
}

func (s *Sheet) parts(f *formula) (separate int, linear bool) {
	if f.aggregate >= 0 {
		kind := s.aggregates[f.aggregate].kind
		if kind == ranked {
			return 1, false
		}
		return 0, kind == totalled
	}
	for _, arg := range f.args {
		if smooth[f.node.Op] {
			own, isLinear := s.parts(arg)
			separate, linear = separate+own, linear || isLinear
		} else {
			separate += s.intervals(arg)
		}
	}
	return separate, linear
}

// Unestimable returns an aggregate of which a sample says nothing, or "".
func (s *Sheet) Unestimable() string {
	if i := slices.IndexFunc(s.aggregates, func(a compiledAggregate) bool { return a.kind == unestimable }); i >= 0 {
		return s.aggregates[i].Text
	}
	return ""
}

// Demand is an argument whose range decides how many rows an aggregate needs.
type Demand struct {
	Func aggregate.Func
	Arg  *expr.Node
}

// Demands lists the arguments that outliers could help.
func (s *Sheet) Demands() (demands []Demand) {
	for _, a := range s.aggregates {
		if a.kind == extreme || a.kind == totalled && a.Func != aggregate.Count {
			for _, arg := range s.Spec.Inputs[s.Spec.Measures[a.measures[0]].Input].Args {
				demands = append(demands, Demand{a.Func, arg})
			}
		}
	}
	return demands
}

// Spans bounds each measure, given bounds on the row slots.
func (s *Sheet) Spans(ranges []expr.Range, into []estimate.Span) {
	for m, measure := range s.Spec.Measures {
		input := s.Spec.Inputs[measure.Input]
		var args [2]estimate.Span
		into[m] = estimate.Span{Low: 1, High: 1}
		for i, arg := range input.Args {
			if args[i] = estimate.Span(arg.Range(ranges)); args[i].Low > args[i].High {
				into[m] = args[i]
			} else if i < len(input.Shifts) {
				args[i] = estimate.Span{Low: args[i].Low - input.Shifts[i], High: args[i].High - input.Shifts[i]}
			}
		}
		switch {
		case into[m].Low > into[m].High:
		case len(measure.Factors) == 1:
			into[m] = args[measure.Factors[0]]
		case len(measure.Factors) == 2:
			x, y := args[measure.Factors[0]], args[measure.Factors[1]]
			a, b, c, d := x.Low*y.Low, x.Low*y.High, x.High*y.Low, x.High*y.High
			if into[m] = (estimate.Span{Low: min(a, b, c, d), High: max(a, b, c, d)}); measure.Factors[0] == measure.Factors[1] {
				into[m].Low = max(into[m].Low, 0)
			}
		}
	}
}
