package sums

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var hasAVX2 = cpu.X86.HasAVX2

// job is what the assembly needs, with its bounds checked, and what it finds.
type job struct {
	rows   *int32
	values unsafe.Pointer
	nulls  *uint8 // nil for none
	count  int    // a multiple of 8
	shift  float64

	absent       int
	sum, squares float64
}

// kernel does a prefix of the rows, eight at a time. The Go loop, which is its twin, does the rest.
func kernel[T int64 | float64](values []T, nulls []uint8, rows []int32, shift float64) (done, absent int, sum, squares float64) {
	if !hasAVX2 || len(rows) < 8 {
		return 0, 0, 0, 0
	}
	j := job{rows: &rows[0], values: unsafe.Pointer(&values[0]), count: len(rows) &^ 7, shift: shift}
	last := rows[j.count-1]
	_, _ = values[rows[0]], values[last]
	if len(nulls) > 0 {
		_, j.nulls = nulls[last], &nulls[0]
	}
	if T(1)/2 == 0 {
		addInts(&j)
	} else {
		addFloats(&j)
	}
	return j.count, j.absent, j.sum, j.squares
}

//go:noescape
func addInts(j *job)

//go:noescape
func addFloats(j *job)
