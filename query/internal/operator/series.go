package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// series repeats each row for every value of a Series.
type series struct {
	planner
	input   operator
	node    *plan.Series
	carried []int
}

func (p planner) series(ctx context.Context, n *plan.Series, read plan.Set, ordered bool) (operator, error) {
	input, carried, err := p.input(ctx, n, read, ordered)
	return &series{p, input, n, carried}, err
}

func (o *series) run(ctx context.Context, consume func(morsels) error) error {
	args := o.evaluators([]*expr.Node{o.node.Start, o.node.Stop, o.node.Step, o.node.Months})
	defer args.release()
	return o.input.run(ctx, func(m morsels) error {
		return consume(m.through(func(ctx context.Context, worker int, in join.Batch, sink func(join.Batch) error) error {
			columns, err := args.eval(worker, in)
			if err != nil {
				return err
			}
			return o.expand(ctx, in, columns, sink)
		}))
	})
}

func (o *series) expand(ctx context.Context, in join.Batch, args []*column.Vector, sink func(join.Batch) error) error {
	slots, values := make([]*column.Vector, len(o.types)), &column.Vector{Type: o.types[o.node.Slot]}
	for _, slot := range o.carried {
		slots[slot] = new(column.Vector)
	}
	slots[o.node.Slot] = values
	var sources []int32
	flush := func() error {
		for _, slot := range o.carried {
			slots[slot].Gather(in.Slots[slot], sources)
		}
		err := cmp.Or(ctx.Err(), sink(dense(slots, len(sources))))
		sources, values.Ints = sources[:0], values.Ints[:0]
		return err
	}
	for i, row := range in.Rows {
		if slices.ContainsFunc(args, func(arg *column.Vector) bool { return arg.IsNull(i) }) {
			continue
		}
		value, stop, step, months := args[0].Ints[i], args[1].Ints[i], args[2].Ints[i], args[3].Ints[i]
		direction := cmp.Compare(cmp.Or(months, step), 0)
		if direction == 0 || cmp.Compare(step, 0) == -direction {
			return errors.New("the step of a series must go one way, and cannot be 0")
		}
		for last := value; cmp.Compare(stop, value) == direction || value == stop && !o.node.Open; last = value {
			if sources, values.Ints = append(sources, row), append(values.Ints, value); len(sources) == batchRows {
				if err := flush(); err != nil {
					return err
				}
			}
			if value = addMonths(value, months) + step; cmp.Compare(value, last) != direction {
				break // it has left the range of its type
			}
		}
	}
	if len(sources) == 0 {
		return nil
	}
	return flush()
}

// addMonths moves a timestamp as an INTERVAL does. Past the last one, it stays where it is.
func addMonths(moment, months int64) int64 {
	if months == 0 {
		return moment
	}
	sum := (&expr.Node{Op: expr.AddMonths, Type: column.Timestamp}).WithArgs([]*expr.Node{
		expr.NewConstant(column.Value{Type: column.Timestamp, Int: moment}), expr.NewConstant(column.Value{Type: column.Int, Int: months}),
	})
	if sum.Op != expr.Constant {
		return moment
	}
	return sum.Value.Int
}

func (o *series) explain(ctx context.Context, e *explanation) error {
	e.say("Series")
	return o.input.explain(ctx, e)
}
