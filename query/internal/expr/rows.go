package expr

import "sync"

const sharedRows = 1 << 16

var firstRows = sync.OnceValue(func() []int32 { return countRows(0, sharedRows) })

// Rows returns from, …, to-1. The result is read-only.
func Rows(from, to int) []int32 {
	if to <= sharedRows {
		return firstRows()[from:to:to]
	}
	return countRows(from, to)
}

func countRows(from, to int) []int32 {
	rows := make([]int32, to-from)
	for i := range rows {
		rows[i] = int32(from + i)
	}
	return rows
}

func contiguous(rows []int32) bool {
	return len(rows) > 0 && int(rows[len(rows)-1]-rows[0]) == len(rows)-1
}
