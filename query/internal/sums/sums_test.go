package sums

import (
	"math"
	"math/rand/v2"
	"testing"
)

// holdToOneByOne compares the sums of many rows, which a kernel may take, with those of each row alone, which none does.
func holdToOneByOne[T int64 | float64](t *testing.T, value func(*rand.Rand) T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 2000 {
		var values []T
		var nulls []uint8
		var rows []int32
		share, shift := []float64{1, 0.99, 0.5}[trial%3], float64(trial%5)
		for row := range random.Int32N(300) {
			if values = append(values, value(random)); trial%2 == 0 {
				nulls = append(nulls, uint8(random.IntN(5)/4))
			}
			if random.Float64() < share {
				rows = append(rows, row)
			}
		}
		var count, sum, squares, size float64
		for i := range rows {
			one, x, square := Of(values, nulls, rows[i:i+1], shift)
			count, sum, squares, size = count+one, sum+x, squares+square, size+math.Abs(x)
		}
		const rounding = 300 * 0x1p-52
		if n, s, q := Of(values, nulls, rows, shift); n != count || math.Abs(s-sum) > rounding*size || math.Abs(q-squares) > rounding*squares {
			t.Fatalf("trial %d: got %v, %v and %v, want %v, %v and %v", trial, n, s, q, count, sum, squares)
		}
	}
}

func TestKernelsEqualTheGoLoop(t *testing.T) {
	holdToOneByOne(t, func(r *rand.Rand) int64 { return r.Int64N(200) - 100 })
	holdToOneByOne(t, func(r *rand.Rand) int64 { return int64(r.Uint64()) >> r.IntN(64) })
	holdToOneByOne(t, func(r *rand.Rand) float64 { return r.NormFloat64() })
}

func TestWhatLiesUnderANullIsLeftOut(t *testing.T) {
	values, nulls := []float64{1, math.NaN(), 3, math.Inf(1), 5, 6, 7, 8, math.NaN()}, []uint8{0, 1, 0, 1, 0, 0, 0, 0, 1}
	if count, sum, squares := Of(values, nulls, []int32{0, 1, 2, 3, 4, 5, 6, 7, 8}, 1); count != 6 || sum != 24 || squares != 130 {
		t.Errorf("got %v, %v and %v", count, sum, squares)
	}
}
