package scan

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/catalog"
)

const (
	// Fetching a row by its position costs about as much as scanning this many.
	fetchCost = 12
	// The positions of the rows to fetch are all in memory.
	mostFetched = 2 << 20
)

// Whole is a way to every row of some strata of a family. A stratum comes from the sample
// if that has all of it, and otherwise from the base rows, by the family's index.
type Whole struct {
	// Sampled and Fetched count the rows of those two kinds. Scanned counts the rows of the
	// segments where neither serves, which are read entire, other strata and all.
	Sampled, Fetched, Scanned int64

	family  *Family
	ordered bool
	sampled []Stretch
	fetched [][]int32 // strata, by segment
	scanned []byte    // by segment
}

// Whole finds the way to some strata, given in ascending order, and opens no file. With ordered, the
// rows must come in the table's order. It returns nil where that needs base rows which the table lacks.
func (f *Family) Whole(strata []int32, ordered bool) *Whole {
	w := &Whole{family: f, ordered: ordered, fetched: make([][]int32, len(f.parts)), scanned: make([]byte, len(f.parts))}
	inSample := func(h int32) bool { return !ordered && f.Stored[h] == f.Sizes[h] }
	for _, h := range strata {
		s := f.Segments[h]
		switch segment := f.Table.Segments[s]; {
		case inSample(h) || w.scanned[s] != 0:
		case segment.Base == nil:
			return nil
		case !f.indexed(h):
			w.scanned[s], w.Scanned = 1, w.Scanned+segment.Rows
		}
	}
	for _, h := range strata {
		switch s := f.Segments[h]; {
		case w.scanned[s] != 0:
		case inSample(h):
			w.sampled, w.Sampled = append(w.sampled, Stretch{Stratum: h, To: f.Sizes[h]}), w.Sampled+f.Sizes[h]
		default:
			w.fetched[s], w.Fetched = append(w.fetched[s], h), w.Fetched+f.Sizes[h]
		}
	}
	return w
}

func (f *Family) indexed(stratum int32) bool {
	index := f.in(f.Table.Segments[f.Segments[stratum]]).Index
	return index != nil && f.Sizes[stratum] <= index.Largest
}

// Rows returns the most rows that Pieces has.
func (w *Whole) Rows() int64 { return w.Sampled + w.Fetched + w.Scanned }

// Cost returns the rows of a scan that would take as long.
func (w *Whole) Cost() int64 {
	if w.Fetched > mostFetched {
		return w.family.Table.Rows()
	}
	return w.Sampled + fetchCost*w.Fetched + w.Scanned
}

// Pieces returns the rows, less some that lie outside the bounds. Only these columns may be loaded.
func (w *Whole) Pieces(ctx context.Context, columns []int, bounds []Bound, workers int) ([]Piece, error) {
	f := w.family
	pieces, err := f.Pieces(ctx, w.sampled)
	if err != nil || w.Fetched+w.Scanned == 0 {
		return pieces, err
	}
	bySegment := make([][]Piece, len(w.fetched))
	// Each segment takes requests of its own, so they go side by side.
	err = parallel.Each(ctx, workers, len(bySegment), func(_, s int) (err error) {
		from := fetch{family: f, segment: s, strata: w.fetched[s], bounds: bounds}
		switch {
		case w.scanned[s] != 0:
			bySegment[s], err = f.Table.segmentRows(ctx, s, bounds)
		case len(from.strata) == 0:
		case w.ordered:
			bySegment[s], err = from.inPlace(ctx)
		default:
			bySegment[s], err = from.gathered(ctx, columns, w.Fetched, workers)
		}
		return err
	})
	return append(pieces, slices.Concat(bySegment...)...), err
}

func (t *Table) segmentRows(ctx context.Context, segment int, bounds []Bound) ([]Piece, error) {
	file, err := t.open(ctx, t.Segments[segment].Base)
	if err != nil {
		return nil, err
	}
	var cut cutter
	cut.add(file, segment, 0, t.Segments[segment].Rows, 0, 0)
	return Prune(ctx, cut.pieces, bounds)
}

// HasIndex reports whether any family of the table has one.
func (t *Table) HasIndex() bool {
	return slices.ContainsFunc(t.Segments, func(s *catalog.Segment) bool {
		return slices.ContainsFunc(s.Families, func(f catalog.Family) bool { return f.Index != nil })
	})
}
