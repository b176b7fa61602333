package operator

import (
	"context"
	"errors"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// limit stops its input once it has enough rows.
type limit struct {
	planner
	input         operator
	slots         []int
	count, offset int64
}

func (p planner) limit(ctx context.Context, n *plan.Limit, read plan.Set) (_ operator, err error) {
	o := &limit{planner: p, slots: read.Within(plan.Slots(n)).List(), count: n.Count, offset: n.Offset}
	if o.count < 0 {
		o.count = math.MaxInt64
	}
	sorted, ok := n.Input.(*plan.Sort)
	if !ok && groupOrder(p.types, n.Input) != nil {
		sorted = &plan.Sort{Input: n.Input}
	}
	if sorted != nil && max(o.count, o.offset) < math.MaxInt32/4 {
		o.input, err = p.sort(ctx, sorted, read, int(o.count+o.offset))
	} else {
		o.input, err = p.operator(ctx, n.Input, read, true)
		stopsAfter(o.input, float64(o.count)+float64(o.offset))
	}
	return o, err
}

// stopsAfter tells a pipeline whose rows go straight to a limit how many are wanted.
func stopsAfter(op operator, rows float64) {
	switch op := op.(type) {
	case *projection:
		stopsAfter(op.input, rows)
	case *pipeline:
		op.firstRows = rows
	}
}

// run hands over one morsel, behind which the input's own workers run.
func (o *limit) run(_ context.Context, consume func(morsels) error) error {
	if o.count == 0 {
		return nil
	}
	return consume(morsels{1, func(ctx context.Context, _, _ int, sink func(join.Batch) error) error {
		enough := errors.New("the limit is reached") // this limit's own, as another may lie above
		skip, left, slots := o.offset, o.count, make([]*column.Vector, len(o.types))
		err := o.inOrder(ctx, o.input, o.reads(o.slots), func(columns []*column.Vector, rows int) error {
			from := min(skip, int64(rows))
			taken := min(left, int64(rows)-from)
			if skip, left = skip-from, left-taken; taken == 0 {
				return nil
			}
			for i, slot := range o.slots {
				slots[slot] = columns[i]
			}
			kept := expr.Rows(int(from), int(from+taken))
			if err := sink(join.Batch{Slots: slots, Rows: kept, Origins: kept}); err != nil || left > 0 {
				return err
			}
			return enough
		})
		if errors.Is(err, enough) {
			return nil
		}
		return err
	}})
}

func (o *limit) explain(ctx context.Context, e *explanation) error {
	if o.offset > 0 {
		e.say("Skip %s", plural(int(o.offset), "row"))
	}
	if o.count < math.MaxInt64 {
		e.say("Limit to %s", plural(int(o.count), "row"))
	}
	return o.input.explain(ctx, e)
}
