// Package plan is the tree of relational operators that a statement means. A tree
// never changes once it is built. It says nothing of how rows are read.
//
// Every column of a statement, stored or computed, has a number of its own: its
// slot. Expressions name slots, so they keep their meaning wherever a rule moves them.
package plan

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Statement is a bound query.
type Statement struct {
	Root    Node
	Outputs []Output
	Types   Types
	Goal    sql.Goal
	// Weighted says that it lists a table's rows under its Goal. The result then has a last column, _weight.
	Weighted bool
}

// Output is one column of the result, computed from the slots of the root.
type Output struct {
	Name string
	Node *expr.Node
	// Digits, where set, spells a sum exactly that Node holds as the nearest float.
	Digits *expr.Node
}

// Types has the type of each slot.
type Types []column.Type

// Add returns a new slot.
func (t *Types) Add(of column.Type) int {
	*t = append(*t, of)
	return len(*t) - 1
}

// Read returns the expression that reads a slot.
func (t Types) Read(slot int) *expr.Node { return expr.NewSlot(slot, t[slot]) }

// Assign returns an assignment of an expression to a new slot.
func (t *Types) Assign(value *expr.Node) Assignment { return Assignment{t.Add(value.Type), value} }

// Assignment gives a slot the value of an expression.
type Assignment struct {
	Slot  int
	Value *expr.Node
}

// Read returns the expression that reads the assigned slot.
func (a Assignment) Read() *expr.Node { return expr.NewSlot(a.Slot, a.Value.Type) }

// ValuesOf returns the expression of each assignment.
func ValuesOf(assignments []Assignment) []*expr.Node {
	values := make([]*expr.Node, len(assignments))
	for i, a := range assignments {
		values[i] = a.Value
	}
	return values
}

// SortKey is one key of an order.
type SortKey struct {
	Value                  *expr.Node
	Descending, NullsFirst bool
}

// KeysOf returns the expression of each sort key.
func KeysOf(order []SortKey) []*expr.Node {
	values := make([]*expr.Node, len(order))
	for i, key := range order {
		values[i] = key.Value
	}
	return values
}

// Reads returns the expression of each output.
func (s *Statement) Reads() []*expr.Node {
	nodes := make([]*expr.Node, len(s.Outputs))
	for i, output := range s.Outputs {
		nodes[i] = output.Node
	}
	return nodes
}

// Mapped returns the statement with another root, and with its outputs passed through f.
func (s Statement) Mapped(root Node, f func(*expr.Node) *expr.Node) *Statement {
	m := Mapper{Expr: f}
	s.Root, s.Outputs = root, each(s.Outputs, func(o Output) Output { return Output{o.Name, m.expr(o.Node), m.expr(o.Digits)} })
	return &s
}
