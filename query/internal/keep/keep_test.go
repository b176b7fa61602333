package keep

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func draw[T any](random *rand.Rand, n int, pool ...T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = pool[random.IntN(len(pool))]
	}
	return values
}

// A list goes through the kernels where there are any, and a single row through their Go twins.
func TestListsAndSingleRowsAgreeWithTheDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		n, share, want := 2+random.IntN(300), []float64{1, 0.9, 0.3}[random.IntN(3)], random.IntN(2) == 0
		ints := draw[int64](random, n, math.MinInt64, -1, 0, 1, 7, math.MaxInt64)
		floats := draw(random, n, math.Inf(-1), -1, math.Copysign(0, -1), 0, 2.5, math.Inf(1), math.NaN())
		flags, nulls := draw[uint8](random, n, 0, 1), draw[uint8](random, n*random.IntN(2), 0, 0, 1)
		var rows []int32
		for row := random.IntN(9); row < n; row++ {
			if random.Float64() < share {
				rows = append(rows, int32(row))
			}
		}
		check := func(name string, passes func(row int32) bool, narrow func(kept, rows []int32) []int32) {
			expected := slices.DeleteFunc(slices.Clone(rows), func(row int32) bool { return passes(row) != want || len(nulls) > 0 && nulls[row] == 1 })
			var singly []int32
			for i := range rows {
				singly = append(singly, narrow(make([]int32, 1), rows[i:i+1])...)
			}
			inPlace := slices.Clone(rows)
			for _, got := range [][]int32{narrow(make([]int32, len(rows)), rows), narrow(inPlace, inPlace), singly} {
				if !slices.Equal(got, expected) {
					t.Fatalf("%s of %v: got %v, want %v", name, rows, got, expected)
				}
			}
		}
		check("Ints", func(row int32) bool { return ints[0] <= ints[row] && ints[row] <= ints[1] },
			func(kept, rows []int32) []int32 { return Ints(kept, rows, ints, nulls, ints[0], ints[1], want) })
		check("Floats", func(row int32) bool { return floats[0] <= floats[row] && floats[row] <= floats[1] },
			func(kept, rows []int32) []int32 { return Floats(kept, rows, floats, nulls, floats[0], floats[1], want) })
		check("Flags", func(row int32) bool { return flags[row] == 1 },
			func(kept, rows []int32) []int32 { return Flags(kept, rows, flags, nulls, want) })
	}
}
