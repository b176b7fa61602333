package cell

import (
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/strata/estimate"
)

// quantity is what is known of a value in one group. A text is 0 where it is settled.
type quantity struct {
	estimate.Estimate
	interval estimate.Interval
	// null says that the value is surely NULL, and mayBeNull that the sample cannot tell.
	null, mayBeNull bool
	estimated       bool
	// doubt is the least gap that the value has, whatever its interval.
	doubt doubt
}

type doubt uint8

const (
	trusted   doubt = iota
	erratic         // the bootstrap's diagnostic failed
	unproven        // an extreme that unread rows may pass
	boundless       // no number of rows would help
)

func between(value, low, high float64) quantity {
	return quantity{Estimate: estimate.Between(value, low, high), interval: estimate.Interval{Value: value, Low: low, High: high}}
}

func unknown(why doubt) quantity {
	q := between(math.NaN(), math.Inf(-1), math.Inf(1))
	q.mayBeNull, q.estimated, q.doubt = true, true, why
	return q
}

func certain(value column.Value) quantity {
	if value.Null || value.Type == column.String {
		return quantity{null: value.Null}
	}
	return between(value.Number(), value.Number(), value.Number())
}

func (q quantity) settled() bool {
	return !q.mayBeNull && (!q.estimated || q.interval.Low == q.interval.High)
}

// bounds returns the range of a quantity of a type.
func (q quantity) bounds(t column.Type) expr.Range {
	switch {
	case q.null:
		return scan.Empty
	case t == column.String || math.IsNaN(q.interval.Low):
		return scan.Unbounded
	}
	return expr.Range{Low: q.interval.Low, High: q.interval.High}
}

// smooth lists the operators that can carry their arguments' covariances.
var smooth = map[expr.Op]bool{
	expr.Add: true, expr.Subtract: true, expr.Multiply: true, expr.Divide: true, expr.Negate: true,
	expr.Cast: true, expr.NullIf: true, expr.Coalesce: true, "sqrt": true, "ln": true, "exp": true,
}

// formula is an expression over group slots.
type formula struct {
	node      *expr.Node
	aggregate int // or -1
	args      []*formula
	point     *expr.Evaluator
	// overArgs is the node with a slot for each argument that is no constant.
	overArgs *expr.Node
	values   []quantity
	ranges   []expr.Range
}

func (s *Sheet) compile(n *expr.Node) *formula {
	f := &formula{node: n, aggregate: -1}
	if n.Op == expr.Slot && s.query.Aggregated(n) {
		f.aggregate = n.Slot - len(s.query.Keys)
		return f
	}
	if f.point = expr.NewEvaluator(n); s.slots == nil {
		s.slots = make([]*column.Vector, len(s.query.Keys)+len(s.query.Aggregates))
		for i := range s.slots {
			s.slots[i] = new(column.Vector)
		}
	}
	if !s.query.Aggregated(n) {
		return f
	}
	f.overArgs = &expr.Node{Op: n.Op, Type: n.Type}
	f.values, f.ranges = make([]quantity, len(n.Args)), make([]expr.Range, len(n.Args))
	for i, arg := range n.Args {
		if f.args = append(f.args, s.compile(arg)); arg.Op != expr.Constant {
			arg = expr.NewSlot(i, arg.Type)
		}
		f.overArgs.Args = append(f.overArgs.Args, arg)
	}
	return f
}

// pointValue evaluates a formula at the estimates.
func (s *Sheet) pointValue(f *formula) (value column.Value, ok bool) {
	vector, err := f.point.Eval(s.slots, expr.Rows(0, 1))
	if err != nil {
		return value, false // the true aggregates may not fail
	}
	return vector.Value(0), true
}

