package plan

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// ListsRows reports whether rows of a stored table come out of a tree without being aggregated.
func ListsRows(n Node) bool {
	switch n := n.(type) {
	case *Scan:
		return true
	case *Aggregate:
		return false
	case *Join:
		return ListsRows(n.Left) || n.Kind.Pairs() && n.Kind != Single && ListsRows(n.Right)
	}
	return slices.ContainsFunc(Inputs(n), ListsRows)
}

// Scans lists the stored tables of a tree, once for each time that it reads one.
func Scans(n Node) (scans []*Scan) {
	Walk(n, func(n Node) {
		if scan, ok := n.(*Scan); ok {
			scans = append(scans, scan)
		}
	})
	return scans
}

// SeesOrder reports whether the order of the input's rows can change a result, as for string_agg.
func (n *Aggregate) SeesOrder() bool {
	return slices.ContainsFunc(n.Calls, func(c Call) bool { return c.Positional() })
}

// Aggregated reports, for each output, whether it is computed from aggregates and so may be an estimate.
func (s *Statement) Aggregated() []bool {
	var slots Set
	var from func(*expr.Node) bool
	from = func(n *expr.Node) bool {
		return n.Op == expr.Slot && slots.Has(n.Slot) || n.Op != expr.LowerBound && n.Op != expr.UpperBound && slices.ContainsFunc(n.Args, from)
	}
	mark := func(slot int, values ...*expr.Node) {
		if slices.ContainsFunc(values, from) {
			slots.Add(slot)
		}
	}
	var visit func(Node)
	visit = func(n Node) {
		for _, input := range Inputs(n) {
			visit(input)
		}
		switch n := n.(type) {
		case *Project:
			for _, a := range n.Computed {
				mark(a.Slot, a.Value)
			}
		case *Aggregate:
			for _, key := range n.Keys {
				mark(key.Slot, key.Value)
			}
			for _, call := range n.Calls {
				slots.Add(call.Slot)
			}
		case *Window:
			for _, call := range n.Calls {
				if mark(call.Slot, slices.Concat(call.Args, n.Partition, KeysOf(n.Order))...); call.Aggregate != nil {
					mark(call.Slot, call.Aggregate.Args...)
				}
			}
		case *Union:
			for _, branch := range n.Branches {
				for col, value := range branch.Values {
					mark(n.Slots[col], value)
				}
			}
		}
	}
	visit(s.Root)
	aggregated := make([]bool, len(s.Outputs))
	for i, output := range s.Outputs {
		aggregated[i] = from(output.Node)
	}
	return aggregated
}

// Summarises reports whether a statement's result is made from aggregates, so that an error clause would not thin its rows.
func (s *Statement) Summarises() bool {
	hasCalls := func(n Node) bool {
		groups, ok := n.(*Aggregate)
		return ok && len(groups.Calls) > 0
	}
	return Any(s.Root, hasCalls) && (!ListsRows(s.Root) || !onlyRows(s.Root) && slices.Contains(s.Aggregated(), true))
}

// WithGoal returns the statement under an error or time clause.
func (s Statement) WithGoal(goal sql.Goal) *Statement {
	s.Goal, s.Weighted = goal, goal.Confidence > 0 && ListsRows(s.Root) && onlyRows(s.Root)
	return &s
}

// onlyRows reports whether a tree does nothing to its first table's rows but filter, join and order them.
func onlyRows(n Node) bool {
	switch n := n.(type) {
	case *Scan, *Values:
		return true
	case *Join:
		return n.Kind != Full && onlyRows(n.Left) && (!n.Kind.Pairs() || n.Kind == Single || onlyRows(n.Right))
	case *Filter, *Project, *Sort, *Limit:
		return onlyRows(Inputs(n)[0])
	}
	return false
}
