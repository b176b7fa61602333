// Package outlier ranks the rows whose value in a numeric column lies farthest
// from its median, and cuts the ranking into nested levels. It does no I/O.
package outlier

import (
	"cmp"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/strata"
)

// Limit returns the most outliers that a column of a segment may have.
func Limit(rows int64) int { return int(rows / 1000) }

// Row is a value and where it stands.
type Row struct {
	Value    float64
	Position int64
}

// Finder ranks a column's outliers in one pass. The tails are exact. The median
// and the moments, which only affect cost, come from a few thousand values.
type Finder struct {
	low, high tail // low holds negated values
	count     int64
	unbounded bool
	widened   column.Vector // the values of a block of decimals

	probes       []float64
	next, stride int64
}

// NewFinder returns a Finder for a segment of so many rows.
func NewFinder(rows int64) *Finder {
	empty := tail{keep: Limit(rows) + 1, floor: math.Inf(-1)}
	return &Finder{low: empty, high: empty, stride: max(1, rows/min(max(rows/256, 2048), 65536))}
}

// Add takes the next rows of a numeric column.
func (f *Finder) Add(start int64, v *column.Vector) {
	switch {
	case f.unbounded:
	case v.Type == column.Float:
		add(f, start, v.Floats, v.Nulls)
	case v.Type.IsDecimal():
		f.widened.Widen(v, column.Float)
		add(f, start, f.widened.Floats, v.Nulls)
	default:
		add(f, start, v.Ints, v.Nulls)
	}
}

func add[T int64 | float64](f *Finder, start int64, values []T, nulls []uint8) {
	low, high, next, count := -f.low.floor, f.high.floor, f.next-start, len(values)
	for i, value := range values {
		if i < len(nulls) && nulls[i] != 0 {
			count--
			continue
		}
		x := float64(value)
		if x >= low && x <= high && int64(i) < next {
			continue
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			f.unbounded = true
			return
		}
		position := start + int64(i)
		if position >= f.next {
			// Uneven steps, so that periodic data cannot fall in with them.
			f.probes = append(f.probes, x)
			f.next = position + 1 + int64(strata.Key(0, position)%uint64(2*f.stride-1))
		}
		f.low.offer(Row{-x, position})
		f.high.offer(Row{x, position})
		low, high, next = -f.low.floor, f.high.floor, f.next-start
	}
	f.count += int64(count)
}

// Ranking returns nil for a column without values, or with NaN or an infinity.
func (f *Finder) Ranking() *Ranking {
	if f.unbounded || f.count == 0 {
		return nil
	}
	low, high := f.low.sorted(), f.high.sorted()
	for i := range low {
		low[i].Value = -low[i].Value
	}
	slices.Sort(f.probes)
	r := rank(low, high, f.probes[len(f.probes)/2], f.high.keep-1)
	last := r.cuts[len(r.cuts)-1]
	for _, x := range f.probes {
		if x >= last.Low && x <= last.High {
			r.inner.merge(moments{count: 1, mean: x})
		}
	}
	r.inner.count = float64(f.count - last.Rows)
	return r
}

// tail keeps the greatest values offered. Which of the rows that tie with the
// least of them it keeps is arbitrary.
type tail struct {
	rows  []Row
	keep  int
	floor float64
}

func (t *tail) offer(row Row) {
	if row.Value <= t.floor {
		return
	}
	t.rows = append(t.rows, row)
	if len(t.rows) >= 2*t.keep+64 {
		selectGreatest(t.rows, t.keep-1)
		t.rows = t.rows[:t.keep]
		t.floor = t.rows[t.keep-1].Value
	}
}

func (t *tail) sorted() []Row {
	slices.SortFunc(t.rows, descending)
	return t.rows[:min(t.keep, len(t.rows))]
}

func descending(a, b Row) int {
	return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Position, b.Position))
}

// selectGreatest puts at k the row that a descending sort would, with none less
// before it. It is Hoare's selection with random pivots.
func selectGreatest(rows []Row, k int) {
	for from, to, round := 0, len(rows)-1, int64(0); from < to; round++ {
		pivot := rows[from+int(strata.Key(0, round)%uint64(to-from+1))].Value
		i, j := from, to
		for i <= j {
			for rows[i].Value > pivot {
				i++
			}
			for rows[j].Value < pivot {
				j--
			}
			if i <= j {
				rows[i], rows[j] = rows[j], rows[i]
				i, j = i+1, j-1
			}
		}
		if j < k {
			from = i
		}
		if k < i {
			to = j
		}
	}
}
