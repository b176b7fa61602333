package exact

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// ErrWideSum says that a sum typed int does not fit 64 bits: bind it as a float and run again.
var ErrWideSum = errors.New("a sum does not fit 64 bits")

// Aggregator computes a query's groups from pieces of its driver.
type Aggregator struct {
	// RowsRead counts the driver's rows so far.
	RowsRead int64

	plan    *join.Plan
	budget  *memory.Budget
	skip    *output.Groups
	workers []*worker
}

type worker struct {
	line    *join.Pipeline
	account memory.Account
	keys    expr.Evaluators
	groups  *group.Table
	skipped int32 // groups below this are not wanted
	args    []expr.Evaluators
	filters []*expr.Evaluator
	states  []state

	wanted, filtered selection
}

// selection is some rows with their groups.
type selection struct{ rows, groups []int32 }

// NewAggregator returns an aggregator that leaves out the groups with skip's keys, if any.
func NewAggregator(p *join.Plan, workers int, budget *memory.Budget, skip *output.Groups) *Aggregator {
	return &Aggregator{plan: p, budget: budget, skip: skip, workers: make([]*worker, workers)}
}

func (a *Aggregator) worker(i int, rows int64) *worker {
	if a.workers[i] != nil {
		return a.workers[i]
	}
	q := a.plan.Query
	w := &worker{
		line: a.plan.NewPipeline(q.Needs(), rows), account: a.budget.Open("its groups"),
		keys: expr.NewEvaluators(q.Keys), groups: group.NewTable(expr.Types(q.Keys)), filters: make([]*expr.Evaluator, len(q.Aggregates)),
	}
	for i, call := range q.Aggregates {
		w.args, w.states = append(w.args, expr.NewEvaluators(call.Args)), append(w.states, newState(call))
		if call.Filter != nil {
			w.filters[i] = expr.NewEvaluator(call.Filter)
		}
	}
	if len(q.Keys) == 0 {
		w.groups.Assign(nil, 1)
	} else if a.skip != nil {
		w.groups.Assign(a.skip.Slots[:len(q.Keys)], a.skip.Count)
		w.skipped = int32(w.groups.Len())
	}
	w.grow()
	a.workers[i] = w
	return w
}

func (w *worker) grow() {
	for _, s := range w.states {
		s.grow(w.groups.Len())
	}
}

// Add reads pieces.
func (a *Aggregator) Add(ctx context.Context, pieces []scan.Piece) error {
	if a.onlyExtremes() {
		return a.addExtremes(ctx, pieces)
	}
	rows := scan.Rows(pieces...)
	a.RowsRead += rows
	return scan.Parallel(ctx, len(a.workers), len(pieces), func(i, piece int) error {
		w := a.worker(i, rows)
		return w.line.Run(ctx, &pieces[piece], w.add)
	})
}

func (w *worker) add(batch join.Batch) error {
	keys, err := w.keys.Eval(batch.Slots, batch.Rows)
	if err != nil {
		return err
	}
	all := selection{batch.Rows, w.groups.Assign(keys, len(batch.Rows))}
	w.grow()
	if w.skipped > 0 {
		w.wanted.reset(len(all.rows))
		kept := 0
		for i, g := range all.groups {
			w.wanted.rows[kept], w.wanted.groups[kept] = all.rows[i], g
			kept += int(uint32(w.skipped-1-g) >> 31)
		}
		all = selection{w.wanted.rows[:kept], w.wanted.groups[:kept]}
	}
	held := w.groups.Bytes()
	for i, s := range w.states {
		part, err := w.filtered.where(w.filters[i], batch.Slots, all)
		if err != nil {
			return err
		}
		if len(part.rows) > 0 {
			args, err := w.args[i].Eval(batch.Slots, part.rows)
			if err != nil {
				return err
			}
			s.add(input{part.groups, args, len(keys) == 0})
		}
		held += s.bytes()
	}
	return w.account.Hold(held)
}

