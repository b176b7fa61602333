package control

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/keep"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sums"
	"github.com/glimpse/glimpse/strata/bins"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Lane adds up some rows for a set, which takes them in Merge. It is for one goroutine, and nil for a nil set.
type Lane struct {
	set      *Set
	budget   *memory.Budget
	sums     [][]estimate.Sums // for each total, by place
	counts   [][]int64         // for each of the ranks, laid out as its own
	outliers bool
	kept     []int32
	widened  column.Vector
}

// NewLane returns an empty lane.
func (s *Set) NewLane(budget *memory.Budget) *Lane {
	if s == nil {
		return nil
	}
	l := &Lane{set: s, budget: budget, sums: make([][]estimate.Sums, len(s.totals)), counts: make([][]int64, len(s.ranks))}
	for i, r := range s.ranks {
		l.counts[i] = make([]int64, len(r.drawn))
	}
	for i := range l.sums {
		l.sums[i] = make([]estimate.Sums, len(s.cover.Strata))
	}
	return l
}

// Merge counts a lane's rows. Outliers must come after Settle.
func (s *Set) Merge(l *Lane) {
	if l == nil {
		return
	}
	for i, t := range s.totals {
		t.merge(l.sums[i], l.outliers)
	}
	for i, r := range s.ranks {
		r.merge(l.counts[i], l.outliers)
	}
}

// Bytes estimates the lane's memory.
func (l *Lane) Bytes() (size int64) {
	if l != nil {
		size = l.set.Bytes()
	}
	return size
}

// rowsOf is rows of a block with their places in the cover: either in runs that name those, or one by one.
type rowsOf struct {
	rows   []int32
	runs   []scan.Run
	places []int32 // by row of the block
}

// AddDrawn adds the drawn rows of a piece, before the filter and without the outliers.
func (l *Lane) AddDrawn(slots []*column.Vector, rows []int32, runs []scan.Run) {
	l.add(slots, rowsOf{rows: rows, runs: runs})
}

// AddOutliers adds outliers before the filter, given the place of each row of their block. A lane takes only one kind of row.
func (l *Lane) AddOutliers(slots []*column.Vector, rows, places []int32) {
	if l != nil {
		l.outliers = true
		l.add(slots, rowsOf{rows: rows, places: places})
	}
}

func (l *Lane) add(slots []*column.Vector, in rowsOf) {
	if l == nil || len(in.rows) == 0 {
		return
	}
	for i, t := range l.set.totals {
		if v := slots[t.slot]; t.band != nil {
			l.countBand(t.band, l.sums[i], v, in)
		} else if v.Type == column.Int {
			addTotals(t, l.sums[i], v.Ints, v.Nulls, in)
		} else {
			addTotals(t, l.sums[i], l.floats(v), v.Nulls, in)
		}
	}
	for i, r := range l.set.ranks {
		if v := slots[r.Arg.Slot]; v.Type == column.Int {
			countBins(r, l.counts[i], v.Ints, v.Nulls, in)
		} else {
			countBins(r, l.counts[i], l.floats(v), v.Nulls, in)
		}
	}
}

func (l *Lane) floats(v *column.Vector) []float64 {
	if v.Type == column.Float {
		return v.Floats
	}
	memory.Reserve(l.budget, &l.widened, column.Float, v.Len(), false)
	l.widened.Widen(v, column.Float)
	return l.widened.Floats
}

// next takes the first rows that have one place.
func (in *rowsOf) next() (place int32, rows []int32) {
	count := 1
	if in.places != nil {
		place = in.places[in.rows[0]]
	} else {
		place, count, in.runs = in.runs[0].Stratum, in.runs[0].Count(in.rows), in.runs[1:]
	}
	rows, in.rows = in.rows[:count], in.rows[count:]
	return place, rows
}

func addTotals[T int64 | float64](t *total, into []estimate.Sums, values []T, nulls []uint8, in rowsOf) {
	for i := 0; in.places != nil && i < len(in.rows); i++ {
		if row := in.rows[i]; len(nulls) == 0 || nulls[row] == 0 {
			own, x := &into[in.places[row]], float64(values[row])-t.Shift
			own.Count, own.Sum, own.Squares = own.Count+1, own.Sum+x, own.Squares+x*x
		}
	}
	for len(in.runs) > 0 {
		place, rows := in.next()
		count, sum, squares := sums.Of(values, nulls, rows, t.Shift)
		into[place] = estimate.Sums{Count: into[place].Count + count, Sum: into[place].Sum + sum, Squares: into[place].Squares + squares}
	}
}

// countBand counts the rows whose value is in a band. NaN is above every number, and is the edge after the last bin.
func (l *Lane) countBand(b *band, into []estimate.Sums, v *column.Vector, in rowsOf) {
	low, high := bins.Standard().Edge(b.first), bins.Standard().Edge(b.last+1)
	l.kept = memory.Resize(l.budget, l.kept, len(in.rows))
	switch below := math.Inf(-1); {
	case v.Type == column.Int:
		in.rows = keep.Ints(l.kept, in.rows, v.Ints, v.Nulls, leastWhole(low), leastWhole(high)-int64(flag(high == high)), true)
	case high == high:
		in.rows = keep.Floats(l.kept, in.rows, l.floats(v), v.Nulls, low, math.Nextafter(high, below), true)
	case low > below:
		in.rows = keep.Floats(l.kept, in.rows, l.floats(v), v.Nulls, below, math.Nextafter(low, below), false)
	default:
		in.rows = keep.Floats(l.kept, in.rows, l.floats(v), v.Nulls, 1, 0, false)
	}
	for i := 0; in.places != nil && i < len(in.rows); i++ {
		into[in.places[in.rows[i]]].Count++
	}
	for len(in.runs) > 0 {
		place, rows := in.next()
		into[place].Count += float64(len(rows))
	}
}

// leastWhole returns the least integer from an edge on. No finite edge is beyond 2^53, so floats tell it exactly.
func leastWhole(edge float64) int64 {
	switch {
	case edge != edge:
		return math.MaxInt64
	case math.IsInf(edge, -1):
		return math.MinInt64
	}
	return int64(math.Ceil(edge))
}

func flag(set bool) (one uint8) {
	if set {
		one = 1
	}
	return one
}

func countBins[T int64 | float64](r *ranks, into []int64, values []T, nulls []uint8, in rowsOf) {
	scale, first := bins.Standard(), r.first
	var found [256]int32
	for len(in.rows) > 0 {
		place, rows := in.next()
		if !r.covers(place) {
			continue
		}
		counts := into[r.rowOf[place]:][:r.width]
		// The bins are found first, so that no value's load waits for the count before it.
		for some := range slices.Chunk(rows, len(found)) {
			for i, row := range some {
				found[uint8(i)] = int32(scale.Of(float64(values[row])) - first)
			}
			for i := 0; len(nulls) > 0 && i < len(some); i++ {
				found[uint8(i)] |= -int32(nulls[some[i]])
			}
			for _, bin := range found[:len(some)] {
				if uint(bin) < uint(len(counts)) {
					counts[bin]++
				}
			}
		}
	}
}
