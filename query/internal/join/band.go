package join

import (
	"context"
	"slices"
	"sort"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/order"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// band spares a join without keys most pairs, where its conditions compare the two sides, as in
// "day BETWEEN first AND last". The table's rows are sorted, so that a row's candidates are one
// run of them. The conditions are still checked on those.
type band struct {
	rows []int32
	// atMost and atLeast are nil where there is no such condition.
	atMost, atLeast *limit
}

// limit says that a value of the table is at most, or at least, one of the probing row.
type limit struct {
	build, probe *expr.Node
	values       order.Key // of build, by row
	// greatest has, for each place in the band, the row with the greatest value up to there, or -1.
	greatest []int32
}

// A table with fewer rows than this is not worth sorting.
const leastBandRows = 16

// limits finds the first condition of either kind.
func (s *Step) limits() (atMost, atLeast *limit) {
	conditions, own := s.Residual, s.Table.Slots
	if s.Table.Kind == plan.Inner {
		conditions = s.After
	}
	for _, c := range slices.Backward(conditions) {
		less := c.Op == expr.Less || c.Op == expr.LessEqual
		if !less && c.Op != expr.Greater && c.Op != expr.GreaterEqual || c.Args[0].Type != c.Args[1].Type {
			continue
		}
		found := &limit{build: c.Args[0], probe: c.Args[1]}
		if own.Touches(found.probe) {
			found.build, found.probe, less = found.probe, found.build, !less
		}
		switch {
		case !own.Touches(found.build) || !own.Covers(found.build) || own.Touches(found.probe):
		case less:
			atMost = found
		default:
			atLeast = found
		}
	}
	return atMost, atLeast
}

// newBand returns nil where a step has no use for one.
func newBand(ctx context.Context, step *Step, from *side) (*band, error) {
	b := new(band)
	if b.atMost, b.atLeast = step.limits(); len(step.Probe) > 0 || from.count < leastBandRows || b.atMost == nil && b.atLeast == nil {
		return nil, nil
	}
	slots := append(make([]*column.Vector, step.Table.Offset), from.vectors...)
	var sorted order.Key
	for _, l := range []*limit{b.atLeast, b.atMost} {
		if l == nil {
			continue
		}
		var err error
		if l.values.Vector, err = expr.NewEvaluator(l.build).Eval(slots, expr.Rows(0, from.count)); err != nil {
			return nil, nil // another condition may keep the row at fault from this one
		}
		sorted = l.values
	}
	rows, err := order.Sort(ctx, []order.Key{sorted}, from.count, -1)
	if err != nil {
		return nil, err
	}
	b.rows = slices.DeleteFunc(rows, func(row int32) bool { return sorted.Vector.IsNull(int(row)) })
	for place, best := 0, int32(-1); b.atLeast != nil && place < len(b.rows); place++ {
		if values, row := b.atLeast.values, b.rows[place]; !values.Vector.IsNull(int(row)) && (best < 0 || values.Compare(row, values.Vector, best) > 0) {
			best = row
		}
		b.atLeast.greatest = append(b.atLeast.greatest, best)
	}
	return b, nil
}

// candidates is a band's runs for the rows of one batch.
type candidates struct {
	atMost, atLeast *expr.Evaluator
	runs            [][]int32 // by position; empty without a band
}

// find looks up each row's run. Where a row fails an expression, it leaves all pairs to the conditions.
func (c *candidates) find(b *band, in Batch) {
	c.runs = c.runs[:0]
	if b == nil {
		return
	}
	atMost, mostErr := b.atMost.probed(&c.atMost, in)
	atLeast, leastErr := b.atLeast.probed(&c.atLeast, in)
	for i := range int32(len(in.Rows)) {
		from, to := 0, len(b.rows)
		switch {
		case mostErr != nil || leastErr != nil:
		case atMost != nil && atMost.IsNull(int(i)) || atLeast != nil && atLeast.IsNull(int(i)):
			to = 0
		default:
			if atMost != nil {
				to = sort.Search(to, func(place int) bool { return b.atMost.values.Compare(b.rows[place], atMost, i) > 0 })
			}
			if l := b.atLeast; atLeast != nil {
				from = sort.Search(to, func(place int) bool {
					return l.greatest[place] >= 0 && l.values.Compare(l.greatest[place], atLeast, i) >= 0
				})
			}
		}
		c.runs = append(c.runs, b.rows[from:to])
	}
}

// probed evaluates a limit's probing side, with an evaluator that it makes on first use. A nil limit gives nil.
func (l *limit) probed(evaluator **expr.Evaluator, in Batch) (*column.Vector, error) {
	if l == nil {
		return nil, nil
	}
	if *evaluator == nil {
		*evaluator = expr.NewEvaluator(l.probe)
	}
	return (*evaluator).Eval(in.Slots, in.Rows)
}

// partnersOf returns the rows of a side that may pair with the row at a position, which has this key.
func (s *stage) partnersOf(from *side, position int, key int32) []int32 {
	switch {
	case len(s.candidates.runs) > 0:
		return s.candidates.runs[position]
	case key < 0:
		return nil
	}
	return from.list(key)
}
