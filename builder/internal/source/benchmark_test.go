package source

import (
	"os"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

// BenchmarkRead parses the source that GLIMPSE_BENCH_SOURCE names, and keeps nothing.
func BenchmarkRead(b *testing.B) {
	pattern := os.Getenv("GLIMPSE_BENCH_SOURCE")
	if pattern == "" {
		b.Skip("set GLIMPSE_BENCH_SOURCE to a file")
	}
	rows := 0
	for b.Loop() {
		in, err := open(b, Options{}, pattern)
		must(b, err)
		b.SetBytes(in.total)
		must(b, in.Read(b.Context(), func(columns []*column.Vector) error {
			rows += columns[0].Len()
			return nil
		}))
	}
	b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
}
