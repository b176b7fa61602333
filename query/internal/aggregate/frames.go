package aggregate

import (
	"cmp"
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// Span is the rows [From, To). From is never past To.
type Span struct{ From, To int32 }

// Frames lists sets of rows, each made of the same number of ascending spans.
type Frames struct {
	Spans []Span
	Parts int
}

// Len returns the number of frames.
func (f Frames) Len() int { return len(f.Spans) / f.Parts }

// At returns one frame.
func (f Frames) At(i int) []Span { return f.Spans[i*f.Parts : (i+1)*f.Parts] }

func (f Frames) slice(from, to int) Frames {
	return Frames{f.Spans[from*f.Parts : to*f.Parts], f.Parts}
}

// extends reports whether frame i is the one before it with more rows at its end.
func (f Frames) extends(i int) bool {
	return f.Parts == 1 && i > 0 && f.Spans[i].From == f.Spans[i-1].From && f.Spans[i].To >= f.Spans[i-1].To
}

// advance reports whether each frame is one span, neither edge of which ever moves back.
func (f Frames) advance() bool {
	for i := 1; i < len(f.Spans); i++ {
		if f.Spans[i].From < f.Spans[i-1].From || f.Spans[i].To < f.Spans[i-1].To {
			return false
		}
	}
	return f.Parts == 1
}

// costs returns the rows of all frames, and the same without those that a frame takes over from the one that it extends.
func (f Frames) costs() (apart, extending int64) {
	for i, span := range f.Spans {
		if apart += int64(span.To - span.From); f.extends(i) {
			span.From = f.Spans[i-1].To
		}
		extending += int64(span.To - span.From)
	}
	return apart, extending
}

// batch returns how many frames from the first are worth one index over the rows that they reach, and those rows.
func (f Frames) batch() (frames int, reach Span) {
	reach = f.Spans[0]
	for frames < f.Len() && (frames < stride || frames < int(reach.To-reach.From)/2) {
		for _, span := range f.At(frames) {
			reach = Span{min(reach.From, span.From), max(reach.To, span.To)}
		}
		frames++
	}
	return frames, reach
}

// OverFrames returns a call's value for each of some frames of rows, and leaves FILTER to the
// caller. Inputs has a vector for each of the call's Inputs. The result is not charged to the budget.
func OverFrames(ctx context.Context, c Call, inputs []*column.Vector, rows int, frames Frames, budget *memory.Budget) (*column.Vector, error) {
	f := &framer{Call: c, ctx: ctx, inputs: inputs, rows: rows, account: budget.Open("a window"), result: &column.Vector{Type: c.Type}}
	defer f.account.Release()
	d := definitions[c.Func]
	apart, extending := frames.costs()
	// Up to this, adding rows again is quicker than any index.
	cheap := 4 * int64(rows)
	var err error
	switch {
	case apart <= cheap:
		err = f.byRows(frames, false)
	case !d.holistic && extending <= cheap:
		err = f.byRows(frames, true)
	case !d.holistic && !c.Distinct:
		err = f.inBatches(frames, f.byTree)
	case d.slide != nil && d.slides(c, frames):
		err = f.inBatches(frames, f.bySliding)
	default:
		err = f.byRows(frames, !d.holistic)
	}
	return f.result, err
}

type framer struct {
	Call
	ctx     context.Context
	inputs  []*column.Vector
	rows    int
	account memory.Account
	result  *column.Vector
}

// check holds some working memory beside the result, and looks at the context.
func (f *framer) check(bytes int64) error {
	return cmp.Or(f.ctx.Err(), f.account.Hold(bytes+vectorBytes(f.result)))
}

func (f *framer) emit(s state) error {
	values, err := s.finish(f.ctx)
	if err != nil {
		return err
	}
	f.result.AppendRows(values, expr.Rows(0, values.Len()))
	return f.check(0)
}

// numberRows gives equal rows of some vectors one number, and returns how many numbers there are.
func numberRows(ctx context.Context, vectors []*column.Vector) (numbers []int32, count int) {
	types, rows := make([]column.Type, len(vectors)), vectors[0].Len()
	for i, v := range vectors {
		types[i] = v.Type
	}
	table, numbers := group.NewTable(types), make([]int32, rows)
	for from := 0; from < rows && ctx.Err() == nil; from += stride {
		to := min(from+stride, rows)
		copy(numbers[from:], table.Assign(slicedRows(vectors, from, to), to-from))
	}
	return numbers, max(table.Len(), 1)
}

// numberingBytes is about the most that numberRows needs for each row.
const numberingBytes = 64

// byRows adds each frame's rows to a group of its own. With extend, a frame
// that extends the one before takes that one's state and only its new rows.
func (f *framer) byRows(frames Frames, extend bool) error {
	feed := feeder{framer: f, plain: f.Call}
	if feed.plain.Distinct = false; f.Distinct {
		if err := f.check(numberingBytes * int64(f.rows)); err != nil {
			return err
		}
		var count int
		feed.numbers, count = numberRows(f.ctx, f.inputs)
		feed.takenIn = make([]int32, count)
	}
	var earlier state
	var earlierFrames int
	for first := 0; first < frames.Len(); first += earlierFrames {
		feed.state, feed.fed = newState(feed.plain), 0
		var extended, extending []int32
		g := 0
		for ; first+g < frames.Len() && g < stride && feed.fed < stride; g++ {
			feed.state.grow(g + 1)
			spans := frames.At(first + g)
			if extend && frames.extends(first+g) {
				spans = []Span{{frames.Spans[first+g-1].To, spans[0].To}}
				extended, extending = append(extended, int32(g-1)), append(extending, int32(g))
			} else {
				feed.round++
			}
			if err := feed.add(int32(g), spans); err != nil {
				return err
			}
		}
		if err := feed.flush(); err != nil {
			return err
		}
		if len(extending) > 0 && extending[0] == 0 {
			feed.state.merge(earlier, []int32{int32(earlierFrames - 1)}, extending[:1])
			extended, extending = extended[1:], extending[1:]
		}
		if len(extending) > 0 {
			feed.state.merge(feed.state, extended, extending)
		}
		if err := f.emit(feed.state); err != nil {
			return err
		}
		earlier, earlierFrames = feed.state, g
	}
	return nil
}

// feeder gathers rows for a state, a batch at a time.
type feeder struct {
	*framer
	plain Call
	state state
	fed   int

	picked []int32
	in     input

	// For DISTINCT, equal rows have one number, and takenIn has the last round that took a row of each.
	numbers, takenIn []int32
	round            int32
}

func (f *feeder) add(g int32, spans []Span) error {
	for _, span := range spans {
		f.fed += int(span.To - span.From)
		for row := span.From; row < span.To; row++ {
			if f.numbers != nil {
				if f.takenIn[f.numbers[row]] == f.round {
					continue
				}
				f.takenIn[f.numbers[row]] = f.round
			}
			if f.picked, f.in.groups = append(f.picked, row), append(f.in.groups, g); len(f.picked) == stride {
				if err := f.flush(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// flush hands the rows over. Those of a frame come in ascending order, so counting them gives their positions.
func (f *feeder) flush() error {
	if len(f.picked) > 0 {
		for i, v := range f.inputs {
			if i == len(f.in.args) {
				f.in.args = append(f.in.args, new(column.Vector))
			}
			f.in.args[i].Gather(v, f.picked)
		}
		f.state.add(f.in)
		f.in.first.row += int64(len(f.picked))
		f.picked, f.in.groups = f.picked[:0], f.in.groups[:0]
	}
	return f.check(f.state.bytes() + sizeOf(f.numbers) + sizeOf(f.takenIn))
}

func (f *framer) inBatches(frames Frames, compute func(frames Frames, reach Span) error) error {
	for frames.Len() > 0 {
		count, reach := frames.batch()
		if err := compute(frames.slice(0, count), reach); err != nil {
			return err
		}
		frames = frames.slice(count, frames.Len())
	}
	return nil
}

// byTree merges each frame from a segment tree of states: row i of reach is
// node size+i, and node k covers nodes 2k and 2k+1.
func (f *framer) byTree(frames Frames, reach Span) error {
	size, tree := reach.To-reach.From, newState(f.Call)
	tree.grow(1)
	if err := f.check(2 * int64(size) * tree.bytes()); err != nil {
		return err
	}
	tree.grow(2*int(size) + 1)
	var from, to []int32
	for end := size; end > 0; end -= stride {
		start := max(end-stride, 0)
		from, to = from[:0], to[:0]
		for row := start; row < end; row++ {
			to = append(to, size+row)
		}
		tree.add(input{groups: to, args: slicedRows(f.inputs, int(reach.From+start), int(reach.From+end)), first: position{row: int64(start)}})
		if err := f.check(tree.bytes()); err != nil {
			return err
		}
	}
	for node := 2*size - 1; node > 1 && f.ctx.Err() == nil; {
		for from, to = from[:0], to[:0]; node > 1 && len(to) < stride; node-- {
			from, to = append(from, node), append(to, node/2)
		}
		tree.merge(tree, from, to)
	}
	const framesAtOnce = stride / 8
	for spans := range slices.Chunk(frames.Spans, framesAtOnce*frames.Parts) {
		from, to = from[:0], to[:0]
		for i, span := range spans {
			g := int32(i / frames.Parts)
			for low, high := size+span.From-reach.From, size+span.To-reach.From; low < high; low, high = (low+1)/2, high/2 {
				if low&1 == 1 {
					from, to = append(from, low), append(to, g)
				}
				if high&1 == 1 {
					from, to = append(from, high-1), append(to, g)
				}
			}
		}
		merged := newState(f.Call)
		merged.grow(len(spans) / frames.Parts)
		merged.merge(tree, from, to)
		if err := cmp.Or(f.emit(merged), f.check(tree.bytes())); err != nil {
			return err
		}
	}
	return nil
}

// slider computes a function of a set of rows that changes little by little.
type slider interface {
	// change adds a row for 1 and takes it out for -1. Its argument is not NULL.
	change(row int32, by int32)
	value() column.Value
}

// bySliding moves the edges of each span from one frame to the next.
func (f *framer) bySliding(frames Frames, reach Span) error {
	held := numberingBytes * int64(reach.To-reach.From)
	if err := f.check(held); err != nil {
		return err
	}
	values := new(f.inputs[0].Slice(int(reach.From), int(reach.To)))
	s, err := definitions[f.Func].slide(f.ctx, f.Call, values)
	if err != nil {
		return err
	}
	work := 0
	step := func() {
		if work++; work%stride == 0 {
			err = f.check(held)
		}
	}
	change := func(from, to, by int32) {
		for row := from - reach.From; row < to-reach.From && err == nil; row++ {
			if step(); !values.IsNull(int(row)) {
				s.change(row, by)
			}
		}
	}
	current := make([]Span, frames.Parts)
	for i := 0; i < frames.Len() && err == nil; i++ {
		for part, next := range frames.At(i) {
			now := current[part]
			change(now.From, min(now.To, next.From), -1)
			change(max(now.From, next.To), now.To, -1)
			change(next.From, min(next.To, now.From), 1)
			change(max(next.From, now.To), next.To, 1)
			current[part] = next
		}
		if err == nil {
			f.result.Append(s.value())
			step()
		}
	}
	return err
}
