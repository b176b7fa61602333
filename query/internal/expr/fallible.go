package expr

import "slices"

// CanFail reports whether some row may make the expression return an error. One that
// cannot may be evaluated on rows that the query as written would never give it.
func (n *Node) CanFail() bool {
	switch n.Op {
	case Slot, Constant, And, Or, Not, IsNull, IsDistinct, In, Case, Coalesce, NullIf, DatePart, "starts_with", "ends_with", "contains", "lower", "upper", "length":
	case Like, ILike:
		if len(n.Args) > 2 {
			return true
		}
	case Cast:
		if !widens(n.Args[0].Type, n.Type) {
			return true
		}
	default:
		if opposite(n.Op) == "" {
			return true
		}
	}
	return slices.ContainsFunc(n.Args, (*Node).CanFail)
}
