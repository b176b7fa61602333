package export

import (
	"context"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

// sample is one segment's part of a family, up to the largest exported bucket.
type sample struct {
	file          catalog.File
	layout        *strata.Layout
	sizes, stored []int64
	keys          []*column.Vector
}

func (p *Plan) readSamples(ctx context.Context, f int) (samples []sample, _ error) {
	for _, segment := range p.table.Segments {
		family := segment.Families[f]
		file, err := tally.Load(ctx, p.store, family.Strata.Name)
		if err != nil {
			return nil, err
		}
		s := sample{file: family.Sample, sizes: file[catalog.StratumSize].Ints, stored: file[catalog.StratumStored].Ints}
		for m := range p.table.ColumnSets[f] {
			s.keys = append(s.keys, file[catalog.StratumKey(m)])
		}
		if slices.Contains(s.keys, nil) {
			return nil, fmt.Errorf("%s: %w: it lacks a key", family.Strata.Name, colfile.ErrCorrupt)
		}
		s.cut(p.options.Buckets)
		samples = append(samples, s)
	}
	return samples, nil
}

// cut lowers the sample's rows to what so many buckets hold.
func (s *sample) cut(buckets int) {
	s.layout = strata.NewLayout(s.sizes, s.stored)
	if buckets == 0 || buckets >= s.layout.Buckets() {
		return
	}
	clear(s.stored)
	for b := range buckets {
		for h := range s.stored {
			from, to := s.layout.Increment(b, h)
			s.stored[h] += to - from
		}
	}
	s.file.Rows = s.layout.Rows(buckets - 1)
}
