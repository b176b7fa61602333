package scan

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata/bins"
)

// Histograms counts a numeric column's values in each stratum of a family, by the bins of bins.Standard.
type Histograms struct {
	// running has, for each stratum, the values up to and with each of its bins.
	running []bins.Histogram
}

// Has reports whether a stratum has a histogram. Small ones do not.
func (h *Histograms) Has(stratum int32) bool {
	return h.running != nil && len(h.running[stratum].Counts) > 0
}

// Bins returns the first and last bin that hold values, of a stratum that Has them.
func (h *Histograms) Bins(stratum int32) (first, last int) {
	own := &h.running[stratum]
	return own.First, own.First + len(own.Counts) - 1
}

// Below counts the values in the bins before one, of a stratum that Has them.
func (h *Histograms) Below(stratum int32, bin int) float64 {
	own := &h.running[stratum]
	if bin <= own.First {
		return 0
	}
	return float64(own.Counts[min(bin-own.First, len(own.Counts))-1])
}

// Histograms returns those of a numeric column.
func (f *Family) Histograms(ctx context.Context, col int) (*Histograms, error) {
	type histogramsKey struct {
		family familyKey
		col    int
	}
	return Remember(f.Table, histogramsKey{f.key(), col}, func() (*Histograms, int64, error) {
		all, size := new(Histograms), int64(0)
		for _, part := range f.parts {
			if part.strata == nil {
				continue
			}
			own, err := part.strata.histograms(ctx, f.Table.Columns[col].Name)
			if err != nil {
				return nil, 0, err
			}
			if all.running == nil && own != nil {
				all.running, size = make([]bins.Histogram, len(f.Sizes)), 32*int64(len(f.Sizes))
			}
			for h, histogram := range own {
				for i := 1; i < len(histogram.Counts); i++ {
					histogram.Counts[i] += histogram.Counts[i-1]
				}
				all.running[int(part.first)+h], size = histogram, size+8*int64(cap(histogram.Counts))
			}
		}
		return all, size, nil
	})
}

// histograms decodes those of a column in a strata file, or returns nil.
func (f *File) histograms(ctx context.Context, name string) ([]bins.Histogram, error) {
	encoded, err := f.stored(ctx, catalog.Bins.Of(name))
	if err != nil || encoded == nil {
		return nil, err
	}
	counts, err := f.named(ctx, catalog.Count.Of(name), column.Int)
	if err != nil {
		return nil, err
	}
	all := make([]bins.Histogram, encoded.Len())
	for h := range all {
		if encoded.IsNull(h) {
			continue
		}
		if all[h], err = bins.Decode(encoded.Value(h).Text, counts.Value(h).Int); err != nil {
			return nil, f.corrupt("%v", err)
		}
	}
	return all, nil
}
