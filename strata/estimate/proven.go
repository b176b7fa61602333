package estimate

import "math"

// term is what a distribution-free bound needs to know of one total.
type term struct {
	width     float64 // of the range of a row's value, zero included
	largest   float64 // absolute value
	magnitude float64 // estimated Σ|y|, or more
	squares   float64 // estimated Σy², or more
}

// provenHalfWidth bounds each total alone and adds the bounds up.
func (e *Evidence) provenHalfWidth(x Estimate) (half float64) {
	for k, slope := range x.gradient {
		span := e.Spans[k/2]
		if slope == 0 || span.Low > span.High {
			continue
		}
		if k%2 == 0 {
			span = Span{1, 1}
		}
		t := term{width: max(span.High, 0) - min(span.Low, 0), largest: max(span.High, -span.Low), squares: e.squares[k]}
		t.magnitude = math.Sqrt(e.squares[k] * e.squares[k&^1]) // by Cauchy-Schwarz, against the count
		half += math.Abs(slope) * e.deviation(t)
	}
	return half
}

// deviation returns a distance that the estimate of a total exceeds with a
// chance of at most δ, whatever the distribution. Strata are independent, and
// bounds for sampling with replacement hold without it (Hoeffding 1963).
func (e *Evidence) deviation(t term) float64 {
	switch e.Level.method {
	case Hoeffding:
		return t.width * math.Sqrt(e.Exposure.hoeffding*math.Log(2/e.Level.delta)/2)
	case Serfling:
		return t.width * math.Sqrt(e.Exposure.serfling*math.Log(2/e.Level.delta)/2)
	case Chernoff:
		t.squares = t.largest * t.magnitude
	}
	// Bernstein's inequality with variance at most W·Σy². A third of δ goes to the
	// lower tail of the estimate of Σy² (or Σ|y|), whose terms are not negative.
	weight, log := e.Exposure.heaviest, math.Log(3/e.Level.delta)
	root := math.Sqrt(t.squares) + t.largest*math.Sqrt(2*weight*log)
	return root*math.Sqrt(2*weight*log) + 2*weight*t.width*log/3
}
