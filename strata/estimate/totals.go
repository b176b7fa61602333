// Package estimate turns what a stratified sample has shown into estimates with
// intervals. It does no I/O and knows nothing of SQL.
//
// Everything is a function of totals. A measure is a value that some rows have;
// measure m gives each row two terms, 2m (1 if the row has the value) and 2m+1
// (the value). A row outside the filter or the group has zeros and still counts
// as drawn, which is what makes the variance of a domain right.
package estimate

import "math"

// Draw is a stratum and the simple random sample, without replacement, read from it.
type Draw struct {
	Size, Drawn float64
	// Noisy says that a row's terms are themselves random, as after a random walk.
	// Reading the whole stratum then leaves variance, so there is no 1 − n/N.
	Noisy bool
}

// unread is the finite population correction, 1 − n/N.
func (d Draw) unread() float64 {
	if d.Noisy {
		return 1
	}
	return 1 - d.Drawn/d.Size
}

// Weight is the number of rows that one drawn row stands for.
func (d Draw) Weight() float64 { return d.Size / d.Drawn }

// Covariance returns the stratum's part in the estimated covariance of two
// totals, N²(1 − n/N)·s_ab/n, from the sums of a, b and ab over the drawn rows.
func (d Draw) Covariance(a, b, ab float64) float64 {
	scale, centring := d.factors()
	return scale * (ab - a*b*centring)
}

// factors holds the divisions of Covariance, which all products share.
func (d Draw) factors() (scale, centring float64) {
	scale = d.Weight() * d.Size * d.unread()
	if d.Drawn < 2 {
		return scale, 0 // a lone row has no mean to differ from; zero is the safe one
	}
	return scale / (d.Drawn - 1), 1 / d.Drawn
}

// Product names two terms whose covariance is needed, and where the sum of
// their products stands among a stratum's moments.
type Product struct{ A, B, At int }

// Totals holds the Horvitz-Thompson estimates of one group's terms.
type Totals struct {
	Sums []float64

	products    []Product
	covariances []float64
	squares     []float64    // estimated sums of squares over strata read in part
	corrections []correction // by measure, or nil
}

// NewTotals returns zero totals. Each term needs a product with itself.
func NewTotals(terms int, products []Product) *Totals {
	return &Totals{
		Sums: make([]float64, terms), squares: make([]float64, terms),
		products: products, covariances: make([]float64, len(products)),
	}
}

// Reset returns the totals to zero.
func (t *Totals) Reset() {
	clear(t.Sums)
	clear(t.squares)
	clear(t.covariances)
	clear(t.corrections)
}

// Add counts one stratum. Its moments start with the sum of each term.
func (t *Totals) Add(d Draw, moments []float64) {
	weight := d.Weight()
	for term := range t.Sums {
		t.Sums[term] += weight * moments[term]
	}
	t.AddVariance(d, moments)
}

// AddVariance counts a stratum's variance alone. A join of several samples has
// one set of totals and a variance from each sample.
func (t *Totals) AddVariance(d Draw, moments []float64) {
	if !(d.unread() > 0) {
		return
	}
	weight := d.Weight()
	scale, centring := d.factors()
	for i, p := range t.products {
		t.covariances[i] += scale * (moments[p.At] - moments[p.A]*moments[p.B]*centring)
		if p.A == p.B {
			t.squares[p.A] += weight * moments[p.At]
		}
	}
}

// Variance returns the variance of an estimate's linear part.
func (t *Totals) Variance(x Estimate) float64 {
	if x.gradient == nil {
		return 0
	}
	return max(t.covariance(x.gradient, x.gradient), 0)
}

// covariance returns that of two linear functions of the totals.
func (t *Totals) covariance(f, g []float64) (covariance float64) {
	for i, p := range t.products {
		part := f[p.A] * g[p.B]
		if p.A != p.B {
			part += f[p.B] * g[p.A]
		}
		if part != 0 {
			covariance += part * t.covariances[i]
		}
	}
	return covariance
}

// Exposure says how much the rows not read can matter, over all strata that may
// hold rows of a group, whether or not the sample has shown any.
type Exposure struct {
	// Guard is the largest (N/n)·√(1 − n/N): what one more row could add to a count.
	Guard float64
	// Joined is the same for a row of a sampled, joined table, with all the rows that it meets.
	Joined float64

	heaviest  float64 // the largest N/n
	hoeffding float64 // Σ N²/n
	serfling  float64 // Σ (N²/n)(1 − (n − 1)/N)
}

// Add counts one stratum.
func (e *Exposure) Add(d Draw) {
	if !(d.unread() > 0) {
		return
	}
	weight := d.Weight()
	e.Guard = max(e.Guard, weight*math.Sqrt(d.unread()))
	e.heaviest = max(e.heaviest, weight)
	e.hoeffding += weight * d.Size
	e.serfling += weight * (d.Size - d.Drawn + 1)
}

// Clustered returns the exposure where one drawn unit holds up to this many rows.
func (e Exposure) Clustered(rows float64) Exposure {
	return Exposure{e.Guard * rows, e.Joined * rows, e.heaviest * rows, e.hoeffding * rows * rows, e.serfling * rows * rows}
}

// None reports whether every row has been read.
func (e Exposure) None() bool { return e.Guard == 0 && e.Joined == 0 }
