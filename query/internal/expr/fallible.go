package expr

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// CanFail reports whether some row may make the expression return an error, other
// than for want of memory. One that cannot may be evaluated on rows that the query
// as written would never give it.
func (n *Node) CanFail() bool {
	return !n.takesAnyValues() || slices.ContainsFunc(n.Args, (*Node).CanFail)
}

// takesAnyValues reports whether a call has a result for any values of its arguments.
func (n *Node) takesAnyValues() bool {
	switch n.Op {
	case Slot, Constant, And, Or, Not, IsNull, IsDistinct, In, Case, Coalesce, NullIf, Least, Greatest,
		DatePart, DateTrunc, "epoch", "epoch_ms", "epoch_us", "last_day",
		Concatenate, "concat", "concat_ws", "substring", "left", "right", "trim", "ltrim", "rtrim", "split_part", "translate",
		"starts_with", "ends_with", "contains", "strpos", "length", "strlen", "json_valid",
		Divide, "pow", "sign", "isnan", "isinf", "isfinite", "&", "|", "xor", ">>", "bit_count":
		return true
	case Add, Subtract, Multiply, Modulo, Negate, "abs", "round", "trunc", "floor", "ceil":
		return n.Type == column.Float
	case Like, ILike:
		return len(n.Args) == 2
	case "regexp_matches", "regexp_full_match": // Bind has checked a constant pattern
		return !slices.ContainsFunc(n.Args[1:], func(arg *Node) bool { return arg.Op != Constant })
	case Cast, TryCast:
		from := n.Args[0].Type
		return !isDecimal(n) && (n.Op == TryCast || widens(from, n.Type) || from == column.Bool || from == column.Timestamp || n.Type == column.String)
	}
	curve := functions[n.Op].curve
	return opposite(n.Op) != "" || respellings[n.Op] != nil || curve != nil && curve.domain == nil
}
