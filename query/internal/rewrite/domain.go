package rewrite

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// correlation is a subquery's rows for all left rows at once. Those of one left row have the same keys.
type correlation struct {
	rows plan.Node
	// keys are over rows, and wanted has the value of each for a left row.
	keys, wanted []*expr.Node
	nullsMatch   []bool
	// onLeft has conditions that read the left row alone.
	onLeft []*expr.Node
	// renamed gives, for an outer slot, the column of rows with its value.
	renamed plan.Substitution
}

// over returns a node with rows as its input.
func (c correlation) over(n plan.Node) plan.Node {
	return plan.Map(n, plan.Mapper{Input: func(plan.Node) plan.Node { return c.rows }, Expr: c.renamed.Apply})
}

// conditions picks a left row's part, given expressions that have the keys' values.
func (c correlation) conditions(keys []*expr.Node) []*expr.Node {
	all := slices.Clone(c.onLeft)
	for i, key := range keys {
		all = append(all, plan.Equality{Left: key, Right: c.wanted[i], NullsMatch: c.nullsMatch[i]}.Condition())
	}
	return all
}

// keyed lifts a tree so that keys tell the left rows' parts apart, and its rows have the values of
// some outer slots. Where none are needed, and the conditions are equalities, no domain is either.
func (l lifter) keyed(n plan.Node, needed plan.Set) correlation {
	n, lifted := l.lift(n)
	c, own, plain := correlation{rows: n}, plan.Slots(n), needed.Empty()
	for _, condition := range lifted {
		equality, ok := plan.AsEquality(condition)
		if ok && l.outer.Touches(equality.Left) {
			equality.Left, equality.Right = equality.Right, equality.Left
		}
		switch {
		case !own.Touches(condition):
			c.onLeft = append(c.onLeft, condition)
		case ok && !l.outer.Touches(equality.Left) && !own.Touches(equality.Right):
			c.keys, c.wanted, c.nullsMatch = append(c.keys, equality.Left), append(c.wanted, equality.Right), append(c.nullsMatch, equality.NullsMatch)
		default:
			plain = false
		}
	}
	if plain {
		return c
	}
	c = l.domain(needed.With(lifted...).Within(l.outer))
	c.rows = &plan.Join{Kind: plan.Inner, Left: n, Right: c.rows, On: substituted(lifted, c.renamed)}
	return c
}

// domain returns the distinct values of some outer slots, and perhaps more.
func (l lifter) domain(slots plan.Set) correlation {
	source, rename := l.copier.Copy(supplier(l.left, slots), l.types)
	groups := &plan.Aggregate{Input: source}
	c := correlation{rows: groups, renamed: plan.Substitution{}}
	for _, slot := range slots.List() {
		key := l.types.Assign(rename(l.types.Read(slot)))
		groups.Keys, c.renamed[slot] = append(groups.Keys, key), key.Read()
		c.keys, c.wanted, c.nullsMatch = append(c.keys, key.Read()), append(c.wanted, l.types.Read(slot)), append(c.nullsMatch, true)
	}
	return c
}

// supplier returns the least part of a tree that has every value which some slots take in the whole.
func supplier(n plan.Node, slots plan.Set) plan.Node {
	// Joins lean to the left, so listing the slots of each left side would take the square of their number.
	fillsNone := plan.SetOf(plan.Filled(n)...).Within(slots).Empty()
	switch n := n.(type) {
	case *plan.Join:
		right := plan.Slots(n.Right).Within(slots)
		if n.Kind != plan.Full && fillsNone && right.Empty() {
			return supplier(n.Left, slots)
		} else if n.Kind == plan.Inner && slots.Without(right).Empty() {
			return supplier(n.Right, slots)
		}
	case *plan.Filter:
		if part := supplier(n.Input, slots); part != n.Input {
			return part
		}
	case *plan.Project, *plan.Window, *plan.Sort:
		if fillsNone {
			return supplier(plan.Inputs(n)[0], slots)
		}
	}
	return n
}

func integer(n int64) *expr.Node { return expr.NewConstant(column.Value{Type: column.Int, Int: n}) }
