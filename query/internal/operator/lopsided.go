package operator

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Only an inner join can choose which side it holds in memory. Any other holds its right side,
// which in "customers LEFT JOIN events" is the large one. This file shrinks such a side first.

const (
	// A side is large if it has this many rows. A step is worth taking if it leaves one row in so many.
	leastLopsided, lopsidedRatio = 1 << 16, 4
	// Holding a row costs many times as much as scanning one, so this many may be scanned again for each that is spared.
	mostReadAgain = 2
	// heldRowBytes is about what a joined row takes, with its index.
	heldRowBytes = 128
)

func scannedRows(n plan.Node) (rows float64) {
	for _, scan := range plan.Scans(n) {
		rows += float64(scan.Table.Rows())
	}
	return rows
}

// balance returns a run of joins and filters with its large right sides shrunk. That may read a
// left side again, where it is not much larger than the right. Only these slots are read, and perhaps the order of rows.
func (p planner) balance(ctx context.Context, n plan.Node, read plan.Set, ordered bool) plan.Node {
	if filter, ok := n.(*plan.Filter); ok {
		return plan.Filtered(p.balance(ctx, filter.Input, read.With(filter.Conditions...), ordered), filter.Conditions...)
	}
	written, ok := n.(*plan.Join)
	if !ok || written.Kind == plan.Full || p.balanced[written] {
		return n
	}
	j := *written
	if j.Left = p.balance(ctx, j.Left, read.With(j.On...), ordered); j.Kind == plan.Inner {
		j.Right = p.balance(ctx, j.Right, read.With(j.On...), ordered)
		return &j
	}
	if scannedRows(j.Right) < leastLopsided {
		return &j
	}
	return p.shrink(ctx, j, read, ordered)
}

func (p planner) shrink(ctx context.Context, j plan.Join, read plan.Set, ordered bool) plan.Node {
	right := plan.Slots(j.Right)
	var keys []*expr.Node
	for _, condition := range j.On {
		if key, ok := plan.AsEquality(condition); ok && !condition.CanFail() && right.Touches(condition) &&
			(right.Covers(key.Left) && !right.Touches(key.Right) || right.Covers(key.Right) && !right.Touches(key.Left)) {
			keys = append(keys, condition)
		}
	}
	guess := p.predictor(ctx)
	leftRows, rightRows := guess.rows(j.Left), guess.rows(j.Right)
	joinedOn := plan.Read(j.On...).Within(right).List()
	fits := rightRows*heldRowBytes < float64(p.Budget.Limit)
	p.balanced[&j] = true
	if j.Kind == plan.Left && lopsidedRatio*scannedRows(j.Left) <= scannedRows(j.Right) && !fits && !ordered {
		return p.matchedThenRest(j, read)
	}
	wanted := withoutExistence(j.Left)
	mayReadAgain := scannedRows(wanted) <= mostReadAgain*scannedRows(j.Right)
	if keys != nil && mayReadAgain && (!fits || lopsidedRatio*leftRows < guess.distinct(plan.Read(keys...).Within(right).List(), rightRows)) {
		semi := &plan.Join{Kind: plan.Semi, Left: j.Right, Right: wanted, On: keys}
		j.Right, p.balanced[semi] = semi, true
	}
	if !j.Kind.Pairs() && joinedOn != nil && (!fits || lopsidedRatio*guess.distinct(joinedOn, rightRows) < rightRows) {
		distinct := &plan.Aggregate{Input: j.Right}
		for _, slot := range joinedOn { // the input's slots end here, so the keys can have them
			distinct.Keys = append(distinct.Keys, plan.Assignment{Slot: slot, Value: p.types.Read(slot)})
		}
		j.Right = distinct
	}
	return &j
}

// withoutExistence leaves out the last semi and anti joins of a tree, which only drop rows. Reading
// those again, with all that each has read again itself, would double the work with every one.
func withoutExistence(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		if !slices.ContainsFunc(n.Conditions, (*expr.Node).CanFail) {
			return plan.Filtered(withoutExistence(n.Input), n.Conditions...)
		}
	case *plan.Join:
		if n.Kind == plan.Semi || n.Kind == plan.Anti {
			return withoutExistence(n.Left)
		}
	}
	return n
}

// matchedThenRest writes a left join as an inner one, which streams the large side, and then the rows without a partner.
func (p planner) matchedThenRest(j plan.Join, read plan.Set) plan.Node {
	right, slots := plan.Slots(j.Right), read.Within(plan.Slots(&j)).List()
	matched := plan.Branch{Input: &plan.Join{Kind: plan.Inner, Left: j.Left, Right: j.Right, On: j.On}, Values: p.reads(slots)}
	rest := plan.Branch{Input: &plan.Join{Kind: plan.Anti, Left: j.Left, Right: j.Right, On: j.On}, Values: slices.Clone(matched.Values)}
	for i, slot := range slots {
		if right.Has(slot) {
			rest.Values[i] = expr.NewConstant(column.Value{Type: p.types[slot], Null: true})
		}
	}
	return &plan.Union{Branches: []plan.Branch{matched, rest}, Slots: slots}
}
