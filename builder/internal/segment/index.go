package segment

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

const (
	// All indexes together take at most this fraction of the budget.
	indexDivisor = 6
	// A segment with fewer rows is scanned as quickly as an index is opened.
	leastIndexedRows = 16_384
	// An index file takes about this much besides its words, and a thousandth of those.
	indexFileBytes = 128
)

// planIndexes returns the size up to which each family's strata are indexed, and the bytes that this will
// take. spare is what the budget has left once every stratum has its least.
func planIndexes(plan Plan, sizes [][]int64, spare int64) (largest []int64, bytes int64) {
	if plan.SamplesOnly || sizes[0][0] < leastIndexedRows {
		return make([]int64, len(sizes)), 0
	}
	overhead := int64(len(sizes)) * indexFileBytes
	if largest, bytes = strata.LargestIndexed(sizes, min(plan.Budget/indexDivisor, spare/2)-overhead); bytes == 0 {
		return largest, 0
	}
	return largest, bytes + bytes/1000 + overhead
}

// putIndex stores the words of a family's index, and returns their nominal size.
func (w *Writer) putIndex(ctx context.Context, words []int64, largest int64) (*catalog.Index, int64, error) {
	if len(words) == 0 {
		return nil, 0, nil
	}
	file, err := w.Put(ctx, "index", []column.Field{{Name: "bits", Type: column.Int}}, whole([]*column.Vector{{Type: column.Int, Ints: words}}))
	return &catalog.Index{File: file.File, Largest: largest}, file.Nominal, err
}
