package rewrite

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// decorrelator turns each join whose right side reads its left into a plain one, so that no
// subquery runs once for each row. It lifts the conditions that read the left side up to the
// join. Where they cannot pass a node, the subquery is joined there with the domain: the distinct
// values that it reads from the left. The method is after Neumann and Kemper, "Unnesting
// Arbitrary Queries" (2015).
type decorrelator struct {
	ctx    context.Context
	types  *plan.Types
	copier plan.Copier
	err    error
}

// failed reports whether the plan has been given up, so that what is returned means nothing.
func (d *decorrelator) failed() bool {
	d.err = cmp.Or(d.err, d.copier.Err, d.ctx.Err())
	return d.err != nil
}

func (d *decorrelator) node(n plan.Node) plan.Node {
	n = plan.MapInputs(n, d.node)
	if j, ok := n.(*plan.Join); ok {
		return d.join(*j)
	}
	return n
}

func (d *decorrelator) join(j plan.Join) plan.Node {
	if d.failed() {
		return &j
	}
	l := lifter{d, j.Left, plan.Outer(j.Right).Within(plan.Slots(j.Left))}
	if limit, ok := j.Right.(*plan.Limit); ok && !j.Kind.Pairs() && j.On == nil && limit.Count != 0 && limit.Offset == 0 {
		j.Right = limit.Input
	}
	switch {
	case l.outer.Empty() && !j.Kind.Pairs() && j.On == nil:
		j.Right = &plan.Limit{Input: j.Right, Count: 1}
	case l.outer.Empty():
	case hasOneRow(j.Right) && (j.Kind == plan.Inner || j.Kind.Pairs() && j.On == nil):
		return plan.Filtered(l.extend(j.Right), j.On...)
	default:
		var lifted []*expr.Node
		j.Right, lifted = l.lift(j.Right)
		j.On = slices.Concat(lifted, j.On)
	}
	return &j
}

func hasOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Project:
		return hasOneRow(n.Input)
	case *plan.Aggregate:
		return len(n.Keys) == 0 && n.Sets == nil
	case *plan.Values:
		return n.Rows == 1
	}
	return false
}

// lifter frees one subquery of the slots that it reads from left.
type lifter struct {
	*decorrelator
	left  plan.Node
	outer plan.Set
}

// extend returns left with the columns of a subquery that hasOneRow.
func (l lifter) extend(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		return plan.Projected(l.extend(n.Input), n.Computed...)
	case *plan.Aggregate:
		// A left row that no group matches must still count 0.
		groups := plan.Aggregate{Input: n.Input, Calls: slices.Clone(n.Calls)}
		var ofNoRows []plan.Assignment
		for i, call := range n.Calls {
			if empty := call.OfNoRows(); !empty.Null {
				groups.Calls[i].Slot = l.types.Add(call.Type)
				value := &expr.Node{Op: expr.Coalesce, Type: call.Type, Args: []*expr.Node{l.types.Read(groups.Calls[i].Slot), expr.NewConstant(empty)}}
				ofNoRows = append(ofNoRows, plan.Assignment{Slot: call.Slot, Value: value})
			}
		}
		right, on := l.liftGroups(&groups)
		return plan.Projected(&plan.Join{Kind: plan.Left, Left: l.left, Right: right, On: on}, ofNoRows...)
	case *plan.Values:
		if len(n.Slots) == 0 {
			return l.left
		}
	}
	return &plan.Join{Kind: plan.Inner, Left: l.left, Right: n}
}

// lift returns a tree that reads no outer slot, and the conditions that pick one left row's part of it.
func (l lifter) lift(n plan.Node) (plan.Node, []*expr.Node) {
	read := plan.Outer(n).Within(l.outer)
	if read.Empty() || l.failed() {
		return n, nil
	}
	switch n := n.(type) {
	case *plan.Filter:
		input, lifted := l.lift(n.Input)
		correlated, own := partition(n.Conditions, l.outer.Touches)
		return plan.Filtered(input, own...), slices.Concat(lifted, correlated)
	case *plan.Join:
		return l.liftJoin(*n)
	case *plan.Union:
		return l.liftUnion(*n, read)
	case *plan.Limit:
		return l.liftLimit(n)
	case *plan.Window:
		c := l.keyed(n.Input, l.readBy(n))
		w := c.over(n).(*plan.Window)
		w.Partition = slices.Concat(w.Partition, c.keys)
		return w, c.conditions(c.keys)
	case *plan.Aggregate:
		if n.Sets != nil {
			return l.lift(l.unionOfSets(n))
		}
		if len(n.Keys) > 0 {
			return l.liftGroups(n)
		}
		c := l.domain(read)
		rows := l.join(plan.Join{Kind: plan.Single, Left: c.rows, Right: plan.Rewrite(n, c.renamed.Apply)})
		return rows, c.conditions(c.keys)
	}
	// The others work row by row.
	if own := l.readBy(n); !own.Empty() {
		c := l.keyed(plan.Inputs(n)[0], own)
		return c.over(n), c.conditions(c.keys)
	}
	var lifted []*expr.Node
	n = plan.MapInputs(n, func(input plan.Node) plan.Node {
		input, lifted = l.lift(input)
		return input
	})
	return n, lifted
}

