package export

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

// sample is one segment's part of a family, up to the largest exported bucket.
type sample struct {
	family        *catalog.Family
	layout        *strata.Layout
	sizes, stored []int64
	keys          []*column.Vector
}

// readSamples also puts each Strata file in the record, and makes the segments
// describe what is exported: a cut family looks like one built that small.
func (p *Plan) readSamples(ctx context.Context, f int, segments []*catalog.Segment) ([]sample, error) {
	samples := make([]sample, len(segments))
	for i, segment := range segments {
		family := &segment.Families[f]
		fields, columns, err := p.readWhole(ctx, family.Strata.Name)
		if err != nil {
			return nil, err
		}
		names := []string{catalog.StratumSize, catalog.StratumStored}
		for m := range p.table.ColumnSets[f] {
			names = append(names, catalog.StratumKey(m))
		}
		var picked []*column.Vector
		for _, name := range names {
			col := column.Find(fields, name)
			if col < 0 {
				return nil, fmt.Errorf("%s lacks the column %q: %w", family.Strata.Name, name, colfile.ErrCorrupt)
			}
			picked = append(picked, columns[col])
		}
		s := sample{family: family, sizes: picked[0].Ints, stored: picked[1].Ints, keys: picked[2:]}
		s.cut(p.options.Buckets)

		var file bytes.Buffer
		writer := colfile.NewWriter(&file, fields, colfile.Options{})
		if err := writer.Append(columns); err != nil {
			return nil, err
		}
		if err := writer.Close(); err != nil {
			return nil, err
		}
		p.record.Files[family.Strata.Name], family.Strata.Bytes = file.Bytes(), int64(file.Len())
		samples[i] = s
	}
	return samples, nil
}

// cut lowers stored, in place, to what so many buckets hold.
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
	s.family.Buckets, s.family.Sample.Rows = buckets, s.layout.Rows(buckets-1)
}

func (p *Plan) readWhole(ctx context.Context, name string) ([]column.Field, []*column.Vector, error) {
	reader, err := colfile.Open(ctx, p.store, name)
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	fields := slices.Clone(reader.Fields())
	columns := make([]*column.Vector, len(fields))
	for col := range columns {
		if columns[col], err = reader.ReadAll(ctx, col); err != nil {
			return nil, nil, err
		}
	}
	return fields, columns, nil
}
