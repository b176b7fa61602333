package scan

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// HasExtremes reports whether every stratum has the least and the greatest value of a column.
func (f *Family) HasExtremes(col int) bool {
	name := f.Table.Columns[col].Name
	return !slices.ContainsFunc(f.files(), func(file *File) bool {
		fields := file.reader.Fields()
		return column.Find(fields, catalog.Count.Of(name)) >= 0 && column.Find(fields, catalog.Min.Of(name)) < 0
	})
}

// lengths returns the range of a text column in each stratum, which is that of its bytes.
func (f *Family) lengths(ctx context.Context, name string) ([]expr.Range, error) {
	longest, err := f.Column(ctx, catalog.Longest.Of(name), column.Int)
	if err != nil {
		return nil, err
	}
	counts, err := f.Column(ctx, catalog.Count.Of(name), column.Int)
	if err != nil {
		return nil, err
	}
	ranges := slices.Repeat([]expr.Range{Unbounded}, len(f.Sizes))
	for h := range ranges {
		if counts.Value(h).Int == 0 {
			ranges[h] = Empty
		} else if !longest.IsNull(h) {
			ranges[h] = expr.Range{High: float64(longest.Ints[h])}
		}
	}
	return ranges, nil
}
