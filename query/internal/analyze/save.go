package analyze

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
)

// saver stores an analysis. After a failure it does nothing, and commit reports it.
type saver struct {
	store    blobs.Store
	table    *catalog.Table
	lease    *catalog.Lease // nil until a file is written
	sketches []catalog.Sketch
	err      error
}

func (s *saver) put(ctx context.Context, segment *catalog.Segment, all parts) {
	if s.lease == nil && s.err == nil {
		s.lease, s.err = catalog.Begin(ctx, s.store)
	}
	if s.err == nil {
		var file catalog.File
		file, s.err = all.write(ctx, s.store, s.lease.FileName("sketch"))
		s.sketches = append(s.sketches, catalog.Sketch{Extent: segment.Extent(), File: file})
	}
}

func (s *saver) commit(ctx context.Context, columns []catalog.ColumnStatistics) error {
	changed := func(c catalog.ColumnStatistics) bool {
		return !reflect.DeepEqual(&c, s.table.Statistics.Column(c.Name))
	}
	if s.err != nil || len(s.table.Segments) == 0 || len(s.sketches) == 0 && !slices.ContainsFunc(columns, changed) {
		return s.err
	}
	found := &catalog.Statistics{Columns: columns, Sketches: s.sketches}
	_, err := catalog.Commit(ctx, s.store, func(m *catalog.Manifest) error {
		table := m.Table(s.table.Name)
		if table == nil || !table.Continues(s.table) {
			return errors.New("the table was replaced or dropped meanwhile")
		}
		next := new(catalog.Statistics)
		for _, field := range table.Columns {
			if c := cmp.Or(found.Column(field.Name), table.Statistics.Column(field.Name)); c != nil {
				next.Columns = append(next.Columns, *c)
			}
		}
		for _, segment := range table.Segments {
			if file := cmp.Or(found.Sketch(segment), table.Statistics.Sketch(segment)); file != nil {
				next.Sketches = append(next.Sketches, catalog.Sketch{Extent: segment.Extent(), File: *file})
			}
		}
		table.Statistics = next
		return nil
	})
	return err
}

func (s *saver) close(ctx context.Context) {
	if s.lease != nil {
		_ = s.lease.Close(ctx) // gc removes what this cannot
	}
}
