package sampler

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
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
	var strata []int
	for place, summed := range f.isSummed {
		if slice := f.Cover.SliceOf[place]; summed {
			strata, sums.Parts = append(strata, int(f.Cover.Strata[place])), append(sums.Parts, int32(len(f.isSummed))+slice)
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
	lane := f.newLane()
	lane.AddSums(sums)
	return f.commit([]*moments.Tally{lane})
}

// storedTotals returns what gives a measure's two terms in a stratum.
func (f *family) storedTotals(ctx context.Context, m moments.Measure) (func(stratum int) (count, sum float64), error) {
	stored, input := f.Cover.Family, f.Spec.Inputs[m.Input]
	if len(input.Args) == 0 {
		return func(h int) (float64, float64) { return float64(stored.Sizes[h]), 0 }, nil
	}
	col := input.Args[0].Slot - f.Joining.Driver.Offset
	present, err := stored.Column(ctx, catalog.Count.Of(f.Joining.Driver.Columns[col].Name), column.Int)
	if err != nil || !m.Summed() {
		return func(h int) (float64, float64) { return float64(present.Value(h).Int), 0 }, err
	}
	highs, lows, err := stored.Sums(ctx, col)
	return func(h int) (count, sum float64) {
		count, high, low := float64(present.Value(h).Int), highs.Value(h), lows.Value(h)
		if sum = high.Float + low.Float; highs.Type != column.Float {
			sum = (float64(high.Int-low.Int>>63)*0x1p64 + float64(low.Int)) / float64(input.Args[0].Type.One())
		}
		return count, sum - count*input.Shifts[0]
	}, err
}

// outlierSegments returns the segments that may set outliers aside. Their lists do not tell
// a row's stratum, so a segment with a summed stratum would count some rows twice.
func (f *family) outlierSegments() (segments []int32) {
	var barred []int32
	for place, h := range f.Cover.Strata {
		list := &segments
		if f.isSummed != nil && f.isSummed[place] {
			list = &barred
		}
		if segment := f.Cover.Family.Segments[h]; len(*list) == 0 || (*list)[len(*list)-1] != segment {
			*list = append(*list, segment)
		}
	}
	return slices.DeleteFunc(segments, func(segment int32) bool { return slices.Contains(barred, segment) })
}
