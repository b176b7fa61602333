package sampler

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Split is an aggregate over a tree that splits by a key, with bounds on what one value can bring it.
type Split struct {
	// Aggregate has the answer of the one that was asked for. Its tree may fill more slots, which Types has.
	Aggregate *plan.Aggregate
	Types     plan.Types
	// Key names the key in the first table.
	Key string

	slot    int // with the key's value
	tables  []keyedTable
	columns Columns
	// mostRows bounds the rows of one value in one group.
	mostRows float64
	// undecided says that some values, or NULL, have rows that no sample by hash keeps.
	undecided bool
}

// keyedTable is one table of a tree, and how far its sample has been read.
type keyedTable struct {
	scan.KeySample
	scan *plan.Scan
}

// SplitOf returns how an aggregate's input splits by a key, or nil where it does not, or the sample of that could not serve a call.
func SplitOf(a *plan.Aggregate) *plan.ByKey {
	var counted []int
	for _, call := range a.Calls {
		if CountsValues(call.Call) {
			counted = append(counted, call.Args[0].Slot)
		}
	}
	by := plan.SplitByKey(a.Input, counted...)
	if by == nil || countsKey(a, by) {
		return by
	}
	for _, call := range a.Calls {
		e := call.Estimator()
		if spells := call.Func == aggregate.Sum && call.Type == column.String; !spells && (e == nil || e.Kind == aggregate.Least || e.Kind == aggregate.Greatest) {
			return nil
		}
	}
	return by
}

// CountsValues reports whether a call is count(DISTINCT column).
func CountsValues(call aggregate.Call) bool {
	return call.Func == aggregate.Count && call.Distinct && len(call.Args) == 1 && call.Args[0].Op == expr.Slot
}

// countsKey reports whether an aggregate does nothing but count the key's values.
func countsKey(a *plan.Aggregate, by *plan.ByKey) bool {
	return !slices.ContainsFunc(a.Calls, func(call plan.Call) bool {
		return !CountsValues(call.Call) || call.Filter != nil || !by.Is(call.Args[0])
	})
}

// NewSplit reads the catalog for one grouping of an aggregate.
func NewSplit(ctx context.Context, snapshot *scan.Snapshot, types plan.Types, a *plan.Aggregate, by *plan.ByKey) (_ *Split, err error) {
	s := &Split{Aggregate: a, Types: slices.Clip(types), slot: by.Slots.List()[0]}
	if countsKey(a, by) {
		s.countGroups()
	}
	s.columns.limits = slices.Repeat([]expr.Range{scan.Unbounded}, len(s.Types))
	s.columns.centres = s.columns.limits
	b := bounder{Split: s, snapshot: snapshot, by: by}
	plan.Walk(s.Aggregate, func(n plan.Node) { b.read.AddRead(plan.Expressions(n)...) })
	if s.mostRows, err = b.rows(ctx, s.Aggregate.Input, nil); err != nil {
		return nil, err
	}
	if inner, ok := unfiltered(s.Aggregate.Input).(*plan.Aggregate); ok && !slices.ContainsFunc(inner.Keys, func(key plan.Assignment) bool {
		return key.Slot != s.slot && !slices.ContainsFunc(plan.ValuesOf(s.Aggregate.Keys), key.Read().Same)
	}) {
		s.mostRows = 1
	}
	first := s.tables[0].scan
	s.Key = first.Table.Keys[by.Keys[first]]
	return s, nil
}

func unfiltered(n plan.Node) plan.Node {
	if filter, ok := n.(*plan.Filter); ok {
		return unfiltered(filter.Input)
	}
	return n
}

// countGroups turns counts of the key's values into counts of the groups of an inner aggregate.
func (s *Split) countGroups() {
	inner := &plan.Aggregate{Input: s.Aggregate.Input}
	group := func(value *expr.Node) *expr.Node {
		inner.Keys = append(inner.Keys, plan.Assignment{Slot: s.Types.Add(value.Type), Value: value})
		return inner.Keys[len(inner.Keys)-1].Read()
	}
	outer, value := &plan.Aggregate{Input: inner}, group(s.Types.Read(s.slot))
	for _, key := range s.Aggregate.Keys {
		outer.Keys = append(outer.Keys, plan.Assignment{Slot: key.Slot, Value: group(key.Value)})
	}
	for _, call := range s.Aggregate.Calls {
		call.Distinct, call.Args = false, []*expr.Node{value}
		outer.Calls = append(outer.Calls, call)
	}
	s.Aggregate, s.slot = outer, value.Slot
}

