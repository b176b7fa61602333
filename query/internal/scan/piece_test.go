package scan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRunCountsFilteredAndRepeatedRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 3000 {
		run := Run{From: 5, To: 6 + random.Int32N(40)}
		var rows []int32
		for row := run.From; row < 5+random.Int32N(200); row++ {
			rows = append(rows, slices.Repeat([]int32{row}, []int{1, random.IntN(2), random.IntN(4)}[trial%3])...)
		}
		if want, _ := slices.BinarySearch(rows, run.To); run.Count(rows) != want {
			t.Fatalf("%v has %d of %v, want %d", run, run.Count(rows), rows, want)
		}
	}
}
