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
	key           string // of its parts
	firstStratum  int64  // in the numbering across segments
	file          catalog.File
	layout        *strata.Layout
	sizes, stored []int64
	keys          []*column.Vector
}

func (p *Plan) readSamples(ctx context.Context, f int) (samples []sample, _ error) {
	var first int64
	for _, segment := range p.table.Segments {
		family := segment.Families[f]
		file, err := tally.Load(ctx, p.store, family.Strata.Name)
		if err != nil {
			return nil, err
		}
		s := sample{key: digest(segment.ID, family.Sample.Name), firstStratum: first, file: family.Sample, sizes: file[catalog.StratumSize].Ints, stored: file[catalog.StratumStored].Ints}
		for m := range p.table.ColumnSets[f] {
			s.keys = append(s.keys, file[catalog.StratumKey(m)])
		}
		if slices.Contains(s.keys, nil) {
			return nil, fmt.Errorf("%s: %w: it lacks a key", family.Strata.Name, colfile.ErrCorrupt)
		}
		s.cut(p.options.Buckets)
		samples, first = append(samples, s), first+int64(len(s.sizes))
	}
	return samples, nil
}

// findColumns settles the types in which the table's columns are exported.
func (p *Plan) findColumns(ctx context.Context) error {
	extremes := make([][]*column.Vector, len(p.table.Columns))
	for _, segment := range p.table.Segments {
		file, err := tally.Load(ctx, p.store, segment.Families[0].Strata.Name)
		if err != nil {
			return err
		}
		for col, field := range p.table.Columns {
			extremes[col] = append(extremes[col], file[catalog.Min.Of(field.Name)], file[catalog.Max.Of(field.Name)])
		}
	}
	for col, field := range p.table.Columns {
		p.columns = append(p.columns, p.exported(field, extremes[col]))
	}
	return nil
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
