package expr

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// Types that only signatures and the binder know.
const (
	untyped column.Type = 0          // a bare NULL
	number  column.Type = 100 + iota // Int, Float or a decimal, the same for all such arguments
	alike                            // any type, the same for all such arguments
	printed                          // any type, cast to String
	truth                            // a condition
)

func null(t column.Type) *Node      { return NewConstant(column.Value{Type: t, Null: true}) }
func intConstant(n int64) *Node     { return NewConstant(intValue(n)) }
func floatConstant(x float64) *Node { return NewConstant(floatValue(x)) }
func boolConstant(b bool) *Node     { return NewConstant(boolValue(b)) }

func intValue(n int64) column.Value      { return column.Value{Type: column.Int, Int: n} }
func floatValue(x float64) column.Value  { return column.Value{Type: column.Float, Float: x} }
func boolValue(b bool) column.Value      { return column.Value{Type: column.Bool, Int: int64(bit(b))} }
func textValue(text string) column.Value { return column.Value{Type: column.String, Text: text} }

func (n *Node) isNull() bool { return n.Op == Constant && n.Value.Null }

// flexible reports whether n takes its type from its surroundings. Bind makes
// a bare NULL an int, so a NULL of that type may be one.
func (n *Node) flexible() bool {
	return n.Type == untyped || n.Op == Constant && n.Type == column.String || n.isNull() && n.Type == column.Int
}

func temporal(t column.Type) bool { return t == column.Date || t == column.Timestamp }

// Apply builds a typed call as Bind does.
func Apply(op Op, args ...*Node) (*Node, error) {
	f := functions[op]
	if f == nil || f.params == nil && f.bind == nil && len(args) > 0 {
		return nil, fmt.Errorf("%s cannot be called with these arguments", op)
	}
	args = slices.Clone(args)
	if f.params != nil && (len(args) < len(f.params)-f.optional || len(args) > len(f.params) && !f.variadic) {
		return nil, fmt.Errorf("%s takes %s, not %d", op, f.arity(), len(args))
	}
	if f.bind != nil {
		return f.bind(op, args)
	}
	return bindSignature(op, args)
}

