package parquetfile

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestSinglesKeepTheirShortestSpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	singles := []float32{0.05, -0.1, 16777216, 1e30, float32(math.Inf(1)), math.SmallestNonzeroFloat32}
	for exponent := range 80 {
		singles = append(singles, float32(math.Ldexp(1, exponent-50)))
	}
	for range 50_000 {
		singles = append(singles, float32(random.NormFloat64()*math.Pow10(random.IntN(24)-14)), float32(random.IntN(1e7))/100)
	}
	for _, single := range singles {
		want, _ := strconv.ParseFloat(strconv.FormatFloat(float64(single), 'e', -1, 32), 64)
		if got := new(decoder).widen(single); got != want {
			t.Errorf("%v became %v, want %v", single, got, want)
		}
	}
}
