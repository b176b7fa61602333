package approx

import (
	"context"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/moments"
)

// missing is the groups that an input has not shown. It is a flow.Missing.
type missing struct {
	*input
	// standIns has a group without rows for each slice.
	standIns   []intervals.GroupEstimate
	mostGroups float64
}

func (m *missing) standIn(slice int) *intervals.GroupEstimate {
	if m.standIns == nil {
		m.standIns = m.Estimator.NewGroups(len(m.slices))
	}
	g := &m.standIns[slice]
	g.Strata = m.sample.Moments.Strata(-1)
	m.place(g, slice)
	return g
}

func (m *missing) Doubt(ctx context.Context) (_ *intervals.Quantity, err error) {
	if m.mostGroups == 0 {
		if m.mostGroups, err = m.MostGroups(ctx); err != nil {
			return nil, err
		}
	}
	var causes []*intervals.Quantity
	for i, s := range m.sample.Slices[:m.rowSlices()] {
		switch {
		case s.Whole || float64(m.slices[i].seen) >= m.mostGroups:
		case m.mostGroups > float64(m.Sampler.Reading(i).StoredRows):
			causes = append(causes, m.standIn(i).Doubted(intervals.Unlisted))
		default:
			causes = append(causes, m.standIn(i).Doubted(intervals.Incomplete))
		}
	}
	if len(causes) == 0 {
		return nil, nil
	}
	doubt := intervals.Unknown(intervals.Trusted)
	doubt.RestOn(causes...)
	return &doubt, nil
}

func (m *missing) StandIns(call int) (cells []*intervals.Quantity, keys []*column.Vector) {
	if !m.Estimator.Additive(call) {
		return nil, nil
	}
	cells = make([]*intervals.Quantity, m.rowSlices())
	alpha := m.loop.alpha() / m.loop.claims
	for i, s := range m.sample.Slices[:m.rowSlices()] {
		if s.Whole {
			continue
		}
		g := m.standIn(i)
		if err := m.Estimator.Estimate(g, m.sample.Moments, new(moments.Group)); err != nil {
			return nil, nil
		}
		q := g.Cells[call]
		q.Interval.High = 0
		if most := m.Estimator.MostPerRow(call, s.Spans); !(most <= 0) {
			q.Interval.High = most * m.mostMissingRows(s.Weight, alpha)
		}
		if q.Estimated {
			cells[i] = &q
		}
	}
	return cells, m.sample.SliceKeys
}

// mostMissingRows bounds the rows of a group that has not been shown, where a drawn row stands
// for this many. At most N/s groups have s rows, and each is missed with a chance below e^(−s/weight).
func (in *input) mostMissingRows(weight, alpha float64) float64 {
	rows, size := float64(in.sample.Size), weight
	for range 8 {
		size = max(math.Log(rows/(size*alpha)), 1) * weight
	}
	return math.Ceil(size * in.sample.UnitRows)
}
