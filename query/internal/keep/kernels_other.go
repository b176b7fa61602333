//go:build !amd64

package keep

// Without kernels, the Go loops do all the work.

func intsKernel(_, _ []int32, _ []int64, _ []uint8, _, _ int64, _ bool) (done, n int) { return 0, 0 }

func floatsKernel(_, _ []int32, _ []float64, _ []uint8, _, _ float64, _ bool) (done, n int) {
	return 0, 0
}

func flagsKernel(_, _ []int32, _, _ []uint8, _ bool) (done, n int) { return 0, 0 }
