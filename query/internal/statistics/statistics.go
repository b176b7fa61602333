// Package statistics computes groups from the statistics of strata. It reads no rows.
package statistics

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
)

// Known reports whether a cover's strata give an aggregate exactly, for each group.
func Known(p *join.Plan, c *cover.Cover, a aggregate.Call) bool {
	if !c.Decided || a.Positional() || len(c.Keys) < len(p.Query.Keys) || a.Filter != nil && c.Rewrite(a.Filter) == nil {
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
	if extreme && arg.Type == column.String {
		return c.Family.HasExtremes(arg.Slot - p.Driver.Offset)
	}
	return a.Func == aggregate.Count || total && arg.Type.Numeric() || extreme && arg.Type != column.Bool
}

// Groups returns the keys and the aggregates of a group for each slice of a cover. An aggregate that is not Known is nil.
func Groups(ctx context.Context, p *join.Plan, c *cover.Cover) (columns []*column.Vector, groups int, err error) {
	if columns, groups = slices.Clone(c.Slices.Keys), c.Slices.Len(); len(p.Query.Keys) == 0 {
		groups = 1
	}
	for _, a := range p.Query.Aggregates {
		var values *column.Vector
		if Known(p, c, a) {
			if values, err = summarise(ctx, p, c, a, groups); err != nil {
				return nil, 0, err
			}
		}
		columns = append(columns, values)
	}
	return columns, groups, nil
}

// summarise computes a Known aggregate for each of a cover's groups.
func summarise(ctx context.Context, p *join.Plan, c *cover.Cover, a aggregate.Call, groups int) (*column.Vector, error) {
	s := aggregate.NewSummary(a, groups)
	if err := addStatistics(ctx, p, c, a, s); err != nil {
		return nil, err
	}
	return s.Finish(ctx)
}

func addStatistics(ctx context.Context, p *join.Plan, c *cover.Cover, a aggregate.Call, s aggregate.Summary) (err error) {
	passed := c.Rows
	if a.Filter != nil && len(passed) > 0 {
		passed, err = expr.NewEvaluator(c.Rewrite(a.Filter)).Select(c.Slots, passed)
	}
	if err != nil || len(passed) == 0 {
		return err
	}
	var strata, groups []int32
	var sizes []int64
	for place, row := range c.Rows {
		if len(strata) < len(passed) && row == passed[len(strata)] {
			strata, groups, sizes = append(strata, c.Strata[place]), append(groups, c.SliceOf[place]), append(sizes, c.Family.Sizes[c.Strata[place]])
		}
	}
	var args []*expr.Node
	for _, arg := range a.Args {
		if args = append(args, c.Rewrite(arg)); args[0] == nil {
			return addColumn(ctx, c, a.Func, arg.Slot-p.Driver.Offset, strata, groups, s)
		}
	}
	values, err := expr.NewEvaluators(args).Eval(c.Slots, passed)
	if err == nil {
		s.AddRepeated(groups, values, sizes)
	}
	return err
}

// addColumn adds the statistics of one of the driver's columns.
func addColumn(ctx context.Context, c *cover.Cover, f aggregate.Func, col int, strata, groups []int32, s aggregate.Summary) error {
	field := c.Family.Table.Columns[col]
	read := func(statistic catalog.Statistic, t column.Type) (*column.Vector, error) {
		all, err := c.Family.Column(ctx, statistic.Of(field.Name), t)
		picked := new(column.Vector)
		if err == nil {
			picked.Gather(all, strata)
		}
		return picked, err
	}
	if f == aggregate.Min || f == aggregate.Max {
		values, err := read(catalog.Statistic(f), field.Type)
		if err == nil {
			s.AddRepeated(groups, []*column.Vector{values}, nil)
		}
		return err
	}
	present, err := read(catalog.Count, column.Int)
	if err != nil {
		return err
	}
	counts := make([]int64, len(strata))
	for i := range counts {
		counts[i] = present.Value(i).Int
	}
	if f == aggregate.Count {
		s.AddRepeated(groups, nil, counts)
		return nil
	}
	high, low, err := c.Family.Sums(ctx, col)
	for i := 0; err == nil && i < len(strata); i++ {
		s.AddSum(groups[i], high.Value(int(strata[i])), low.Value(int(strata[i])), counts[i])
	}
	return err
}
