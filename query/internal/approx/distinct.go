package approx

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/sampler"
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
		if g := in.groups[i]; !q.Gap(in.loop.bound).Met() && in.cheaperWhole(g.Slice, d) {
			q.Estimate, q.Doubt = g.Attach(q.Estimate), intervals.Boundless
		} else {
			q.Estimate = in.level.Normal(ends, number, d.Slice)
		}
		cells[row] = &q
	}
	return values, cells
}

// cheaperWhole reports whether a slice is stored whole, and is so small that counting
// it exactly costs less than finding its values in the key's sample.
func (in *input) cheaperWhole(slice int, d *sampler.Distinct) bool {
	const mostShare = 0.25
	size, keys := float64(in.sample.Slices[slice].Size), in.Sampler.Reading(d.Slice)
	return in.Sampler.Reading(slice).Whole && (size <= mostShare*float64(keys.StoredRows) || keys.Rows >= keys.StoredRows)
}

// spentKey returns the key whose sample has run out, or "".
func (in *input) spentKey() string {
	if i := slices.IndexFunc(in.Distinct, func(d *sampler.Distinct) bool { return in.slices[d.Slice].exhausted && in.open(d.Slice) }); i >= 0 {
		return in.Distinct[i].Key
	}
	return ""
}
