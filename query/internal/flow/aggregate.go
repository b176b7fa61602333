package flow

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/order"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Groupings returns an aggregate without grouping sets for each set of one.
func Groupings(a *plan.Aggregate) []*plan.Aggregate {
	if a.Sets == nil {
		return []*plan.Aggregate{a}
	}
	groupings := make([]*plan.Aggregate, len(a.Sets))
	for i, set := range a.Sets {
		groupings[i] = &plan.Aggregate{Input: a.Input, Calls: a.Calls}
		for place, key := range a.Keys {
			if slices.Contains(set, place) {
				groupings[i].Keys = append(groupings[i].Keys, key)
			}
		}
	}
	return groupings
}

// joinSets returns the rows of an aggregate from those of its groupings.
func (t *Tree) joinSets(a *plan.Aggregate, parts []*relation) *relation {
	if a.Sets == nil {
		return parts[0]
	}
	for set, part := range parts {
		for _, key := range a.Keys {
			if part.Values[key.Slot] == nil {
				part.Values[key.Slot] = new(column.Vector)
				part.Values[key.Slot].FillNulls(key.Value.Type, len(part.rows))
			}
		}
		part.set(a.Set, &column.Vector{Type: column.Int, Ints: slices.Repeat([]int64{int64(set)}, len(part.rows))}, nil)
	}
	return t.concatenate(parts, plan.Filled(a))
}

// sampled returns the rows of a sampled aggregate.
func (t *Tree) sampled(a *plan.Aggregate) *relation {
	var parts []*relation
	for set, grouping := range Groupings(a) {
		groups := t.groups[a][set]
		r := t.newRelation(groups.Count)
		for i, key := range grouping.Keys {
			r.set(key.Slot, groups.Keys[i], nil)
		}
		for i, call := range a.Calls {
			r.set(call.Slot, groups.Values[i], groups.Cells[i])
		}
		for i, doubt := range groups.Unseen {
			if doubt != nil {
				r.rows[i] = row{pending: []*intervals.Quantity{doubt}, unseen: true}
			}
		}
		if r.origin = (&origin{grouping, groups.Missing}); groups.Missing != nil {
			r.missing = []Missing{groups.Missing}
		}
		parts = append(parts, r)
	}
	return t.joinSets(a, parts)
}

func (t *Tree) aggregate(ctx context.Context, r *relation, a *plan.Aggregate) (*relation, error) {
	var parts []*relation
	for _, grouping := range Groupings(a) {
		part, err := t.regroup(ctx, r, grouping)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return t.joinSets(a, parts), nil
}

// groupRows lists the rows that agree on some exact slots, in the order of their values.
func (r *relation) groupRows(ctx context.Context, keys []*expr.Node) ([][]int32, error) {
	if len(keys) == 0 {
		return [][]int32{r.all()}, nil
	}
	table, vectors := group.NewTable(expr.Types(keys)), make([]*column.Vector, len(keys))
	for i, key := range keys {
		vectors[i] = r.Values[key.Slot]
	}
	groupOf := table.Assign(vectors, len(r.rows))
	members := make([][]int32, table.Len())
	for row, g := range groupOf {
		members[g] = append(members[g], int32(row))
	}
	sorted, err := SortByKeys(ctx, table.Keys, table.Len())
	return pickFrom(members, sorted), err
}

// SortByKeys returns the order in which an aggregate lists its groups.
func SortByKeys(ctx context.Context, keys []*column.Vector, groups int) ([]int32, error) {
	columns := make([]order.Key, len(keys))
	for i, key := range keys {
		columns[i].Vector = key
	}
	return order.Sort(ctx, columns, groups, -1)
}

// regroup aggregates rows that hold estimates, or that estimates have chosen.
func (t *Tree) regroup(ctx context.Context, r *relation, a *plan.Aggregate) (*relation, error) {
	keys, err := t.computeAll(ctx, r, plan.ValuesOf(a.Keys))
	if err != nil {
		return nil, err
	}
	exactKeys := slices.DeleteFunc(slices.Clone(keys), func(key *expr.Node) bool { return r.estimates(key) })
	members, err := r.groupRows(ctx, exactKeys)
	if err != nil {
		return nil, err
	}
	// An estimate among the keys is harmless only where the other keys tell all rows apart.
	if len(exactKeys) < len(keys) && (len(members) != len(r.rows) || len(a.Calls) > 0) {
		return nil, refuse("rows would be grouped by an estimate")
	}
	out, firsts := t.newRelation(len(members)), make([]int32, len(members))
	for g := 0; len(keys) > 0 && g < len(members); g++ {
		out.rows[g], firsts[g] = r.anyOf(members[g]), members[g][0]
	}
	for i, key := range a.Keys {
		out.set(key.Slot, gather(r.Values[keys[i].Slot], firsts), pickFrom(r.Cells[keys[i].Slot], firsts))
	}
	if len(keys) > 0 {
		out.absorb(r)
	}
	for _, call := range a.Calls {
		if err := t.addCall(ctx, r, out, call, keys, members); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// anyOf returns the row of a group that is there if any of its members is.
func (r *relation) anyOf(members []int32) (own row) {
	if slices.ContainsFunc(members, func(i int32) bool { return r.rows[i].sure() }) {
		return row{}
	}
	var pending []*intervals.Quantity
	for _, i := range members {
		member := r.rows[i]
		pending, member.pending = append(pending, member.pending...), nil
		own.and(&member)
	}
	own.pending, own.absent = pending, !slices.ContainsFunc(members, func(i int32) bool { return !r.rows[i].absent })
	return own
}

func (t *Tree) addCall(ctx context.Context, r, out *relation, call plan.Call, keys []*expr.Node, members [][]int32) error {
	x, err := t.newReducer(ctx, r, call.Call, keys)
	if err != nil {
		return err
	}
	values, err := t.pointValues(ctx, r, x.call, members)
	if err != nil {
		return err
	}
	cells := make([]*intervals.Quantity, len(members))
	for g := 0; err == nil && g < len(members); g++ {
		if err = ctx.Err(); err == nil {
			cells[g], err = x.reduce(members[g], values.Value(g))
		}
	}
	out.set(call.Slot, values, cells)
	return err
}

// pointValues computes a call for each set of rows, as the estimates have them.
func (t *Tree) pointValues(ctx context.Context, r *relation, call aggregate.Call, members [][]int32) (*column.Vector, error) {
	setOf := &column.Vector{Type: column.Int, Ints: make([]int64, len(r.rows))}
	for g, rows := range members {
		for _, i := range rows {
			setOf.Ints[i] = int64(g)
		}
	}
	var keys []*expr.Node
	if len(members) != 1 {
		keys = append(keys, expr.NewSlot(len(r.Values), column.Int))
	}
	grouper := aggregate.NewGrouper(keys, []aggregate.Call{call}, 1, t.budget)
	defer grouper.Release()
	if err := grouper.Add(0, append(slices.Clip(r.Values), setOf), r.present(), 0); err != nil {
		return nil, err
	}
	columns, groups, err := grouper.Finish(ctx)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return columns[0], nil
	}
	rows := slices.Repeat([]int32{-1}, len(members))
	for row, g := range columns[0].Ints[:groups] {
		rows[g] = int32(row)
	}
	return gather(columns[1], rows), nil
}