// readBy returns the outer slots that one node's own expressions read.
func (l lifter) readBy(n plan.Node) plan.Set {
	return plan.Read(plan.Expressions(n)...).Within(l.outer)
}

func (l lifter) liftGroups(n *plan.Aggregate) (plan.Node, []*expr.Node) {
	c := l.keyed(n.Input, l.readBy(n))
	groups := c.over(n).(*plan.Aggregate)
	keys := make([]*expr.Node, len(c.keys))
	for i, key := range c.keys {
		assigned := l.types.Assign(key)
		groups.Keys, keys[i] = append(groups.Keys, assigned), assigned.Read()
	}
	return groups, c.conditions(keys)
}

// unionOfSets gives each grouping set an Aggregate of its own, as one without keys is lifted in another way.
func (l lifter) unionOfSets(n *plan.Aggregate) *plan.Union {
	union := &plan.Union{Slots: plan.Filled(n)}
	for i, set := range n.Sets {
		own, values := &plan.Aggregate{Input: n.Input, Calls: n.Calls}, plan.Substitution{n.Set: integer(int64(i))}
		for place, key := range n.Keys {
			if slices.Contains(set, place) {
				own.Keys = append(own.Keys, key)
			} else {
				values[key.Slot] = expr.NewConstant(column.Value{Type: key.Value.Type, Null: true})
			}
		}
		input, rename := l.copier.Copy(own, l.types)
		branch := plan.Branch{Input: input}
		for _, slot := range union.Slots {
			branch.Values = append(branch.Values, rename(values.Apply(l.types.Read(slot))))
		}
		union.Branches = append(union.Branches, branch)
	}
	return union
}

// liftLimit numbers the rows of each key, and keeps some numbers.
func (l lifter) liftLimit(n *plan.Limit) (plan.Node, []*expr.Node) {
	sorted, ok := n.Input.(*plan.Sort)
	if !ok {
		sorted = &plan.Sort{Input: n.Input}
	}
	c := l.keyed(sorted.Input, l.readBy(sorted))
	number := l.types.Read(l.types.Add(integer(0).Type))
	kept := []*expr.Node{logic(expr.Greater, number, integer(n.Offset))}
	if last := n.Offset + n.Count; n.Count >= 0 && last >= 0 {
		kept = append(kept, logic(expr.LessEqual, number, integer(last)))
	}
	return plan.Filtered(plan.Numbered(c.rows, c.keys, c.over(sorted).(*plan.Sort).Keys, number.Slot), kept...), c.conditions(c.keys)
}

func (l lifter) liftJoin(j plan.Join) (plan.Node, []*expr.Node) {
	var left, right, on []*expr.Node
	read := plan.Outer(j.Right).With(j.On...).Within(l.outer)
	switch {
	case j.Kind == plan.Full:
		l.err = errors.New("a FULL JOIN is not supported in a correlated subquery: move the condition that reads the outer query to WHERE")
	case j.Kind == plan.Inner:
		j.Left, left = l.lift(j.Left)
		j.Right, right = l.lift(j.Right)
		on, j.On = partition(j.On, l.outer.Touches)
	case read.Empty():
		j.Left, left = l.lift(j.Left)
	default:
		c := l.keyed(j.Left, read)
		j.Left, j.Right, j.On = c.rows, plan.Rewrite(j.Right, c.renamed.Apply), substituted(j.On, c.renamed)
		return l.join(j), c.conditions(c.keys)
	}
	return &j, slices.Concat(left, right, on)
}

// liftUnion gives every branch the domain, as more columns.
func (l lifter) liftUnion(u plan.Union, read plan.Set) (plan.Node, []*expr.Node) {
	var c correlation
	u.Branches = slices.Clone(u.Branches)
	for i, branch := range u.Branches {
		c = l.keyed(branch.Input, read)
		u.Branches[i] = plan.Branch{Input: c.rows}
		for _, value := range slices.Concat(branch.Values, c.keys) {
			u.Branches[i].Values = append(u.Branches[i].Values, c.renamed.Apply(value))
		}
	}
	keys := make([]*expr.Node, len(c.keys))
	for i, key := range c.keys {
		keys[i] = l.types.Read(l.types.Add(key.Type))
		u.Slots = append(slices.Clip(u.Slots), keys[i].Slot)
	}
	return &u, c.conditions(keys)
}
