package analyze

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/strata"
)

// Uniform returns up to this many rows of the uniform family, at one rate in all segments.
func Uniform(ctx context.Context, t *scan.Table, rows int64) ([]scan.Piece, error) {
	family, err := t.Family(ctx, 0)
	if err != nil {
		return nil, err
	}
	rate := float64(rows) / float64(t.Rows())
	for h, size := range family.Sizes {
		rate = min(rate, float64(family.Stored[h])/float64(size))
	}
	var stretches []scan.Stretch
	var passed, taken int64
	for h, size := range family.Sizes {
		passed += size
		n := min(int64(math.Round(rate*float64(passed)))-taken, family.Stored[h])
		stretches, taken = append(stretches, scan.Stretch{Stratum: int32(h), To: n}), taken+n
	}
	return family.Pieces(ctx, stretches)
}

// selection is the rows to read of one segment.
type selection struct {
	draw
	pieces []scan.Piece
}

// selectRows returns a selection for each segment, never an empty one.
func selectRows(ctx context.Context, t *scan.Table, clause sql.TableSample) ([]selection, error) {
	seed := rand.Uint64()
	if clause.Repeatable {
		seed = strata.Seed(clause.Seed, t.Name)
	}
	var pieces []scan.Piece
	var err error
	byRow := !t.HasBase() || clause.Method == sql.Bernoulli
	switch {
	case !t.HasBase():
		pieces, err = storedRows(ctx, t, clause.Fraction)
	case byRow:
		var sample *scan.TableSample
		if sample, err = t.TableSample(ctx, &clause); err == nil {
			pieces = sample.Pieces
		}
	default:
		pieces, err = t.Base(ctx)
	}
	selections := make([]selection, len(t.Segments))
	for _, piece := range pieces {
		selections[piece.Segment].pieces = append(selections[piece.Segment].pieces, piece)
	}
	for i := range selections {
		s := &selections[i]
		if len(s.pieces) == 0 {
			continue
		}
		s.draw = draw{asked: clause.Fraction, unitRows: 1}
		if byRow {
			s.rows = scan.Kept(s.pieces)
		}
		if s.rows == 0 {
			s.drawBlocks(rand.New(rand.NewPCG(seed, uint64(i))))
		}
	}
	return selections, err
}

// drawBlocks keeps a simple random sample of the blocks, and at least one. A
// query's SYSTEM sample cuts blocks finer, which saves no decoding.
func (s *selection) drawBlocks(random *rand.Rand) {
	all := s.pieces
	count := max(1, int(math.Round(s.asked*float64(len(all)))))
	s.pieces, s.unitRows = nil, scan.Rows(all[0])
	for _, block := range slices.Sorted(slices.Values(random.Perm(len(all))[:count])) {
		all[block].Thin = nil
		s.pieces = append(s.pieces, all[block])
	}
	s.rows = scan.Rows(s.pieces...)
}

// storedRows returns a share of each segment from the uniform family, as far as that goes.
func storedRows(ctx context.Context, t *scan.Table, share float64) ([]scan.Piece, error) {
	const leastRows = 1024
	family, err := t.Family(ctx, 0)
	if err != nil {
		return nil, err
	}
	var stretches []scan.Stretch
	for h, size := range family.Sizes {
		stretches = append(stretches, scan.Stretch{Stratum: int32(h), To: min(max(int64(share*float64(size)), leastRows), family.Stored[h])})
	}
	return family.Pieces(ctx, stretches)
}

// read sketches one column of a selection.
func (s selection) read(ctx context.Context, t *scan.Table, col, workers int) (part, error) {
	type reader struct {
		counter
		loader  *scan.Loader
		vectors []*column.Vector
	}
	readers := make([]reader, max(1, min(workers, len(s.pieces))))
	for i := range readers {
		// No block is read twice, so none should push others out of the cache.
		const beyondAnyCache = 1 << 56
		readers[i] = reader{counter{sketch: newSketch(t.Columns[col].Type)}, t.NewLoader([]int{col}, beyondAnyCache), make([]*column.Vector, len(t.Columns))}
		if len(s.pieces) > 0 && s.rows < t.Segments[s.pieces[0].Segment].Rows {
			readers[i].capacity = sampleCapacity
		}
	}
	err := parallel.Each(ctx, workers, len(s.pieces), func(worker, i int) error {
		r := &readers[worker]
		rows, err := r.loader.Load(ctx, &s.pieces[i], r.vectors)
		if len(rows) > 0 {
			r.add(r.vectors[col], rows, int32(i+1))
		}
		return err
	})
	for _, r := range readers[1:] {
		readers[0].merge(r.sketch)
	}
	return part{readers[0].sketch, s.draw}, err
}
