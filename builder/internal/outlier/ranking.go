package outlier

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/glimpse/glimpse/catalog"
)

const (
	firstLevelRows = 64
	levelGrowth    = 4
	// A list that leaves more of the column's range than this is not worth reading.
	usefulRange = 0.8
)

// Ranking is a column's outliers, farthest first.
type Ranking struct {
	rows []Row
	// cuts are the prefixes of rows that split no tie, the empty one first.
	cuts  []catalog.OutlierLevel
	inner moments // of the values that are not in rows
}

// rank merges a column's two tails, each sorted from its far end, into at most
// limit rows. A tail must hold every value beyond its last, but need not hold
// all that tie with it, so those are never taken.
func rank(low, high []Row, centre float64, limit int) *Ranking {
	r := new(Ranking)
	for {
		r.cuts = append(r.cuts, catalog.OutlierLevel{Rows: int64(len(r.rows)), Low: low[0].Value, High: high[0].Value})
		side := &high
		if centre-low[0].Value > high[0].Value-centre {
			side = &low
		}
		value := (*side)[0].Value
		ties := slices.IndexFunc(*side, func(row Row) bool { return row.Value != value })
		if ties < 0 || value == centre || len(r.rows)+ties > limit {
			return r
		}
		r.rows = append(r.rows, (*side)[:ties]...)
		*side = (*side)[ties:]
	}
}

// within returns the longest cut of at most so many rows.
func (r *Ranking) within(rows int64) catalog.OutlierLevel {
	return r.cuts[sort.Search(len(r.cuts), func(i int) bool { return r.cuts[i].Rows > rows })-1]
}

// List returns the levels of a list of at most limit rows, and those rows'
// positions. It has no rows where they would not shrink the range usefully.
func (r *Ranking) List(limit int64) ([]catalog.OutlierLevel, []int64) {
	levels := []catalog.OutlierLevel{r.cuts[0]}
	full := r.within(limit)
	if full.High/2-full.Low/2 > usefulRange*(levels[0].High/2-levels[0].Low/2) {
		full = levels[0]
	}
	for rows := int64(firstLevelRows); levels[len(levels)-1].Rows < full.Rows; rows *= levelGrowth {
		if cut := r.within(min(rows, full.Rows)); cut.Rows > levels[len(levels)-1].Rows {
			levels = append(levels, cut)
		}
	}
	inside, outside := r.inner, int64(len(r.rows))
	for i := len(levels) - 1; i >= 0; i-- {
		for ; outside > levels[i].Rows; outside-- {
			inside.merge(moments{count: 1, mean: r.rows[outside-1].Value})
		}
		levels[i].Mean, levels[i].Deviation = min(max(inside.mean, levels[i].Low), levels[i].High), inside.deviation
	}
	positions := make([]int64, full.Rows)
	for i := range positions {
		positions[i] = r.rows[i].Position
	}
	return levels, positions
}

// Part is one segment's share of a column: its last level, and how many values
// lie inside that.
type Part struct {
	Level  catalog.OutlierLevel
	Inside int64
}

// Merge ranks the outliers of several segments from the rows of their lists.
// Only beyond the widest of the parts' thresholds are all the lists complete.
func Merge(parts []Part, listed []Row, limit int) *Ranking {
	least, greatest := math.Inf(1), math.Inf(-1)
	var inner moments
	for _, part := range parts {
		least, greatest = min(least, part.Level.Low), max(greatest, part.Level.High)
		inner.merge(moments{float64(part.Inside), part.Level.Mean, part.Level.Deviation})
	}
	low, high := []Row{{Value: least}}, []Row{{Value: greatest}}
	for _, row := range listed {
		if row.Value < least {
			low = append(low, row)
		} else if row.Value > greatest {
			high = append(high, row)
		}
	}
	slices.SortStableFunc(low, func(a, b Row) int { return cmp.Compare(a.Value, b.Value) })
	slices.SortFunc(high, descending)
	r := rank(low, high, min(max(inner.mean, least), greatest), limit)
	last := r.cuts[len(r.cuts)-1]
	for _, row := range listed {
		if row.Value >= last.Low && row.Value <= last.High {
			inner.merge(moments{count: 1, mean: row.Value})
		}
	}
	r.inner = inner
	return r
}

// moments describes some values. It holds no squares, so it stays finite for
// any finite values.
type moments struct{ count, mean, deviation float64 }

func (m *moments) merge(other moments) {
	count := m.count + other.count
	p, q := m.count/count, other.count/count
	within := math.Hypot(math.Sqrt(p)*m.deviation, math.Sqrt(q)*other.deviation)
	between := 2 * math.Sqrt(p*q) * (m.mean/2 - other.mean/2)
	mean := min(max(p*m.mean+q*other.mean, -math.MaxFloat64), math.MaxFloat64)
	*m = moments{count, mean, min(math.Hypot(within, between), math.MaxFloat64)}
}
