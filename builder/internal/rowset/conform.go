package rowset

import (
	"fmt"

	"github.com/glimpse/glimpse/blobs/column"
)

// Match returns, for each wanted field, the index of the field that supplies it,
// or -1. An int may supply a float.
func Match(have, want []column.Field) ([]int, error) {
	columns := make([]int, len(want))
	for i, field := range want {
		columns[i] = column.Find(have, field.Name)
		if columns[i] < 0 {
			continue
		}
		if t := have[columns[i]].Type; t != field.Type && (t != column.Int || field.Type != column.Float) {
			return nil, fmt.Errorf("column %q has type %s where the table has %s", field.Name, t, field.Type)
		}
	}
	return columns, nil
}

// Vectors returns an empty vector for each field.
func Vectors(fields []column.Field) []*column.Vector {
	vectors := make([]*column.Vector, len(fields))
	for i, field := range fields {
		vectors[i] = &column.Vector{Type: field.Type}
	}
	return vectors
}

// Widen makes into the floats nearest to the ints of from, which may be into itself.
func Widen(into, from *column.Vector) {
	ints, nulls := from.Ints, from.Nulls
	into.Reset(column.Float, len(ints))
	for i, x := range ints {
		into.Floats[i] = float64(x)
	}
	into.Nulls = append(into.Nulls, nulls...)
}