func (s *Sheet) evaluate(f *formula) quantity {
	if f.aggregate >= 0 {
		return s.quantities[f.aggregate]
	}
	var from quantity // what the arguments pass on
	settled := true
	for i, arg := range f.args {
		q := s.evaluate(arg)
		f.values[i], f.ranges[i], settled = q, q.bounds(arg.node.Type), settled && q.settled()
		from.estimated, from.mayBeNull = from.estimated || q.estimated, from.mayBeNull || q.mayBeNull
		from.doubt, from.interval.GuardShare = max(from.doubt, q.doubt), max(from.interval.GuardShare, q.interval.GuardShare)
	}
	result, done := s.choose(f)
	if !done && !settled {
		result, done = s.arithmetic(f)
		result.mayBeNull = from.mayBeNull && !result.null
	}
	if !done {
		result = s.throughRanges(f, settled, from)
	}
	result.estimated, result.doubt = result.estimated || from.estimated, from.doubt
	return result
}

// choose returns the argument that a conditional form surely stands for.
func (s *Sheet) choose(f *formula) (quantity, bool) {
	args := f.values
	switch {
	case len(args) == 0:
	case f.node.Op == expr.Cast && f.node.Type == column.Float && f.args[0].node.Type == column.Int:
		return args[0], true
	case f.node.Op == expr.NullIf:
		if x, y := f.ranges[0], f.ranges[1]; x.High < y.Low || x.Low > y.High {
			return args[0], true
		}
	case f.node.Op == expr.Coalesce:
		for len(args) > 1 && args[0].null {
			args = args[1:]
		}
		return args[0], !args[0].mayBeNull
	case f.node.Op == expr.Case:
		for len(args) > 1 && (args[0].null || args[0].interval.High < 1) {
			args = args[2:]
		}
		if len(args) == 1 {
			return args[0], true
		}
		return args[1], args[0].settled()
	}
	return quantity{}, false
}

func (s *Sheet) arithmetic(f *formula) (quantity, bool) {
	if !smooth[f.node.Op] || !f.node.Type.Numeric() || !f.args[0].node.Type.Numeric() {
		return quantity{}, false
	}
	e, first, last := &s.evidence, f.values[0], f.values[len(f.values)-1]
	x, y := first.Estimate, last.Estimate
	switch op := f.node.Op; {
	case op == expr.Cast || op == expr.NullIf || op == expr.Coalesce:
		return quantity{}, false
	case first.null || last.null:
		return quantity{null: true}, true
	case op == expr.Add:
		x = x.Plus(y)
	case op == expr.Subtract:
		x = x.Plus(y.Scaled(-1))
	case op == expr.Negate:
		x = x.Scaled(-1)
	case op == expr.Multiply:
		x = e.Times(x, y)
	case op == expr.Divide:
		x = e.Over(x, y)
	case op == "exp":
		x = e.Through(x, math.Exp, math.Exp(x.Value))
	case first.interval.Low <= 0:
		return quantity{}, false
	case op == "ln":
		x = e.Through(x, math.Log, 1/x.Value)
	default:
		x = e.Root(x)
	}
	return quantity{Estimate: x, interval: e.Interval(x)}, true
}

// throughRanges bounds any other expression by interval arithmetic.
func (s *Sheet) throughRanges(f *formula, settled bool, from quantity) quantity {
	value, ok := s.pointValue(f)
	switch {
	case ok && settled:
		return certain(value)
	case !ok || f.node.Type == column.String:
		return unknown(trusted)
	}
	bound := (*expr.Node).RangeOfKnown
	if from.mayBeNull {
		bound = (*expr.Node).Range
	}
	ends, number := bound(f.overArgs, f.ranges), value.Number()
	if ends.Low > ends.High {
		return quantity{null: true}
	}
	if value.Null {
		number = ends.Low
	}
	q := between(number, min(ends.Low, number), max(ends.High, number))
	q.interval.GuardShare = from.interval.GuardShare
	q.mayBeNull = value.Null || bound(&expr.Node{Op: expr.IsNull, Type: column.Bool, Args: []*expr.Node{f.overArgs}}, f.ranges).High > 0
	return q
}
