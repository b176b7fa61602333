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

// Grouper computes some calls for each group of the rows that workers give it.
type Grouper struct {
	keys    []*expr.Node
	calls   []Call
	budget  *memory.Budget
	workers []*worker
	result  memory.Account

	skip    []*column.Vector
	skipped int32 // groups below this are not wanted
}

type worker struct {
	account memory.Account
	keys    expr.Evaluators
	groups  *group.Table
	inputs  []expr.Evaluators
	filters []*expr.Evaluator
	states  []state
	rows    int64
	runs    []run

	wanted, filtered selection
}

// run is the groups [from, to) of a worker, which it first met in one morsel.
type run struct {
	morsel   int64
	worker   int
	from, to int32
}

// NewGrouper returns a grouper without rows. The caller must Release it.
func NewGrouper(keys []*expr.Node, calls []Call, workers int, budget *memory.Budget) *Grouper {
	return &Grouper{keys: keys, calls: calls, budget: budget, workers: make([]*worker, workers), result: budget.Open("its groups")}
}

// Skip leaves out the groups with these keys, of which there is at least one column. It comes before any Add.
func (g *Grouper) Skip(keys []*column.Vector, groups int) {
	g.skip, g.skipped = slicedRows(keys, 0, groups), int32(groups)
}

// Release gives back the grouper's memory, with that of its result.
func (g *Grouper) Release() {
	for i := range g.workers {
		g.dismiss(i)
	}
	g.result.Release()
}

func (g *Grouper) dismiss(i int) {
	w := g.workers[i]
	if g.workers[i] = nil; w == nil {
		return
	}
	w.account.Release()
	w.keys.Release()
	for call, filter := range w.filters {
		if w.inputs[call].Release(); filter != nil {
			filter.Release()
		}
	}
}

func (g *Grouper) worker(i int) *worker {
	if g.workers[i] != nil {
		return g.workers[i]
	}
	w := &worker{
		account: g.budget.Open("its groups"), keys: expr.NewEvaluators(g.keys).Charge(g.budget),
		groups: group.NewTable(expr.Types(g.keys)), filters: make([]*expr.Evaluator, len(g.calls)),
	}
	for i, call := range g.calls {
		w.inputs, w.states = append(w.inputs, expr.NewEvaluators(call.Inputs()).Charge(g.budget)), append(w.states, newState(call))
		if call.Filter != nil {
			w.filters[i] = expr.NewEvaluator(call.Filter).Charge(g.budget)
		}
	}
	if len(g.keys) == 0 {
		w.groups.Assign(nil, 1)
	} else if g.skipped > 0 {
		w.groups.Assign(g.skip, int(g.skipped))
	}
	w.grow()
	g.workers[i] = w
	return w
}

func (w *worker) grow() {
	for _, s := range w.states {
		s.grow(w.groups.Len())
	}
}

func (w *worker) bytes() int64 {
	size := w.groups.Bytes() + sizeOf(w.runs)
	for _, s := range w.states {
		if s != nil {
			size += s.bytes()
		}
	}
	return size
}

// Add takes some rows from one worker. Place is the number of the morsel that they came from: a
// worker meets morsels in ascending order, and all the batches of one reach the same worker, in order.
func (g *Grouper) Add(worker int, slots []*column.Vector, rows []int32, place int64) error {
	if len(rows) == 0 {
		return nil
	}
	w := g.worker(worker)
	keys, err := w.keys.Eval(slots, rows)
	if err != nil {
		return err
	}
	before := w.groups.Len()
	all := selection{rows, w.groups.Assign(keys, len(rows))}
	if w.groups.Len() > before {
		w.runs = append(w.runs, run{place, worker, int32(before), int32(w.groups.Len())})
		w.grow()
	}
	if g.skipped > 0 {
		all = w.wanted.from(g.skipped, all)
	}
	for i, s := range w.states {
		part, err := w.filtered.where(w.filters[i], slots, all)
		if err != nil {
			return err
		}
		if len(part.rows) == 0 {
			continue
		}
		args, err := w.inputs[i].Eval(slots, part.rows)
		if err != nil {
			return err
		}
		s.add(input{groups: part.groups, args: args, single: len(keys) == 0, first: position{place, w.rows}})
	}
	w.rows += int64(len(rows))
	return w.account.Hold(w.bytes())
}

// Best returns the value so far of a MIN or MAX without keys, among worker 0's rows.
func (g *Grouper) Best(call int) column.Value {
	values, _ := g.worker(0).states[call].finish(context.Background()) // only its context can fail it
	return values.Value(0)
}

