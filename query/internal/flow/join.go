package flow

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// join pairs rows by their exact columns. A condition on estimates then filters an inner join's pairs.
func (t *Tree) join(ctx context.Context, left, right *relation, n *plan.Join) (*relation, error) {
	var exact, later []*expr.Node
	for _, condition := range n.On {
		if t.uncertain(condition) && (left.estimates(condition) || right.estimates(condition)) {
			later = append(later, condition)
		} else {
			exact = append(exact, condition)
		}
	}
	undecided := func(r *relation) bool {
		return slices.ContainsFunc(r.rows, func(own row) bool { return own.undecided })
	}
	switch {
	case len(later) > 0 && (n.Kind != plan.Inner || len(exact) == 0 && len(left.rows)*len(right.rows) > mostTerms):
		return nil, refuse("rows would be joined by an estimate")
	case t.scanIsQuicker(n.Right, left, n.Left), t.scanIsQuicker(n.Left, right, n.Right):
		return nil, refuse("its estimates would have to be carried through too many exact rows")
	case n.Kind != plan.Inner && undecided(right), n.Kind == plan.Full && undecided(left):
		return nil, refuse("an outer join would rest on rows that estimates choose")
	}
	lefts, rights, found, err := t.pair(ctx, left, right, n, exact)
	if err != nil {
		return nil, err
	}
	joined := left.pick(lefts)
	joined.origin, joined.order, joined.ranks = nil, nil, nil
	if joined.absorb(right); !n.Kind.Pairs() {
		if n.Kind == plan.Mark {
			joined.set(n.Found, found, nil)
		}
		return joined, nil
	}
	partners := right.pick(rights)
	for slot, values := range partners.Values {
		if values != nil {
			joined.set(slot, values, partners.Cells[slot])
		}
	}
	for i := range partners.rows {
		joined.rows[i].and(&partners.rows[i])
	}
	if err := t.doubtNulls(ctx, joined, right, rights); err != nil {
		return nil, err
	}
	if err := t.doubtNulls(ctx, joined, left, lefts); err != nil {
		return nil, err
	}
	// A scalar subquery's one row leaves the other side's rows as they were.
	if n.Kind == plan.Single && len(n.On) == 0 {
		joined.origin, joined.order = left.origin, left.order
	}
	return t.filter(ctx, joined, later)
}

// scanIsQuicker predicts whether one side of a join is computed exactly sooner than its estimates meet the rows of an exact other side.
func (t *Tree) scanIsQuicker(estimated plan.Node, rows *relation, other plan.Node) bool {
	// Over the looks, a row that meets estimates costs about as much as scanning this many. Few rows cost nothing to speak of.
	const rowCost, fewRows = 100, 20_000
	if !t.mayScan || t.holds[other] || len(rows.rows) < fewRows {
		return false
	}
	var scanned int64
	for _, scan := range plan.Scans(estimated) {
		if scan.Table.SamplesOnly || scan.Sample != nil {
			return false
		}
		scanned += scan.Table.Rows()
	}
	return scanned < rowCost*int64(len(rows.rows))
}

// pair returns the row of each side in each joined row, or -1, and a Mark join's flags.
func (t *Tree) pair(ctx context.Context, left, right *relation, n *plan.Join, on []*expr.Node) (lefts, rights []int32, found *column.Vector, _ error) {
	types, read := slices.Clip(t.types), plan.Read(on...).List()
	numbered := func(r *relation) *plan.Values {
		numbers := &column.Vector{Type: column.Int, Ints: make([]int64, len(r.rows))}
		for i := range numbers.Ints {
			numbers.Ints[i] = int64(i)
		}
		values := &plan.Values{Slots: []int{types.Add(column.Int)}, Vectors: []*column.Vector{numbers}, Rows: len(r.rows)}
		for _, slot := range read {
			if r.Values[slot] != nil {
				values.Slots, values.Vectors = append(values.Slots, slot), append(values.Vectors, r.Values[slot])
			}
		}
		return values
	}
	first, second := numbered(left), numbered(right)
	wanted := first.Slots[:1:1]
	if n.Kind.Pairs() {
		wanted = append(wanted, second.Slots[0])
	} else if n.Kind == plan.Mark {
		wanted = append(wanted, n.Found)
	}
	vectors, rows, err := t.exact(ctx, &plan.Join{Kind: n.Kind, Left: first, Right: second, On: on, Found: n.Found}, types, wanted)
	if err != nil {
		return nil, nil, nil, err
	}
	numbers := func(v *column.Vector) []int32 {
		all := slices.Repeat([]int32{-1}, rows)
		for i := range all {
			if !v.IsNull(i) {
				all[i] = int32(v.Ints[i])
			}
		}
		return all
	}
	if n.Kind.Pairs() {
		return numbers(vectors[wanted[0]]), numbers(vectors[wanted[1]]), nil, nil
	}
	return numbers(vectors[wanted[0]]), nil, vectors[wanted[len(wanted)-1]], nil
}

// doubtNulls marks the rows that found no partner in a side which may have more rows than it has shown.
func (t *Tree) doubtNulls(ctx context.Context, joined, side *relation, partners []int32) error {
	if !slices.Contains(partners, -1) {
		return nil
	}
	lacking, err := t.incomplete(ctx, side)
	if err != nil || lacking == nil && side.decisions == 0 {
		return err
	}
	for slot, values := range side.Values {
		if _, may := t.sources[slot]; values == nil || !may {
			continue
		}
		// Without missing groups, the NULL still rests on the estimates that dropped its partner.
		q := &intervals.Quantity{Type: values.Type, Null: true, Estimated: true, Separate: side.decisions}
		if lacking != nil {
			q = unknown(values.Type, lacking)
		}
		cells := append(slices.Clone(joined.Cells[slot]), make([]*intervals.Quantity, len(partners)-len(joined.Cells[slot]))...)
		for i, partner := range partners {
			if partner < 0 {
				cells[i] = q
			}
		}
		joined.set(slot, joined.Values[slot], cells)
	}
	for i, partner := range partners {
		if partner < 0 && lacking != nil {
			joined.rows[i].and(&row{pending: []*intervals.Quantity{lacking}, unseen: true})
		}
	}
	return nil
}
