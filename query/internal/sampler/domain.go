package sampler

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// MostGroups bounds the groups in one slice of a cover, from the other covers' strata and
// from the ranges of the columns. A slice that has shown so many has shown them all.
func MostGroups(ctx context.Context, p *join.Plan, c *cover.Cover, all []*cover.Cover) (float64, error) {
	most, left := 1.0, slices.DeleteFunc(indexes(len(p.Query.Keys)), func(key int) bool { return slices.Contains(c.Keys, key) })
	for len(left) > 0 {
		values, err := keyValues(ctx, p, c, p.Query.Keys[left[0]])
		if err != nil {
			return 0, err
		}
		counted := left[:1]
		for _, other := range all {
			if keys, tuples := listedTuples(other, left); slices.Contains(keys, left[0]) && (len(keys) > len(counted) || tuples < values) {
				counted, values = keys, tuples
			}
		}
		most, left = most*values, slices.DeleteFunc(slices.Clone(left), func(key int) bool { return slices.Contains(counted, key) })
	}
	return most, nil
}

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// listedTuples returns those of some keys that a cover determines, and how many values they have together in its strata.
func listedTuples(c *cover.Cover, wanted []int) (keys []int, tuples float64) {
	var vectors []*column.Vector
	var types []column.Type
	for place, key := range c.Keys {
		if slices.Contains(wanted, key) {
			keys, vectors, types = append(keys, key), append(vectors, c.Slices.Keys[place]), append(types, c.Slices.Keys[place].Type)
		}
	}
	distinct := group.NewTable(types)
	distinct.Assign(vectors, c.Slices.Len())
	return keys, float64(distinct.Len())
}

// keyValues bounds how many values a key has on the matching rows of a cover, NULL among them.
func keyValues(ctx context.Context, p *join.Plan, c *cover.Cover, key *expr.Node) (float64, error) {
	ranges, filter, nullable := slices.Repeat([]expr.Range{scan.Unbounded}, len(p.Query.Types)), expr.All(p.Filter), false
	for _, slot := range key.Slots(nil) {
		if !p.Driver.Has(slot) {
			return math.Inf(1), nil
		}
		col := slot - p.Driver.Offset
		own, err := c.Family.Ranges(ctx, col)
		if err != nil {
			return 0, err
		}
		present, err := c.Family.Column(ctx, catalog.Count.Of(p.Driver.Columns[col].Name), column.Int)
		if err != nil {
			return 0, err
		}
		ranges[slot] = scan.Empty
		hasNulls := false
		for _, h := range c.Strata {
			ranges[slot], hasNulls = union(ranges[slot], own[h]), hasNulls || present.Value(int(h)).Int < c.Family.Sizes[h]
		}
		nullable = nullable || hasNulls && (filter == nil || !filter.Rejects(slot))
	}
	expr.Narrow(filter, ranges)
	if nullable {
		return values(key, ranges, (*expr.Node).Range) + 1, nil
	}
	count := values(key, ranges, (*expr.Node).RangeOfKnown)
	return count + (&expr.Node{Op: expr.IsNull, Type: column.Bool, Args: []*expr.Node{key}}).RangeOfKnown(ranges).High, nil
}

// values bounds how many values other than NULL an expression has.
func values(n *expr.Node, ranges []expr.Range, bound func(*expr.Node, []expr.Range) expr.Range) float64 {
	r, count := bound(n, ranges), math.Inf(1)
	switch {
	case r.Low > r.High:
		return 0
	case n.Op == expr.Constant:
		return 1
	case n.Op == expr.DateTrunc:
		count = periods(n.Args[0], r)
	case n.Type == column.Int || n.Type == column.Date || n.Type == column.Bool:
		count = math.Floor(r.High) - math.Ceil(r.Low) + 1
	}
	// A function that is NULL on NULL has no more values than its one argument that varies.
	varying := slices.DeleteFunc(slices.Clone(n.Args), func(arg *expr.Node) bool { return arg.Op == expr.Constant })
	if len(varying) == 1 && (n.Op == expr.Cast || n.Op == "strftime" || n.Op == expr.DateTrunc) {
		count = min(count, values(varying[0], ranges, bound))
	}
	return count
}

// periods counts the starts of a unit of time from one to another.
func periods(unit *expr.Node, starts expr.Range) float64 {
	if !(max(-starts.Low, starts.High) < 1<<53) {
		return math.Inf(1)
	}
	moment := func(x float64) *expr.Node {
		return expr.NewConstant(column.Value{Type: column.Timestamp, Int: int64(x)})
	}
	between := &expr.Node{Op: expr.DateDiff, Type: column.Int, Args: []*expr.Node{unit, moment(starts.Low), moment(starts.High)}}
	count, err := expr.NewEvaluator(between).Eval(nil, expr.Rows(0, 1))
	if err != nil || count.IsNull(0) {
		return math.Inf(1)
	}
	return float64(count.Ints[0] + 1)
}
