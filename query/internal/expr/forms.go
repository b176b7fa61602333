package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Forms that Bind writes in terms of others.
const (
	between    Op = sql.Between
	simpleCase Op = sql.SimpleCase
)

// mirrored returns the comparison that holds with its operands swapped.
func mirrored(op Op) Op {
	switch op {
	case Less:
		return Greater
	case LessEqual:
		return GreaterEqual
	case Greater:
		return Less
	case GreaterEqual:
		return LessEqual
	}
	return op
}

// opposite returns the comparison that is true where op is false, or "" if op is none.
func opposite(op Op) Op {
	switch op {
	case Equal:
		return NotEqual
	case NotEqual:
		return Equal
	case Less:
		return GreaterEqual
	case LessEqual:
		return Greater
	case Greater:
		return LessEqual
	case GreaterEqual:
		return Less
	}
	return ""
}

func bindComparison(op Op, args []*Node) (*Node, error) {
	if err := makeComparable(args); err != nil {
		return nil, err
	}
	if args[0].Op == Constant && args[1].Op != Constant {
		op, args[0], args[1] = mirrored(op), args[1], args[0]
	}
	return build(op, column.Bool, args...), nil
}

func bindBetween(_ Op, args []*Node) (*Node, error) {
	above, err := Apply(GreaterEqual, args[0], args[1])
	if err != nil {
		return nil, err
	}
	below, err := Apply(LessEqual, args[0], args[2])
	if err != nil {
		return nil, err
	}
	return Apply(And, above, below)
}

func bindIn(_ Op, args []*Node) (*Node, error) {
	if err := makeComparable(args); err != nil {
		return nil, err
	}
	list, alternatives := args[:1:1], []*Node(nil)
	for _, item := range args[1:] {
		if item.Op == Constant {
			list = append(list, item)
		} else {
			alternatives = append(alternatives, build(Equal, column.Bool, args[0], item))
		}
	}
	slices.SortFunc(list[1:], func(a, b *Node) int { return a.Value.Compare(b.Value) })
	items := slices.CompactFunc(list[1:], func(a, b *Node) bool { return a.Value.Compare(b.Value) == 0 })
	switch list = list[:1+len(items)]; {
	case len(items) == 1:
		alternatives = append(alternatives, build(Equal, column.Bool, list...))
	case len(items) > 1:
		alternatives = append(alternatives, build(In, column.Bool, list...))
	}
	return Apply(Or, alternatives...)
}

func bindLogic(op Op, args []*Node) (*Node, error) {
	kept := make([]*Node, 0, len(args))
	for _, arg := range args {
		arg, err := condition(arg)
		switch {
		case err != nil:
			return nil, err
		case arg.Op == op:
			kept = append(kept, arg.Args...)
		case arg.Op != Constant || arg.Value.Null:
			kept = append(kept, arg)
		case (arg.Value.Int == 1) == (op == Or):
			return arg, nil
		}
	}
	switch len(kept) {
	case 0:
		return boolConstant(op == And), nil
	case 1:
		return kept[0], nil
	}
	return build(op, column.Bool, kept...), nil
}

func bindIsTruth(op Op, args []*Node) (*Node, error) {
	n, err := condition(args[0])
	if err != nil {
		return nil, err
	}
	if op == sql.IsFalse {
		n = build(Not, column.Bool, n)
	}
	return build(Coalesce, column.Bool, n, boolConstant(false)), nil
}

func bindCase(_ Op, args []*Node) (*Node, error) {
	if len(args)%2 == 0 {
		return nil, errors.New("CASE takes pairs of a condition and a result, and a last result")
	}
	last := args[len(args)-1]
	results := []*Node{last}
	for i := 1; i < len(args); i += 2 {
		results = append(results, args[i])
	}
	t, err := commonType(results)
	if err != nil {
		return nil, fmt.Errorf("the results of CASE differ in type: %w", err)
	}
	var kept []*Node
	for ; len(args) > 1; args = args[2:] {
		when, err := condition(args[0])
		if err != nil {
			return nil, err
		}
		if when.Op == Constant && !when.Value.Null && when.Value.Int == 1 {
			last = args[1]
			break
		}
		if when.Op != Constant {
			then, err := Convert(args[1], t)
			if err != nil {
				return nil, err
			}
			kept = append(kept, when, then)
		}
	}
	if last, err = Convert(last, t); err != nil || len(kept) == 0 {
		return last, err
	}
	return build(Case, t, append(kept, last)...), nil
}

func bindSimpleCase(_ Op, args []*Node) (n *Node, err error) {
	for i := 1; i < len(args)-1; i += 2 {
		if args[i], err = Apply(Equal, args[0], args[i]); err != nil {
			return nil, err
		}
	}
	return bindCase(Case, args[1:])
}

func bindNullIf(_ Op, args []*Node) (*Node, error) {
	value := args[0]
	if err := makeComparable(args); err != nil {
		return nil, err
	}
	if args[0].Type == value.Type || value.flexible() {
		return build(NullIf, args[0].Type, args...), nil
	}
	// The result keeps the first argument's type.
	return Apply(Case, build(Equal, column.Bool, args...), null(value.Type), value)
}

// bindSum is + and -, which also take a date and a number of days.
func bindSum(op Op, args []*Node) (n *Node, err error) {
	if op == Add && args[1].Type == column.Date {
		args[0], args[1] = args[1], args[0]
	}
	left, right := args[0], args[1]
	switch {
	case left.Type == column.Date && (right.Type == column.Int || right.Type == untyped):
		right, err = Convert(right, column.Int)
		return build(op, column.Date, left, right), err
	case left.Type == column.Date && op == Subtract && (right.Type == column.Date || right.flexible()):
		if right, err = Convert(right, column.Date); err != nil {
			return nil, err
		}
		return build(op, column.Int, left, right), nil
	case temporal(left.Type) && temporal(right.Type) && op == Subtract:
		return nil, errors.New("the difference of timestamps is an interval, which cannot be a value: use date_diff('second', start, end)")
	case temporal(left.Type) || temporal(right.Type):
		return nil, fmt.Errorf("%s does not take %s: use an interval, such as INTERVAL 1 DAY", op, typeList(args))
	}
	return bindSignature(op, args)
}

// bindQuotient is //, which on floats and decimals differs from / only in giving NULL for a divisor of 0.
func bindQuotient(op Op, args []*Node) (*Node, error) {
	t, err := sharedType(op, functions[op], args)
	if err != nil || t == column.Int {
		return bindSignature(op, args)
	}
	divisor, err := Convert(args[1], column.Float)
	if err != nil {
		return nil, err
	}
	return Apply(Divide, args[0], build(NullIf, column.Float, divisor, floatConstant(0)))
}

func bindLog(_ Op, args []*Node) (n *Node, err error) {
	for i := range args {
		if args[i], err = Apply("log10", args[i]); err != nil {
			return nil, err
		}
	}
	if len(args) == 1 {
		return args[0], nil
	}
	return Apply(Divide, args[1], args[0])
}

var postgresTypeNames = map[column.Type]string{
	untyped: "unknown", column.Bool: "boolean", column.Int: "bigint", column.Float: "double precision",
	column.String: "text", column.Date: "date", column.Timestamp: "timestamp with time zone",
}

func bindTypeName(_ Op, args []*Node) (*Node, error) {
	name := postgresTypeNames[args[0].Type]
	if isDecimal(args[0]) {
		name = "numeric"
	}
	return NewConstant(textValue(name)), nil
}
