package estimate

import "math"

// Split counts values by where they lie: below a bin, inside it, and anywhere.
type Split struct{ Below, Inside, All float64 }

// Binned is a control variate for a quantile: the values of all rows of the group's
// strata, in the group or not, of which the count in each bin is known.
type Binned interface {
	// Cut chooses the bin that holds x for the other methods, and returns its edges.
	Cut(x float64) (low, high float64)
	// Strata visits those with known counts, and splits the values of their drawn rows and of all their rows.
	Strata(visit func(d Draw, drawn, all Split))
	// Drawn splits the values of a list's stratum, and reports false unless Strata visits that.
	Drawn(stratum int32) (Split, bool)
}

// step stands in for 1[x ≤ q] less its mean, on rows of which only the bin is known: it is constant below the bin of q, inside it and above it.
type step struct{ below, inside, above float64 }

func (s step) sum(values Split) float64 {
	return s.below*values.Below + s.inside*values.Inside + s.above*(values.All-values.Below-values.Inside)
}

func (s step) squared() step { return step{s.below * s.below, s.inside * s.inside, s.above * s.above} }

// rankControl is a Binned, cut at a first estimate of a quantile.
type rankControl struct {
	Binned
	low, high float64
	step
	// error is the known total of the step less its estimate, which has this variance.
	error, variance float64
}

func newRankControl(b Binned, q float64) *rankControl {
	c := &rankControl{Binned: b}
	c.low, c.high = b.Cut(q)
	part := (q - c.low) / (c.high - c.low)
	var known Split
	b.Strata(func(_ Draw, _, all Split) {
		known = Split{known.Below + all.Below, known.Inside + all.Inside, known.All + all.All}
	})
	mean := (known.Below + part*known.Inside) / known.All
	c.step = step{1 - mean, part - mean, -mean}
	b.Strata(func(d Draw, drawn, all Split) {
		if sum := c.sum(drawn); d.unread() > 0 {
			c.error, c.variance = c.error+(c.sum(all)-d.Weight()*sum), c.variance+d.Covariance(sum, sum, c.squared().sum(drawn))
		}
	})
	return c
}

// rankError is the variance of a group's total of 1[x ≤ q] − p, and its covariance with the control's.
type rankError struct{ variance, shared float64 }

func (r rankError) residual(slope, controlVariance float64) float64 {
	return max(r.variance-2*slope*r.shared+slope*slope*controlVariance, 0)
}

// errors returns the rankError at q, and just below it. They differ where values tie with q.
func (c *rankControl) errors(lists []Weighted, q, p float64) (sides [2]rankError) {
	for _, list := range lists {
		if !(list.Draw.unread() > 0) {
			continue
		}
		counts := countBelow(list.Values, [4]float64{math.Nextafter(q, math.Inf(1)), q, c.low, c.high})
		own := Split{counts[2], counts[3] - counts[2], float64(len(list.Values))}
		drawn, known := c.Drawn(list.Stratum)
		for side, under := range counts[:2] {
			sum := under - p*own.All
			sides[side].variance += list.Draw.Covariance(sum, sum, under*(1-p)*(1-p)+(own.All-under)*p*p)
			if known {
				lower := Split{min(under, own.Below), min(max(under-own.Below, 0), own.Inside), under}
				sides[side].shared += list.Draw.Covariance(sum, c.sum(drawn), c.sum(lower)-p*c.sum(own))
			}
		}
	}
	return sides
}

func countBelow(values []float64, limits [4]float64) [4]float64 {
	var a, b, c, d int
	for _, x := range values {
		a, b, c, d = a+below(x, limits[0]), b+below(x, limits[1]), c+below(x, limits[2]), d+below(x, limits[3])
	}
	return [4]float64{float64(a), float64(b), float64(c), float64(d)}
}

func below(x, limit float64) (one int) {
	if x < limit {
		one = 1
	}
	return one
}

// controlledRank is a regression estimator of the rank of a quantile, given a first estimate q. It
// returns how far the sample's ranks are too low there, and the variance of that total's residual.
// That is the larger of the two at the new estimate and just below it. A slope of 0 says that the control is of no use.
func controlledRank(b Binned, lists []Weighted, q, p float64, moved func(shift float64) float64) (shift, variance, slope float64) {
	c := newRankControl(b, q)
	sides := c.errors(lists, q, p)
	slope = min(min(sides[0].shared, sides[1].shared)/c.variance, 1)
	if !(slope > 0) {
		return 0, max(sides[0].variance, sides[1].variance, 0), 0
	}
	if again := moved(slope * c.error); again != q {
		sides = c.errors(lists, again, p)
	}
	return slope * c.error, max(sides[0].residual(slope, c.variance), sides[1].residual(slope, c.variance)), slope
}
