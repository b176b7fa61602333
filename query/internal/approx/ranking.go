package approx

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/intervals"
)

// addLacking widens a call's cells by what the segments that do not list their key's value may add.
func (in *input) addLacking(call int, values *column.Vector, cells []*intervals.Quantity) {
	if in.Ranking == nil || in.Estimator.Spells(call) {
		return
	}
	for row, lacking := range in.Ranking.Lacking(call, in.keys[in.Ranking.Key]) {
		if lacking == nil {
			continue
		}
		q := intervals.Certain(values.Value(row))
		if cells[row] != nil {
			q = *cells[row]
		}
		q.Stretch(*lacking)
		cells[row] = &q
	}
}

// Floor returns what the ranked aggregate of so many groups surely reaches, by their intervals.
func (l *Loop) Floor(g Grouping, groups int64) float64 {
	in := l.inputs[l.find(g)]
	values, cells := in.column(in.Ranking.Call)
	in.addLacking(in.Ranking.Call, values, cells)
	var lows []float64
	for row, q := range cells {
		if q == nil {
			q = new(intervals.Certain(values.Value(row)))
		}
		if i := in.listed[row]; !q.Null && !q.MayBeNull && (i < 0 || in.exists(int(i))) {
			lows = append(lows, q.Interval.Low)
		}
	}
	if groups > int64(len(lows)) {
		return math.Inf(-1)
	}
	slices.Sort(lows)
	return lows[int64(len(lows))-groups]
}

// Met reports whether every value of the last look met the bound.
func (l *Loop) Met() bool { return l.missed.Open == 0 }