// Shape is an intervals.Shape.
func (s *Split) Shape(n *expr.Node) (limits expr.Range, centre float64) { return s.columns.Shape(n) }

// bounder finds a split's tables, and the limits of its slots.
type bounder struct {
	*Split
	snapshot *scan.Snapshot
	by       *plan.ByKey
	read     plan.Set
}

// rows bounds the rows that a tree has for one value. filter is the conditions that stand right above it.
func (b bounder) rows(ctx context.Context, n plan.Node, filter []*expr.Node) (rows float64, err error) {
	limits := b.columns.limits
	switch n := n.(type) {
	case *plan.Scan:
		return b.table(ctx, n, filter)
	case *plan.Filter:
		rows, err = b.rows(ctx, n.Input, slices.Concat(n.Conditions, filter))
		expr.Narrow(expr.All(n.Conditions), limits)
		return rows, err
	case *plan.Join:
		if rows, err = b.rows(ctx, n.Left, nil); err != nil {
			return 0, err
		}
		partners, err := b.rows(ctx, n.Right, nil)
		if n.Kind.Pairs() && n.Kind != plan.Single {
			rows *= partners
		}
		return rows, err
	}
	if rows, err = b.rows(ctx, plan.Inputs(n)[0], nil); err != nil {
		return 0, err
	}
	switch n := n.(type) {
	case *plan.Project:
		for _, a := range n.Computed {
			limits[a.Slot] = a.Value.Range(limits)
		}
	case *plan.Window:
		for _, call := range n.Calls {
			if call.Aggregate != nil {
				limits[call.Slot] = resultRange(*call.Aggregate, rows, limits)
			} else if call.Func == plan.RowNumber || call.Func == plan.Rank || call.Func == plan.DenseRank {
				limits[call.Slot] = expr.Range{Low: 1, High: rows}
			}
		}
	case *plan.Aggregate:
		for _, key := range n.Keys {
			limits[key.Slot] = key.Value.Range(limits)
		}
		for _, call := range n.Calls {
			limits[call.Slot] = resultRange(call.Call, rows, limits)
		}
		if len(n.Keys) == 1 {
			rows = 1
		}
	}
	return rows, nil
}

// resultRange bounds an aggregate over at most so many rows.
func resultRange(call aggregate.Call, rows float64, limits []expr.Range) expr.Range {
	if call.Func == aggregate.Count {
		return expr.Range{High: rows}
	}
	values := call.Args[0].Range(limits)
	switch e := call.Estimator(); {
	case call.Type == column.String:
	case call.Func == aggregate.Sum:
		return expr.Range{Low: min(values.Low, rows*values.Low), High: max(values.High, rows*values.High)}
	case call.Func == aggregate.Min || call.Func == aggregate.Max:
		return values
	case e != nil && e.Limits != nil:
		return e.Limits(values)
	}
	return scan.Unbounded
}

func (b bounder) table(ctx context.Context, n *plan.Scan, filter []*expr.Node) (rows float64, _ error) {
	table, key := b.snapshot.Table(n.Table.Name), b.by.Keys[n]
	alone := join.Plan{Query: &join.Block{Types: b.Types}, Driver: &join.Table{Table: table, Offset: n.Offset}, Filter: filter}
	bounds := alone.Bounds()
	sample := table.KeySample(key, bounds)
	if expr.All(filter).Rejects(n.Offset + column.Find(table.Columns, table.Keys[key])) {
		sample.Nulls = 0
	}
	b.tables, b.undecided = append(b.tables, keyedTable{sample, n}), b.undecided || sample.Capped || sample.Nulls > 0
	uniform, err := table.FamilyWithin(ctx, 0, bounds)
	if err != nil {
		return 0, err
	}
	for _, slot := range b.read.Within(plan.Slots(n)).List() {
		ranges, err := uniform.Ranges(ctx, slot-n.Offset)
		if err != nil {
			return 0, err
		}
		b.columns.limits[slot] = scan.Empty
		for _, values := range ranges {
			b.columns.limits[slot] = union(b.columns.limits[slot], values)
		}
	}
	return float64(max(sample.Most, sample.Nulls, 1)), nil
}
