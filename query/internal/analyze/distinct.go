package analyze

import "math"

const (
	// The level depends on the count, so the tails get α/4 each, at 95%.
	z = 2.24
	// Fewer values in two units than this say nothing of the counts' shape.
	leastPairs = 10
	// A value in this many units has no bearing on those that were missed.
	manyUnits = 4
)

// Unseen estimates how many values a random sample has missed, from the numbers of
// values in exactly one, two and three of its units, where odds units were left out
// for each one drawn. It sums Good and Toulmin's series, taking (i+1)·f(i+1)/f(i)
// to be linear in i. That holds where values are equally frequent, and where their
// frequencies follow Fisher's gamma model or a power law.
func Unseen(f1, f2, f3, odds float64) float64 {
	if f1 == 0 || odds == 0 {
		return 0
	}
	slope, reach := 0.0, odds
	if f2 >= leastPairs {
		slope = max(3*f3/f2-2*f2/f1, -1/odds)
	} else {
		f2++ // as in Chao's corrected estimator: one stray value must not stand for odds others
	}
	if slope != 0 {
		reach = math.Log1p(max(slope*odds, -1)) / slope
	}
	if ratio := 2*f2/f1 - slope; ratio != 0 {
		reach = -math.Expm1(-ratio*reach) / ratio
	}
	return f1 * min(reach, odds)
}

// draw says how a sketch's rows were taken from its segment.
type draw struct {
	asked    float64 // the share
	rows     int64
	unitRows int64
}

// part is the sketch of one column in one segment.
type part struct {
	*sketch
	draw
}

// whole is the sketch of one column in all segments.
type whole struct {
	*sketch
	seen, unitRows int64
	// Segments are drawn at different rates. The mean of their odds is weighted by
	// their values in one unit, which are those that stand for unseen ones.
	singles, singleOdds, mostOdds float64
}

// add may take over the part's sketch, which the next call then changes.
func (w *whole) add(p part, segmentRows int64) {
	w.seen += p.rows
	odds := float64(segmentRows-p.rows) / float64(max(p.rows, 1))
	if odds > 0 {
		w.mostOdds, w.unitRows = max(w.mostOdds, odds), max(w.unitRows, p.unitRows)
	}
	for i := range p.entries {
		e := &p.entries[i]
		if odds == 0 {
			e.units = manyUnits
		} else if p.unitRows == 1 {
			e.units = int32(min(e.rows, manyUnits))
		}
		if e.units == 1 {
			w.singles += math.Ldexp(1, p.level)
			w.singleOdds += math.Ldexp(odds, p.level)
		}
	}
	if len(w.entries) == 0 && w.level == 0 && p.slots != nil {
		w.sketch, p.capacity = p.sketch, w.capacity
	} else {
		w.merge(p.sketch)
	}
}

// distinct estimates the distinct values in so many rows, with a 95% interval. The low end
// is the values seen. The high end needs no model: unseen values are expected to
// number at most odds·f1, and f1 is bounded as a Poisson count of whole units.
func (w *whole) distinct(rows float64) (value, low, high float64) {
	var f [manyUnits + 1]float64
	for _, e := range w.entries {
		f[min(e.units, manyUnits)]++
	}
	scale, kept := math.Ldexp(1, w.level), float64(len(w.entries))
	value = scale * kept
	margin := z * scale * math.Sqrt(kept*(1-1/scale))
	low, high = value-margin, value+margin
	if w.mostOdds > 0 {
		odds := w.singleOdds / max(w.singles, 1)
		switch scaled := value * (1 + odds); {
		case f[1] < kept:
			value += scale * Unseen(f[1], f[2], f[3], odds)
		case math.Abs(scaled-rows) <= margin*(1+odds):
			value = rows // no value repeats, and the sketch cannot tell the column from a key
		default:
			value = scaled
		}
		unit := float64(w.unitRows) + scale - 1
		root := math.Sqrt(scale*f[1]/unit+z*z/4) + z/2
		high += unit * (w.mostOdds*root*root + 1)
	}
	return value, low, high
}
