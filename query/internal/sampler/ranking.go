package sampler

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Ranking bounds a count or a sum for every value of a key, whatever the filter, from the
// lists of the heaviest values. A segment that does not list a value still bounds its part.
type Ranking struct {
	// Key is the place among the grouping keys of the one that is the table's key, and Call that of the ranked aggregate.
	Key, Call int
	// Listed is the cover of all listed values.
	Listed *cover.Cover
	// Unlisted bounds the aggregate of a value that no segment lists.
	Unlisted float64

	plan    *join.Plan
	key     int // of the table
	columns *Columns
	*listedValues
	// By value: what segments that do not list it may add to the aggregate, and the most that it can be.
	unlisted, most []float64
}

// listedValues numbers the values that some segments list.
type listedValues struct {
	values  *group.Table
	valueOf []int32 // by stratum
	// unlistedRows bounds each value's rows in the segments that do not list it.
	unlistedRows []int64
}

// NewRanking returns the ranking of a block's groups by one of its aggregates, or nil where the lists do not bound that.
func NewRanking(ctx context.Context, p *join.Plan, call int) (r *Ranking, err error) {
	r = &Ranking{Call: call, plan: p}
	r.Key = slices.IndexFunc(p.Query.Keys, func(key *expr.Node) bool {
		return key.Op == expr.Slot && key.Type != column.Float && p.Driver.KeyOf(key.Slot-p.Driver.Offset) >= 0
	})
	if a := p.Query.Aggregates[call]; r.Key < 0 || a.Func != aggregate.Count && (a.Func != aggregate.Sum || a.Distinct || !a.Type.Numeric()) {
		return nil, nil
	}
	r.key = p.Driver.KeyOf(p.Query.Keys[r.Key].Slot - p.Driver.Offset)
	uniform, err := cover.Of(ctx, p, 0)
	if err != nil {
		return nil, err
	}
	if r.columns, err = NewColumns(ctx, p, uniform); err != nil {
		return nil, err
	}
	// A listed value may fail a condition that its rows never reach.
	if r.Listed, err = cover.OfHeaviest(ctx, p, r.key); err != nil || len(r.Listed.Strata) == 0 {
		return nil, ctx.Err()
	}
	if r.listedValues, err = numberValues(ctx, r.Listed.Family, r.key, p.Query.Keys[r.Key].Type); err != nil {
		return nil, err
	}
	return r, r.bound(ctx)
}

func numberValues(ctx context.Context, family *scan.Family, key int, of column.Type) (*listedValues, error) {
	type valuesKey struct{ family *scan.Family }
	return scan.Remember(family.Table, valuesKey{family}, func() (*listedValues, int64, error) {
		keys, err := family.Column(ctx, catalog.StratumKey(0), of)
		if err != nil {
			return nil, 0, err
		}
		l := &listedValues{values: group.NewTable([]column.Type{of})}
		l.valueOf = slices.Clone(l.values.Assign([]*column.Vector{keys}, keys.Len()))
		l.unlistedRows, _ = elsewhere(family, l, func(h int) int64 { return family.Table.Segments[family.Segments[h]].Keys[key].Unlisted })
		return l, l.values.Bytes() + int64(32*len(l.valueOf)), nil
	})
}

// elsewhere adds up a figure of the segments: over those that do not list each value, and over all. of gives that of a stratum's segment.
func elsewhere[T int64 | float64](family *scan.Family, l *listedValues, of func(stratum int) T) (byValue []T, all T) {
	byValue = make([]T, l.values.Len())
	var own T
	for h, value := range l.valueOf {
		if h == 0 || family.Segments[h] != family.Segments[h-1] {
			own = of(h)
			all += own
		}
		byValue[value] += own
	}
	for value, listed := range byValue {
		byValue[value] = all - listed
	}
	return byValue, all
}

// perRow bounds what one row adds to a count or a sum. It reports false for another aggregate.
func (r *Ranking) perRow(call int) (_ expr.Range, additive bool) {
	switch a := r.plan.Query.Aggregates[call]; {
	case a.Func == aggregate.Count:
		return expr.Range{High: 1}, true
	case a.Func == aggregate.Sum:
		values, _ := r.columns.Shape(a.Args[0])
		return expr.Range{Low: min(values.Low, 0), High: max(values.High, 0)}, true
	}
	return scan.Unbounded, false
}

