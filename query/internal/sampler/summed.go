package sampler

import (
	"context"

	"github.com/glimpse/glimpse/query/internal/control"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/moments"
)

// summed returns which of the cover's strata need no sampling, or nil. Those are the strata
// whose every row passes, where the stored counts and sums give every measure.
func (f *family) summed() []bool {
	if f.Listing || len(f.keys) > 0 || f.Spec.Units || f.Joining.Driver.Sample != nil {
		return nil
	}
	for _, m := range f.Spec.Measures {
		args := f.Spec.Inputs[m.Input].Args
		stored := len(args) == 0 || len(args) == 1 && args[0].Op == expr.Slot && f.Joining.Driver.Has(args[0].Slot)
		if !stored || m.Listed || len(m.Factors) > 1 || len(m.Factors) == 1 && !args[0].Type.Numeric() {
			return nil
		}
	}
	return f.Cover.Passes
}

// addSummed counts the stored totals of the summed strata, as rows of their slices that are read for certain.
func (f *family) addSummed(ctx context.Context) error {
	var sums moments.Sums
	var strata []int32
	for place, summed := range f.isSummed {
		if slice := f.Cover.SliceOf[place]; summed {
			strata, sums.Parts = append(strata, f.Cover.Strata[place]), append(sums.Parts, int32(len(f.isSummed))+slice)
			f.sample.Slices[slice].Changed = true
		}
	}
	if len(strata) == 0 {
		return nil
	}
	sums.Moments = make([]float64, len(strata)*f.Spec.Width)
	for m, measure := range f.Spec.Measures {
		totals, err := f.storedTotals(ctx, measure)
		if err != nil {
			return err
		}
		for i, h := range strata {
			sums.Moments[i*f.Spec.Width+2*m], sums.Moments[i*f.Spec.Width+2*m+1] = totals(h)
		}
	}
	all := f.newTally()
	all.AddSums(sums)
	return f.commit([]lane{{Tally: all}})
}

// storedTotals returns what gives a measure's two terms in a stratum.
func (f *family) storedTotals(ctx context.Context, m moments.Measure) (func(stratum int32) (count, sum float64), error) {
	input := f.Spec.Inputs[m.Input]
	if len(input.Args) == 0 {
		return func(h int32) (float64, float64) { return float64(f.Cover.Family.Sizes[h]), 0 }, nil
	}
	stored, err := control.Stored(ctx, f.Cover, input.Args[0].Slot-f.Joining.Driver.Offset, m.Summed())
	if !m.Summed() {
		return stored, err
	}
	return func(h int32) (count, sum float64) {
		count, sum = stored(h)
		return count, sum - count*input.Shifts[0]
	}, err
}
