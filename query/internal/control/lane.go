package control

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sums"
	"github.com/glimpse/glimpse/strata/bins"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Lane adds up some rows for a set, which takes them in Merge. It is for one goroutine, and nil for a nil set.
type Lane struct {
	set    *Set
	budget *memory.Budget
	sums   [][]estimate.Sums // for each total, by place
	// cells has, for each of the ranks, where each value is to be counted.
	cells    [][]int32
	outliers bool
	widened  column.Vector
}

// NewLane returns an empty lane.
func (s *Set) NewLane(budget *memory.Budget) *Lane {
	if s == nil {
		return nil
	}
	l := &Lane{set: s, budget: budget, sums: make([][]estimate.Sums, len(s.totals)), cells: make([][]int32, len(s.ranks))}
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
		r.merge(l.cells[i], l.outliers)
	}
}

// Bytes estimates the lane's memory.
func (l *Lane) Bytes() (size int64) {
	for i := 0; l != nil && i < len(l.cells); i++ {
		size += 4 * int64(cap(l.cells[i]))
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
		if v := slots[t.slot]; v.Type == column.Int {
			addTotals(t, l.sums[i], v.Ints, v.Nulls, in)
		} else {
			addTotals(t, l.sums[i], l.floats(v), v.Nulls, in)
		}
	}
	for i, r := range l.set.ranks {
		l.cells[i] = memory.Grow(l.budget, l.cells[i], len(in.rows))
		if v := slots[r.Arg.Slot]; v.Type == column.Int {
			l.cells[i] = appendCells(r, l.cells[i], v.Ints, v.Nulls, in)
		} else {
			l.cells[i] = appendCells(r, l.cells[i], l.floats(v), v.Nulls, in)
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
		run := in.runs[0]
		place, count, in.runs = run.Stratum, min(int(run.To-run.From), len(in.rows)), in.runs[1:]
		for count > 0 && in.rows[count-1] >= run.To { // the run has lost outliers
			count--
		}
	}
	rows, in.rows = in.rows[:count], in.rows[count:]
	return place, rows
}

func addTotals[T int64 | float64](t *total, into []estimate.Sums, values []T, nulls []uint8, in rowsOf) {
	if t.band == nil {
		for len(in.rows) > 0 {
			place, rows := in.next()
			count, sum, squares := sums.Of(values, nulls, rows, t.Shift)
			into[place] = estimate.Sums{Count: into[place].Count + count, Sum: into[place].Sum + sum, Squares: into[place].Squares + squares}
		}
		return
	}
	low, high := bins.Standard().Edge(t.band.first), bins.Standard().Edge(t.band.last+1)
	for len(in.rows) > 0 {
		place, rows := in.next()
		into[place].Count += float64(countWithin(values, nulls, rows, low, high))
	}
}

// countWithin counts the values from low up to high. NaN is above every number, and as high it is no limit.
func countWithin[T int64 | float64](values []T, nulls []uint8, rows []int32, low, high float64) (count int) {
	unlimited := flag(high != high)
	for _, row := range rows {
		x := float64(values[row])
		inside := (flag(x < high) | unlimited) &^ flag(x < low)
		if len(nulls) > 0 {
			inside &^= nulls[row]
		}
		count += int(inside)
	}
	return count
}

func flag(set bool) (one uint8) {
	if set {
		one = 1
	}
	return one
}

func appendCells[T int64 | float64](r *ranks, cells []int32, values []T, nulls []uint8, in rowsOf) []int32 {
	scale := bins.Standard()
	for len(in.rows) > 0 {
		place, rows := in.next()
		if !r.covers(place) {
			continue
		}
		start := r.rowOf[place]
		for _, row := range rows {
			if len(nulls) == 0 || nulls[row] == 0 {
				cells = append(cells, start+int32(min(max(scale.Of(float64(values[row]))-r.first, 0), r.width-1)))
			}
		}
	}
	return cells
}
