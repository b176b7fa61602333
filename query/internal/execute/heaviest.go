package execute

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

func countsRows(call plan.Call) bool {
	return call.Func == aggregate.Count && len(call.Args) == 0 && call.Filter == nil
}

// withHeaviest returns a statement in which each ranking of a key by its rows reads
// the stored lists of the heaviest values, wherever those prove its exact answer.
func (e *Execution) withHeaviest(ctx context.Context, s *plan.Statement) (_ *plan.Statement, err error) {
	replaced := false
	var visit func(plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node {
		if limit, ok := n.(*plan.Limit); ok && err == nil {
			var listed plan.Node
			if listed, err = e.fromHeaviest(ctx, limit); listed != nil {
				replaced = true
				return listed
			}
		}
		return plan.MapInputs(n, visit)
	}
	if !slices.ContainsFunc(plan.Scans(s.Root), func(scan *plan.Scan) bool { return len(scan.Table.Keys) > 0 }) {
		return s, nil
	}
	root := visit(s.Root)
	if err != nil || !replaced {
		return s, err
	}
	e.Report.Add(operator.Report{Source: operator.FromStatistics})
	return s.Mapped(root, nil), nil
}

// fromHeaviest returns a limit over the listed values in place of its aggregate, or nil.
func (e *Execution) fromHeaviest(ctx context.Context, limit *plan.Limit) (plan.Node, error) {
	sort, ok := limit.Input.(*plan.Sort)
	if !ok || limit.Count < 1 || limit.Count+limit.Offset < 1 || len(sort.Keys) == 0 {
		return nil, nil
	}
	a, ok := sort.Input.(*plan.Aggregate)
	if !ok || a.Sets != nil || len(a.Keys) != 1 || len(a.Calls) != 1 || !countsRows(a.Calls[0]) {
		return nil, nil
	}
	from, ok := a.Input.(*plan.Scan)
	key, first := a.Keys[0].Value, sort.Keys[0]
	if !ok || from.Sample != nil || key.Op != expr.Slot || key.Type == column.Float ||
		!first.Descending || first.Value.Op != expr.Slot || first.Value.Slot != a.Calls[0].Slot {
		return nil, nil
	}
	table := e.Snapshot.Table(from.Table.Name)
	place := table.KeyOf(key.Slot - from.Offset)
	if place < 0 {
		return nil, nil
	}
	values, counts, err := leaders(ctx, table, place, key.Type, limit.Count+limit.Offset)
	if values == nil {
		return nil, err
	}
	sorted, err := flow.SortByKeys(ctx, []*column.Vector{values}, values.Len())
	if err != nil {
		return nil, err
	}
	listed := &plan.Values{Slots: []int{a.Keys[0].Slot, a.Calls[0].Slot}, Vectors: []*column.Vector{{}, {}}, Rows: len(sorted)}
	listed.Vectors[0].Gather(values, sorted)
	listed.Vectors[1].Gather(counts, sorted)
	return &plan.Limit{Input: &plan.Sort{Input: listed, Keys: sort.Keys}, Count: limit.Count, Offset: limit.Offset}, nil
}

// leaders returns the values of a key in the first so many places, with all that tie for the last,
// and their exact numbers of rows. It returns nil unless the lists prove that no other value has as many.
func leaders(ctx context.Context, table *scan.Table, key int, of column.Type, places int64) (values, counts *column.Vector, _ error) {
	var unlisted int64
	for _, segment := range table.Segments {
		unlisted += segment.Keys[key].Unlisted
	}
	// A value has its listed rows, and up to unknown more in the segments that do not list it.
	var listed, unknown []int64
	all := group.NewTable([]column.Type{of})
	err := table.Heaviest(ctx, key, func(values *column.Vector, rows []int64, unlistedHere int64) {
		for i, g := range all.Assign([]*column.Vector{values}, len(rows)) {
			for int(g) >= len(listed) {
				listed, unknown = append(listed, 0), append(unknown, unlisted)
			}
			listed[g], unknown[g] = listed[g]+rows[i], unknown[g]-unlistedHere
		}
	})
	least := int64(1)
	if places <= int64(len(listed)) {
		least = slices.Sorted(slices.Values(listed))[int64(len(listed))-places]
	}
	if err != nil || unlisted >= least || len(listed) == 0 {
		return nil, nil, err
	}
	values, counts = &column.Vector{Type: of}, &column.Vector{Type: column.Int}
	for g, rows := range listed {
		switch {
		case rows+unknown[g] < least:
		case unknown[g] > 0:
			return nil, nil, nil
		default:
			values.Append(all.Keys[0].Value(g))
			counts.Ints = append(counts.Ints, rows)
		}
	}
	return values, counts, nil
}
