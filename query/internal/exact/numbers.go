// Package exact computes aggregates from every matching row, or from the strata's
// statistics. Its answers do not depend on the order in which rows arrive.
package exact

import (
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
)

// Number returns a float as a value of a numeric or time type.
func Number(t column.Type, x float64) column.Value {
	if t == column.Float {
		return column.Value{Type: t, Float: x}
	}
	return column.Value{Type: t, Int: int64(math.Round(x * float64(t.One())))}
}

// Floats returns a vector's values as floats, in spare unless they are floats already.
func Floats(v *column.Vector, spare *[]float64) []float64 {
	if v.Type == column.Float {
		return v.Floats
	}
	floats := column.Vector{Floats: *spare}
	floats.Widen(&column.Vector{Type: v.Type, Ints: v.Ints}, column.Float)
	for _, value := range v.Bools {
		floats.Floats = append(floats.Floats, float64(value))
	}
	*spare = floats.Floats
	return floats.Floats
}

// Masked returns x, or 0 where null is 1, without a branch.
func Masked(x float64, null uint8) float64 { return aggregate.Masked(x, null) }
