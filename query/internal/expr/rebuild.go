package expr

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// WithArgs returns the call with other arguments of the same types, in the form that
// binding would give it: constants are folded, and stand on the right of a comparison.
func (n *Node) WithArgs(args []*Node) *Node {
	hasConstant := slices.ContainsFunc(args, func(arg *Node) bool { return arg.Op == Constant })
	if !hasConstant {
		return &Node{Op: n.Op, Type: n.Type, Args: args}
	}
	if opposite(n.Op) != "" {
		// The constant may fit the type that the other side had before it was widened.
		bare := slices.Clone(args)
		for i, arg := range bare {
			if arg.Op == Cast && widens(arg.Args[0].Type, arg.Type) {
				bare[i] = arg.Args[0]
			}
		}
		if bound, err := Apply(n.Op, bare...); err == nil {
			return bound
		}
	}
	if n.Op == And || n.Op == Or || n.Op == Not {
		if bound, err := Apply(n.Op, args...); err == nil {
			return bound
		}
	}
	return build(n.Op, n.Type, args...)
}

func widens(from, to column.Type) bool {
	return from == column.Date && to == column.Timestamp || from.Widens(to)
}

// Unify converts expressions, in place, to the one type that a column of them all would have.
func Unify(nodes []*Node) error {
	common, err := commonType(nodes)
	for i := 0; err == nil && i < len(nodes); i++ {
		nodes[i], err = Convert(nodes[i], common)
	}
	return err
}

// The ends of an estimate's interval. Those of an exact number are the number.
const (
	LowerBound Op = "lower_bound"
	UpperBound Op = "upper_bound"
)

func init() {
	for _, op := range []Op{LowerBound, UpperBound} {
		functions[op] = &function{params: takes(column.Float), result: column.Float, kernel: followCurve, curve: &curve{at: func(x float64) float64 { return x }, exact: true}}
	}
}
