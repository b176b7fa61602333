package builder

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// BenchmarkBuild shows the fixed cost of a build, and the cost of a CSV row.
func BenchmarkBuild(b *testing.B) {
	for _, rows := range []int{100, 20_000, 200_000} {
		var csv strings.Builder
		csv.WriteString("country,status,latency\n")
		r := rand.New(rand.NewPCG(1, 1))
		for range rows {
			fmt.Fprintf(&csv, "c%d,%d,%.2f\n", int(math.Pow(20, r.Float64())), 200+r.IntN(4), math.Exp(4+r.NormFloat64()))
		}
		o := Options{Table: "t", Sources: []string{writeFile(b, csv.String())}, ColumnSets: []string{"country"}, Budget: "100%"}
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Build(b.Context(), newStore(), o); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
