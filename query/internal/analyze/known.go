package analyze

import (
	"context"
	"math"
	"math/big"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// known returns what the uniform family's strata say exactly of a column: its
// NULLs, the range of numbers and times, and the mean of numbers.
func known(ctx context.Context, t *scan.Table, col int) (c catalog.ColumnStatistics, _ error) {
	c = catalog.ColumnStatistics{Field: t.Columns[col], Extent: t.Extent(), Nulls: t.Rows()}
	family, err := t.Family(ctx, 0)
	if err != nil {
		return c, err
	}
	counts, err := family.Column(ctx, catalog.Count.Of(c.Name), column.Int)
	if err != nil {
		return c, err
	}
	for h := range counts.Len() {
		c.Nulls -= counts.Value(h).Int
	}
	if c.Nulls == c.Rows || c.Type == column.String || c.Type == column.Bool {
		return c, nil
	}
	span := newSketch(c.Type)
	for _, end := range []catalog.Statistic{catalog.Min, catalog.Max} {
		values, err := family.Column(ctx, end.Of(c.Name), c.Type)
		if err != nil {
			return c, err
		}
		for h := range values.Len() {
			span.widen(values.Value(h))
		}
	}
	setRange(&c, span.ends, true)
	if !c.Type.Numeric() {
		return c, nil
	}
	high, low, err := family.Sums(ctx, col)
	if err == nil {
		c.Mean = catalog.ScalarOf(column.Value{Type: column.Float, Float: total(high, low) / float64(c.Rows-c.Nulls)})
	}
	return c, err
}

// total adds up the strata's sums, each in two words.
func total(high, low *column.Vector) (sum float64) {
	var integer big.Int
	var residue float64
	for h := range high.Len() {
		upper, lower := high.Value(h), low.Value(h)
		sum, residue = sum+upper.Float, residue+lower.Float
		integer.Add(&integer, new(big.Int).Lsh(big.NewInt(upper.Int), 64))
		integer.Add(&integer, new(big.Int).SetUint64(uint64(lower.Int)))
	}
	if high.Type != column.Float {
		sum, _ = new(big.Rat).SetFrac(&integer, big.NewInt(high.Type.One())).Float64()
	} else if !math.IsInf(sum, 0) {
		sum += residue
	}
	return sum
}

// fromStrata returns every value of a column with its rows, or false unless a column set has it.
func fromStrata(ctx context.Context, t *scan.Table, field column.Field) ([]counted, bool, error) {
	for i, set := range t.ColumnSets {
		member := slices.Index(set, field.Name)
		if member < 0 {
			continue
		}
		family, err := t.Family(ctx, i)
		if err != nil {
			return nil, false, err
		}
		keys, err := family.Column(ctx, catalog.StratumKey(member), field.Type)
		if err != nil {
			return nil, false, err
		}
		return tally(keys, func(h int) int64 { return family.Sizes[h] }), true, nil
	}
	return nil, false, nil
}
