package scan

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// Reserve makes room in a vector for more rows. It at least doubles, where append
// would grow a long vector by a quarter, and so copy it five times over.
func Reserve(v *column.Vector, rows int) {
	switch v.Type {
	case column.Bool:
		v.Bools = reserve(v.Bools, rows)
	case column.Float:
		v.Floats = reserve(v.Floats, rows)
	case column.String:
		v.Codes = reserve(v.Codes, rows)
	default:
		v.Ints = reserve(v.Ints, rows)
	}
}

func reserve[T uint8 | uint32 | int64 | float64](values []T, more int) []T {
	if len(values)+more <= cap(values) {
		return values
	}
	return slices.Grow(values, max(more, len(values)))
}