func (r *Ranking) bound(ctx context.Context) (err error) {
	family, a := r.Listed.Family, r.plan.Query.Aggregates[r.Call]
	var gains, unlistedGains *column.Vector
	if a.Func == aggregate.Sum && a.Args[0].Op == expr.Slot {
		name := r.plan.Driver.Columns[a.Args[0].Slot-r.plan.Driver.Offset].Name
		if gains, err = family.Column(ctx, catalog.Gain.Of(name), column.Float); err != nil {
			return err
		}
		if unlistedGains, err = family.Column(ctx, catalog.UnlistedGain.Of(name), column.Float); err != nil {
			return err
		}
	}
	each, _ := r.perRow(r.Call)
	most := func(rows int64, gains *column.Vector, h int) float64 {
		switch {
		case rows == 0:
			return 0
		case gains == nil || gains.IsNull(h):
			return float64(rows) * each.High
		}
		return min(float64(rows)*each.High, gains.Floats[h])
	}
	r.unlisted, r.Unlisted = elsewhere(family, r.listedValues, func(h int) float64 {
		return most(family.Table.Segments[family.Segments[h]].Keys[r.key].Unlisted, unlistedGains, h)
	})
	// A value without a stratum that may match is no better than one that is not listed.
	r.most = make([]float64, r.values.Len())
	for _, h := range r.Listed.Strata {
		value := r.valueOf[h]
		if r.most[value] == 0 && r.unlistedRows[value] > 0 {
			r.most[value] = r.unlisted[value]
		}
		r.most[value] += most(family.Sizes[h], gains, int(h))
	}
	return nil
}

// Ceiling bounds the aggregate of the value in a place, counted from 1.
func (r *Ranking) Ceiling(place int64) float64 {
	if place > int64(len(r.most)) || !(r.Unlisted < math.Inf(1)) {
		return r.Unlisted
	}
	return max(slices.Sorted(slices.Values(r.most))[int64(len(r.most))-place], r.Unlisted)
}

// Above returns the plan and the cover of the listed values whose aggregate may be above a
// positive number, of which there must be some, and bounds that of any other value.
func (r *Ranking) Above(ctx context.Context, least float64) (p *join.Plan, c *cover.Cover, others float64, _ error) {
	key := r.plan.Query.Keys[r.Key]
	list, alternatives := []*expr.Node{key}, []*expr.Node(nil)
	others = r.Unlisted
	for i, most := range r.most {
		switch value := r.values.Keys[0].Value(i); {
		case most <= least:
			others = max(others, most)
		case value.Null:
			alternatives = append(alternatives, &expr.Node{Op: expr.IsNull, Type: column.Bool, Args: []*expr.Node{key}})
		default:
			list = append(list, expr.NewConstant(value))
		}
	}
	if len(list) > 1 {
		among, err := expr.Apply(expr.In, list...)
		if err != nil {
			return nil, nil, 0, err
		}
		alternatives = append(alternatives, among)
	}
	chosen, err := expr.Apply(expr.Or, alternatives...)
	if err != nil {
		return nil, nil, 0, err
	}
	p = r.plan.With(append([]*expr.Node{chosen}, r.plan.Filter...), nil)
	c, err = cover.OfHeaviest(ctx, p, r.key)
	return p, c, others, err
}

// Lacking bounds what the rows of Listed lack of an aggregate, for each of some listed values. It is nil where they lack no row.
func (r *Ranking) Lacking(call int, values *column.Vector) []*expr.Range {
	lacking, finder := make([]*expr.Range, values.Len()), r.values.Finder()
	each, additive := r.perRow(call)
	for i, value := range finder.Find([]*column.Vector{values}, values.Len()) {
		rows := float64(r.unlistedRows[value])
		switch {
		case rows == 0:
		case !additive:
			lacking[i] = &each
		case call == r.Call:
			lacking[i] = &expr.Range{Low: rows * each.Low, High: r.unlisted[value]}
		default:
			lacking[i] = &expr.Range{Low: rows * each.Low, High: rows * each.High}
		}
	}
	return lacking
}
