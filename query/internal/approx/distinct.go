package approx

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/selector"
)

// rowSlices counts the slices that hold groups. Those of key samples follow them.
func (in *input) rowSlices() int { return len(in.slices) - len(in.Distinct) }

// distinctColumn returns a count of distinct values in each listed group. One value may
// stand in many groups, so their errors may go together in any way.
func (in *input) distinctColumn(d *sampler.Distinct) (*column.Vector, []*intervals.Quantity) {
	values, cells := &column.Vector{Type: column.Int}, make([]*intervals.Quantity, len(in.listed))
	number, limits := in.number+1+slices.Index(in.Distinct, d), &expr.Range{High: math.Inf(1)}
	for row, ends := range d.Intervals(in.level, in.keys, len(in.listed)) {
		i := in.listed[row]
		if i < 0 {
			values.Append(in.sample.Exact[len(in.keys)+d.Call].Value(int(^i)))
			continue
		}
		if values.Append(column.Value{Type: column.Int, Int: int64(ends.Value)}); ends.Low == ends.High {
			continue
		}
		q := intervals.Between(ends.Value, ends.Low, ends.High)
		q.Type, q.Limits, q.Estimated, q.Linear = column.Int, limits, true, true
		if g := in.groups[i]; in.betterExact(g.Slice, q.Gap(in.loop.bound), d) {
			q.Estimate, q.Doubt = g.Attach(q.Estimate), intervals.Boundless
		} else {
			q.Estimate = in.level.Normal(ends, number, d.Slice)
		}
		cells[row] = &q
	}
	return values, cells
}

// betterExact reports whether a count that misses the bound is to come from its group's own rows: because
// those are few and at hand, or because the key's sample has too few of its values.
func (in *input) betterExact(slice int, gap selector.Gap, d *sampler.Distinct) bool {
	const mostShare = 0.25
	if gap.Met() {
		return false
	}
	whole, keys := in.Sampler.Reading(slice).Whole, in.Sampler.Reading(d.Slice)
	few := int64(mostShare * float64(keys.StoredRows))
	switch keys.Gap = gap; {
	case in.sample.Slices[slice].Size <= few && (whole || in.mayComplete() && in.Completer.Cost([]int32{int32(slice)}) <= few):
		return true
	case keys.Read >= keys.Stored:
		return whole || in.mayComplete()
	}
	return in.mayComplete() && gap.Least*keys.Shrinkage(float64(keys.Stored)) > 1
}

// spentKey returns a key whose sample is too small for some count, or "".
func (in *input) spentKey() string {
	for _, d := range in.Distinct {
		_, cells := in.distinctColumn(d)
		if in.slices[d.Slice].exhausted && in.open(d.Slice) || slices.ContainsFunc(cells, func(q *intervals.Quantity) bool { return q != nil && q.Doubt == intervals.Boundless }) {
			return d.Key
		}
	}
	return ""
}
