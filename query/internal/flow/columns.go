package flow

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// computedColumn is an expression, prepared for every look.
type computedColumn struct {
	slot int
	// node is the expression with a slot for each of ends.
	node    *expr.Node
	ends    []plan.Assignment // the lower_bound and upper_bound of estimates
	reads   []int
	point   *expr.Evaluator
	formula *intervals.Formula
}

func (t *Tree) prepare(n *expr.Node) *computedColumn {
	if c := t.columns[n]; c != nil {
		return c
	}
	c := &computedColumn{slot: t.types.Add(n.Type)}
	c.node = n.Rewrite(func(part *expr.Node) *expr.Node {
		if part.Op != expr.LowerBound && part.Op != expr.UpperBound || !t.uncertain(part) {
			return nil
		}
		c.ends = append(c.ends, t.types.Assign(part))
		return c.ends[len(c.ends)-1].Read()
	})
	if t.uncertain(c.node) {
		t.sources[c.slot] = nil
	}
	c.reads, c.point, c.formula = c.node.Slots(nil), expr.NewEvaluator(c.node), intervals.Compile(c.node, t.uncertain)
	t.columns[n] = c
	return c
}

// addEnds gives a relation the ends of intervals that a column reads. They are ordinary numbers, but the bound applies to their estimates.
func (t *Tree) addEnds(ctx context.Context, r *relation, c *computedColumn) error {
	for _, end := range c.ends {
		of, err := t.compute(ctx, r, end.Value.Args[0])
		if err != nil {
			return err
		}
		values := &column.Vector{Type: column.Float}
		for _, i := range r.all() {
			value, q := r.Values[of.Slot].Value(int(i)), r.cell(of.Slot, i)
			if q != nil && !q.Null {
				bound := q.Bound(true)
				if value = (column.Value{Float: bound.High}); end.Value.Op == expr.LowerBound {
					value.Float = bound.Low
				}
				r.rows[i].require(q)
			}
			values.Append(value)
		}
		r.set(end.Slot, values, nil)
	}
	return nil
}

// compute adds an expression's column to a relation, and returns what reads it.
func (t *Tree) compute(ctx context.Context, r *relation, n *expr.Node) (*expr.Node, error) {
	if n == nil || n.Op == expr.Slot {
		return n, nil
	}
	c := t.prepare(n)
	if err := t.addEnds(ctx, r, c); err != nil {
		return nil, err
	}
	values, cells := &column.Vector{Type: n.Type}, make([]*intervals.Quantity, len(r.rows))
	var failure error
	if len(r.rows) > 0 {
		var all *column.Vector
		if all, failure = c.point.Eval(r.Values, r.all()); failure == nil {
			values.AppendRows(all, r.all())
		}
	}
	for _, i := range r.all() {
		if i%stride == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if slices.ContainsFunc(c.reads, func(slot int) bool { return r.cell(slot, i) != nil }) {
			if q := c.formula.Evaluate(&r.Table, i); q.Estimated {
				cells[i] = &q
			}
		}
		if failure == nil {
			continue
		}
		// A row in doubt, or an early estimate, may fail where the answer will not.
		value, ok := c.formula.Point(&r.Table, i)
		switch values.Append(value); {
		case ok:
		case cells[i] != nil:
			cells[i] = unknown(n.Type, cells[i])
		default:
			return nil, failure
		}
	}
	r.set(c.slot, values, cells)
	return t.types.Read(c.slot), nil
}

func (t *Tree) computeAll(ctx context.Context, r *relation, nodes []*expr.Node) (slots []*expr.Node, err error) {
	slots = make([]*expr.Node, len(nodes))
	for i := 0; err == nil && i < len(nodes); i++ {
		slots[i], err = t.compute(ctx, r, nodes[i])
	}
	return slots, err
}

func (t *Tree) computeKeys(ctx context.Context, r *relation, keys []plan.SortKey) (_ []plan.SortKey, err error) {
	keys = slices.Clone(keys)
	for i := 0; err == nil && i < len(keys); i++ {
		keys[i].Value, err = t.compute(ctx, r, keys[i].Value)
	}
	return keys, err
}

func (t *Tree) project(ctx context.Context, r *relation, assignments []plan.Assignment) error {
	for _, a := range assignments {
		from, err := t.compute(ctx, r, a.Value)
		if err != nil {
			return err
		}
		r.set(a.Slot, r.Values[from.Slot], r.Cells[from.Slot])
	}
	return nil
}

// filter drops the rows that surely fail. One that is too close to call stays, in doubt.
func (t *Tree) filter(ctx context.Context, r *relation, conditions []*expr.Node) (*relation, error) {
	for _, condition := range conditions {
		c := t.prepare(condition)
		if err := t.addEnds(ctx, r, c); err != nil || len(r.rows) == 0 {
			return r, err
		}
		before, estimated := len(r.rows), r.estimates(c.node)
		var kept []int32
		var err error
		if estimated {
			kept, err = r.decide(ctx, c.formula)
		} else {
			kept, err = c.point.Select(r.Values, r.all())
		}
		if err != nil {
			return nil, err
		}
		if r = r.pick(kept); len(c.ends) > 0 {
			r.partial = r.partial || len(kept) < before
		}
		if estimated || len(c.ends) > 0 {
			r.origin = nil
		}
	}
	return r, nil
}

func (r *relation) decide(ctx context.Context, condition *intervals.Formula) (kept []int32, _ error) {
	for _, i := range r.all() {
		if i%stride == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		d, own := condition.Decide(&r.Table, i), &r.rows[i]
		if d.Estimated {
			r.decisions, r.partial = r.decisions+1, r.partial || !d.Passes
		}
		if !d.Decided {
			own.and(&row{pending: d.Operands, absent: !d.Passes, undecided: true, called: true})
		}
		if d.Passes || !d.Decided {
			kept = append(kept, i)
		}
	}
	return kept, nil
}

func (t *Tree) union(ctx context.Context, inputs []*relation, n *plan.Union) (*relation, error) {
	for i, branch := range n.Branches {
		assignments := make([]plan.Assignment, len(n.Slots))
		for j, slot := range n.Slots {
			assignments[j] = plan.Assignment{Slot: slot, Value: branch.Values[j]}
		}
		if err := t.project(ctx, inputs[i], assignments); err != nil {
			return nil, err
		}
	}
	return t.concatenate(inputs, n.Slots), nil
}
