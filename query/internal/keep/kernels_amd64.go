package keep

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Each kernel does a prefix of the rows, eight at a time, and returns how many
// that was and how many passed. The Go loop, which is its twin, does the rest.

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// setBits lists the places of the set bits of each byte.
var setBits = func() (table [256][8]uint8) {
	for mask := range table {
		n := 0
		for place := range uint8(8) {
			table[mask][n] = place
			n += mask >> place & 1
		}
	}
	return table
}()

// job is what the assembly needs, with its bounds checked.
type job struct {
	kept, rows *int32
	values     unsafe.Pointer
	nulls      *uint8 // nil for none
	setBits    *[256][8]uint8
	count      int // a multiple of 8
	flip       int // 0xff to keep the rows that fail
}

func newJob[T any](kept, rows []int32, values []T, nulls []uint8, want bool) (j job) {
	if !hasAVX2 || len(rows) < 8 {
		return j
	}
	j.count = len(rows) &^ 7
	first, last := rows[0], rows[j.count-1]
	_, _, _ = kept[j.count-1], values[first], values[last]
	if len(nulls) > 0 {
		_, j.nulls = nulls[last], &nulls[0]
	}
	j.kept, j.rows, j.values = &kept[0], &rows[0], unsafe.Pointer(&values[0])
	j.setBits, j.flip = &setBits, 0xff*bit(!want)
	return j
}

func intsKernel(kept, rows []int32, values []int64, nulls []uint8, low, high int64, inside bool) (done, n int) {
	j := newJob(kept, rows, values, nulls, !inside)
	if j.count == 0 {
		return 0, 0
	}
	return j.count, intsOutside(&j, low, high)
}

func floatsKernel(kept, rows []int32, values []float64, nulls []uint8, low, high float64, inside bool) (done, n int) {
	j := newJob(kept, rows, values, nulls, inside)
	if j.count == 0 {
		return 0, 0
	}
	return j.count, floatsInside(&j, low, high)
}

func flagsKernel(kept, rows []int32, flags, nulls []uint8, set bool) (done, n int) {
	j := newJob(kept, rows, flags, nulls, set)
	if j.count == 0 {
		return 0, 0
	}
	return j.count, flagsSet(&j)
}

//go:noescape
func intsOutside(j *job, low, high int64) int

//go:noescape
func floatsInside(j *job, low, high float64) int

//go:noescape
func flagsSet(j *job) int
