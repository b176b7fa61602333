package export

import (
	"context"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

// The days of 1900-01-01 and 2299-12-31.
const firstShownDay, lastShownDay = -25567, 120529

func (p *Plan) familyTable(name string, samples []sample) *Table {
	t := &Table{
		Name: name, data: p.table.Columns,
		added: []column.Field{stratumField, bucketField, rankField, weightField, sizeField},
		order: []column.Field{bucketField, stratumField, rankField},
	}
	for _, s := range samples {
		t.Rows += s.file.Rows
	}
	t.produce = func(ctx context.Context, emit emitter) error {
		firstStratum := 0
		for _, s := range samples {
			bucket, h, ranks := 0, 0, make([]int64, len(s.sizes))
			err := p.copyRows(ctx, t, s.file.Name, s.file.Rows, emit, func(row int64, added []*column.Vector) {
				for _, end := s.layout.Increment(bucket, h); row >= end; _, end = s.layout.Increment(bucket, h) {
					if h++; h == len(s.sizes) {
						bucket, h = bucket+1, 0
					}
				}
				added[0].Ints = append(added[0].Ints, int64(firstStratum+h))
				added[1].Ints = append(added[1].Ints, int64(bucket))
				added[2].Ints = append(added[2].Ints, ranks[h])
				added[3].Floats = append(added[3].Floats, float64(s.sizes[h])/float64(s.stored[h]))
				added[4].Ints = append(added[4].Ints, s.sizes[h])
				ranks[h]++
			})
			if err != nil {
				return err
			}
			firstStratum += len(s.sizes)
		}
		return nil
	}
	return t
}

func (p *Plan) outlierTable() *Table {
	added := []column.Field{segmentField, columnField, rankField}
	t := &Table{Name: p.record.Outliers, data: p.table.Columns, added: added, order: added}
	for _, segment := range p.table.Segments {
		for _, list := range segment.Outliers {
			if list.File != nil {
				t.Rows += list.File.Rows
			}
		}
	}
	t.produce = func(ctx context.Context, emit emitter) error {
		for s, segment := range p.table.Segments {
			for _, list := range segment.Outliers {
				if list.File == nil {
					continue
				}
				err := p.copyRows(ctx, t, list.File.Name, list.File.Rows, emit, func(row int64, added []*column.Vector) {
					added[0].Ints = append(added[0].Ints, int64(s))
					added[1].Append(column.Value{Text: list.Column})
					added[2].Ints = append(added[2].Ints, row)
				})
				if err != nil {
					return err
				}
			}
		}
		return nil
	}
	return t
}

// copyRows emits a file's first rows under the table's present columns. label
// appends each row's values to the columns that the export adds.
func (p *Plan) copyRows(ctx context.Context, t *Table, file string, rows int64, emit emitter, label func(row int64, added []*column.Vector)) error {
	set, err := rowset.Open(ctx, p.store, t.data, file)
	if err != nil {
		return err
	}
	defer set.Close()
	if set.Rows < rows {
		return fmt.Errorf("%s has %d rows, not %d: %w", file, set.Rows, rows, colfile.ErrCorrupt)
	}
	columns := rowset.Vectors(t.fields())
	data, added := columns[:len(t.data)], columns[len(t.data):]
	for _, block := range set.Blocks {
		n := min(int64(block.Rows), rows-block.Start)
		if n <= 0 {
			break
		}
		if err := set.ReadBlock(ctx, block, data); err != nil {
			return err
		}
		for col, v := range data {
			*v = v.Slice(0, int(n))
			p.noteFarDates(t.data[col].Name, v)
		}
		for _, v := range added {
			v.Reset(v.Type, 0)
		}
		for row := range n {
			label(block.Start+row, added)
		}
		if err := emit(columns); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) noteFarDates(name string, v *column.Vector) {
	if v.Type != column.Date {
		return
	}
	for row, day := range v.Ints {
		if (day < firstShownDay || day > lastShownDay) && !v.IsNull(row) {
			note := fmt.Sprintf("column %q has dates outside the years 1900 to 2299, which ClickHouse stores and compares but prints wrongly", name)
			if !slices.Contains(p.Notes, note) {
				p.Notes = append(p.Notes, note)
			}
			return
		}
	}
}

func (p *Plan) strataTable(name string, set []string, samples []sample) *Table {
	t := &Table{Name: name, added: []column.Field{stratumField, segmentField, sizeField, storedField}, order: []column.Field{stratumField}}
	for _, s := range samples {
		t.Rows += int64(len(s.sizes))
		t.data = nil // the last segment has the widest types
		for m, key := range s.keys {
			t.data = append(t.data, column.Field{Name: set[m], Type: key.Type})
		}
	}
	t.produce = func(_ context.Context, emit emitter) error {
		stratum := int64(0)
		for segment, s := range samples {
			for m, key := range s.keys {
				if key.Type != t.data[m].Type {
					rowset.Widen(key, key)
				}
			}
			added := rowset.Vectors(t.added)
			for range s.sizes {
				added[0].Ints = append(added[0].Ints, stratum)
				added[1].Ints = append(added[1].Ints, int64(segment))
				stratum++
			}
			added[2].Ints, added[3].Ints = s.sizes, s.stored
			if err := emit(slices.Concat(s.keys, added)); err != nil {
				return err
			}
		}
		return nil
	}
	return t
}
