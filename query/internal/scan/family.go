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

// Family is one column set's strata in some or all segments, numbered in segment order.
type Family struct {
	Table         *Table
	Index         int
	Sizes, Stored []int64
	Segments      []int32 // of each stratum
	Buckets       int

	set   segmentSet
	parts []familyPart // for each segment; zero for one that is left out
}

type familyPart struct {
	first  int32 // stratum
	strata *File
	layout *strata.Layout
}

// Family returns the family of a column set.
func (t *Table) Family(ctx context.Context, index int) (*Family, error) {
	return t.FamilyWithin(ctx, index, nil)
}

// familyKey names a Family in the cache.
type familyKey struct {
	index int
	set   segmentSet
}

func (f *Family) key() familyKey { return familyKey{f.Index, f.set} }

// FamilyWithin is Family without the segments whose span of time the bounds rule out.
func (t *Table) FamilyWithin(ctx context.Context, index int, bounds []Bound) (*Family, error) {
	set := t.within(bounds)
	return Remember(t, familyKey{index, set}, func() (*Family, int64, error) {
		family := &Family{Table: t, Index: index, set: set, parts: make([]familyPart, len(t.Segments))}
		files, err := t.openEach(ctx, set, func(segment *catalog.Segment) *catalog.File { return &family.in(segment).Strata })
		if err != nil {
			return nil, 0, err
		}
		for s, file := range files {
			if file == nil {
				continue
			}
			if err := family.addSegment(ctx, s, file); err != nil {
				return nil, 0, err
			}
		}
		return family, int64(len(family.Sizes) * (20 + 8*family.Buckets)), nil
	})
}

// files returns the strata file of each segment that is not left out.
func (f *Family) files() (files []*File) {
	for _, part := range f.parts {
		if part.strata != nil {
			files = append(files, part.strata)
		}
	}
	return files
}

func (f *Family) addSegment(ctx context.Context, s int, file *File) error {
	segment := f.Table.Segments[s]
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
	if rows != f.rowsIn(segment) || sampled != f.in(segment).Sample.Rows {
		return file.corrupt("its strata do not add up to the manifest's rows")
	}
	layout := strata.NewLayout(sizes.Ints, stored.Ints)
	f.parts[s] = familyPart{int32(len(f.Sizes)), file, layout}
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

// named reads a column of a strata file as a type. A missing one is all NULL,
// as is one that is text only because the table's column had no value then.
func (f *File) named(ctx context.Context, name string, t column.Type) (*column.Vector, error) {
	vector, err := f.stored(ctx, name)
	if err != nil {
		return nil, err
	}
	if vector == nil || vector.Type == column.String && t != column.String {
		vector = new(column.Vector)
		vector.FillNulls(t, int(f.reader.Rows()))
	}
	return vector, f.widen(vector, t)
}

// Column returns a column of the strata files, with a row for each stratum.
func (f *Family) Column(ctx context.Context, name string, t column.Type) (*column.Vector, error) {
	type columnKey struct {
		family familyKey
		name   string
	}
	return Remember(f.Table, columnKey{f.key(), name}, func() (*column.Vector, int64, error) {
		all := &column.Vector{Type: t}
		for _, file := range f.files() {
			vector, err := file.named(ctx, name, t)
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
	type sumsKey struct {
		family familyKey
		col    int
	}
	field := f.Table.Columns[col]
	sums, err := Remember(f.Table, sumsKey{f.key(), col}, func() (*[2]column.Vector, int64, error) {
		all := [2]column.Vector{{Type: field.Type}, {Type: field.Type}}
		for _, file := range f.files() {
			high, low, err := file.sums(ctx, field)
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
	one := float64(written.One())
	for h := range high.Ints {
		most, rest := float64(high.Ints[h]-low.Ints[h]>>63)*0x1p64+float64(low.Ints[h]&^0x7ff), float64(low.Ints[h]&0x7ff)
		quotient := most / one
		high.Floats, low.Floats = append(high.Floats, quotient), append(low.Floats, (math.FMA(-quotient, one, most)+rest)/one)
	}
	high.Type, low.Type = column.Float, column.Float
	return high, low, nil
}

// Ranges returns the range of a column in each stratum.
func (f *Family) Ranges(ctx context.Context, col int) ([]expr.Range, error) {
	type rangesKey struct {
		family familyKey
		col    int
	}
	ranges, err := Remember(f.Table, rangesKey{f.key(), col}, func() (*[]expr.Range, int64, error) {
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
		return f.lengths(ctx, field.Name)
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
		case field.Type.IsDecimal():
			r.Low, r.High = field.Type.Bounds(least.Ints[h], greatest.Ints[h])
		case max(-r.Low, r.High) >= 1<<53: // such an int may have rounded inward
			r = expr.Range{Low: math.Nextafter(r.Low, math.Inf(-1)), High: math.Nextafter(r.High, math.Inf(1))}
		}
		ranges[h] = r
	}
	return ranges, nil
}
