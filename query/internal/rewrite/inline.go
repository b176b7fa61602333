package rewrite

import (
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// An expression larger than this keeps its slot. Written out wherever it is read,
// it could double with every level of subquery.
const mostInlinedParts = 512

// inline flattens subqueries: whoever reads a computed column gets its expression, and
// the Project goes. An aggregate over a wrapped table is then one over the table.
func inline(s *plan.Statement) *plan.Statement {
	if !plan.Any(s.Root, is[*plan.Project]) {
		return s
	}
	in := inliner{plan.Substitution{}}
	root, _ := in.node(s.Root)
	return s.Mapped(root, in.definitions.Apply)
}

type inliner struct{ definitions plan.Substitution }

// node returns a tree without Projects, and the slots that those gave its top.
func (in inliner) node(n plan.Node) (_ plan.Node, inlined []int) {
	switch n := n.(type) {
	case *plan.Project:
		input, inlined := in.node(n.Input)
		var kept []plan.Assignment
		for _, a := range n.Computed {
			if a.Value = in.definitions.Apply(a.Value); parts(a.Value) > mostInlinedParts {
				kept = append(kept, a)
			} else {
				in.definitions[a.Slot], inlined = a.Value, append(inlined, a.Slot)
			}
		}
		return plan.Projected(input, kept...), inlined
	case *plan.Join:
		return in.join(*n)
	}
	mapped := plan.Map(n, plan.Mapper{Expr: in.definitions.Apply, Input: func(input plan.Node) plan.Node {
		input, inlined = in.node(input)
		return input
	}})
	switch n.(type) {
	case *plan.Aggregate, *plan.Union:
		return mapped, nil
	}
	return mapped, inlined
}

func (in inliner) join(j plan.Join) (plan.Node, []int) {
	var left, right []int
	if j.Left, left = in.node(j.Left); j.Kind == plan.Full {
		j.Left, left = in.compute(j.Left, left), nil
	}
	if j.Right, right = in.node(j.Right); j.Kind.Pairs() && j.Kind != plan.Inner {
		j.Right, right = in.compute(j.Right, right), nil
	}
	if j.Kind == plan.Inner {
		left = append(left, right...)
	}
	return plan.Map(&j, plan.Mapper{Expr: in.definitions.Apply}), left
}

// compute gives inlined slots their Project back, on the side of a join that may be made
// NULL. A slot that only renames another needs none.
func (in inliner) compute(n plan.Node, inlined []int) plan.Node {
	var computed []plan.Assignment
	var own plan.Set
	if len(inlined) > 0 {
		own = plan.Slots(n)
	}
	for _, slot := range inlined {
		if value := in.definitions[slot]; value != nil && (value.Op != expr.Slot || !own.Has(value.Slot)) {
			computed = append(computed, plan.Assignment{Slot: slot, Value: value})
			delete(in.definitions, slot)
		}
	}
	return plan.Projected(n, computed...)
}

func parts(n *expr.Node) int {
	total := 1
	for _, arg := range n.Args {
		if n.Op != expr.In || arg.Op != expr.Constant {
			total += parts(arg)
		}
	}
	return total
}
