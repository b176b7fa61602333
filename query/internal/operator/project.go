package operator

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// projection hands on only the slots that it computes.
type projection struct {
	planner
	input  operator
	slots  []int
	values []*expr.Node
}

func (p planner) project(ctx context.Context, n *plan.Project, read plan.Set, ordered bool) (operator, error) {
	input, carried, err := p.input(ctx, n, read, ordered)
	return &projection{p, input, slices.Concat(carried, plan.Filled(n)), slices.Concat(p.reads(carried), plan.ValuesOf(n.Computed))}, err
}

func (o *projection) run(ctx context.Context, consume func(morsels) error) error {
	values, workers := o.evaluators(o.values), make([][]*column.Vector, o.Workers)
	defer values.release()
	return o.input.run(ctx, func(m morsels) error {
		return consume(m.through(func(_ context.Context, worker int, in join.Batch, sink func(join.Batch) error) error {
			columns, err := values.eval(worker, in)
			if err != nil {
				return err
			}
			if workers[worker] == nil {
				workers[worker] = make([]*column.Vector, len(o.types))
			}
			for i, slot := range o.slots {
				workers[worker][slot] = columns[i]
			}
			return sink(dense(workers[worker], len(in.Rows)))
		}))
	})
}

func (o *projection) explain(ctx context.Context, e *explanation) error {
	return o.input.explain(ctx, e)
}

// concatenation has the rows of each operator in turn.
type concatenation []operator

func (p planner) union(ctx context.Context, n *plan.Union, ordered bool) (operator, error) {
	var all concatenation
	for _, branch := range n.Branches {
		input, err := p.operator(ctx, branch.Input, plan.Read(branch.Values...), ordered)
		if err != nil {
			return nil, err
		}
		all = append(all, &projection{p, input, n.Slots, branch.Values})
	}
	return all, nil
}

func (all concatenation) run(ctx context.Context, consume func(morsels) error) error {
	for _, op := range all {
		if err := op.run(ctx, consume); err != nil {
			return err
		}
	}
	return nil
}

func (all concatenation) explain(ctx context.Context, e *explanation) error {
	e.say("Union of %s", plural(len(all), "part"))
	return e.parts(ctx, all...)
}
