package flow

import (
	"cmp"
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/query/internal/window"
)

// windowing is one window over a relation's rows, those in doubt among them.
type windowing struct {
	*Tree
	r *relation
	// node reads only slots, and has no calls.
	node       plan.Window
	layout     *window.Layout
	partitions [][]int32 // their rows, in the order of the estimates
}

func (t *Tree) window(ctx context.Context, r *relation, n *plan.Window) (err error) {
	w := &windowing{Tree: t, r: r}
	if w.node.Partition, err = t.computeAll(ctx, r, n.Partition); err != nil {
		return err
	}
	if w.node.Order, err = t.computeKeys(ctx, r, n.Order); err != nil {
		return err
	}
	if r.estimates(w.node.Partition...) {
		return refuse("a window would be partitioned by an estimate")
	}
	if len(r.rows) == 0 {
		for _, call := range n.Calls {
			r.set(call.Slot, &column.Vector{Type: call.Type}, nil)
		}
		return nil
	}
	account := t.budget.Open("a window")
	defer account.Release()
	if w.layout, err = window.Arrange(ctx, &w.node, r.Values, len(r.rows), &account); err != nil {
		return err
	}
	for i, to := range w.layout.Partitions[1:] {
		w.partitions = append(w.partitions, w.layout.Rows[w.layout.Partitions[i]:to])
	}
	for i := 0; err == nil && i < len(n.Calls); i++ {
		err = w.add(ctx, n.Calls[i])
	}
	return err
}

func (w *windowing) add(ctx context.Context, call plan.WindowCall) (err error) {
	if call.Args, err = w.computeAll(ctx, w.r, call.Args); err != nil {
		return err
	}
	if w.r.estimates(call.Frame.Start.Value, call.Frame.End.Value) {
		return refuse("a window's frame would end at an estimate")
	}
	var x *reducer
	if call.Aggregate != nil {
		if x, err = w.newReducer(ctx, w.r, *call.Aggregate, w.node.Partition); err != nil {
			return err
		}
		call.Aggregate = &x.call
	}
	values, err := w.pointValues(ctx, call)
	if err != nil {
		return err
	}
	cells := make([]*intervals.Quantity, len(w.r.rows))
	switch {
	case x != nil && w.seesAll(call.Frame):
		err = w.overPartitions(ctx, x, values, cells)
	case call.Func == plan.RowNumber || call.Func == plan.Rank:
		err = w.ranks(ctx, call.Func == plan.Rank, values, cells)
	default:
		err = w.inOrder(ctx, call, x, values, cells)
	}
	w.r.set(call.Slot, values, cells)
	return err
}