func (s *selection) reset(n int) {
	s.rows, s.groups = slices.Grow(s.rows[:0], n)[:n], slices.Grow(s.groups[:0], n)[:n]
}

// where returns the part of a selection that passes a filter, which may be nil, in s's memory.
func (s *selection) where(filter *expr.Evaluator, slots []*column.Vector, all selection) (selection, error) {
	if filter == nil || len(all.rows) == 0 {
		return all, nil
	}
	passed, err := filter.Eval(slots, all.rows)
	if err != nil {
		return all, err
	}
	s.reset(len(all.rows))
	kept := 0
	for i, null := range (input{groups: all.groups, args: []*column.Vector{passed}}).nulls(0) {
		s.rows[kept], s.groups[kept] = all.rows[i], all.groups[i]
		kept += int(passed.Bools[i] & (null ^ 1))
	}
	return selection{s.rows[:kept], s.groups[:kept]}, nil
}

// onlyExtremes reports whether guideposts can show that a block changes nothing.
func (a *Aggregator) onlyExtremes() bool {
	q := a.plan.Query
	return len(q.Keys) == 0 && len(q.Aggregates) > 0 && !slices.ContainsFunc(q.Aggregates, func(g aggregate.Call) bool {
		return g.Func != aggregate.Min && g.Func != aggregate.Max || g.Args[0].Op != expr.Slot || !a.plan.Driver.Has(g.Args[0].Slot) || g.Type == column.String
	})
}

// addExtremes reads, for each MIN or MAX, the most promising blocks until none left can beat it.
func (a *Aggregator) addExtremes(ctx context.Context, pieces []scan.Piece) error {
	w, read := a.worker(0, scan.Rows(pieces...)), make([]bool, len(pieces))
	for i, call := range a.plan.Query.Aggregates {
		sign := 1.0
		if call.Func == aggregate.Min {
			sign = -1
		}
		promises, err := output.Promises(ctx, pieces, call.Args[0].Slot-a.plan.Driver.Offset, sign > 0)
		if err != nil {
			return err
		}
		for _, promise := range promises {
			best := w.states[i].value(0)
			if beat := sign * best.Number(); !best.Null && promise.Best <= beat && math.Abs(beat) < 1<<53 {
				break
			}
			if p := promise.Piece; !read[p] {
				read[p], a.RowsRead = true, a.RowsRead+scan.Rows(pieces[p])
				if err := cmp.Or(ctx.Err(), w.line.Run(ctx, &pieces[p], w.add)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Finish merges the workers' groups.
func (a *Aggregator) Finish() (*output.Groups, error) {
	all := a.worker(0, 0)
	for _, w := range a.workers[1:] {
		if w == nil {
			continue
		}
		to := all.groups.Assign(w.groups.Keys, w.groups.Len())
		all.grow()
		for i, s := range all.states {
			s.merge(w.states[i], to)
		}
	}
	groups := &output.Groups{Count: all.groups.Len() - int(all.skipped)}
	for _, keys := range all.groups.Keys {
		groups.Slots = append(groups.Slots, new(keys.Slice(int(all.skipped), keys.Len())))
	}
	for i, s := range all.states {
		if err := appendValues(groups, s, a.plan.Query.Aggregates[i], int(all.skipped)); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// appendValues adds a slot with a state's values, from the given group on.
func appendValues(groups *output.Groups, s state, a aggregate.Call, from int) error {
	values := &column.Vector{Type: a.Type}
	for g := range groups.Count {
		values.Append(s.value(from + g))
	}
	if d, ok := s.(*distinct); ok {
		s = d.inner
	}
	if sums, ok := s.(*intSums); ok && a.Func == aggregate.Sum {
		for g, sum := range sums.groups[from:] {
			if a.Type == column.Float && sum.count > 0 {
				groups.SetDigits(g, len(groups.Slots), sum.big().String())
			} else if !sum.fits() {
				return ErrWideSum
			}
		}
	}
	groups.Slots = append(groups.Slots, values)
	return nil
}
