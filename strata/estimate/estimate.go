package estimate

import "math"

// Estimate is a function of a group's totals. Its error is a linear function of
// their errors, which keeps covariances through arithmetic, plus a slack that
// covers what the linearisation leaves out. A NaN value is unknown.
type Estimate struct {
	Value float64

	gradient     []float64 // by term; nil for none
	parts        []part    // in its place, once a Group has attached the estimate
	below, above float64
}

// Between returns an estimate of which only its ends are known.
func Between(value, low, high float64) Estimate {
	return Estimate{Value: value, below: max(value-low, 0), above: max(high-value, 0)}
}

// Plus returns x + y.
func (x Estimate) Plus(y Estimate) Estimate {
	return Estimate{x.Value + y.Value, combine(1, x.gradient, 1, y.gradient), addParts(x.parts, y.parts), x.below + y.below, x.above + y.above}
}

// Scaled returns factor·x.
func (x Estimate) Scaled(factor float64) Estimate {
	if factor < 0 {
		x.below, x.above = x.above, x.below
	}
	return Estimate{factor * x.Value, combine(factor, x.gradient, 0, nil), scaleParts(x.parts, factor), math.Abs(factor) * x.below, math.Abs(factor) * x.above}
}

// Widened returns x with more slack on both sides.
func (x Estimate) Widened(by float64) Estimate {
	x.below += by
	x.above += by
	return x
}

func combine(a float64, x []float64, b float64, y []float64) []float64 {
	if x == nil && y == nil {
		return nil
	}
	sum := make([]float64, max(len(x), len(y)))
	for i, slope := range x {
		sum[i] = a * slope
	}
	for i, slope := range y {
		sum[i] += b * slope
	}
	return sum
}

func (t *Totals) linear(value float64, measure int, presence, slope float64) Estimate {
	x := Estimate{Value: value, gradient: make([]float64, len(t.Sums))}
	x.gradient[2*measure], x.gradient[2*measure+1] = presence, slope
	return x
}

// Count estimates the number of rows that have a measure.
func (t *Totals) Count(measure int) Estimate { return t.linear(t.Sums[2*measure], measure, 1, 0) }

// Sum estimates the sum of a measure from which shift was taken on every row.
func (t *Totals) Sum(measure int, shift float64) Estimate {
	return t.linear(t.Sums[2*measure+1]+shift*t.Sums[2*measure], measure, shift, 1)
}

// Mean is the combined ratio estimator of a measure's mean, linearised.
func (e *Evidence) Mean(measure int) Estimate {
	if e.Level.method != Guarded || e.Pooled {
		return e.Over(e.Sum(measure, 0), e.Count(measure))
	}
	count := e.Sums[2*measure]
	mean := e.Sums[2*measure+1] / count
	return e.linear(mean, measure, -mean/count, 1/count)
}

// radius returns the longer side of an estimate's interval.
func (e *Evidence) radius(x Estimate) float64 {
	half, _ := e.halfWidth(x)
	return half + max(x.below, x.above)
}

// Times returns x·y. The slack is the product of the two errors, which is all
// of the error where both factors are near zero.
func (e *Evidence) Times(x, y Estimate) Estimate {
	product := x.Scaled(y.Value).Plus(y.Scaled(x.Value))
	product.Value = x.Value * y.Value
	return product.Widened(e.radius(x) * e.radius(y))
}

// Over returns x/y. The true error is the linear one times ŷ/y, so it is
// unbounded where y may be zero.
func (e *Evidence) Over(x, y Estimate) Estimate {
	ratio := x.Value / y.Value
	doubt := e.radius(y) / math.Abs(y.Value)
	if !(doubt < 1) {
		return Between(ratio, math.Inf(-1), math.Inf(1)).RestingOn(x, y)
	}
	quotient := x.Scaled(1 / y.Value).Plus(y.Scaled(-ratio / y.Value))
	quotient.Value = ratio
	return quotient.Widened(e.radius(quotient) * doubt / (1 - doubt))
}

// Through returns f(x) for a monotone f that is convex or concave, and has this
// slope at x. The slack is how far f leaves its tangent at the interval's ends.
func (e *Evidence) Through(x Estimate, f func(float64) float64, slope float64) Estimate {
	result := x.Scaled(slope)
	result.Value = f(x.Value)
	var below, above float64
	interval := e.Interval(x)
	for _, end := range [2]float64{interval.Low, interval.High} {
		gap := f(end) - (result.Value + slope*(end-x.Value))
		below, above = max(below, -gap), max(above, gap)
	}
	result.below += below
	result.above += above
	return result
}

// Root returns the square root of an estimate of something that is not negative.
func (e *Evidence) Root(x Estimate) Estimate {
	root := func(v float64) float64 { return math.Sqrt(max(v, 0)) }
	if x.Value <= 0 {
		return Between(0, 0, root(e.Interval(x).High)).RestingOn(x)
	}
	return e.Through(x, root, 0.5/root(x.Value))
}
