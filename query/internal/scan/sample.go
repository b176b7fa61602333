package scan

import (
	"context"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

// Stretch is the rows of ranks [From, To) in one stratum of a family.
type Stretch struct {
	Stratum  int32
	Label    int32 // for the Stratum of its runs
	From, To int64
}

// Pieces locates stretches, given in stratum order, in the sample files.
func (f *Family) Pieces(ctx context.Context, stretches []Stretch) ([]Piece, error) {
	read := make([]byte, len(f.parts))
	for _, stretch := range stretches {
		read[f.Segments[stretch.Stratum]] = 1
	}
	files, err := f.Table.openEach(ctx, segmentSet(read), func(segment *catalog.Segment) *catalog.File { return &f.in(segment).Sample })
	if err != nil {
		return nil, err
	}
	cut := cutter{runs: make([]Run, 0, len(stretches)+len(stretches)/4+16)}
	for len(stretches) > 0 {
		s, count := int(f.Segments[stretches[0].Stratum]), 1
		for count < len(stretches) && int(f.Segments[stretches[count].Stratum]) == s {
			count++
		}
		part, passed := f.parts[s], make([]int64, count)
		for bucket, more := 0, true; more && bucket < part.layout.Buckets(); bucket++ {
			more = false
			for i, stretch := range stretches[:count] {
				rank := passed[i]
				if rank >= stretch.To {
					continue
				}
				start, end := part.layout.Increment(bucket, int(stretch.Stratum-part.first))
				passed[i], more = rank+end-start, true
				if from, to := max(stretch.From, rank), min(stretch.To, passed[i]); from < to {
					cut.add(files[s], s, start+from-rank, start+to-rank, stretch.Label, from)
				}
			}
		}
		stretches = stretches[count:]
	}
	return cut.pieces, nil
}

// Layout returns the layout of a stratum's segment, and the stratum's number there.
func (f *Family) Layout(stratum int32) (*strata.Layout, int) {
	part := f.parts[f.Segments[stratum]]
	return part.layout, int(stratum - part.first)
}

// BucketOf returns the smallest bucket that holds this many rows of a stratum.
func (f *Family) BucketOf(stratum int32, rows int64) int {
	layout, h := f.Layout(stratum)
	for bucket := range layout.Buckets() {
		start, end := layout.Increment(bucket, h)
		if rows -= end - start; rows <= 0 {
			return bucket
		}
	}
	return 0
}

// BucketRows returns how many rows of a stratum a bucket holds.
func (f *Family) BucketRows(stratum int32, bucket int) (rows int64) {
	layout, h := f.Layout(stratum)
	for b := range min(bucket+1, layout.Buckets()) {
		start, end := layout.Increment(b, h)
		rows += end - start
	}
	return rows
}