// Finish returns the keys and then the calls of each group, in the order in which one worker
// alone would have met the groups. Without keys there is always one. Nothing can be added after it.
func (g *Grouper) Finish(ctx context.Context) (columns []*column.Vector, groups int, err error) {
	all := g.worker(0)
	sequence, err := g.merge(ctx)
	if err != nil {
		return nil, 0, err
	}
	groups = all.groups.Len() - int(g.skipped)
	keep := func(v *column.Vector) error {
		if sequence != nil {
			arranged := new(column.Vector)
			arranged.Gather(v, sequence)
			v = arranged
		} else if g.skipped > 0 {
			v = new(v.Slice(int(g.skipped), v.Len()))
		}
		columns = append(columns, v)
		return cmp.Or(ctx.Err(), all.account.Hold(all.bytes()), g.result.Grow(vectorBytes(v)))
	}
	keys := all.groups.Keys
	all.groups = group.NewTable(nil)
	for _, v := range keys {
		if err := keep(v); err != nil {
			return nil, 0, err
		}
	}
	for i, s := range all.states {
		values, err := s.finish(ctx)
		if all.states[i] = nil; err == nil {
			err = keep(values)
		}
		if err != nil {
			return nil, 0, err
		}
	}
	g.dismiss(0)
	return columns, groups, nil
}

// merge moves every worker's groups to worker 0. It returns the wanted ones in order of first
// appearance, or nil where they are in that order already.
func (g *Grouper) merge(ctx context.Context) (sequence []int32, err error) {
	all := g.workers[0]
	runs, numbers := all.runs, make([][]int32, len(g.workers))
	for i, w := range g.workers {
		if i == 0 || w == nil {
			continue
		}
		count := w.groups.Len()
		runs, numbers[i] = append(runs, w.runs...), make([]int32, 0, count)
		for from := 0; from < count; from += stride {
			to := min(from+stride, count)
			numbers[i] = append(numbers[i], all.groups.Assign(slicedRows(w.groups.Keys, from, to), to-from)...)
			if err := cmp.Or(ctx.Err(), all.account.Hold(all.bytes())); err != nil {
				return nil, err
			}
		}
		w.groups = nil
		every := expr.Rows(0, count)
		for call, s := range all.states {
			s.grow(all.groups.Len())
			s.merge(w.states[call], every, numbers[i])
			if w.states[call] = nil; ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		g.dismiss(i)
		if err := all.account.Hold(all.bytes()); err != nil {
			return nil, err
		}
	}
	if len(runs) == len(all.runs) {
		return nil, nil
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.morsel, b.morsel) })
	listed := make([]bool, all.groups.Len())
	sequence = make([]int32, 0, len(listed))
	for _, r := range runs {
		for own := r.from; own < r.to; own++ {
			number := own
			if r.worker > 0 {
				number = numbers[r.worker][own]
			}
			if !listed[number] {
				listed[number], sequence = true, append(sequence, number)
			}
		}
	}
	return sequence, nil
}

// selection is some rows with their groups. Its methods return a part of another, in its own memory.
type selection struct{ rows, groups []int32 }

// from keeps the groups from first on.
func (s *selection) from(first int32, all selection) selection {
	s.rows, s.groups = column.Resize(s.rows, len(all.rows)), column.Resize(s.groups, len(all.rows))
	kept := 0
	for i, g := range all.groups {
		s.rows[kept], s.groups[kept] = all.rows[i], g
		kept += int(uint32(first-1-g) >> 31)
	}
	return selection{s.rows[:kept], s.groups[:kept]}
}

// where keeps the rows that pass a filter, which may be nil.
func (s *selection) where(filter *expr.Evaluator, slots []*column.Vector, all selection) (selection, error) {
	if filter == nil || len(all.rows) == 0 {
		return all, nil
	}
	passed, err := filter.Eval(slots, all.rows)
	if err != nil {
		return all, err
	}
	s.rows, s.groups = column.Resize(s.rows, len(all.rows)), column.Resize(s.groups, len(all.rows))
	kept := 0
	for i, null := range (&input{groups: all.groups, args: []*column.Vector{passed}}).nulls(0) {
		s.rows[kept], s.groups[kept] = all.rows[i], all.groups[i]
		kept += int(passed.Bools[i] & (null ^ 1))
	}
	return selection{s.rows[:kept], s.groups[:kept]}, nil
}
