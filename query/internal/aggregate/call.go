// Package aggregate defines the aggregate functions, each in a file of its own, and
// computes them exactly over groups and window frames. It knows nothing of tables or
// plans, and its answers do not depend on how rows are dealt to workers.
package aggregate

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// Call is one call of an aggregate function, over row slots.
type Call struct {
	Func     Func
	Args     []*expr.Node
	Filter   *expr.Node
	Distinct bool
	// Order is an ORDER BY inside the call. Only a function that it can change keeps it.
	Order     []Order
	Fraction  float64 // of a quantile
	Separator string  // of string_agg
	Type      column.Type
	Text      string // as written, for messages
}

// Order is one sort key inside a call.
type Order struct {
	Node                   *expr.Node
	Descending, NullsFirst bool
}

// Inputs returns what is computed for each row: the arguments, then the sort keys.
func (c Call) Inputs() []*expr.Node {
	inputs := slices.Clip(c.Args)
	for _, key := range c.Order {
		inputs = append(inputs, key.Node)
	}
	return inputs
}

// Slots adds the row slots that the aggregate reads to a set.
func (c Call) Slots(set []int) []int { return c.Filter.Slots(expr.Slots(set, c.Inputs())) }

// Same reports whether two calls compute the same.
func (c Call) Same(other Call) bool {
	return c.Func == other.Func && c.Type == other.Type && c.Distinct == other.Distinct &&
		c.Fraction == other.Fraction && c.Separator == other.Separator && c.Filter.Same(other.Filter) &&
		slices.EqualFunc(c.Args, other.Args, (*expr.Node).Same) &&
		slices.EqualFunc(c.Order, other.Order, func(a, b Order) bool {
			return a.Node.Same(b.Node) && a.Descending == b.Descending && a.NullsFirst == b.NullsFirst
		})
}

// Mapped returns the call with its expressions passed through f.
func (c Call) Mapped(f func(*expr.Node) *expr.Node) Call {
	c.Args, c.Order = slices.Clone(c.Args), slices.Clone(c.Order)
	for i, arg := range c.Args {
		c.Args[i] = f(arg)
	}
	for i, key := range c.Order {
		c.Order[i].Node = f(key.Node)
	}
	if c.Filter != nil {
		c.Filter = f(c.Filter)
	}
	return c
}

// OfNoRows returns the call's value over no rows: 0 for a count, else NULL.
func (c Call) OfNoRows() column.Value {
	return column.Value{Type: c.Type, Null: !definitions[c.Func].counts}
}

// Positional reports whether the order of the rows can change the call's value.
func (c Call) Positional() bool { return definitions[c.Func].positional }
