package operator

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// fullJoin holds both sides in memory. Its rows are their left join, and then the right rows without a partner.
type fullJoin struct {
	planner
	on    []*expr.Node
	read  plan.Set
	sides [2]operator
	slots [2][]int
}

func (p planner) fullJoin(ctx context.Context, n *plan.Join, read plan.Set, ordered bool) (_ operator, err error) {
	o := &fullJoin{planner: p, on: n.On, read: read}
	for i, side := range plan.Inputs(n) {
		own := read.With(n.On...).Within(plan.Slots(side))
		if o.sides[i], err = p.operator(ctx, side, own, ordered); err != nil {
			return nil, err
		}
		o.slots[i] = own.List()
	}
	return o, nil
}

func (o *fullJoin) run(ctx context.Context, consume func(morsels) error) error {
	var sides [2]plan.Node
	for i, side := range o.sides {
		account := o.Budget.Open("a side of a FULL JOIN")
		defer account.Release()
		rows, err := o.collect(ctx, side, o.reads(o.slots[i]), &account)
		if err != nil {
			return err
		}
		sides[i] = &plan.Values{Slots: o.slots[i], Vectors: rows.columns, Rows: rows.count}
	}
	var nulls []plan.Assignment
	for _, slot := range o.slots[0] {
		nulls = append(nulls, plan.Assignment{Slot: slot, Value: expr.NewConstant(column.Value{Type: o.types[slot], Null: true})})
	}
	for _, part := range []plan.Node{
		&plan.Join{Kind: plan.Left, Left: sides[0], Right: sides[1], On: o.on},
		plan.Projected(&plan.Join{Kind: plan.Anti, Left: sides[1], Right: sides[0], On: o.on}, nulls...),
	} {
		op, err := o.operator(ctx, part, o.read, true)
		if err != nil {
			return err
		}
		if err := op.run(ctx, consume); err != nil {
			return err
		}
	}
	return nil
}

func (o *fullJoin) explain(ctx context.Context, e *explanation) error {
	e.say("Full join, with both sides in memory")
	return e.parts(ctx, o.sides[:]...)
}
