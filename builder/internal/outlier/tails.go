package outlier

import "slices"

// FromTails ranks a column that lies elsewhere, from equally many of its least
// and greatest values, each from its far end, and some values at random. count
// is how many values it has. The rows have no positions until Locate.
func FromTails(low, high, probes []float64, count int64) *Ranking {
	f := &Finder{count: count, probes: probes}
	if len(probes) == 0 {
		f.probes = slices.Concat(low, high)
	}
	f.low.keep, f.high.keep = len(low), len(high)
	for i := range low {
		f.low.rows, f.high.rows = append(f.low.rows, Row{Value: -low[i]}), append(f.high.rows, Row{Value: high[i]})
	}
	return f.Ranking()
}

// Locate gives the first rows of the ranking the positions of the found rows with
// the same values. It reports whether those are just the values that it had.
func (r *Ranking) Locate(rows int64, found []Row) bool {
	positions := map[float64][]int64{}
	for _, row := range found {
		positions[row.Value] = append(positions[row.Value], row.Position)
	}
	for i, row := range r.rows[:rows] {
		left := positions[row.Value]
		if len(left) == 0 {
			return false
		}
		r.rows[i].Position, positions[row.Value] = left[0], left[1:]
	}
	return int64(len(found)) == rows
}
