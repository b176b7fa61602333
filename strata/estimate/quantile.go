package estimate

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// Weighted is a list of values that each stand for the same number of rows.
type Weighted struct {
	Values []float64
	Weight float64
	// Stratum and Draw say where single rows were drawn. Only a control reads them.
	Stratum int32
	Draw    Draw
}

// Quantile estimates the p-quantile with Woodruff's interval: it bounds the share
// of rows at or below the estimate, and reads both ends off the sample's
// distribution function. variance returns that of the total of 1[x ≤ q] − share.
// The control may be nil.
func (e *Evidence) Quantile(lists []Weighted, p float64, control Binned, variance func(q, share float64) float64) Interval {
	ranks := NewRanks(lists)
	count := ranks.total
	if count == 0 {
		return Interval{Value: math.NaN(), Low: math.Inf(-1), High: math.Inf(1)}
	}
	result := Interval{Value: ranks.At(p * (count - 1)), Low: math.Inf(-1), High: math.Inf(1)}
	var half, shift float64
	if z := e.Level.quantileZ; e.Level.method == Guarded {
		// Ties can put the share at the estimate far from p, where the variance is
		// smaller. Strictly below it is then the side that counts.
		var spread, slope float64
		if control == nil {
			spread = max(variance(result.Value, p), variance(math.Nextafter(result.Value, math.Inf(-1)), p))
		} else {
			shift, spread, slope = controlledRank(control, lists, result.Value, p, func(shift float64) float64 {
				result.Value = ranks.At(p*(count-1) - shift)
				return result.Value
			})
		}
		guard := z * max(e.Exposure.Guard, e.Exposure.Joined)
		if half = z * math.Sqrt(spread+guard*guard); slope > 0 {
			// The control fits best at the estimate. Each row from there to an end adds to the variance, as in Wilson's interval.
			half = z * (guard/2 + math.Sqrt(spread+guard*guard/4))
		}
		result.GuardShare = 1 - z*z*spread/max(half*half, math.SmallestNonzeroFloat64)
	} else {
		largest := max(p, 1-p)
		half = e.deviation(term{width: 1, largest: largest, magnitude: largest * count, squares: largest * largest * count})
	}
	half++ // the true quantile interpolates between two rows
	if rank := p*count - shift - half; rank > 0 {
		result.Low = ranks.At(rank)
	}
	if rank := p*count - shift + half; rank < count {
		result.High = ranks.At(rank)
	}
	return result
}

// Ranks finds order statistics of weighted values without sorting them all: a
// histogram says which few values to look at. NaN is above every number.
type Ranks struct {
	lists []Weighted
	total float64

	sorted []weightedValue // of a short list, in place of the histogram
	least  uint64
	shift  int
	bins   []float64
}

type weightedValue struct {
	key    uint64
	weight float64
}

const sortedRanks = 48

// NewRanks indexes lists, which it does not change.
func NewRanks(lists []Weighted) *Ranks {
	r := &Ranks{lists: lists, least: math.MaxUint64}
	var greatest uint64
	var n int
	for _, list := range lists {
		n += len(list.Values)
		r.total += list.Weight * float64(len(list.Values))
		least := r.least
		for _, value := range list.Values {
			key := orderedKey(value)
			least, greatest = min(least, key), max(greatest, key)
		}
		r.least = least
	}
	switch {
	case r.least == greatest:
		r.sorted = []weightedValue{{greatest, r.total}}
	case n <= sortedRanks:
		for _, list := range lists {
			for _, value := range list.Values {
				r.sorted = append(r.sorted, weightedValue{orderedKey(value), list.Weight})
			}
		}
		slices.SortFunc(r.sorted, func(a, b weightedValue) int { return cmp.Compare(a.key, b.key) })
	default:
		r.shift = max(0, bits.Len64(greatest-r.least)-min(12, bits.Len(uint(n))-3))
		bins, least, shift := make([]float64, (greatest-r.least)>>r.shift+1), r.least, r.shift&63
		for _, list := range lists {
			for _, value := range list.Values {
				bins[(orderedKey(value)-least)>>shift] += list.Weight
			}
		}
		r.bins = bins
	}
	return r
}

// At returns the least value at which the weight so far exceeds rank, or the
// greatest value. With weights of 1, that is the value at this index when sorted.
func (r *Ranks) At(rank float64) float64 {
	if r.bins == nil {
		var key uint64
		for _, value := range r.sorted {
			if key, rank = value.key, rank-value.weight; rank < 0 {
				break
			}
		}
		return keyValue(key)
	}
	bin := 0
	for ; bin < len(r.bins)-1 && rank >= r.bins[bin]; bin++ {
		rank -= r.bins[bin]
	}
	var inside []Weighted
	var values []float64
	start, width := r.least+uint64(bin)<<r.shift, uint64(1)<<r.shift
	for _, list := range r.lists {
		from := len(values)
		for _, value := range list.Values {
			if orderedKey(value)-start < width {
				values = append(values, value)
			}
		}
		if len(values) > from {
			inside = append(inside, Weighted{Values: values[from:], Weight: list.Weight})
		}
	}
	return NewRanks(inside).At(rank)
}

// Interpolated returns the exact p-quantile of values with weight 1, as SQL's quantile_cont does.
func (r *Ranks) Interpolated(p float64) float64 {
	rank, part := math.Modf(p * (r.total - 1))
	low := r.At(rank)
	if part == 0 {
		return low
	}
	high := r.At(rank + 1)
	if low == high {
		return low
	}
	return low*(1-part) + high*part
}

// Discrete returns the exact p-quantile of values with weight 1, as SQL's quantile_disc does.
func (r *Ranks) Discrete(p float64) float64 {
	// The factor keeps a product such as 0.07·100 from rounding up past 7.
	return r.At(max(math.Ceil(p*r.total*(1-0x1p-51))-1, 0))
}

// orderedKey maps floats to integers in the same order.
func orderedKey(value float64) uint64 {
	if value != value {
		return math.MaxUint64
	}
	key := math.Float64bits(value)
	return key ^ (uint64(int64(key)>>63) | 1<<63)
}

func keyValue(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}
