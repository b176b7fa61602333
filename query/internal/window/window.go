package window

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Compute returns a vector for each of a window's calls, in the order of the input's
// rows. It leaves nothing charged to the budget: the caller holds the result.
func Compute(ctx context.Context, w *plan.Window, slots []*column.Vector, rows int, budget *memory.Budget) ([]*column.Vector, error) {
	results := make([]*column.Vector, len(w.Calls))
	if rows == 0 {
		for i, call := range w.Calls {
			results[i] = &column.Vector{Type: call.Type}
		}
		return results, nil
	}
	account := budget.Open("a window")
	defer account.Release()
	layout, err := Arrange(ctx, w, slots, rows, &account)
	for i := 0; err == nil && i < len(results); i++ {
		c := &computation{Layout: layout, WindowCall: w.Calls[i], ctx: ctx, account: budget.Open("a window")}
		results[i], err = c.compute()
		if c.account.Release(); err == nil {
			err = cmp.Or(ctx.Err(), account.Grow(bytesOf(results[i])))
		}
	}
	return results, err
}

// computation is one call. Its methods return early, with any result, once ctx is done.
type computation struct {
	*Layout
	plan.WindowCall
	ctx     context.Context
	account memory.Account
}

func (c *computation) compute() (*column.Vector, error) {
	// A result, and the row that each of its values comes from.
	if err := c.account.Grow(13 * int64(len(c.Rows))); err != nil {
		return nil, err
	}
	if c.Aggregate != nil {
		return c.aggregate()
	}
	args := make([]byRow, len(c.Args))
	for i, arg := range c.Args {
		var err error
		if args[i], err = c.byRow(c.ctx, arg, &c.account); err != nil {
			return nil, err
		}
	}
	switch c.Func {
	case plan.Ntile:
		return c.ntile(args[0])
	case plan.Lag, plan.Lead:
		return c.shifted(args[0], args[1], args[2])
	case plan.FirstValue, plan.LastValue, plan.NthValue:
		return c.nth(args)
	}
	return c.ranking(), nil
}

func (c *computation) ranking() *column.Vector {
	v := new(column.Vector)
	v.Reset(c.Type, len(c.Rows))
	for place, partition := range c.places(c.ctx) {
		row, size := c.Rows[place], partition.To-partition.From
		switch c.Func {
		case plan.RowNumber:
			v.Ints[row] = int64(place-partition.From) + 1
		case plan.Rank:
			v.Ints[row] = int64(c.peersOf(place).From-partition.From) + 1
		case plan.DenseRank:
			v.Ints[row] = int64(c.Peers[place]-c.Peers[partition.From]) + 1
		case plan.PercentRank:
			v.Floats[row] = float64(c.peersOf(place).From-partition.From) / float64(max(size-1, 1))
		case plan.CumeDist:
			v.Floats[row] = float64(c.peersOf(place).To-partition.From) / float64(size)
		}
	}
	return v
}

func (c *computation) ntile(buckets byRow) (*column.Vector, error) {
	v := &column.Vector{Type: column.Int, Ints: make([]int64, len(c.Rows))}
	for place, partition := range c.places(c.ctx) {
		row, size, index := c.Rows[place], int64(partition.To-partition.From), int64(place-partition.From)
		count, null := buckets.integer(row)
		if null {
			setNull(v, row)
			continue
		}
		if count <= 0 {
			return nil, errors.New("ntile needs at least one bucket")
		}
		// The first buckets have one row more than the rest.
		rows, larger := size/count, size%count
		if index < larger*(rows+1) {
			v.Ints[row] = index/(rows+1) + 1
		} else {
			v.Ints[row] = (index-larger)/rows + 1
		}
	}
	return v, nil
}

func setNull(v *column.Vector, row int32) {
	if len(v.Nulls) == 0 {
		v.Nulls = make([]uint8, v.Len())
	}
	v.Nulls[row] = 1
}

// subset is the places that count for a call.
type subset struct {
	// rows has the input row of each.
	rows []int32
	// counts has the number of them before each place, and is nil where all count.
	counts []int32
}

func (s subset) before(place int32) int32 {
	if s.counts == nil {
		return place
	}
	return s.counts[place]
}

func (c *computation) subset(counts func(row int32) bool) (subset, error) {
	if err := c.account.Grow(8 * int64(len(c.Rows))); err != nil {
		return subset{}, err
	}
	s := subset{make([]int32, 0, len(c.Rows)), make([]int32, len(c.Rows)+1)}
	for place := range c.places(c.ctx) {
		if row := c.Rows[place]; counts(row) {
			s.rows = append(s.rows, row)
		}
		s.counts[place+1] = int32(len(s.rows))
	}
	return s, c.ctx.Err()
}

// candidates returns the places whose values a call may give.
func (c *computation) candidates(values byRow) (subset, error) {
	if !c.IgnoreNulls {
		return subset{rows: c.Rows}, nil
	}
	return c.subset(func(row int32) bool { return !values.IsNull(int(values.index(row))) })
}

// none stands for NULL among the rows to pick.
const none = -1

// pick returns some rows of a vector. It overwrites each none in the list.
func (c *computation) pick(values *column.Vector, rows []int32) *column.Vector {
	v := new(column.Vector)
	v.Reset(values.Type, len(rows))
	v.Reset(values.Type, 0)
	var missing []int32
	for batch := range slices.Chunk(rows, stride) {
		if c.ctx.Err() != nil {
			break
		}
		missing = missing[:0]
		for i, row := range batch {
			if row == none {
				batch[i], missing = 0, append(missing, int32(v.Len()+i))
			}
		}
		v.AppendRows(values, batch)
		for _, row := range missing {
			setNull(v, row)
		}
	}
	return v
}