func (f *function) arity() string {
	least, most := len(f.params)-f.optional, len(f.params)
	switch {
	case f.variadic:
		return fmt.Sprintf("%d or more arguments", least)
	case least < most:
		return fmt.Sprintf("%d to %d arguments", least, most)
	case most == 1:
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", most)
}

func (f *function) param(i int) column.Type { return f.params[min(i, len(f.params)-1)] }

// bindSignature converts arguments to the types of the function's parameters.
func bindSignature(op Op, args []*Node) (*Node, error) {
	f := functions[op]
	shared, err := sharedType(op, f, args)
	if err != nil {
		return nil, err
	}
	for i, arg := range args {
		switch param := f.param(i); param {
		case number, alike:
			args[i], err = Convert(arg, shared)
		case printed:
			args[i], err = Convert(arg, column.String)
		case truth:
			args[i], err = condition(arg)
		default:
			if args[i], err = coerce(arg, param); err != nil {
				err = fmt.Errorf("argument %d of %s: %w", i+1, op, err)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if f.result == number || f.result == alike {
		return build(op, shared, args...), nil
	}
	return build(op, f.result, args...), nil
}

// sharedType returns the type of the arguments for number and alike parameters.
func sharedType(op Op, f *function, args []*Node) (column.Type, error) {
	if len(args) == 0 || f.params[0] != number && f.params[0] != alike {
		return untyped, nil
	}
	count := 1
	for count < len(args) && f.param(count) == f.params[0] {
		count++
	}
	args = args[:count]
	if f.params[0] == number {
		for _, arg := range args {
			if !arg.Type.Numeric() && !arg.flexible() {
				return 0, fmt.Errorf("%s takes numbers, not %s: add a CAST", op, typeList(args))
			}
		}
	}
	t, err := commonType(args)
	if f.params[0] == number && t == column.String {
		t = column.Float
	}
	return t, err
}

func typeList(args []*Node) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Type.String()
	}
	return strings.Join(names, " and ")
}

// commonType returns the narrowest type that all of the nodes convert to unasked.
func commonType(nodes []*Node) (column.Type, error) {
	common, fallback := untyped, column.Int
	for _, n := range nodes {
		if n.flexible() {
			fallback = max(fallback, n.Type)
			continue
		}
		both, ok := widest(common, n.Type)
		if !ok {
			return 0, fmt.Errorf("cannot mix %s and %s here: add a CAST", common, n.Type)
		}
		common = both
	}
	if common == untyped {
		return fallback, nil
	}
	for _, n := range nodes {
		if common.IsDecimal() && n.Type == column.String && !n.isNull() { // a quoted number keeps its digits
			quoted, ok := decimalOf(n.Value.Text)
			if common = max(common, quoted.Type); !ok {
				common = column.Float
			}
		}
	}
	return common, nil
}

// widest returns the one of two types that the other converts to unasked.
func widest(a, b column.Type) (_ column.Type, ok bool) {
	low, high := min(a, b), max(a, b)
	switch {
	case low == column.Float && high.IsDecimal():
		return low, true
	case high.Numeric():
		return high, low <= column.Bool || low.Numeric()
	}
	return high, low == untyped || low == high || temporal(low)
}

// coerce converts where SQL does so unasked.
func coerce(n *Node, to column.Type) (*Node, error) {
	if n.Type == to || n.flexible() || widens(n.Type, to) {
		return Convert(n, to)
	}
	return nil, fmt.Errorf("expected %s, found %s: add a CAST", to, n.Type)
}

func condition(n *Node) (*Node, error) {
	if temporal(n.Type) {
		return nil, fmt.Errorf("expected a condition, found %s: compare it with something", n.Type)
	}
	return Convert(n, column.Bool)
}

// Convert casts n, or returns n itself if it has the type.
func Convert(n *Node, to column.Type) (*Node, error) { return convert(Cast, n, to) }

func convert(op Op, n *Node, to column.Type) (*Node, error) {
	switch {
	case n.Type == to:
		return n, nil
	case n.isNull():
		return null(to), nil
	case n.Type != column.String && to != column.String && temporal(n.Type) != temporal(to):
		return nil, fmt.Errorf("cannot cast %s to %s: see epoch, to_timestamp and make_date", n.Type, to)
	case n.Op == Constant && op == Cast:
		value, err := castValue(n.Value, to)
		if err == nil || n.Type == column.String && err != ErrDecimalRange {
			return NewConstant(value), err
		}
	}
	return build(op, to, n), nil
}

// maxFoldedGrowth bounds the text that folding a call adds to a tree. Longer text
// is left for an Evaluator to make, within its budget.
const maxFoldedGrowth = 256

// build makes a call of arguments that have the right types, and folds it if it can.
func build(op Op, t column.Type, args ...*Node) *Node {
	constant, strict, given := true, !functions[op].seesNulls, 0
	for _, arg := range args {
		if strict && arg.isNull() {
			return null(t)
		}
		constant, given = constant && arg.Op == Constant, given+len(arg.Value.Text)
	}
	n := &Node{Op: op, Type: t, Args: args}
	if constant {
		// A failure waits until a row needs the value: a CASE may guard it.
		if v, err := NewEvaluator(n).Eval(nil, Rows(0, 1)); err == nil && len(v.Value(0).Text) <= given+maxFoldedGrowth {
			return NewConstant(v.Value(0))
		}
	}
	return n
}

// makeComparable converts operands, in place, to the type in which they are compared.
// Constants give way to the other operands where that loses nothing.
func makeComparable(args []*Node) error {
	var variable, moment column.Type
	for _, arg := range args {
		if arg.Op != Constant {
			variable = max(variable, arg.Type)
		}
		if temporal(arg.Type) {
			moment = max(moment, arg.Type)
		}
	}
	for i, arg := range args {
		if arg.Op == Constant {
			args[i] = lower(arg, variable)
		} else if arg.Type == column.String && moment != untyped {
			args[i] = build(Cast, moment, arg)
		}
	}
	common, err := commonType(args)
	if err != nil {
		return fmt.Errorf("%w, or quote the value", err)
	}
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = Convert(args[i], common)
	}
	return err
}

// lower returns a constant in a narrower type if it is exactly a value of that type.
func lower(c *Node, to column.Type) *Node {
	v := c.Value
	switch {
	case v.Null:
	case v.Type == column.Float && to == column.Int && v.Float == math.Trunc(v.Float) && math.Abs(v.Float) < exactLimit:
		return intConstant(int64(v.Float))
	case v.Type.Numeric() && to.IsDecimal() || v.Type.IsDecimal() && to == column.Int:
		if lowered, ok := lowerDecimal(v, to); ok {
			return NewConstant(lowered)
		}
	case v.Type == column.Timestamp && to == column.Date && v.Int%day == 0:
		return NewConstant(column.Value{Type: column.Date, Int: v.Int / day})
	case v.Type == column.Int && to == column.Bool && (v.Int == 0 || v.Int == 1):
		return boolConstant(v.Int == 1)
	}
	return c
}
