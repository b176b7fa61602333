package scan

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/strata"
)

// Family is one column set's strata in all segments, numbered in segment order.
type Family struct {
	Table         *Table
	Index         int
	Sizes, Stored []int64
	Segments      []int32 // of each stratum
	Buckets       int

	parts []familyPart
}

type familyPart struct {
	first  int32 // stratum
	strata *File
	layout *strata.Layout
}

// Family returns the family of a column set.
func (t *Table) Family(ctx context.Context, set int) (*Family, error) {
	type familyKey int
	return Remember(t, familyKey(set), func() (*Family, int64, error) {
		family := &Family{Table: t, Index: set}
		for s := range t.Segments {
			if err := family.addSegment(ctx, s); err != nil {
				return nil, 0, err
			}
		}
		return family, int64(len(family.Sizes) * (20 + 8*family.Buckets)), nil
	})
}

func (f *Family) addSegment(ctx context.Context, s int) error {
	segment := f.Table.Segments[s]
	file, err := f.Table.open(ctx, &segment.Families[f.Index].Strata)
	if err != nil {
		return err
	}
	sizes, err := file.named(ctx, catalog.StratumSize, column.Int)
	if err != nil {
		return err
	}
	stored, err := file.named(ctx, catalog.StratumStored, column.Int)
	if err != nil {
		return err
	}
	var rows, sampled int64
	for h, size := range sizes.Ints {
		if stored.Ints[h] < 0 || stored.Ints[h] > size {
			return file.corrupt("a stratum stores %d of %d rows", stored.Ints[h], size)
		}
		rows, sampled = rows+size, sampled+stored.Ints[h]
	}
	if rows != segment.Rows || sampled != segment.Families[f.Index].Sample.Rows {
		return file.corrupt("its strata do not add up to the manifest's rows")
	}
	layout := strata.NewLayout(sizes.Ints, stored.Ints)
	f.parts = append(f.parts, familyPart{int32(len(f.Sizes)), file, layout})
	f.Sizes, f.Stored = append(f.Sizes, sizes.Ints...), append(f.Stored, stored.Ints...)
	f.Segments = append(f.Segments, slices.Repeat([]int32{int32(s)}, len(sizes.Ints))...)
	f.Buckets = max(f.Buckets, layout.Buckets())
	return nil
}

// stored reads a column of a strata file as it was written, or returns nil.
func (f *File) stored(ctx context.Context, name string) (*column.Vector, error) {
	col := column.Find(f.reader.Fields(), name)
	if col < 0 {
		return nil, nil
	}
	return f.reader.ReadAll(ctx, col)
}

// named reads a column of a strata file as a type. A missing one is all NULL.
func (f *File) named(ctx context.Context, name string, t column.Type) (*column.Vector, error) {
	vector, err := f.stored(ctx, name)
	if err != nil {
		return nil, err
	}
	if vector == nil {
		vector = new(column.Vector)
		vector.FillNulls(t, int(f.reader.Rows()))
	}
	return vector, f.widen(vector, t)
}

// Column returns a column of the strata files, with a row for each stratum.
func (f *Family) Column(ctx context.Context, name string, t column.Type) (*column.Vector, error) {
	type columnKey struct {
		family int
		name   string
	}
	return Remember(f.Table, columnKey{f.Index, name}, func() (*column.Vector, int64, error) {
		all := &column.Vector{Type: t}
		for _, part := range f.parts {
			vector, err := part.strata.named(ctx, name, t)
			if err != nil {
				return nil, 0, err
			}
			all.AppendRows(vector, expr.Rows(0, vector.Len()))
		}
		return all, Size(all), nil
	})
}

// Sums returns each stratum's sum of a numeric column, as catalog.SumHigh and SumLow do.
func (f *Family) Sums(ctx context.Context, col int) (high, low *column.Vector, err error) {
	type sumsKey struct{ family, col int }
	field := f.Table.Columns[col]
	sums, err := Remember(f.Table, sumsKey{f.Index, col}, func() (*[2]column.Vector, int64, error) {
		all := [2]column.Vector{{Type: field.Type}, {Type: field.Type}}
		for _, part := range f.parts {
			high, low, err := part.strata.sums(ctx, field)
			if err != nil {
				return nil, 0, err
			}
			rows := expr.Rows(0, high.Len())
			all[0].AppendRows(high, rows)
			all[1].AppendRows(low, rows)
		}
		return &all, 2 * all[0].Bytes(), nil
	})
	if err != nil {
		return nil, nil, err
	}
	return &sums[0], &sums[1], nil
}

func (f *File) sums(ctx context.Context, field column.Field) (high, low *column.Vector, err error) {
	written := field.Type
	if col := column.Find(f.reader.Fields(), catalog.SumHigh.Of(field.Name)); col >= 0 {
		written = f.reader.Fields()[col].Type
	}
	if high, err = f.named(ctx, catalog.SumHigh.Of(field.Name), written); err != nil {
		return nil, nil, err
	}
	if low, err = f.named(ctx, catalog.SumLow.Of(field.Name), written); err != nil || written == field.Type {
		return high, low, err
	}
	// The column has widened: the two words become two floats with the same sum.
	for h := range high.Ints {
		high.Floats = append(high.Floats, float64(high.Ints[h]-low.Ints[h]>>63)*0x1p64+float64(low.Ints[h]&^0x7ff))
		low.Floats = append(low.Floats, float64(low.Ints[h]&0x7ff))
	}
	high.Type, low.Type = column.Float, column.Float
	return high, low, nil
}

// Ranges returns the range of a column in each stratum.
func (f *Family) Ranges(ctx context.Context, col int) ([]expr.Range, error) {
	type rangesKey struct{ family, col int }
	ranges, err := Remember(f.Table, rangesKey{f.Index, col}, func() (*[]expr.Range, int64, error) {
		ranges, err := f.loadRanges(ctx, f.Table.Columns[col])
		return &ranges, 16 * int64(len(ranges)), err
	})
	if err != nil {
		return nil, err
	}
	return *ranges, nil
}

func (f *Family) loadRanges(ctx context.Context, field column.Field) ([]expr.Range, error) {
	switch field.Type {
	case column.Bool:
		return slices.Repeat([]expr.Range{{Low: 0, High: 1}}, len(f.Sizes)), nil
	case column.String:
		return slices.Repeat([]expr.Range{Unbounded}, len(f.Sizes)), nil
	}
	least, err := f.Column(ctx, catalog.Min.Of(field.Name), field.Type)
	if err != nil {
		return nil, err
	}
	greatest, err := f.Column(ctx, catalog.Max.Of(field.Name), field.Type)
	if err != nil {
		return nil, err
	}
	ranges := make([]expr.Range, len(f.Sizes))
	for h := range ranges {
		r := expr.Range{Low: least.Value(h).Number(), High: greatest.Value(h).Number()}
		switch {
		case least.IsNull(h):
			r = Empty
		case math.IsNaN(r.High):
			r = Unbounded
		case max(-r.Low, r.High) >= 1<<53: // such an int may have rounded inward
			r = expr.Range{Low: math.Nextafter(r.Low, math.Inf(-1)), High: math.Nextafter(r.High, math.Inf(1))}
		}
		ranges[h] = r
	}
	return ranges, nil
}
