package operator

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/window"
)

// windowed holds its input in memory, and adds the columns of a Window.
type windowed struct {
	planner
	input operator
	node  *plan.Window
	slots []int // of the input
}

func (p planner) window(ctx context.Context, n *plan.Window, read plan.Set) (operator, error) {
	input, slots, err := p.input(ctx, n, read.With(plan.Expressions(n)...), true)
	return &windowed{p, input, n, slots}, err
}

func (o *windowed) run(ctx context.Context, consume func(morsels) error) error {
	account := o.Budget.Open("the rows of a window")
	defer account.Release()
	all, err := o.collect(ctx, o.input, o.reads(o.slots), &account)
	if err != nil {
		return err
	}
	added, err := window.Compute(ctx, o.node, o.bySlot(o.slots, all.columns), all.count, o.Budget)
	for i := 0; err == nil && i < len(added); i++ {
		err = account.Grow(added[i].Bytes())
	}
	if err != nil {
		return err
	}
	return o.stored(slices.Concat(o.slots, plan.Filled(o.node)), slices.Concat(all.columns, added), all.count).run(ctx, consume)
}

func (o *windowed) explain(ctx context.Context, e *explanation) error {
	e.say("Window: %s, partitioned by %s and ordered by %d", plural(len(o.node.Calls), "call"), plural(len(o.node.Partition), "key"), len(o.node.Order))
	return o.input.explain(ctx, e)
}
