package rewrite

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Comparing conditions with each other is quadratic, so it stops at this many.
const mostCompared = 256

func logic(op expr.Op, args ...*expr.Node) *expr.Node {
	n, _ := expr.Apply(op, args...) // conditions always fit
	return n
}

// conjuncts splits conditions into the smallest parts that must each be true. A part that
// every arm of an OR has comes out of it, which is how a join finds its key there.
func conjuncts(conditions []*expr.Node) (all []*expr.Node) {
	for _, c := range conditions {
		switch {
		case c.Op == expr.Constant && !c.Value.Null && c.Value.Int == 1:
		case c.Op == expr.And:
			all = append(all, conjuncts(c.Args)...)
		case c.Op == expr.Not && c.Args[0].Op == expr.Not:
			all = append(all, conjuncts(c.Args[0].Args)...)
		case c.Op == expr.Not && c.Args[0].Op == expr.Or:
			for _, arm := range c.Args[0].Args {
				all = append(all, conjuncts([]*expr.Node{logic(expr.Not, arm)})...)
			}
		case c.Op == expr.Or:
			all = append(all, factor(c)...)
		default:
			all = append(all, c)
		}
	}
	return all
}

// factor turns (a AND b) OR (a AND c) into a and (b OR c).
func factor(or *expr.Node) []*expr.Node {
	common := or.Args[0].Conjuncts()
	for i := 1; i < len(or.Args) && len(common) > 0; i++ {
		own := or.Args[i].Conjuncts()
		common = slices.DeleteFunc(common, func(c *expr.Node) bool { return len(own) > mostCompared || c.CanFail() || !has(own, c) })
	}
	if len(common) == 0 {
		return []*expr.Node{or}
	}
	arms := make([]*expr.Node, len(or.Args))
	for i, arm := range or.Args {
		arms[i] = logic(expr.And, slices.DeleteFunc(arm.Conjuncts(), func(c *expr.Node) bool { return has(common, c) })...)
	}
	return append(common, conjuncts([]*expr.Node{logic(expr.Or, arms...)})...)
}

// has reports whether a list has a condition, with an equality's sides in either order.
func has(conditions []*expr.Node, c *expr.Node) bool {
	return slices.ContainsFunc(conditions, func(other *expr.Node) bool {
		return other.Same(c) || c.Op == expr.Equal && other.Op == expr.Equal && c.Args[0].Same(other.Args[1]) && c.Args[1].Same(other.Args[0])
	})
}

// appendNew adds the conditions that a list lacks.
func appendNew(list []*expr.Node, more ...*expr.Node) []*expr.Node {
	list = slices.Clip(list)
	for _, c := range more {
		if len(list) > mostCompared || !has(list, c) {
			list = append(list, c)
		}
	}
	return list
}

// impliedByOr returns what ORs over several tables say about one side's slots alone:
// (a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4) implies a.x = 1 OR a.x = 3.
func impliedByOr(conditions []*expr.Node, side plan.Set) (implied []*expr.Node) {
	for _, c := range conditions {
		if c.Op != expr.Or || side.Covers(c) {
			continue
		}
		arms := make([]*expr.Node, len(c.Args))
		for i, arm := range c.Args {
			arms[i] = logic(expr.And, slices.DeleteFunc(arm.Conjuncts(), func(part *expr.Node) bool { return !side.Covers(part) || part.CanFail() })...)
		}
		implied = append(implied, conjuncts([]*expr.Node{logic(expr.Or, arms...)})...)
	}
	return implied
}

// impliedByEquality carries a comparison with constants across an equality: a.k = b.k and a.k < 5 imply b.k < 5.
func impliedByEquality(conditions []*expr.Node) (implied []*expr.Node) {
	for i := 0; i < len(conditions) && len(conditions) <= mostCompared; i++ {
		equal := conditions[i]
		if equal.Op != expr.Equal || equal.Args[0].Op != expr.Slot || equal.Args[1].Op != expr.Slot || equal.Args[0].Type != equal.Args[1].Type {
			continue
		}
		for _, c := range conditions {
			side := slices.IndexFunc(equal.Args, func(slot *expr.Node) bool { return comparesWithConstants(c, slot) })
			if side >= 0 {
				implied = append(implied, &expr.Node{Op: c.Op, Type: column.Bool, Args: append([]*expr.Node{equal.Args[1-side]}, c.Args[1:]...)})
			}
		}
	}
	return implied
}

func comparesWithConstants(c, slot *expr.Node) bool {
	switch c.Op {
	case expr.Equal, expr.In, expr.Less, expr.LessEqual, expr.Greater, expr.GreaterEqual:
		return c.Args[0].Same(slot) && !slices.ContainsFunc(c.Args[1:], func(arg *expr.Node) bool { return arg.Op != expr.Constant })
	}
	return false
}
