package plan

import (
	"github.com/glimpse/glimpse/query/internal/expr"
)

// Mapper says how to copy one node. A nil function leaves its parts as they are.
type Mapper struct {
	// Input is called for each input, before the other two.
	Input func(Node) Node
	Expr  func(*expr.Node) *expr.Node
	// Slot is called for each slot that the node fills.
	Slot func(int) int
}

// Map returns a copy of a node with its parts mapped.
func Map(n Node, m Mapper) Node { return n.mapped(m) }

// MapInputs returns a copy of a node with its inputs mapped.
func MapInputs(n Node, f func(Node) Node) Node { return n.mapped(Mapper{Input: f}) }

func each[T any](list []T, f func(T) T) []T {
	if list == nil {
		return nil
	}
	mapped := make([]T, len(list))
	for i, item := range list {
		mapped[i] = f(item)
	}
	return mapped
}

func (m Mapper) input(n Node) Node {
	if m.Input == nil {
		return n
	}
	return m.Input(n)
}

func (m Mapper) expr(n *expr.Node) *expr.Node {
	if m.Expr == nil || n == nil {
		return n
	}
	return m.Expr(n)
}

func (m Mapper) slot(slot int) int {
	if m.Slot == nil {
		return slot
	}
	return m.Slot(slot)
}

func (m Mapper) exprs(list []*expr.Node) []*expr.Node {
	if m.Expr == nil {
		return list
	}
	return each(list, m.expr)
}

func (m Mapper) assignment(a Assignment) Assignment {
	return Assignment{Value: m.expr(a.Value), Slot: m.slot(a.Slot)}
}

func (m Mapper) sortKey(key SortKey) SortKey {
	key.Value = m.expr(key.Value)
	return key
}

func (n Scan) mapped(m Mapper) Node {
	first := n.Offset
	for col := 0; m.Slot != nil && col < len(n.Table.Columns); col++ {
		n.Offset = m.Slot(first+col) - col
	}
	return &n
}

func (n Values) mapped(m Mapper) Node {
	n.Slots = each(n.Slots, m.slot)
	return &n
}

func (n Series) mapped(m Mapper) Node {
	n.Input = m.input(n.Input)
	n.Start, n.Stop, n.Step, n.Months, n.Slot = m.expr(n.Start), m.expr(n.Stop), m.expr(n.Step), m.expr(n.Months), m.slot(n.Slot)
	return &n
}

func (n Filter) mapped(m Mapper) Node { return &Filter{m.input(n.Input), m.exprs(n.Conditions)} }

func (n Project) mapped(m Mapper) Node {
	return &Project{m.input(n.Input), each(n.Computed, m.assignment)}
}

func (n Join) mapped(m Mapper) Node {
	n.Left, n.Right = m.input(n.Left), m.input(n.Right)
	if n.On = m.exprs(n.On); n.Kind == Mark {
		n.Found = m.slot(n.Found)
	}
	return &n
}

func (n Aggregate) mapped(m Mapper) Node {
	n.Input = m.input(n.Input)
	if m.Expr == nil && m.Slot == nil {
		return &n
	}
	n.Keys = each(n.Keys, m.assignment)
	n.Calls = each(n.Calls, func(c Call) Call { return Call{Call: c.Mapped(m.expr), Slot: m.slot(c.Slot)} })
	if n.Sets != nil {
		n.Set = m.slot(n.Set)
	}
	return &n
}

func (n Window) mapped(m Mapper) Node {
	n.Input = m.input(n.Input)
	n.Partition, n.Order = m.exprs(n.Partition), each(n.Order, m.sortKey)
	n.Calls = each(n.Calls, func(c WindowCall) WindowCall {
		c.Args, c.Frame.Start.Value, c.Frame.End.Value = m.exprs(c.Args), m.expr(c.Frame.Start.Value), m.expr(c.Frame.End.Value)
		if c.Aggregate != nil {
			c.Aggregate = new(c.Aggregate.Mapped(m.expr))
		}
		c.Slot = m.slot(c.Slot)
		return c
	})
	return &n
}

func (n Sort) mapped(m Mapper) Node { return &Sort{m.input(n.Input), each(n.Keys, m.sortKey)} }

func (n Limit) mapped(m Mapper) Node { return &Limit{m.input(n.Input), n.Count, n.Offset} }

func (n Union) mapped(m Mapper) Node {
	n.Branches = each(n.Branches, func(b Branch) Branch { return Branch{m.input(b.Input), b.Values} })
	for i := range n.Branches {
		n.Branches[i].Values = m.exprs(n.Branches[i].Values)
	}
	n.Slots = each(n.Slots, m.slot)
	return &n
}
