package rewrite

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/plan"
)

// prune drops the columns, aggregates, windows and subqueries that nothing reads, and
// the sorts whose order nothing sees.
func prune(s *plan.Statement) *plan.Statement {
	var read plan.Set
	for _, output := range s.Outputs {
		read.AddRead(output.Node, output.Digits)
	}
	return s.Mapped(pruned(s.Root, read, true), nil)
}

func kept[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

// pruned returns a tree of which these slots are read, and perhaps the order of rows.
func pruned(n plan.Node, read plan.Set, ordered bool) plan.Node {
	switch own := n.(type) {
	case *plan.Project:
		computed := kept(own.Computed, func(a plan.Assignment) bool { return read.Has(a.Slot) })
		return plan.Projected(pruned(own.Input, read.With(plan.ValuesOf(computed)...), ordered), computed...)
	case *plan.Sort:
		if !ordered {
			return pruned(own.Input, read, false)
		}
	case *plan.Limit:
		ordered = true
	case *plan.Window:
		w := *own
		if w.Calls = kept(w.Calls, func(c plan.WindowCall) bool { return read.Has(c.Slot) }); len(w.Calls) == 0 {
			return pruned(w.Input, read, ordered)
		}
		n, ordered = &w, true
	case *plan.Aggregate:
		a := *own
		a.Calls = kept(a.Calls, func(c plan.Call) bool { return read.Has(c.Slot) })
		n, ordered = &a, a.SeesOrder()
	case *plan.Union:
		n = prunedUnion(*own, read)
	case *plan.Join:
		j := *own
		if j.Kind == plan.Mark && !read.Has(j.Found) || j.Kind == plan.Single && read.Within(plan.Slots(j.Right)).Empty() {
			return pruned(j.Left, read, ordered)
		}
		read = read.With(j.On...)
		j.Right = pruned(j.Right, read, ordered && j.Kind.Pairs())
		read.AddAll(plan.Outer(j.Right))
		j.Left = pruned(j.Left, read, ordered)
		return &j
	}
	read = read.With(plan.Expressions(n)...)
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return pruned(input, read, ordered) })
}

func prunedUnion(u plan.Union, read plan.Set) *plan.Union {
	narrow := &plan.Union{Branches: make([]plan.Branch, len(u.Branches)), Slots: kept(u.Slots, read.Has)}
	for i, branch := range u.Branches {
		narrow.Branches[i].Input = branch.Input
		for col, value := range branch.Values {
			if read.Has(u.Slots[col]) {
				narrow.Branches[i].Values = append(narrow.Branches[i].Values, value)
			}
		}
	}
	return narrow
}
