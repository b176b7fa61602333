package exact

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// ErrWideSum says that a sum typed int does not fit 64 bits: bind it as a float and run again.
var ErrWideSum = aggregate.ErrWideSum

// Aggregator computes a query's groups from pieces of its driver.
type Aggregator struct {
	// RowsRead counts the driver's rows so far.
	RowsRead int64

	plan    *join.Plan
	grouper *aggregate.Grouper
	lines   []*join.Pipeline
	pieces  int
}

// NewAggregator returns an aggregator that leaves out the groups with skip's keys, if any.
func NewAggregator(p *join.Plan, workers int, budget *memory.Budget, skip *output.Groups) *Aggregator {
	q := p.Query
	calls := slices.Clip(q.Aggregates)
	for _, call := range q.Aggregates {
		if spelt, ok := call.Spelt(); ok {
			calls = append(calls, spelt)
		}
	}
	grouper := aggregate.NewGrouper(q.Keys, calls, workers, budget)
	if skip != nil && len(q.Keys) > 0 {
		grouper.Skip(skip.Slots[:len(q.Keys)], skip.Count)
	}
	return &Aggregator{plan: p, grouper: grouper, lines: make([]*join.Pipeline, workers)}
}

// Add reads pieces.
func (a *Aggregator) Add(ctx context.Context, pieces []scan.Piece) error {
	defer func() { a.pieces += len(pieces) }()
	if a.onlyExtremes() {
		return a.addExtremes(ctx, pieces)
	}
	rows := scan.Rows(pieces...)
	a.RowsRead += rows
	return scan.Parallel(ctx, len(a.lines), len(pieces), func(worker, i int) error { return a.read(ctx, worker, rows, &pieces[i], i) })
}

func (a *Aggregator) read(ctx context.Context, worker int, rows int64, piece *scan.Piece, place int) error {
	if a.lines[worker] == nil {
		a.lines[worker] = a.plan.NewPipeline(a.plan.Query.Needs(), rows)
	}
	return a.lines[worker].Run(ctx, piece, func(batch join.Batch) error {
		return a.grouper.Add(worker, batch.Slots, batch.Rows, int64(a.pieces+place))
	})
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
	rows, read := scan.Rows(pieces...), make([]bool, len(pieces))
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
			best := a.grouper.Best(i)
			if beat := sign * best.Number(); !best.Null && promise.Best <= beat && math.Abs(beat) < 1<<53 {
				break
			}
			if p := promise.Piece; !read[p] {
				read[p], a.RowsRead = true, a.RowsRead+scan.Rows(pieces[p])
				if err := cmp.Or(ctx.Err(), a.read(ctx, 0, rows, &pieces[p], p)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Finish merges the workers' groups.
func (a *Aggregator) Finish() (*output.Groups, error) {
	defer a.grouper.Release()
	columns, count, err := a.grouper.Finish(context.Background())
	if err != nil {
		return nil, err
	}
	q := a.plan.Query
	width := len(q.Keys) + len(q.Aggregates)
	groups, spelt := &output.Groups{Slots: columns[:width:width], Count: count}, columns[width:]
	for i, call := range q.Aggregates {
		if _, ok := call.Spelt(); ok {
			setDigits(groups, len(q.Keys)+i, spelt[0])
			spelt = spelt[1:]
		}
	}
	return groups, nil
}

func setDigits(groups *output.Groups, slot int, digits *column.Vector) {
	for g := range groups.Count {
		if value := digits.Value(g); !value.Null {
			groups.SetDigits(g, slot, value.Text)
		}
	}
}
