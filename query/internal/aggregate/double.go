package aggregate

import "math"

// double is a float and its rounding error. Sums kept so have about 106 bits,
// and so round to the same float in whatever order they were added.
type double struct{ high, low float64 }

// wholeDouble holds any integer exactly.
func wholeDouble(x int64) double { return double{high: float64(x &^ 0x7ff)}.plus(float64(x & 0x7ff)) }

func (d double) plus(x float64) double {
	sum := d.high + x
	moved := sum - d.high
	return double{sum, d.low + ((d.high - (sum - moved)) + (x - moved))}
}

func (d double) add(other double) double {
	d = d.plus(other.high)
	d.low += other.low
	return d
}

func (d double) minus(other double) double { return d.add(double{-other.high, -other.low}) }

// tidy moves into high what has gathered in low, whose own rounding would otherwise grow with a long sum.
func (d double) tidy() double { return double{high: d.high}.plus(d.low) }

func product(x, y float64) double {
	high := float64(x * y) // the conversion forbids a fused operation here
	return double{high, math.FMA(x, y, -high)}
}

func (d double) times(other double) double {
	p := product(d.high, other.high)
	p.low += d.high*other.low + d.low*other.high + d.low*other.low
	return p
}

func (d double) float() float64 {
	if math.IsInf(d.high, 0) {
		return d.high // the error of an infinite sum is NaN
	}
	return d.high + d.low
}
