package flow

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Decides reports whether a row or a value may turn on the side of some limit that an
// estimate lies on. Reading then stops by where the estimate lies, and not by its width alone.
func (t *Tree) Decides() bool {
	for _, output := range t.statement.Outputs {
		if t.jumps(output.Node) {
			return true
		}
	}
	return plan.Any(t.statement.Root, func(n plan.Node) bool {
		switch n := n.(type) {
		case *plan.Limit:
			return t.holds[n]
		case *plan.Window:
			if t.holds[n] && slices.ContainsFunc(n.Order, func(key plan.SortKey) bool { return t.uncertain(key.Value) }) {
				return true
			}
		}
		return t.holds[n] && slices.ContainsFunc(plan.Expressions(n), t.jumps)
	})
}

// jumps reports whether an expression does more with an estimate than arithmetic, or taking an end of its interval.
func (t *Tree) jumps(n *expr.Node) bool {
	if n == nil || n.Op == expr.Slot || !t.uncertain(n) {
		return false
	}
	smooth := intervals.Smooth(n) || n.Op == expr.LowerBound || n.Op == expr.UpperBound
	return !smooth || slices.ContainsFunc(n.Args, t.jumps)
}
