package sampler

import (
	"context"
	"math"

	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/selector"
)

func (f *family) rowsOf(place int) int64 {
	if f.sample.Slices[f.Cover.SliceOf[place]].Whole {
		return f.Cover.Family.Sizes[f.Cover.Strata[place]]
	}
	return f.drawn[place]
}

func (f *family) Bucket() int { return f.Cover.Bucket(f.rowsOf) }

func (f *family) Outliers() (rows int64) {
	for _, threshold := range f.thresholds {
		rows += threshold.rows()
	}
	return rows
}

// Rows is the rows of a sample, and the weight of each stratum that their runs name.
type Rows struct {
	Pieces []scan.Piece
	Weight func(stratum int32) float64
}

func (f *family) Drawn(ctx context.Context) (*Rows, error) {
	drawn := make([]int64, len(f.drawn))
	for place := range drawn {
		drawn[place] = f.rowsOf(place)
	}
	pieces, err := f.Cover.Family.Pieces(ctx, f.ranges(make([]int64, len(drawn)), drawn))
	return &Rows{pieces, func(place int32) float64 { return f.design.Draws[place].Size / float64(drawn[place]) }}, err
}

// Forecast is a bucket, and what reading it is likely to give.
type Forecast struct {
	Rows int64 // in the strata that may match
	// Miss is the worst cell's error over the bound: infinite where unknown.
	Miss float64
}

func (f *family) Forecasts(gaps []selector.Gap) []Forecast {
	stored := f.Cover.Family
	forecasts := make([]Forecast, stored.Buckets)
	for i, s := range f.sample.Slices {
		seen := f.Reading(i)
		seen.Gap = gaps[i]
		for bucket := range forecasts {
			held := func(place int32) int64 { return stored.BucketRows(f.Cover.Strata[place], bucket) }
			var rows int64
			for _, place := range f.strata[i].places {
				rows += held(place)
			}
			forecast := &forecasts[bucket]
			if forecast.Rows += rows; s.Whole && rows < s.Size {
				forecast.Miss = math.Inf(1)
			} else if rows < s.Size {
				forecast.Miss = max(forecast.Miss, seen.Gap.Miss*seen.Shrinkage(float64(f.bias.effectiveSize(f.Cover, f.strata[i].places, held))))
			}
		}
	}
	for len(forecasts) > 1 && forecasts[len(forecasts)-1].Rows == forecasts[len(forecasts)-2].Rows {
		forecasts = forecasts[:len(forecasts)-1]
	}
	return forecasts
}
