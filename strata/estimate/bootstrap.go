package estimate

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Batches is how many random batches a stratum's rows are dealt into before they
// are resampled, which makes a bootstrap cost the same at any sample size.
const Batches = 256

const (
	replicates = 400
	// The spread of replicates is compared with the normal's at this share, where
	// 400 of them still measure it well; it lies normalSpread deviations out.
	spreadShare, normalSpread = 0.975, 2.2414
	// The diagnostic. Noise in 400 replicates of 256 batches is about 0.07 in the
	// spread ratio, 0.15 in skewness and 0.05 in bias, so a sound sample passes.
	mostSpreadRatio, mostSkewness, mostBias = 1.4, 0.6, 0.3
)

// Dealt is one stratum's sample dealt into batches: the row of rank r goes to
// batch r mod Batches. Sums holds each batch's sum of each term.
type Dealt struct {
	Draw
	Sums [Batches][]float64 // nil for a batch with no row of the group
}

// Replicates are totals as other samples might have given them.
type Replicates [][]float64

// Resample runs the Rao-Wu rescaled bootstrap: in each stratum, b − 1 of its b
// batches are drawn with replacement and scaled for the finite population.
func (t *Totals) Resample(strata []*Dealt, seed uint64) Replicates {
	random := rand.New(rand.NewPCG(seed, 0))
	all := make(Replicates, replicates)
	for i := range all {
		all[i] = slices.Clone(t.Sums)
	}
	for _, stratum := range strata {
		if stratum.unread() == 0 || stratum.Drawn < 2 {
			continue
		}
		batches := stratum.centred(len(t.Sums))
		for _, sums := range all {
			for range len(batches) - 1 {
				for term, value := range batches[random.IntN(len(batches))] {
					sums[term] += value
				}
			}
		}
	}
	return all
}

// centred returns what each batch adds to a replicate each time it is drawn.
func (d *Dealt) centred(terms int) [][]float64 {
	total := make([]float64, terms)
	for _, sums := range d.Sums {
		for term, value := range sums {
			total[term] += value
		}
	}
	count := min(d.Drawn, Batches)
	scale := d.Weight() * math.Sqrt(d.unread()) * count / (count - 1)
	batches := make([][]float64, int(count))
	for b := range batches {
		share := math.Ceil((d.Drawn-float64(b))/Batches) / d.Drawn
		batches[b] = combine(scale, d.Sums[b], -scale*share, total)
	}
	return batches
}

// Bootstrapped widens x to the spread of its statistic over the replicates, where
// that exceeds the linearised one. It does not trust replicates that are skewed,
// biased or far from the linearised spread: a few rows then rule the statistic.
func (e *Evidence) Bootstrapped(x Estimate, all Replicates, statistic func(*Evidence) Estimate) (widened Estimate, trusted bool) {
	deviation := math.Sqrt(e.Variance(x))
	if deviation <= 1e-12*math.Abs(x.Value) {
		return x, true // the rows agree, and the guard is the whole interval
	}
	replica := Evidence{Totals: &Totals{}}
	errors := make([]float64, len(all))
	for i, sums := range all {
		replica.Sums = sums
		errors[i] = (statistic(&replica).Value - x.Value) / deviation
	}
	bias, skewness := stat.Mean(errors, nil), stat.Skew(errors, nil)
	for i := range errors {
		errors[i] = math.Abs(errors[i])
	}
	slices.Sort(errors)
	ratio := stat.Quantile(spreadShare, stat.Empirical, errors, nil) / normalSpread
	if !(ratio < mostSpreadRatio && math.Abs(skewness) < mostSkewness && math.Abs(bias) < mostBias) {
		return x, false
	}
	return x.Widened(max(ratio-1, 0) * e.Level.z * deviation), true
}
