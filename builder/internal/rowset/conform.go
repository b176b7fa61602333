package rowset

import (
	"fmt"

	"github.com/glimpse/glimpse/blobs/column"
)

// Match returns, for each wanted field, the index of the field that supplies it,
// or -1. A field may supply one of a type that it widens to.
func Match(have, want []column.Field) ([]int, error) {
	columns := make([]int, len(want))
	for i, field := range want {
		columns[i] = column.Find(have, field.Name)
		if columns[i] < 0 {
			continue
		}
		switch t := have[columns[i]].Type; {
		case t == field.Type || t.Widens(field.Type):
		case t == column.String: // the column had only NULLs, and so no type yet
			columns[i] = -1
		default:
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
