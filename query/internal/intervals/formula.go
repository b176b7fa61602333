package intervals

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// Table is rows by slot: their values at the estimates, and what is known of those.
type Table struct {
	Values []*column.Vector
	// Cells is nil for a slot that is exact, and has nil for a row that is.
	Cells [][]*Quantity
}

// Cell returns what is known of one value.
func (t *Table) Cell(slot int, row int32) Quantity {
	if cells := t.Cells[slot]; cells != nil && cells[row] != nil {
		return *cells[row]
	}
	return Certain(t.Values[slot].Value(int(row)))
}

// smooth lists the operators that carry their arguments' covariances.
var smooth = map[expr.Op]bool{
	expr.Add: true, expr.Subtract: true, expr.Multiply: true, expr.Divide: true, expr.Negate: true, "sqrt": true, "ln": true, "exp": true,
}

// Smooth reports whether a node's value moves steadily with those of its arguments.
func Smooth(n *expr.Node) bool { return smooth[n.Op] || keepsValue(n) }

// Formula is an expression over slots that may hold estimates. It is for one goroutine.
type Formula struct {
	node  *expr.Node
	point *expr.Evaluator
	// args is empty where the expression is a slot, or reads no estimate.
	args []*Formula
	// overArgs is the node with a slot for each argument that is no constant.
	overArgs *expr.Node
	values   []Quantity
	ranges   []expr.Range
}

// Compile prepares an expression. uncertain says whether one may read an estimate.
func Compile(n *expr.Node, uncertain func(*expr.Node) bool) *Formula {
	f := &Formula{node: n}
	if n.Op == expr.Slot || !uncertain(n) {
		return f
	}
	f.overArgs = &expr.Node{Op: n.Op, Type: n.Type}
	f.values, f.ranges = make([]Quantity, len(n.Args)), make([]expr.Range, len(n.Args))
	for i, arg := range n.Args {
		if f.args = append(f.args, Compile(arg, uncertain)); arg.Op != expr.Constant {
			arg = expr.NewSlot(i, arg.Type)
		}
		f.overArgs.Args = append(f.overArgs.Args, arg)
	}
	return f
}

// Point evaluates the expression at the estimates. It reports false where that fails, as the true values may not.
func (f *Formula) Point(t *Table, row int32) (value column.Value, ok bool) {
	if f.node.Op == expr.Constant {
		return f.node.Value, true
	}
	if f.point == nil {
		f.point = expr.NewEvaluator(f.node)
	}
	vector, err := f.point.Eval(t.Values, expr.Rows(int(row), int(row)+1))
	if err != nil {
		return column.Value{Type: f.node.Type, Null: true}, false
	}
	return vector.Value(0), true
}

// Evaluate bounds the expression on one row.
func (f *Formula) Evaluate(t *Table, row int32) Quantity {
	if f.node.Op == expr.Slot {
		return t.Cell(f.node.Slot, row)
	}
	settled, mayBeNull := true, false
	for i, arg := range f.args {
		f.values[i] = arg.Evaluate(t, row)
		q := &f.values[i]
		f.ranges[i], settled, mayBeNull = q.bounds(), settled && q.Settled(), mayBeNull || q.MayBeNull
	}
	result, done := f.choose()
	if !done && !settled {
		result, done = f.arithmetic()
		result.MayBeNull = mayBeNull && !result.Null
	}
	if !done {
		result = f.throughRanges(t, row, settled, mayBeNull)
	}
	result.Type = f.node.Type
	return result
}

// keepsValue reports whether a cast leaves a number as it is.
func keepsValue(n *expr.Node) bool {
	return n.Op == expr.Cast && n.Args[0].Type.Numeric() && n.Args[0].Type.Widens(n.Type)
}

// Bare returns an expression without the casts around it that leave a number as it is.
func Bare(n *expr.Node) *expr.Node {
	for keepsValue(n) {
		n = n.Args[0]
	}
	return n
}

// choose returns the argument that a conditional form surely stands for.
func (f *Formula) choose() (Quantity, bool) {
	args, chosen := f.values, -1
	switch {
	case len(args) == 0:
	case keepsValue(f.node):
		chosen = 0
	case f.node.Op == expr.NullIf:
		if x, y := f.ranges[0], f.ranges[1]; x.High < y.Low || x.Low > y.High {
			chosen = 0
		}
	case f.node.Op == expr.Coalesce:
		first := slices.IndexFunc(args[:len(args)-1], func(q Quantity) bool { return !q.Null })
		if chosen = (first + len(args)) % len(args); args[chosen].MayBeNull {
			chosen = -1
		}
	case f.node.Op == expr.Case:
		when := 0
		for when < len(args)-1 && (args[when].Null || args[when].Interval.High < 1) {
			when += 2
		}
		if when == len(args)-1 {
			chosen = when
		} else if args[when].Settled() {
			chosen = when + 1
		}
	}
	if chosen < 0 {
		return Quantity{}, false
	}
	result := args[chosen]
	for i := range args {
		// The branches of CASE that were not taken have no say.
		if decides := f.node.Op == expr.NullIf || i < chosen && (f.node.Op != expr.Case || i%2 == 0); decides && i != chosen && args[i].Estimated {
			if result.Inherit(&args[i], f.node.Op != expr.Case); args[i].Doubt != Trusted {
				result.Estimate = result.RestingOn(args[i].Estimate)
			}
		}
	}
	return result, true
}

