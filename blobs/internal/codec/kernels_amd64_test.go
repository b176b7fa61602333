package codec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func needAVX2(t *testing.T) *rand.Rand {
	if !hasAVX2 {
		t.Skip("this processor has no AVX2")
	}
	return rand.New(rand.NewPCG(3, 3))
}

func TestUnpackKernelAgreesWithGo(t *testing.T) {
	r := needAVX2(t)
	for width := 1; width <= maxLaneWidth; width++ {
		for size := laneReach; size < 200; size++ {
			unpackBothWays[int64](t, r, width, size)
			unpackBothWays[uint32](t, r, width, size)
		}
	}
}

func unpackBothWays[T word](t *testing.T, r *rand.Rand, width, size int) {
	from := make([]byte, size+groupReach)
	for i := range from {
		from[i] = byte(r.Uint32())
	}
	n, base, step := 8+r.IntN(8*size/width), T(r.Uint64()), T(r.Uint64())
	got, want := make([]T, n+8), make([]T, n+8)
	done := unpackKernel(got[:n], from[:size], width, base, step)
	unpack(want[:done], from, width, base, step)
	if lastLoad := (done/8-1)*width + width/2; done == 0 || done > n || lastLoad+16 > size || !slices.Equal(got, want) {
		t.Fatalf("%d of %d values of width %d in %d bytes: got %v, want %v", done, n, width, size, got, want)
	}
}

func TestScaleKernelAgreesWithGo(t *testing.T) {
	r := needAVX2(t)
	for decimals := range maxDecimals + 1 {
		for largest := int64(1); largest <= maxWhole; largest *= 2 {
			s, got, want := newScale(math.Pow10(decimals), uint64(largest)), make([]int64, 35), make([]int64, 35)
			for i := range got {
				got[i] = r.Int64N(2*largest) - largest
				if want[i] = got[i]; i < 32 {
					want[i] = s.apply(got[i])
				}
			}
			if scaleKernel(got, s) != 32 || !slices.Equal(got, want) {
				t.Fatalf("%d decimals: got %x, want %x", decimals, got, want)
			}
		}
	}
}

func TestGreatestKernelAgreesWithGo(t *testing.T) {
	r := needAVX2(t)
	for range 1000 {
		codes := make([]uint32, 8+r.IntN(40))
		for i := range codes {
			codes[i] = r.Uint32()
		}
		if got, done := greatestKernel(codes); done != len(codes)&^7 || got != slices.Max(codes[:done]) {
			t.Fatalf("got %d for the first %d of %v", got, done, codes)
		}
	}
}