// shifted is lag or lead.
func (c *computation) shifted(values, offsets, defaults byRow) (*column.Vector, error) {
	s, err := c.candidates(values)
	if err != nil {
		return nil, err
	}
	source, firstDefault := values.Vector, int32(none)
	if defaults.mask != 0 || !defaults.IsNull(0) {
		source, firstDefault = new(column.Vector), int32(values.Len())
		source.Gather(values.Vector, expr.Rows(0, values.Len()))
		source.AppendRows(defaults.Vector, expr.Rows(0, defaults.Len()))
		if err := c.account.Grow(bytesOf(source)); err != nil {
			return nil, err
		}
	}
	picks := make([]int32, len(c.Rows))
	for place, partition := range c.places(c.ctx) {
		row := c.Rows[place]
		offset, null := offsets.integer(row)
		if c.Func == plan.Lag {
			offset = -offset
		}
		target := int64(s.before(place)) + offset
		if offset > 0 {
			target = int64(s.before(place+1)) + offset - 1
		}
		switch {
		case null:
			picks[row] = none
		case offset == 0:
			picks[row] = values.index(row)
		case target >= int64(s.before(partition.From)) && target < int64(s.before(partition.To)):
			picks[row] = values.index(s.rows[target])
		default:
			picks[row] = firstDefault + defaults.index(row)
		}
	}
	return c.pick(source, picks), nil
}

// nth is first_value, last_value or nth_value.
func (c *computation) nth(args []byRow) (*column.Vector, error) {
	s, err := c.candidates(args[0])
	if err != nil {
		return nil, err
	}
	frames, err := c.Frames(c.ctx, c.Frame, &c.account)
	if err != nil {
		return nil, err
	}
	picks := make([]int32, len(c.Rows))
	for place := range c.places(c.ctx) {
		row, spans := c.Rows[place], frames.At(int(place))
		n, null := int64(1), false
		switch c.Func {
		case plan.NthValue:
			n, null = args[1].integer(row)
		case plan.LastValue:
			n = 0
			for _, span := range spans {
				n += int64(s.before(span.To) - s.before(span.From))
			}
		}
		picks[row] = none
		for i := 0; !null && n > 0 && i < len(spans); i++ {
			from, to := int64(s.before(spans[i].From)), int64(s.before(spans[i].To))
			if from+n <= to {
				picks[row] = args[0].index(s.rows[from+n-1])
			}
			n -= to - from
		}
	}
	return c.pick(args[0].Vector, picks), nil
}

func (c *computation) aggregate() (*column.Vector, error) {
	s, inputs, err := c.inputs()
	if err != nil {
		return nil, err
	}
	frames, err := c.Frames(c.ctx, c.Frame, &c.account)
	if err != nil {
		return nil, err
	}
	// Neighbours with one frame share its value. The frames move up in their own list.
	picks, different := make([]int32, len(c.Rows)), 0
	for place := range c.places(c.ctx) {
		spans := frames.At(int(place))
		for i, span := range spans {
			spans[i] = aggregate.Span{From: s.before(span.From), To: s.before(span.To)}
		}
		if different == 0 || !slices.Equal(spans, frames.At(different-1)) {
			copy(frames.At(different), spans)
			different++
		}
		picks[c.Rows[place]] = int32(different - 1)
	}
	frames.Spans = frames.Spans[:different*frames.Parts]
	values, err := aggregate.OverFrames(c.ctx, *c.Aggregate, inputs, len(s.rows), frames, c.account.Budget())
	if err == nil {
		err = c.account.Grow(bytesOf(values))
	}
	if err != nil {
		return nil, err
	}
	return c.pick(values, picks), nil
}

// inputs returns the places that pass an aggregate's FILTER, and its Inputs there.
func (c *computation) inputs() (s subset, inputs []*column.Vector, err error) {
	s, passed := subset{rows: c.Rows}, expr.Rows(0, len(c.Rows))
	indexes := s.rows // of each place's row in passed
	if c.Aggregate.Filter != nil {
		if s, passed, indexes, err = c.filter(); err != nil {
			return s, nil, err
		}
	}
	for _, node := range c.Aggregate.Inputs() {
		values, err := c.evaluate(c.ctx, node, passed, &c.account)
		if err != nil {
			return s, nil, err
		}
		values = c.pick(values, indexes)
		if err := cmp.Or(c.ctx.Err(), c.account.Grow(values.Bytes())); err != nil {
			return s, nil, err
		}
		inputs = append(inputs, values)
	}
	return s, inputs, nil
}

// filter returns the places that pass, their rows in ascending order, and where each place's row stands among those.
func (c *computation) filter() (s subset, passed, indexes []int32, err error) {
	flags, err := c.byRow(c.ctx, c.Aggregate.Filter, &c.account)
	if err != nil {
		return s, nil, nil, err
	}
	passes := func(row int32) bool {
		return flags.Bools[flags.index(row)] == 1 && !flags.IsNull(int(flags.index(row)))
	}
	if s, err = c.subset(passes); err == nil {
		err = c.account.Grow(12 * int64(len(c.Rows)))
	}
	if err != nil {
		return s, nil, nil, err
	}
	indexOf := make([]int32, len(c.Rows))
	passed, indexes = make([]int32, 0, len(s.rows)), make([]int32, len(s.rows))
	for row := range int32(len(c.Rows)) {
		if indexOf[row] = int32(len(passed)); passes(row) {
			passed = append(passed, row)
		}
	}
	for i, row := range s.rows {
		indexes[i] = indexOf[row]
	}
	return s, passed, indexes, nil
}
