package plan

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// Equality is a condition that a hash table can decide: = or, with NullsMatch, IS NOT DISTINCT FROM.
type Equality struct {
	Left, Right *expr.Node
	NullsMatch  bool
}

// AsEquality reports whether a condition is an Equality.
func AsEquality(condition *expr.Node) (Equality, bool) {
	nullsMatch := condition.Op == expr.Not && condition.Args[0].Op == expr.IsDistinct
	if nullsMatch {
		condition = condition.Args[0]
	} else if condition.Op != expr.Equal {
		return Equality{}, false
	}
	return Equality{condition.Args[0], condition.Args[1], nullsMatch}, condition.Args[0].Type == condition.Args[1].Type
}

// Condition returns the equality as an expression.
func (e Equality) Condition() *expr.Node {
	sides := []*expr.Node{e.Left, e.Right}
	if !e.NullsMatch {
		return (&expr.Node{Op: expr.Equal, Type: column.Bool}).WithArgs(sides)
	}
	return &expr.Node{Op: expr.Not, Type: column.Bool, Args: []*expr.Node{{Op: expr.IsDistinct, Type: column.Bool, Args: sides}}}
}
