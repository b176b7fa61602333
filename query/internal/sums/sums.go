// Package sums adds up the values of some rows of a column, and their squares. It knows
// nothing of aggregates.
//
// Rows ascend. A row flagged in nulls, which may be empty, is left out.
package sums

import "math"

// Of returns how many of rows have a value, the sum of those values less a shift each, and the sum of the squares of that.
func Of[T int64 | float64](values []T, nulls []uint8, rows []int32, shift float64) (count, sum, squares float64) {
	done, absent, sum, squares := kernel(values, nulls, rows, shift)
	for _, row := range rows[done:] {
		x := float64(values[row]) - shift
		if len(nulls) > 0 {
			x, absent = Masked(x, nulls[row]), absent+int(nulls[row])
		}
		sum, squares = sum+x, squares+x*x
	}
	return float64(len(rows) - absent), sum, squares
}

// Masked returns x, or 0 where null is 1, without a branch.
func Masked(x float64, null uint8) float64 {
	return math.Float64frombits(math.Float64bits(x) & (uint64(null) - 1))
}
