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

// An interval has met ties or a gap among the values if a side grows by
// more than evenGrowth from quantileZ to tiedZ, or is evenSides times the other.
const evenGrowth, evenSides = 1.5, 2.5

// Quantile estimates the p-quantile with Woodruff's interval: it bounds the share
// of rows at or below the estimate, and reads both ends off the sample's
// distribution function. variance returns that of the total of 1[x ≤ q] − share.
func (e *Evidence) Quantile(lists []Weighted, p float64, variance func(q, share float64) float64) Interval {
	return e.ControlledQuantile(lists, p, nil, variance)
}

// ControlledQuantile is Quantile, narrowed by a control unless that is nil.
func (e *Evidence) ControlledQuantile(lists []Weighted, p float64, control Binned, variance func(q, share float64) float64) Interval {
	ranks := NewRanks(lists)
	count := ranks.total
	if count == 0 {
		return Interval{Value: math.NaN(), Low: math.Inf(-1), High: math.Inf(1)}
	}
	// One pass over the values will most likely serve every rank that is asked for below.
	var squares float64
	for _, list := range lists {
		squares += list.Weight * list.Weight * float64(len(list.Values))
	}
	likely := 2 * e.Level.tiedZ * math.Sqrt(p*(1-p)*squares)
	ranks.focus(p*count-likely, p*count+likely)
	value, shift := ranks.At(p*(count-1)), 0.0
	// around takes one row more, for the true quantile interpolates between two.
	around := func(half, guardShare float64) Interval {
		result := Interval{Value: value, Low: math.Inf(-1), High: math.Inf(1), GuardShare: guardShare}
		low, high := p*count-shift-half-1, p*count-shift+half+1
		if ranks.focus(low, high); low > 0 {
			result.Low = ranks.At(low)
		}
		if high < count {
			result.High = ranks.At(high)
		}
		return result
	}
	if e.Level.method != Guarded {
		largest := max(p, 1-p)
		return around(e.deviation(term{width: 1, largest: largest, magnitude: largest * count, squares: largest * largest * count}), 0)
	}
	// Ties can put the share at the estimate far from p, where the variance is
	// smaller. Strictly below it is then the side that counts.
	var spread, slope float64
	if control == nil {
		spread = max(variance(value, p), variance(math.Nextafter(value, math.Inf(-1)), p))
	} else {
		shift, spread, slope = controlledRank(control, lists, value, p, func(shift float64) float64 {
			value = ranks.At(p*(count-1) - shift)
			return value
		})
	}
	guard := e.Level.tiedZ * e.Level.tiedZ * max(e.Exposure.Guard, e.Exposure.Joined)
	halfWidth := func(z float64) (half, guardShare float64) {
		if half = math.Sqrt(z*z*spread + guard*guard); slope > 0 {
			// The control fits best at the estimate. Each row from there to an end adds to the variance, as in Wilson's interval.
			half = guard/2 + math.Sqrt(z*z*spread+guard*guard/4)
		}
		return half, 1 - z*z*spread/max(half*half, math.SmallestNonzeroFloat64)
	}
	wide := around(halfWidth(e.Level.tiedZ))
	if e.Level.quantileZ == e.Level.tiedZ {
		return wide
	}
	// Beside ties or a gap, the width turns on where the estimate lies, and each look is another chance to be lucky.
	narrow := around(halfWidth(e.Level.quantileZ))
	down, up := value-narrow.Low, narrow.High-value
	if value-wide.Low > evenGrowth*down || wide.High-value > evenGrowth*up || max(down, up) > evenSides*min(down, up) {
		return wide
	}
	return narrow
}

// Ranks finds order statistics of weighted values without sorting them all: a
// histogram says which few values to look at. NaN is above every number.
type Ranks struct {
	lists []Weighted
	count int
	total float64

	sorted []weightedValue // of a short list, in place of the histogram
	least  uint64
	shift  int
	bins   []float64

	// inner has the values of the bins last asked for, which have the ranks from innerFrom on.
	inner     *Ranks
	innerFrom float64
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
	for _, list := range lists {
		r.count += len(list.Values)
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
	case r.count <= sortedRanks:
		r.sorted = make([]weightedValue, 0, r.count)
		for _, list := range lists {
			for _, value := range list.Values {
				r.sorted = append(r.sorted, weightedValue{orderedKey(value), list.Weight})
			}
		}
		slices.SortFunc(r.sorted, func(a, b weightedValue) int { return cmp.Compare(a.key, b.key) })
	default:
		r.shift = max(0, bits.Len64(greatest-r.least)-min(12, bits.Len(uint(r.count))-3))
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
	if r.inner == nil || rank < r.innerFrom || rank >= r.innerFrom+r.inner.total {
		first, before := r.binOf(rank)
		r.gather(first, first, before)
	}
	return r.inner.At(rank - r.innerFrom)
}

// binOf returns the bin that holds a rank, and the weight of those before it.
func (r *Ranks) binOf(rank float64) (bin int, before float64) {
	for ; bin < len(r.bins)-1 && rank >= before+r.bins[bin]; bin++ {
		before += r.bins[bin]
	}
	return bin, before
}

// focus makes the ranks between two quick to find, with one pass over the values.
func (r *Ranks) focus(low, high float64) {
	if r.bins == nil || r.inner != nil && low >= r.innerFrom && high < r.innerFrom+r.inner.total {
		return
	}
	first, before := r.binOf(low)
	if last, through := r.binOf(high); 2*(through-before) < r.total {
		r.gather(first, last, before)
	}
}

// expected is about how many values some bins have.
func (r *Ranks) expected(first, last int) int {
	var weight float64
	for _, own := range r.bins[first : last+1] {
		weight += own
	}
	return int(1.2*float64(r.count)*weight/r.total) + 1
}

func (r *Ranks) gather(first, last int, before float64) {
	var inside []Weighted
	values := make([]float64, 0, r.expected(first, last))
	start, width := r.least+uint64(first)<<r.shift, uint64(last+1-first)<<r.shift-1
	for _, list := range r.lists {
		from := len(values)
		for some := range slices.Chunk(list.Values, 64) {
			for mask := keysWithin(some, start, width); mask != 0; mask &= mask - 1 {
				values = append(values, some[bits.TrailingZeros64(mask)])
			}
		}
		if len(values) > from {
			inside = append(inside, Weighted{Values: values[from:], Weight: list.Weight})
		}
	}
	r.inner, r.innerFrom = NewRanks(inside), before
}

// keysWithin has a bit for each of up to 64 values whose key is at most width past start. A branch on each would be unpredictable.
func keysWithin(values []float64, start, width uint64) (mask uint64) {
	for _, value := range slices.Backward(values) {
		_, inside := bits.Sub64(orderedKey(value)-start, width, 1)
		mask = mask<<1 | inside
	}
	return mask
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
