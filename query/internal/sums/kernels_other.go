//go:build !amd64

package sums

// Without a kernel, the Go loop does all the work.
func kernel[T int64 | float64](_ []T, _ []uint8, _ []int32, _ float64) (done, absent int, sum, squares float64) {
	return 0, 0, 0, 0
}
