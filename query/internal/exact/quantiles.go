package exact

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/strata/estimate"
)

// quantiles keeps every value, in lists of bounded length so that growing never copies much.
type quantiles struct {
	aggregate.Call
	open [][]float64
	full map[int32][]estimate.Weighted
	// wide repeats the integers that floats round, for a quantile that must be one of them.
	wide  map[int32][]int64
	rows  int64
	spare []float64
}

const listValues = 1 << 16

func (q *quantiles) grow(groups int) { q.open = grown(q.open, groups) }
func (q *quantiles) bytes() int64    { return 9*q.rows + int64(24*cap(q.open)) }

func (q *quantiles) add(in input) {
	values, nulls := Floats(in.args[0], &q.spare), in.nulls(0)
	for i, g := range in.groups {
		if nulls[i] != 0 {
			continue
		}
		list := &q.open[g]
		if len(*list) == cap(*list) && len(*list) >= listValues {
			q.close(g, *list)
			*list = make([]float64, 0, listValues)
		}
		*list = append(*list, values[i])
	}
	q.rows += int64(len(in.groups))
	for i := 0; q.Func == aggregate.QuantileDisc && i < len(in.args[0].Ints); i++ {
		if g := in.groups[i]; math.Abs(values[i]) >= 1<<53 && nulls[i] == 0 {
			q.wide[g], q.rows = append(q.wide[g], in.args[0].Ints[i]), q.rows+1
		}
	}
}

func (q *quantiles) close(g int32, values []float64) {
	q.full[g] = append(q.full[g], estimate.Weighted{Values: values, Weight: 1})
}

func (q *quantiles) merge(other state, to []int32) {
	from := other.(*quantiles)
	for g, values := range from.wide {
		q.wide[to[g]] = append(q.wide[to[g]], values...)
	}
	for g, values := range from.open {
		q.open[to[g]] = append(q.open[to[g]], values...)
		for _, list := range from.full[int32(g)] {
			q.close(to[g], list.Values)
		}
	}
}

func (q *quantiles) value(g int) column.Value {
	if len(q.open[g]) == 0 {
		return column.Value{Type: q.Type, Null: true}
	}
	lists := append(slices.Clip(q.full[int32(g)]), estimate.Weighted{Values: q.open[g], Weight: 1})
	if wide := q.wide[int32(g)]; len(wide) > 0 {
		slices.Sort(wide)
		if place := placeAmong(wide, lists, q.Fraction); place == math.Trunc(place) {
			return column.Value{Type: q.Type, Int: wide[int(place)]}
		}
	}
	return Quantile(q.Call, lists)
}

// placeAmong returns the index of a discrete quantile among the sorted wide values
// of lists, or a fraction where it is one of the others.
func placeAmong(wide []int64, lists []estimate.Weighted, p float64) float64 {
	negatives, _ := slices.BinarySearch(wide, 0)
	others := estimate.Weighted{Values: []float64{float64(negatives) - 0.5}, Weight: -float64(len(wide))}
	for _, list := range lists {
		others.Weight += float64(len(list.Values))
	}
	places := estimate.Weighted{Weight: 1}
	for i := range wide {
		places.Values = append(places.Values, float64(i))
	}
	return estimate.NewRanks([]estimate.Weighted{others, places}).Discrete(p)
}

// Quantile returns the exact quantile of some values, at least one.
func Quantile(a aggregate.Call, lists []estimate.Weighted) column.Value {
	if a.Func == aggregate.QuantileDisc {
		return Number(a.Type, estimate.NewRanks(lists).Discrete(a.Fraction))
	}
	return Number(a.Type, estimate.NewRanks(lists).Interpolated(a.Fraction))
}
