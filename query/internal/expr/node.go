// Package expr types scalar expressions and evaluates them over vectors. It
// knows nothing of tables, aggregates or samples: its inputs are numbered slots.
package expr

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// Op names an operator, special form or function.
type Op string

// The operators that other packages look for. A function's Op is its name.
const (
	Slot     Op = "slot"
	Constant Op = "constant"
	Cast     Op = "cast" // to the node's Type
	Add      Op = "+"
	Subtract Op = "-"
	Multiply Op = "*"
	Divide   Op = "/" // of floats
	Negate   Op = "negate"
	Equal    Op = "="
	And      Op = "and" // two or more arguments
	Or       Op = "or"  // two or more arguments
	Not      Op = "not"
	IsNull   Op = "is null"
	Case     Op = "case" // condition, result, …, and always a last result
	Coalesce Op = "coalesce"
	NullIf   Op = "nullif"

	NotEqual     Op = "<>" // a comparison with one constant has it on the right
	Less         Op = "<"
	LessEqual    Op = "<="
	Greater      Op = ">"
	GreaterEqual Op = ">="
	IsDistinct   Op = "is distinct from"
	In           Op = "in"   // value, then distinct constants in ascending order, NULL last
	Like         Op = "like" // value, pattern and perhaps an escape
	ILike        Op = "ilike"
	Quotient     Op = "//" // of integers, toward zero; NULL for a divisor of 0
	Modulo       Op = "%"
	Concatenate  Op = "||"
	TryCast      Op = "try_cast"    // NULL where Cast fails
	Decimal      Op = "decimal"     // float or decimal, precision, scale
	TryDecimal   Op = "try_decimal" // NULL where Decimal fails
	Least        Op = "least"
	Greatest     Op = "greatest"

	DateTrunc       Op = "date_trunc"       // constant unit, timestamp
	DatePart        Op = "date_part"        // constant part, timestamp
	DateDiff        Op = "date_diff"        // constant unit, timestamp, timestamp
	AddMonths       Op = "add_months"       // timestamp, integer
	AddMicroseconds Op = "add_microseconds" // timestamp, integer
	floorTo         Op = "floor_to"         // integer, positive constant
)

// Node is a typed expression with its casts spelt out. It is immutable.
type Node struct {
	Op    Op
	Type  column.Type
	Args  []*Node
	Slot  int
	Value column.Value // of a Constant
}

// NewSlot returns a reference to an input.
func NewSlot(slot int, t column.Type) *Node { return &Node{Op: Slot, Type: t, Slot: slot} }

// NewConstant returns a constant.
func NewConstant(value column.Value) *Node {
	return &Node{Op: Constant, Type: value.Type, Value: value}
}

// Same reports whether two expressions, either of which may be nil, are written alike.
func (n *Node) Same(other *Node) bool {
	if n == nil || other == nil {
		return n == other
	}
	return n.Op == other.Op && n.Type == other.Type && n.Slot == other.Slot &&
		n.Value.Compare(other.Value) == 0 && math.Signbit(n.Value.Float) == math.Signbit(other.Value.Float) &&
		slices.EqualFunc(n.Args, other.Args, (*Node).Same)
}

// Rewrite returns a copy in which the outermost parts for which replace gives
// a node are replaced.
func (n *Node) Rewrite(replace func(*Node) *Node) *Node {
	if replacement := replace(n); replacement != nil {
		return replacement
	}
	if len(n.Args) == 0 {
		return n
	}
	rewritten := *n
	rewritten.Args = make([]*Node, len(n.Args))
	for i, arg := range n.Args {
		rewritten.Args[i] = arg.Rewrite(replace)
	}
	return &rewritten
}

// Slots adds the slots that the expression reads to a set. n may be nil.
func (n *Node) Slots(set []int) []int {
	if n == nil {
		return set
	}
	if n.Op == Slot && !slices.Contains(set, n.Slot) {
		return append(set, n.Slot)
	}
	for _, arg := range n.Args {
		set = arg.Slots(set)
	}
	return set
}

// Conjuncts splits a condition, which may be nil, at its ANDs.
func (n *Node) Conjuncts() []*Node {
	if n == nil {
		return nil
	}
	if n.Op != And {
		return []*Node{n}
	}
	var all []*Node
	for _, arg := range n.Args {
		all = append(all, arg.Conjuncts()...)
	}
	return all
}

// All joins conditions with AND. It returns nil for none.
func All(conditions []*Node) *Node {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return &Node{Op: And, Type: column.Bool, Args: conditions}
}
