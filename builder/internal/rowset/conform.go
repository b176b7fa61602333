package rowset

import (
	"fmt"
	"slices"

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

// blank is the dictionary under strings that are all NULL.
var blank = func() *column.Dict {
	dict := new(column.Dict)
	dict.Add("")
	return dict
}()

// FillNull makes v a vector of NULLs.
func FillNull(v *column.Vector, t column.Type, rows int) {
	v.Reset(t, rows)
	clear(v.Bools)
	clear(v.Ints)
	clear(v.Floats)
	clear(v.Codes)
	if t == column.String {
		v.Dict = blank
	}
	v.Nulls = slices.Grow(v.Nulls, rows)[:rows]
	for i := range v.Nulls {
		v.Nulls[i] = 1
	}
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
