package flow

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/strata/estimate"
)

// relation is an operator's rows: all that the true answer may have, as far as the sample has shown them.
type relation struct {
	intervals.Table
	rows []row

	// missing lists the samples whose missing groups may have rows here.
	missing []Missing
	// origin is set while each row is one group of one sample, and no estimate has chosen among them.
	origin *origin
	// decisions counts the intervals by which rows were kept, dropped or placed.
	decisions int
	// partial says that an estimate has dropped a row, which may be a true one.
	partial bool

	// order is the keys that the rows are sorted by, as slots.
	order []plan.SortKey
	// ranks has the first of those for the rows that could be shown, the greatest coming first,
	// where that is an estimate. places is how many of them are shown.
	ranks  []estimate.Interval
	places int
}

// origin is the sampled aggregate that a relation's rows are groups of.
type origin struct {
	*plan.Aggregate
	Missing
}

// row says how sure a row is to be there.
type row struct {
	// pending are the values that must meet the bound for the row to stand where it does.
	pending []*intervals.Quantity
	// absent says that the estimates drop the row, though their intervals do not.
	absent bool
	// undecided says that a condition or a limit is too close to call, and called that a condition is.
	undecided, called bool
	// unseen says that the row rests on a group that may not exist, or on the absence of one that may.
	unseen bool
}

func (r *row) sure() bool { return !r.undecided && !r.unseen }

func (r *row) require(values ...*intervals.Quantity) {
	r.pending = append(slices.Clip(r.pending), values...)
}

// and makes a row depend on another too.
func (r *row) and(other *row) {
	r.require(other.pending...)
	r.absent, r.undecided, r.called, r.unseen = r.absent || other.absent, r.undecided || other.undecided, r.called || other.called, r.unseen || other.unseen
}

func (t *Tree) newRelation(rows int) *relation {
	return &relation{rows: make([]row, rows), Table: intervals.Table{
		Values: make([]*column.Vector, len(t.types)), Cells: make([][]*intervals.Quantity, len(t.types)),
	}}
}

func (r *relation) all() []int32 { return expr.Rows(0, len(r.rows)) }

// present returns the rows that the estimates keep.
func (r *relation) present() []int32 {
	return slices.DeleteFunc(slices.Clone(r.all()), func(i int32) bool { return r.rows[i].absent })
}

func (r *relation) set(slot int, values *column.Vector, cells []*intervals.Quantity) {
	if more := slot + 1 - len(r.Values); more > 0 {
		r.Values, r.Cells = append(r.Values, make([]*column.Vector, more)...), append(r.Cells, make([][]*intervals.Quantity, more)...)
	}
	if !slices.ContainsFunc(cells, func(q *intervals.Quantity) bool { return q != nil }) {
		cells = nil
	}
	r.Values[slot], r.Cells[slot] = values, cells
}

// cell returns the quantity of an estimated value, or nil.
func (r *relation) cell(slot int, row int32) *intervals.Quantity {
	if r.Cells[slot] == nil {
		return nil
	}
	return r.Cells[slot][row]
}

// estimates reports whether any of some expressions, which may be nil, reads an estimate.
func (r *relation) estimates(nodes ...*expr.Node) bool {
	return slices.ContainsFunc(nodes, func(n *expr.Node) bool {
		return n != nil && (n.Op == expr.Slot && r.Cells[n.Slot] != nil || r.estimates(n.Args...))
	})
}

func (r *relation) bytes() (bytes int64) {
	for slot, values := range r.Values {
		if values != nil {
			bytes += values.Bytes() + cellBytes*int64(len(r.Cells[slot]))
		}
	}
	return bytes + 32*int64(len(r.rows))
}

// gather returns some rows of a vector, with NULL for -1.
func gather(from *column.Vector, rows []int32) *column.Vector {
	to := &column.Vector{Type: from.Type}
	if slices.Contains(rows, -1) {
		padded := &column.Vector{Type: from.Type}
		padded.Append(column.Value{Null: true})
		padded.AppendRows(from, expr.Rows(0, from.Len()))
		from, rows = padded, slices.Clone(rows)
		for i := range rows {
			rows[i]++
		}
	}
	to.AppendRows(from, rows)
	return to
}

// pickFrom returns some elements of a list, which may be nil, with the zero value for -1.
func pickFrom[T any](list []T, rows []int32) []T {
	if list == nil {
		return nil
	}
	picked := make([]T, len(rows))
	for i, row := range rows {
		if row >= 0 {
			picked[i] = list[row]
		}
	}
	return picked
}

// pick returns a relation of some rows, where -1 is a row of NULLs.
func (r *relation) pick(rows []int32) *relation {
	picked := *r
	picked.rows, picked.Values, picked.Cells = pickFrom(r.rows, rows), slices.Clone(r.Values), slices.Clone(r.Cells)
	for slot, values := range r.Values {
		if values != nil {
			picked.set(slot, gather(values, rows), pickFrom(r.Cells[slot], rows))
		}
	}
	return &picked
}

// absorb takes over what another relation, whose rows went into this one's, leaves open.
func (r *relation) absorb(other *relation) {
	r.missing, r.decisions, r.partial = slices.Concat(r.missing, other.missing), r.decisions+other.decisions, r.partial || other.partial
}

// concatenate returns the rows of each part in turn, with these slots.
func (t *Tree) concatenate(parts []*relation, slots []int) *relation {
	all := t.newRelation(0)
	for _, part := range parts {
		all.rows = append(all.rows, part.rows...)
		all.absorb(part)
	}
	for _, slot := range slots {
		values, cells := &column.Vector{Type: t.types[slot]}, make([]*intervals.Quantity, len(all.rows))
		for _, part := range parts {
			copy(cells[values.Len():], part.Cells[slot])
			values.AppendRows(part.Values[slot], part.all())
		}
		all.set(slot, values, cells)
	}
	return all
}

// incomplete returns what a value over all of a relation's rows lacks, or nil where none can be missing.
func (t *Tree) incomplete(ctx context.Context, r *relation) (all *intervals.Quantity, err error) {
	for _, missing := range r.missing {
		doubt, known := t.doubts[missing]
		if !known {
			if doubt, err = missing.Doubt(ctx); err != nil {
				return nil, err
			}
			t.doubts[missing] = doubt
		}
		if doubt != nil && all != nil {
			all.RestOn(doubt)
		} else if doubt != nil {
			all = new(*doubt)
		}
	}
	return all, nil
}

// unknown returns a value that could be anything until some others are known better.
func unknown(t column.Type, causes ...*intervals.Quantity) *intervals.Quantity {
	q := intervals.Unknown(intervals.Trusted)
	q.RestOn(causes...)
	q.Type, q.Separate = t, 0
	return &q
}
