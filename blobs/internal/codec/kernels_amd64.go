package codec

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Each kernel does a prefix of a loop's work, eight values at a time, and returns
// how many that was. The Go loop, which is its twin, does the rest.

var hasAVX2 = cpu.X86.HasAVX2

const (
	// A wider value can straddle five bytes, and a lane has four.
	maxLaneWidth = 25
	// The second load of a group starts at most 12 bytes in, and takes 16.
	laneReach = 12 + 16
)

// lanes says where a group's eight values lie in its two 16-byte loads.
type lanes struct {
	bytes  [32]uint8
	shifts [8]uint32
}

var lanesByWidth = func() (table [maxLaneWidth + 1]lanes) {
	for width := range table {
		for i := range 8 {
			bit := i*width - i/4*(width/2*8)
			for b := range 4 {
				table[width].bytes[4*i+b] = uint8(bit/8 + b)
			}
			table[width].shifts[i] = uint32(bit % 8)
		}
	}
	return table
}()

func unpackKernel[T word](to []T, from []byte, width int, base, step T) int {
	if !hasAVX2 || width > maxLaneWidth || len(to) < 8 || len(from) < laneReach {
		return 0
	}
	groups := min(len(to)/8, (len(from)-laneReach)/width+1)
	if out := unsafe.Pointer(&to[0]); unsafe.Sizeof(base) == 4 {
		unpack32((*uint32)(out), &from[0], groups, width, &lanesByWidth[width], uint64(base), uint64(step))
	} else {
		unpack64((*int64)(out), &from[0], groups, width, &lanesByWidth[width], uint64(base), uint64(step))
	}
	return 8 * groups
}

// scaleKernel agrees with scale.apply on all that an encoder writes, which is
// below maxWhole.
func scaleKernel[T word](wholes []T, s scale) int {
	if !hasAVX2 || len(wholes) < 8 || unsafe.Sizeof(wholes[0]) != 8 {
		return 0
	}
	scale64((*int64)(unsafe.Pointer(&wholes[0])), len(wholes)/8, s.high, s.low)
	return len(wholes) &^ 7
}

func greatestKernel(codes []uint32) (greatest uint32, done int) {
	if !hasAVX2 || len(codes) < 8 {
		return 0, 0
	}
	return greatest32(&codes[0], len(codes)/8), len(codes) &^ 7
}

//go:noescape
func unpack32(to *uint32, from *byte, groups, width int, places *lanes, base, step uint64)

//go:noescape
func unpack64(to *int64, from *byte, groups, width int, places *lanes, base, step uint64)

//go:noescape
func scale64(wholes *int64, groups int, high, low float64)

//go:noescape
func greatest32(codes *uint32, groups int) uint32