func (f *Formula) arithmetic() (result Quantity, _ bool) {
	if !smooth[f.node.Op] || !f.node.Type.Numeric() || !f.args[0].node.Type.Numeric() {
		return Quantity{}, false
	}
	first, last := &f.values[0], &f.values[len(f.values)-1]
	x, y := first.Estimate, last.Estimate
	switch op := f.node.Op; {
	case first.Null || last.Null:
		// The argument that is NULL decides, whatever the other is.
		result.Null = true
		result.RestOn(&f.values[slices.IndexFunc(f.values, func(q Quantity) bool { return q.Null })])
		return result, true
	case op == expr.Add:
		x = x.Plus(y)
	case op == expr.Subtract:
		x = x.Plus(y.Scaled(-1))
	case op == expr.Negate:
		x = x.Scaled(-1)
	case op == expr.Multiply:
		x = joint.Times(x, y)
	case op == expr.Divide:
		x = joint.Over(x, y)
	case op == "exp":
		x = joint.Through(x, math.Exp, math.Exp(x.Value))
	case first.Interval.Low <= 0:
		return Quantity{}, false
	case op == "ln":
		x = joint.Through(x, math.Log, 1/x.Value)
	default:
		x = joint.Root(x)
	}
	result = Of(x)
	for i := range f.values {
		result.Inherit(&f.values[i], true)
	}
	return result, true
}

// throughRanges bounds any other expression by interval arithmetic.
func (f *Formula) throughRanges(t *Table, row int32, settled, mayBeNull bool) (q Quantity) {
	value, ok := f.Point(t, row)
	switch {
	case ok && settled:
		q = Certain(value)
	case !ok || f.node.Type == column.String:
		q = Unknown(Trusted)
	default:
		q = f.ends(value, mayBeNull)
	}
	for i := range f.values {
		if f.values[i].Estimated {
			q.RestOn(&f.values[i])
		}
	}
	return q
}

func (f *Formula) ends(value column.Value, mayBeNull bool) Quantity {
	bound := (*expr.Node).RangeOfKnown
	if mayBeNull {
		bound = (*expr.Node).Range
	}
	ends, number := bound(f.overArgs, f.ranges), value.Number()
	if ends.Low > ends.High {
		return Quantity{Null: true}
	}
	if value.Null {
		number = ends.Low
	}
	q := Between(number, min(ends.Low, number), max(ends.High, number))
	q.MayBeNull = value.Null || bound(&expr.Node{Op: expr.IsNull, Type: column.Bool, Args: []*expr.Node{f.overArgs}}, f.ranges).High > 0
	return q
}

// Decision is what a condition comes to on one row.
type Decision struct {
	// Passes says whether it holds at the estimates, and Decided that it is the same throughout their intervals.
	Passes, Decided bool
	// Estimated says that it rests on estimates.
	Estimated bool
	// Operands are the values that a close call rests on. It stands once they meet the bound.
	Operands []*Quantity
}

// Decide evaluates a condition on one row.
func (f *Formula) Decide(t *Table, row int32) Decision {
	q := f.Evaluate(t, row)
	if q.Null || q.Interval.High < 1 {
		return Decision{Decided: true, Estimated: q.Estimated}
	}
	d := Decision{Passes: q.Value == 1 && !q.MayBeNull, Decided: q.Settled(), Estimated: q.Estimated}
	if !d.Decided {
		if d.Operands = f.operands(&q, nil); d.Operands == nil || q.Doubt >= Unshown {
			d.Operands = append(d.Operands, &q)
		}
	}
	return d
}

// operands lists the outermost estimated numbers under a formula that has just come to q.
func (f *Formula) operands(q *Quantity, all []*Quantity) []*Quantity {
	switch {
	case !q.Estimated:
	case q.SortKeys != nil:
		return append(append([]*Quantity{}, all...), q.SortKeys...)
	case f.node.Type.Numeric():
		return append(all, new(*q))
	}
	for i, arg := range f.args {
		all = arg.operands(&f.values[i], all)
	}
	return all
}