func (w *windowing) run(ctx context.Context, call plan.WindowCall, slots []*column.Vector, rows int) (*column.Vector, error) {
	node := w.node
	node.Calls = []plan.WindowCall{call}
	results, err := window.Compute(ctx, &node, slots, rows, w.budget)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// pointValues computes a call over the rows that the estimates keep. The others get NULL.
func (w *windowing) pointValues(ctx context.Context, call plan.WindowCall) (*column.Vector, error) {
	present := w.r.present()
	if len(present) == len(w.r.rows) {
		return w.run(ctx, call, w.r.Values, len(present))
	}
	values, err := w.run(ctx, call, w.r.pick(present).Values, len(present))
	if err != nil {
		return nil, err
	}
	rows := slices.Repeat([]int32{-1}, len(w.r.rows))
	for place, row := range present {
		rows[row] = int32(place)
	}
	return gather(values, rows), nil
}

// seesAll reports whether a frame is the whole partition from every row.
func (w *windowing) seesAll(frame plan.Frame) bool {
	allPeers := len(w.node.Order) == 0 && frame.Unit != sql.Rows
	return frame.Exclude == sql.ExcludeNone &&
		(frame.Start.Kind == sql.UnboundedPreceding || allPeers && frame.Start.Kind == sql.CurrentRow) &&
		(frame.End.Kind == sql.UnboundedFollowing || allPeers && frame.End.Kind == sql.CurrentRow)
}

func (w *windowing) overPartitions(ctx context.Context, x *reducer, values *column.Vector, cells []*intervals.Quantity) error {
	for _, rows := range w.partitions {
		shown := max(slices.IndexFunc(rows, func(i int32) bool { return !w.r.rows[i].absent }), 0)
		q, err := x.reduce(rows, values.Value(int(rows[shown])))
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		for _, i := range rows {
			cells[i] = q
		}
	}
	return nil
}

// sortCells returns a row's estimates among the keys of the order.
func (w *windowing) sortCells(row int32) (cells []*intervals.Quantity) {
	for _, key := range w.node.Order {
		if q := w.r.cell(key.Value.Slot, row); q != nil {
			cells = append(cells, q)
		}
	}
	return cells
}

// placings counts the intervals that must hold for some rows to be all of their partition, in their true order.
func (w *windowing) placings(rows []int32) int {
	count := w.r.decisions
	for _, i := range rows {
		count += len(w.sortCells(i))
	}
	return count
}

// ranks bounds each row's rank by the rows that are surely before it, and those that may be.
func (w *windowing) ranks(ctx context.Context, peers bool, values *column.Vector, cells []*intervals.Quantity) error {
	var missing *standIns
	if len(w.node.Order) > 0 && w.node.Order[0].Descending && !w.node.Order[0].NullsFirst {
		missing = w.r.standIns(w.node.Order[0].Value, w.node.Partition)
	}
	for _, rows := range w.partitions {
		places, placings, ceiling := w.r.place(rows, w.node.Order, peers), w.placings(rows), 0.0
		for _, q := range missing.beside(rows) {
			ceiling = max(ceiling, q.Interval.High)
		}
		for at, i := range rows {
			var lacking *intervals.Quantity
			err := ctx.Err()
			if err == nil && (missing == nil || !(-w.r.ends(w.node.Order[0], i).High > ceiling)) {
				lacking, err = w.incomplete(ctx, w.r)
			}
			if err != nil {
				return err
			}
			if p := places[at]; p.least < p.most || placings > 0 || lacking != nil || missing != nil {
				cells[i] = w.rank(rows, places, at, values.Value(int(i)), lacking)
				cells[i].Separate = placings
			}
		}
	}
	return nil
}

// rank returns the rank of one of a partition's rows.
func (w *windowing) rank(rows []int32, places []place, at int, point column.Value, lacking *intervals.Quantity) *intervals.Quantity {
	least, most := float64(places[at].least+1), float64(places[at].most+1)
	value := min(max(point.Number(), least), most)
	q := intervals.Between(value, least, most)
	// More rows of its nearest rivals are likeliest to settle it.
	const nearest = 2
	for near := max(at-nearest, 0); least < most && near <= at+nearest && near < len(rows); near++ {
		if places[near].least <= places[at].most && places[near].most >= places[at].least {
			q.RestOn(w.sortCells(rows[near])...)
		}
	}
	q.Type, q.Estimated, q.Doubt, q.SortKeys = column.Int, true, intervals.Trusted, append([]*intervals.Quantity{}, w.sortCells(rows[at])...)
	if lacking != nil {
		q.RestOn(lacking)
	}
	return &q
}

// inOrder bounds a call that rests on every row's place. Until a partition has all its
// rows in their true order, its values are unknown.
func (w *windowing) inOrder(ctx context.Context, call plan.WindowCall, x *reducer, values *column.Vector, cells []*intervals.Quantity) error {
	lacking, err := w.incomplete(ctx, w.r)
	if err != nil {
		return err
	}
	placed, err := w.placed(ctx, call, x, values)
	if err != nil {
		return err
	}
	for p, rows := range w.partitions {
		if doubts, open := w.doubtsOn(rows, call); open || lacking != nil {
			if lacking != nil {
				doubts = append(doubts, lacking)
			}
			q := unknown(call.Type, doubts...)
			for _, i := range rows {
				cells[i] = q
			}
			continue
		}
		placings := w.placings(rows)
		for at, i := range rows {
			q, err := placed(int(w.layout.Partitions[p])+at, i)
			if err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
			if cells[i] = q; placings > 0 {
				own := intervals.Certain(values.Value(int(i)))
				if q != nil {
					own = *q
				}
				own.Estimated, own.Separate, cells[i] = true, own.Separate+placings, &own
			}
		}
	}
	return nil
}

// doubtsOn reports whether a partition's rows or their order are open, and on what that rests.
func (w *windowing) doubtsOn(rows []int32, call plan.WindowCall) (doubts []*intervals.Quantity, open bool) {
	for at, p := range w.r.place(rows, w.node.Order, false) {
		own := &w.r.rows[rows[at]]
		if p.least < p.most || !own.sure() {
			doubts, open = append(append(doubts, own.pending...), w.sortCells(rows[at])...), true
		}
		if !call.IgnoreNulls {
			continue
		}
		if q := w.r.cell(call.Args[0].Slot, rows[at]); q != nil && q.MayBeNull {
			doubts, open = append(doubts, q), true
		}
	}
	return doubts, open
}

// placed returns what gives a call's cell on the row at a place of the layout, once all places are sure.
func (w *windowing) placed(ctx context.Context, call plan.WindowCall, x *reducer, values *column.Vector) (func(place int, row int32) (*intervals.Quantity, error), error) {
	shifts := call.Func == plan.Lag || call.Func == plan.Lead
	switch {
	case x != nil:
		return w.overFrames(ctx, call, x, values)
	case call.Func == plan.Ntile && w.r.estimates(call.Args...), len(call.Args) > 1 && w.r.estimates(call.Args[1]):
		return nil, refuse("a window function would count rows by an estimate")
	case !w.r.estimates(call.Args...):
		return func(int, int32) (*intervals.Quantity, error) { return nil, nil }, nil
	}
	// The same call over the rows' numbers says which row each value comes from. A default is its own row's, negated.
	numbers := &column.Vector{Type: column.Int, Ints: make([]int64, len(w.r.rows))}
	defaults := &column.Vector{Type: column.Int, Ints: make([]int64, len(w.r.rows))}
	for i := range numbers.Ints {
		numbers.Ints[i], defaults.Ints[i] = int64(i), int64(^i)
	}
	args := call.Args
	if call.Type, call.Args = column.Int, slices.Clone(args); call.IgnoreNulls {
		numbers.Nulls = w.r.Values[args[0].Slot].Nulls
	}
	if call.Args[0] = expr.NewSlot(len(w.r.Values), column.Int); shifts {
		call.Args[2] = expr.NewSlot(len(w.r.Values)+1, column.Int)
	}
	sources, err := w.run(ctx, call, append(slices.Clip(w.r.Values), numbers, defaults), len(w.r.rows))
	return func(_ int, row int32) (*intervals.Quantity, error) {
		switch source := sources.Value(int(row)); {
		case source.Null:
			return nil, nil
		case source.Int < 0:
			return w.r.cell(args[2].Slot, row), nil
		default:
			return w.r.cell(args[0].Slot, int32(source.Int)), nil
		}
	}, err
}

func (w *windowing) overFrames(ctx context.Context, call plan.WindowCall, x *reducer, values *column.Vector) (func(int, int32) (*intervals.Quantity, error), error) {
	account := w.budget.Open("a window")
	defer account.Release()
	frames, err := w.layout.Frames(ctx, call.Frame, &account)
	x.standIns = nil
	var rows []int32
	return func(place int, row int32) (*intervals.Quantity, error) {
		rows = rows[:0]
		for _, span := range frames.At(place) {
			rows = append(rows, w.layout.Rows[span.From:span.To]...)
		}
		return x.reduce(rows, values.Value(int(row)))
	}, err
}
