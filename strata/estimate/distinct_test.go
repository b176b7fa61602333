package estimate

import (
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// The chance of a miss is summed over the binomial distribution, so it needs no tolerance.
func TestDistinctCoversAtEverySizeAndShare(t *testing.T) {
	for _, alpha := range []float64{0.2, 0.05, 0.01} {
		level := NewLevel(Guarded, alpha, 1)
		for _, share := range []float64{0.001, 0.02, 0.3, 0.9, 0.999} {
			for values := 1.0; values < 5000; values += 1 + float64(int(values/4)) {
				var missed float64
				for seen := 0.0; seen <= values; seen++ {
					if ends := level.Distinct(seen, 0, share); values < ends.Low || values > ends.High {
						missed += distuv.Binomial{N: values, P: share}.Prob(seen)
					}
				}
				if missed > alpha {
					t.Errorf("%g values at a share of %g are missed with a chance of %g, over %g", values, share, missed, alpha)
				}
			}
		}
	}
}
