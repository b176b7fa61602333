//go:build !amd64

package codec

// Without kernels, the Go loops do all the work.

func unpackKernel[T word]([]T, []byte, int, T, T) int { return 0 }

func scaleKernel[T word]([]T, scale) int { return 0 }

func greatestKernel([]uint32) (greatest uint32, done int) { return 0, 0 }
