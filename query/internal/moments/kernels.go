package moments

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sums"
)

// floats returns a vector's numbers in real units, in spare unless they are floats already.
func floats(v, spare *column.Vector) []float64 {
	switch {
	case v.Type == column.Float:
		return v.Floats
	case !spare.Widen(v, column.Float): // dates and timestamps are their numbers
		spare.Reset(column.Float, len(v.Ints))
		for i, x := range v.Ints {
			spare.Floats[i] = float64(x)
		}
	}
	return spare.Floats
}

// In all of these, empty flags mean that no row is absent.

// gatherShifted also gathers the flags of the rows, where there are any.
func gatherShifted[T int64 | float64](into []float64, absent []uint8, values []T, nulls []uint8, rows []int32, shift float64) {
	into = into[:len(rows)]
	if len(nulls) == 0 {
		for i, row := range rows {
			into[i] = float64(values[row]) - shift
		}
		return
	}
	absent, nulls = absent[:len(rows)], nulls[:len(values)]
	for i, row := range rows {
		x, null := values[row], nulls[row]
		into[i], absent[i] = sums.Masked(float64(x)-shift, null), null
	}
}

func shiftAndMask(into, values []float64, shift float64, absent []uint8) {
	into = into[:len(values)]
	if len(absent) == 0 {
		for i, x := range values {
			into[i] = x - shift
		}
		return
	}
	for i, null := range absent[:len(values)] {
		into[i] = sums.Masked(values[i]-shift, null)
	}
}

func fillPresence(into []float64, absent []uint8) {
	for i := range into {
		into[i] = 1
	}
	for i, null := range absent {
		into[i] = sums.Masked(1, null)
	}
}

func dot(a, b []float64) float64 {
	var even, odd float64
	for ; len(a) >= 2 && len(b) >= 2; a, b = a[2:], b[2:] {
		even, odd = even+a[0]*b[0], odd+a[1]*b[1]
	}
	if len(a) > 0 {
		even += a[0] * b[0]
	}
	return even + odd
}

func appendPresent(list, values []float64, absent []uint8) []float64 {
	if len(absent) == 0 {
		return append(list, values...)
	}
	kept := len(list)
	list = slices.Grow(list, len(values))[:kept+len(values)]
	for i, null := range absent[:len(values)] {
		list[kept] = values[i]
		kept += int(null ^ 1)
	}
	return list[:kept]
}

func scatterCounts(counts []float64, width int, entries []int32, absent []uint8) {
	if len(absent) == 0 {
		for _, entry := range entries {
			counts[int(entry)*width]++
		}
		return
	}
	for i, null := range absent[:len(entries)] {
		counts[int(entries[i])*width] += sums.Masked(1, null)
	}
}

// scatterSums adds to a count, the sum after it, and the sum of squares at an offset.
func scatterSums(moments []float64, width, square int, entries []int32, values []float64, absent []uint8) {
	for i, x := range values[:len(entries)] {
		present := 1.0
		if len(absent) > 0 {
			present = sums.Masked(1, absent[i])
		}
		at := int(entries[i]) * width
		moments[at] += present
		moments[at+1] += x
		moments[at+square] += x * x
	}
}
