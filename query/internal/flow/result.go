package flow

import (
	"context"
	"maps"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Result is a statement's rows as the estimates have them.
type Result struct {
	Rows int
	// Values, Digits and Cells have an entry for each output. Digits and Cells may be nil, and so is an exact cell.
	Values, Digits []*column.Vector
	Cells          [][]*intervals.Quantity
	// Unseen marks the rows that may not exist.
	Unseen []bool
	// Pending are the values, shown or not, that must meet the bound for these rows to stand.
	Pending []*intervals.Quantity
	// Rivals are the same for the rows that only their estimates drop. More rows may drop those for sure first.
	Rivals []*intervals.Quantity

	// Contenders counts the rows that may be in the true answer. CloseCalls counts those that a condition leaves open.
	Contenders, CloseCalls int
	// Contested says that more rows could drop some.
	Contested bool
	// Dropped says that an estimate has dropped a row, which may be a true one.
	Dropped bool
	// Missing lists the samples whose missing groups may have rows.
	Missing []Missing
	// Ranks has the intervals by which the rows that could be shown are ordered, the greatest coming first.
	// Places is how many of them are shown.
	Ranks  []estimate.Interval
	Places int
}

// Evaluate carries the sampled aggregates' groups, one for each of their Groupings, to
// the statement's outputs. Any other aggregate is exact. It returns a *Refusal where more must be,
// or, with mayScan, where that would be quicker.
func (t *Tree) Evaluate(ctx context.Context, groups map[*plan.Aggregate][]*Groups, mayScan bool) (*Result, error) {
	t.groups, t.doubts, t.terms, t.mayScan = groups, map[Missing]*intervals.Quantity{}, 0, mayScan
	if len(groups) != len(t.marked) || slices.ContainsFunc(t.marked, func(a *plan.Aggregate) bool { return groups[a] == nil }) {
		t.mark(slices.Collect(maps.Keys(groups)))
	}
	r, err := t.evaluate(ctx, t.statement.Root)
	if err != nil {
		return nil, err
	}
	result := &Result{Contenders: len(r.rows), Dropped: r.partial, Ranks: r.ranks, Places: r.places}
	shown := r
	if present := r.present(); len(present) < len(r.rows) {
		shown = r.pick(present)
	}
	if err := t.addOutputs(ctx, shown, result); err != nil {
		return nil, blame(ctx, t.statement.Root, err)
	}
	result.Unseen = make([]bool, len(shown.rows))
	for i, own := range shown.rows {
		result.Unseen[i], result.Pending = own.unseen, append(result.Pending, own.pending...)
	}
	for _, own := range r.rows {
		if result.Contested = result.Contested || own.undecided; own.absent {
			result.Rivals = append(result.Rivals, own.pending...)
		}
		if own.called {
			result.CloseCalls++
		}
	}
	result.Missing = slices.DeleteFunc(slices.Clone(r.missing), func(m Missing) bool {
		doubt, asked := t.doubts[m]
		return asked && doubt == nil
	})
	return result, nil
}

func (t *Tree) addOutputs(ctx context.Context, r *relation, result *Result) error {
	result.Rows = len(r.rows)
	for _, output := range t.statement.Outputs {
		value, err := t.compute(ctx, r, output.Node)
		if err != nil {
			return err
		}
		var digits *column.Vector
		if output.Digits != nil {
			spelt, err := t.compute(ctx, r, output.Digits)
			if err != nil {
				return err
			}
			digits = r.Values[spelt.Slot]
		}
		result.Values, result.Digits, result.Cells = append(result.Values, r.Values[value.Slot]), append(result.Digits, digits), append(result.Cells, r.Cells[value.Slot])
	}
	return nil
}
