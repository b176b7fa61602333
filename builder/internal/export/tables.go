package export

import (
	"context"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

func (p *Plan) familyTable(name string, samples []sample) *Table {
	t := &Table{
		Name: name, data: p.columns,
		added: []column.Field{stratumField, bucketField, rankField, weightField, sizeField},
		order: []column.Field{bucketField, stratumField, rankField},
	}
	for _, s := range samples {
		t.add(part{Key: s.key, Rows: s.file.Rows, Strata: int64(len(s.sizes))})
	}
	t.produce = func(ctx context.Context, segment int, emit emitter) error {
		s := samples[segment]
		bucket, h, ranks := 0, 0, make([]int64, len(s.sizes))
		return p.readRows(ctx, t, s.file, emit, func(row int64, added []*column.Vector) {
			for _, end := s.layout.Increment(bucket, h); row >= end; _, end = s.layout.Increment(bucket, h) {
				if h++; h == len(s.sizes) {
					bucket, h = bucket+1, 0
				}
			}
			added[0].Ints = append(added[0].Ints, s.firstStratum+int64(h))
			added[1].Ints = append(added[1].Ints, int64(bucket))
			added[2].Ints = append(added[2].Ints, ranks[h])
			added[3].Floats = append(added[3].Floats, float64(s.sizes[h])/float64(s.stored[h]))
			added[4].Ints = append(added[4].Ints, s.sizes[h])
			ranks[h]++
		})
	}
	return t
}

func (p *Plan) outlierTable() *Table {
	added := []column.Field{segmentField, columnField, rankField}
	t := &Table{Name: p.record.Outliers, data: p.columns, added: added, order: added}
	lists := make([][]catalog.Outliers, len(p.table.Segments))
	for s, segment := range p.table.Segments {
		lists[s] = slices.DeleteFunc(slices.Clone(segment.Outliers), func(list catalog.Outliers) bool { return list.File == nil })
		held := part{Key: digest(segment.ID)}
		for _, list := range lists[s] {
			held = part{Key: digest(held.Key, list.File.Name), Rows: held.Rows + list.File.Rows}
		}
		t.add(held)
	}
	t.produce = func(ctx context.Context, segment int, emit emitter) error {
		for _, list := range lists[segment] {
			err := p.readRows(ctx, t, *list.File, emit, func(row int64, added []*column.Vector) {
				added[0].Ints = append(added[0].Ints, int64(segment))
				added[1].Append(column.Value{Text: list.Column})
				added[2].Ints = append(added[2].Ints, row)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	return t
}

// readRows emits a file's first file.Rows rows under the table's present columns.
// label appends each row's values to the columns that the export adds.
func (p *Plan) readRows(ctx context.Context, t *Table, file catalog.File, emit emitter, label func(row int64, added []*column.Vector)) error {
	set, err := rowset.Open(ctx, p.store, p.table.Columns, file.Name)
	if err != nil {
		return err
	}
	defer set.Close()
	if set.Rows < file.Rows {
		return fmt.Errorf("%s has %d rows, not %d: %w", file.Name, set.Rows, file.Rows, colfile.ErrCorrupt)
	}
	columns := rowset.Vectors(t.fields())
	data, added := columns[:len(t.data)], columns[len(t.data):]
	for _, block := range set.Blocks {
		n := min(int64(block.Rows), file.Rows-block.Start)
		if n <= 0 {
			break
		}
		if err := set.ReadBlock(ctx, block, data); err != nil {
			return err
		}
		for col, v := range data {
			*v = v.Slice(0, int(n))
			conform(v, t.data[col].Type)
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

func (p *Plan) strataTable(name string, set []string, samples []sample) (*Table, error) {
	t := &Table{Name: name, added: []column.Field{stratumField, segmentField, sizeField, storedField}, order: []column.Field{stratumField}}
	for m, text := range set {
		member, err := expression.Compile(text, p.table.Columns)
		if err != nil {
			return nil, err
		}
		var keys []*column.Vector
		for _, s := range samples {
			keys = append(keys, s.keys[m])
		}
		t.data = append(t.data, p.exported(column.Field{Name: text, Type: member.Type()}, keys))
	}
	for _, s := range samples {
		t.add(part{Key: s.key, Rows: int64(len(s.sizes)), Strata: int64(len(s.sizes))})
	}
	t.produce = func(_ context.Context, segment int, emit emitter) error {
		s, added := samples[segment], rowset.Vectors(t.added)
		for m, key := range s.keys {
			conform(key, t.data[m].Type)
		}
		for h := range s.sizes {
			added[0].Ints = append(added[0].Ints, s.firstStratum+int64(h))
			added[1].Ints = append(added[1].Ints, int64(segment))
		}
		added[2].Ints, added[3].Ints = s.sizes, s.stored
		return emit(slices.Concat(s.keys, added))
	}
	return t, nil
}
