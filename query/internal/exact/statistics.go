package exact

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/output"
)

// Known reports whether a cover's strata give an aggregate exactly, for each group.
func Known(p *join.Plan, c *cover.Cover, a aggregate.Call) bool {
	if !c.Decided || len(c.Keys) < len(p.Query.Keys) || a.Filter != nil && c.Rewrite(a.Filter) == nil {
		return false
	}
	extreme, total := a.Func == aggregate.Min || a.Func == aggregate.Max, a.Func == aggregate.Sum || a.Func == aggregate.Avg
	if !slices.ContainsFunc(a.Args, func(arg *expr.Node) bool { return c.Rewrite(arg) == nil }) {
		return a.Distinct || extreme || total || a.Func == aggregate.Count
	}
	arg := a.Args[0]
	if a.Distinct || arg.Op != expr.Slot || !p.Driver.Has(arg.Slot) {
		return false
	}
	return a.Func == aggregate.Count || total || extreme && arg.Type != column.String && arg.Type != column.Bool
}

// FromStatistics returns a group for each slice of a cover. An aggregate that is not Known has a nil slot.
func FromStatistics(ctx context.Context, p *join.Plan, c *cover.Cover) (*output.Groups, error) {
	groups := &output.Groups{Slots: slices.Clone(c.Slices.Keys), Count: c.Slices.Len()}
	if len(p.Query.Keys) == 0 {
		groups.Count = 1
	}
	for _, a := range p.Query.Aggregates {
		if !Known(p, c, a) {
			groups.Slots = append(groups.Slots, nil)
			continue
		}
		s := newState(a)
		s.grow(groups.Count)
		if err := addStatistics(ctx, p, c, a, s); err != nil {
			return nil, err
		}
		if err := appendValues(groups, s, a, 0); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

func addStatistics(ctx context.Context, p *join.Plan, c *cover.Cover, a aggregate.Call, s state) error {
	var filter *expr.Evaluator
	if a.Filter != nil {
		filter = expr.NewEvaluator(c.Rewrite(a.Filter))
	}
	// The selection's groups are places in c.Strata here.
	passed, err := new(selection).where(filter, c.Slots, selection{c.Rows, expr.Rows(0, len(c.Rows))})
	if err != nil || len(passed.rows) == 0 {
		return err
	}
	var strata, groups []int32
	for _, place := range passed.groups {
		strata, groups = append(strata, c.Strata[place]), append(groups, c.SliceOf[place])
	}
	var args []*expr.Node
	for _, arg := range a.Args {
		if args = append(args, c.Rewrite(arg)); args[0] == nil {
			return addColumn(ctx, c, arg.Slot-p.Driver.Offset, strata, groups, s)
		}
	}
	values, err := expr.NewEvaluators(args).Eval(c.Slots, passed.rows)
	if err != nil {
		return err
	}
	in := input{groups: groups, args: values}
	for i, null := range in.nulls(0) {
		rows := c.Family.Sizes[strata[i]] * int64(null^1)
		switch s := s.(type) {
		case *counts:
			s.rows[groups[i]] += rows
		case totals:
			s.addTimes(groups[i], values[0].Value(i), rows)
		default:
			s.add(in) // how often a value stands does not matter
			return nil
		}
	}
	return nil
}

// addColumn adds the statistics of one of the driver's columns.
func addColumn(ctx context.Context, c *cover.Cover, col int, strata, groups []int32, s state) error {
	field := c.Family.Table.Columns[col]
	if e, ok := s.(*extremes); ok {
		values, err := c.Family.Column(ctx, catalog.Statistic(e.Func).Of(field.Name), field.Type)
		for i := 0; err == nil && i < len(strata); i++ {
			e.offer(groups[i], values.Value(int(strata[i])))
		}
		return err
	}
	present, err := c.Family.Column(ctx, catalog.Count.Of(field.Name), column.Int)
	if err != nil {
		return err
	}
	if s, ok := s.(*counts); ok {
		for i, h := range strata {
			s.rows[groups[i]] += present.Value(int(h)).Int
		}
		return nil
	}
	high, low, err := c.Family.Sums(ctx, col)
	for i := 0; err == nil && i < len(strata); i++ {
		h := int(strata[i])
		s.(totals).addSum(groups[i], high.Value(h), low.Value(h), present.Value(h).Int)
	}
	return err
}
