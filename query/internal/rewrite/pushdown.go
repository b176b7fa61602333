package rewrite

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// pushDown moves each condition as near to its tables as it can go. Conditions keep
// their order, inner ones first, as one may guard another against failing.
func pushDown(s *plan.Statement) *plan.Statement { return s.Mapped(push(s.Root, nil), nil) }

// push returns a tree under more conditions.
func push(n plan.Node, conditions []*expr.Node) plan.Node {
	var below, above []*expr.Node
	switch n := n.(type) {
	case *plan.Filter:
		return push(n.Input, appendNew(conjuncts(n.Conditions), conditions...))
	case *plan.Join:
		return pushJoin(*n, conditions)
	case *plan.Union:
		return pushUnion(*n, conditions)
	case *plan.Sort:
		below = conditions
	case *plan.Project, *plan.Series:
		above, below = partition(conditions, plan.SetOf(plan.Filled(n)...).Touches)
	case *plan.Window: // a partition may go, but only whole
		keys := plan.Read(slices.DeleteFunc(slices.Clone(n.Partition), func(key *expr.Node) bool { return key.Op != expr.Slot })...)
		below, above = partition(conditions, keys.Covers)
	case *plan.Aggregate:
		below, above = onKeys(n, conditions)
	default:
		above = conditions
	}
	return plan.Filtered(plan.MapInputs(n, func(input plan.Node) plan.Node { return push(input, below) }), above...)
}

func partition(conditions []*expr.Node, test func(*expr.Node) bool) (passed, failed []*expr.Node) {
	for _, condition := range conditions {
		if test(condition) {
			passed = append(passed, condition)
		} else {
			failed = append(failed, condition)
		}
	}
	return passed, failed
}

// onKeys picks the conditions that read only keys which every grouping set has, and writes them over the input.
func onKeys(n *plan.Aggregate, conditions []*expr.Node) (below, above []*expr.Node) {
	var shared plan.Set
	keys := plan.Substitution{}
	for place := 0; len(conditions) > 0 && place < len(n.Keys); place++ {
		if key := n.Keys[place]; !slices.ContainsFunc(n.Sets, func(set []int) bool { return !slices.Contains(set, place) }) {
			shared.Add(key.Slot)
			keys[key.Slot] = key.Value
		}
	}
	below, above = partition(conditions, func(c *expr.Node) bool { return shared.Touches(c) && shared.Covers(c) })
	return substituted(below, keys), above
}

func substituted(conditions []*expr.Node, with plan.Substitution) []*expr.Node {
	all := make([]*expr.Node, len(conditions))
	for i, condition := range conditions {
		all[i] = with.Apply(condition)
	}
	return conjuncts(all)
}

func pushUnion(n plan.Union, conditions []*expr.Node) plan.Node {
	n.Branches = slices.Clone(n.Branches)
	for i, branch := range n.Branches {
		values := plan.Substitution{}
		for col := 0; len(conditions) > 0 && col < len(n.Slots); col++ {
			values[n.Slots[col]] = branch.Values[col]
		}
		n.Branches[i].Input = push(branch.Input, substituted(conditions, values))
	}
	return &n
}

func pushJoin(j plan.Join, conditions []*expr.Node) plan.Node {
	if j.Kind == plan.Mark {
		if kind, rest := decidedBy(j.Found, conditions); kind != plan.Mark {
			j.Kind = kind
			found := plan.Assignment{Slot: j.Found, Value: boolean(kind == plan.Semi)}
			return push(plan.Projected(&j, found), rest)
		}
	}
	left, right := plan.Slots(j.Left), plan.Slots(j.Right)
	if j.Kind == plan.Full && rejectsNulls(conditions, right) {
		j.Kind, j.Left, j.Right, left, right = plan.Left, j.Right, j.Left, right, left
	} else if j.Kind == plan.Full && rejectsNulls(conditions, left) {
		j.Kind = plan.Left
	}
	if j.Kind == plan.Left && rejectsNulls(conditions, right) {
		j.Kind = plan.Inner
	}
	j.On = conjuncts(j.On)
	var toLeft, toRight, above []*expr.Node
	switch j.Kind {
	case plan.Full:
		above = conditions
	case plan.Inner:
		j.On = appendNew(j.On, conditions...)
		j.On = appendNew(j.On, slices.Concat(impliedByOr(j.On, left), impliedByOr(j.On, right), impliedByEquality(j.On))...)
		j.On, toLeft = partition(j.On, right.Touches)
		j.On, toRight = partition(j.On, left.Touches)
	default:
		added := slices.Clone(right)
		added.Add(plan.Filled(&j)...)
		above, toLeft = partition(conditions, added.Touches)
		j.On, toRight = partition(j.On, func(c *expr.Node) bool { return left.Touches(c) || !right.Touches(c) })
		toRight = appendNew(toRight, slices.DeleteFunc(impliedByEquality(slices.Concat(j.On, toLeft)), left.Touches)...)
	}
	j.Left, j.Right = push(j.Left, toLeft), push(j.Right, toRight)
	return plan.Filtered(&j, above...)
}

// decidedBy returns what a Mark join comes to where a condition wants its flag set or clear, and the other conditions.
func decidedBy(found int, conditions []*expr.Node) (plan.JoinKind, []*expr.Node) {
	isFlag := func(n *expr.Node) bool { return n.Op == expr.Slot && n.Slot == found }
	for i, condition := range conditions {
		rest := slices.Concat(conditions[:i], conditions[i+1:])
		if isFlag(condition) {
			return plan.Semi, rest
		}
		if condition.Op == expr.Not && isFlag(condition.Args[0]) {
			return plan.Anti, rest
		}
	}
	return plan.Mark, conditions
}

// rejectsNulls reports whether no row passes in which all of some slots are NULL.
func rejectsNulls(conditions []*expr.Node, slots plan.Set) bool {
	return slices.ContainsFunc(conditions, func(condition *expr.Node) bool {
		return slices.ContainsFunc(plan.Read(condition).Within(slots).List(), condition.Rejects)
	})
}

func boolean(b bool) *expr.Node {
	value := column.Value{Type: column.Bool}
	if b {
		value.Int = 1
	}
	return expr.NewConstant(value)
}
