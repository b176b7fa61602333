// Package keep narrows lists of rows by a test of their values. It knows nothing
// of expressions.
//
// Each function writes those of rows that pass to kept, which is at least as long
// and may be rows itself, and returns them. Rows ascend. A row flagged in nulls,
// which may be empty, never passes. The loops write every row and advance only past
// those that pass, so that nothing depends on a branch.
package keep

import "slices"

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Ints keeps the rows whose value is from low to high, or else those where it is not.
func Ints(kept, rows []int32, values []int64, nulls []uint8, low, high int64, inside bool) []int32 {
	if low > high {
		low, high, inside = -1<<63, 1<<63-1, !inside
	}
	done, n := intsKernel(kept, rows, values, nulls, low, high, inside)
	from, span, flip := n, uint64(high-low), bit(!inside)
	for _, row := range rows[done:] {
		kept[n] = row
		n += bit(uint64(values[row]-low) <= span) ^ flip
	}
	return withoutNulls(kept[:n], from, nulls)
}

// Floats is Ints for floats. NaN is in no range.
func Floats(kept, rows []int32, values []float64, nulls []uint8, low, high float64, inside bool) []int32 {
	done, n := floatsKernel(kept, rows, values, nulls, low, high, inside)
	from, flip := n, bit(!inside)
	for _, row := range rows[done:] {
		kept[n] = row
		n += bit(values[row] >= low)&bit(values[row] <= high) ^ flip
	}
	return withoutNulls(kept[:n], from, nulls)
}

// Flags keeps the rows whose flag, 0 or 1, is set, or else those where it is not.
func Flags(kept, rows []int32, flags, nulls []uint8, set bool) []int32 {
	done, n := flagsKernel(kept, rows, flags, nulls, set)
	from, flip := n, bit(!set)
	for _, row := range rows[done:] {
		kept[n] = row
		n += int(flags[row]) ^ flip
	}
	return withoutNulls(kept[:n], from, nulls)
}

// Except keeps all of rows but a few of them, which ascend too.
func Except(kept, rows, few []int32) []int32 {
	n := 0
	for _, row := range few {
		at, _ := slices.BinarySearch(rows, row)
		n, rows = n+copy(kept[n:], rows[:at]), rows[at+1:]
	}
	return kept[:n+copy(kept[n:], rows)]
}

func withoutNulls(kept []int32, n int, nulls []uint8) []int32 {
	if len(nulls) == 0 {
		return kept
	}
	for _, row := range kept[n:] {
		kept[n] = row
		n += int(nulls[row] ^ 1)
	}
	return kept[:n]
}
