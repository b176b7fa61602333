package export

import (
	"fmt"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
)

// ClickHouse reads a date in a statement as one of the years 1900 to 2299, so a
// Date32 that holds 9999-12-31 does not equal '9999-12-31'. Its times reach from
// year 0 to year 9999.
const (
	firstDate, lastDate = -25567, 120529
	firstTime, lastTime = -719528, 2932896
)

// exported returns a field as ClickHouse gets it, given vectors that have its
// least and greatest values. They may be nil.
func (p *Plan) exported(field column.Field, extremes []*column.Vector) column.Field {
	var least, greatest int64
	for _, v := range extremes {
		for row := 0; v != nil && v.Type == column.Date && row < v.Len(); row++ {
			if !v.IsNull(row) {
				least, greatest = min(least, v.Ints[row]), max(greatest, v.Ints[row])
			}
		}
	}
	switch {
	case least < firstTime || greatest > lastTime:
		p.note(fmt.Sprintf("column %q has dates outside the years 0 to 9999, which ClickHouse stores but cannot print or name in a statement", field.Name))
	case least < firstDate || greatest > lastDate:
		p.note(fmt.Sprintf("column %q has dates outside the years 1900 to 2299, which is all that ClickHouse's dates cover, so it is exported as DateTime64", field.Name))
		field.Type = column.Timestamp
	}
	return field
}

// conform converts stored values to their column's type in the export.
func conform(v *column.Vector, to column.Type) {
	switch {
	case v.Type == to:
	case v.Type == column.Date && to == column.Timestamp:
		for row := range v.Ints {
			v.Ints[row] *= clickhouse.MicrosPerDay
		}
		v.Type = to
	case v.Type.Widens(to):
		v.Widen(v, to)
	default: // the column had only NULLs when the segment was written
		v.FillNulls(to, v.Len())
	}
}
