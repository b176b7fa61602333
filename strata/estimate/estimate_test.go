package estimate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*math.Abs(b) }

// evidenceOf describes values drawn from one stratum, with the span of the others.
func evidenceOf(values []float64, size float64, span Span, method Method) *Evidence {
	products, width := allProducts(2)
	moments, draw := make([]float64, width), Draw{Size: size, Drawn: float64(len(values))}
	for _, x := range values {
		addRow(moments, []float64{1, x}, products)
	}
	e := &Evidence{Totals: NewTotals(2, products), Spans: []Span{span}, Level: NewLevel(method, 0.05, 1)}
	e.Add(draw, moments)
	e.Exposure.Add(draw)
	return e
}

func TestVarianceIsUnbiasedOverAllSamples(t *testing.T) {
	population := []float64{0, 1, 1, 4, 9, 50}
	var samples, sums, squaredErrors, variances float64
	for i := range population {
		for j := range i {
			for k := range j {
				e := evidenceOf([]float64{population[i], population[j], population[k]}, 6, Span{}, Guarded)
				x := e.Sum(0, 0)
				samples, sums, squaredErrors, variances = samples+1, sums+x.Value, squaredErrors+(x.Value-65)*(x.Value-65), variances+e.Variance(x)
			}
		}
	}
	if !near(sums/samples, 65) || !near(variances, squaredErrors) {
		t.Errorf("mean estimate %g, want 65; mean estimated variance %g, want %g", sums/samples, variances/samples, squaredErrors/samples)
	}
}

func TestGuardIsTheWholeIntervalWhereRowsAgree(t *testing.T) {
	const z = 2.241402727604945 // Φ⁻¹(1 − 0.05/4)
	for _, drawn := range []int{1, 100} {
		e := evidenceOf(slices.Repeat([]float64{1}, drawn), 10_000, Span{0, 1}, Guarded)
		n := float64(drawn)
		if got, want := 1-e.Interval(e.Mean(0)).Low, z*z*math.Sqrt(1-n/10_000)/n; math.Abs(got-want) > 1e-6*want {
			t.Errorf("%d rows: half-width %g, want %g", drawn, got, want)
		}
	}
}

func TestWholeStratumHasNoError(t *testing.T) {
	for _, method := range []Method{Guarded, Hoeffding, Serfling, Chernoff, Bernstein} {
		e := evidenceOf([]float64{1, 2, 6}, 3, Span{1, 6}, method)
		if got := e.Interval(e.Mean(0)); got.Low != 3 || got.High != 3 {
			t.Errorf("%q: %+v", method, got)
		}
	}
}

func TestHoeffdingHasItsTextbookWidth(t *testing.T) {
	e := evidenceOf(slices.Repeat([]float64{2}, 400), 1e6, Span{0, 10}, Hoeffding)
	if got, want := e.Interval(e.Sum(0, 0)).High-2e6, 1e6*10*math.Sqrt(math.Log(2/0.05)/800); !near(got, want) {
		t.Errorf("half-width %g, want %g", got, want)
	}
}

func TestRatioIsUnboundedWhereTheDivisorMayBeZero(t *testing.T) {
	e := evidenceOf([]float64{-5, 6, -4, 4}, 1000, Span{-5, 6}, Guarded)
	if got := e.Interval(e.Over(e.Count(0), e.Sum(0, 0))); !math.IsInf(got.Low, -1) || !math.IsInf(got.High, 1) {
		t.Errorf("got %+v", got)
	}
}

func TestRanksEqualSorting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1, 7, 60, 5000} {
		lists := []Weighted{{Weight: 1}, {Weight: 3}}
		var sorted []float64
		for range n {
			list, x := &lists[r.IntN(2)], math.Round(math.Exp(4*r.NormFloat64()))*float64(r.IntN(3)-1)
			list.Values, sorted = append(list.Values, x), append(sorted, slices.Repeat([]float64{x}, int(list.Weight))...)
		}
		slices.Sort(sorted)
		ranks := NewRanks(lists)
		for rank := 0; rank < len(sorted); rank += 1 + n/50 {
			if got := ranks.At(float64(rank)); got != sorted[rank] {
				t.Fatalf("%d values: rank %d is %g, want %g", n, rank, got, sorted[rank])
			}
		}
	}
}

func TestBootstrapDistrustsASampleThatOneRowRules(t *testing.T) {
	for spike, want := range map[float64]bool{1: true, 1e4: false} {
		r := rand.New(rand.NewPCG(2, 2))
		values := []float64{spike}
		for range 2047 {
			values = append(values, r.Float64())
		}
		dealt := &Dealt{Draw: Draw{Size: 1e6, Drawn: 2048}}
		for rank, x := range values {
			dealt.Sums[rank%Batches] = combine(1, dealt.Sums[rank%Batches], 1, []float64{1, x})
		}
		e, mean := evidenceOf(values, 1e6, Span{0, spike}, Guarded), func(e *Evidence) Estimate { return e.Mean(0) }
		if _, trusted := e.Bootstrapped(mean(e), e.Resample([]*Dealt{dealt}, 1), mean); trusted != want {
			t.Errorf("with a row of %g: trusted is %v", spike, trusted)
		}
	}
}
