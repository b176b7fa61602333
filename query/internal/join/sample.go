package join

import (
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Sample is a joined table that is read from a family, in one of two ways. A walk
// takes one stored partner at random from the strata with the row's key. A ripple
// takes all partners in a growing prefix of the uniform family. One goroutine uses it.
type Sample struct {
	// StratumOf has the stratum of each row, by its Partner number.
	StratumOf []int32

	family *scan.Family
	drawn  []int64 // of each stratum
	// arrivals has, for each key, the paths that have come with it, each at the weight of its walk so far.
	arrivals []float64
	// magnitudes has, for each key and then each measure, the same weighted sum of the
	// most that each path could add to the measure, and of the most that it could take away.
	magnitudes []estimate.Span
	measures   int
	pathSpans  func(slots []*column.Vector, row int32) []estimate.Span

	*walkIndex
	seed uint64

	arrived *group.Table // a ripple's keys, matched or not
}

// Walks reports whether partners are drawn at random.
func (s *Sample) Walks() bool { return s.walkIndex != nil }

// Draw describes one stratum.
func (s *Sample) Draw(stratum int32) estimate.Draw {
	return estimate.Draw{Size: float64(s.family.Sizes[stratum]), Drawn: float64(s.drawn[stratum])}
}

// Weight returns the inverse of the chance that a row is taken as a partner.
func (s *Sample) Weight(partner int64) float64 {
	stratum := s.StratumOf[partner]
	if s.Walks() {
		return s.keyRows[s.keyOf[stratum]]
	}
	return s.Draw(stratum).Weight()
}

// atMost returns a generous bound on a count of which this many have been seen at rate 1.
func atMost(seen float64) float64 { return seen + 2*math.Sqrt(seen) + 2 }

func (s *Sample) exposure(strata ...int32) (exposure estimate.Exposure) {
	for _, stratum := range strata {
		exposure.Add(s.Draw(stratum))
	}
	return exposure
}

func (s *Sample) fanout(step *Step) float64 {
	if s.Walks() {
		return s.mostRows
	}
	var seen float64
	for _, increment := range step.sides {
		seen += float64(increment.longest)
	}
	return seen + s.exposure(expr.Rows(0, len(s.drawn))...).Guard*atMost(seen)
}

// Measure gives the sample, before any row arrives, what bounds each of so many measures on a path, whatever its partner.
func (s *Sample) Measure(measures int, pathSpans func(slots []*column.Vector, row int32) []estimate.Span) {
	s.measures, s.pathSpans = measures, pathSpans
}

// arrive counts a path to a key.
func (s *Sample) arrive(key int32, weight float64, slots []*column.Vector, row int32) {
	if more := int(key) + 1 - len(s.arrivals); more > 0 {
		s.arrivals, s.magnitudes = append(s.arrivals, make([]float64, more)...), append(s.magnitudes, make([]estimate.Span, more*s.measures)...)
	}
	s.arrivals[key] += weight
	for m, span := range s.pathSpans(slots, row) {
		if sum := &s.magnitudes[int(key)*s.measures+m]; !(span.Low > span.High) {
			sum.Low, sum.High = sum.Low+weight*min(span.Low, 0), sum.High+weight*max(span.High, 0)
		}
	}
}

func (s *Sample) arriveAll(keys []*column.Vector, in Batch) {
	for i, key := range s.arrived.Assign(keys, len(in.Rows)) {
		s.arrive(key, 1, in.Slots, in.Rows[i])
	}
}

// Guard returns the most that one unread row of the table could add to a count of paths
// and to each measure, for each unit of the driver's weight. That is its own weight
// times the paths to its key, or times their values.
func (s *Sample) Guard() (paths float64, measures []estimate.Span) {
	measures = make([]estimate.Span, s.measures)
	var weight float64
	if !s.Walks() {
		weight = s.exposure(expr.Rows(0, len(s.drawn))...).Guard
	}
	paths = weight
	for key, arrivals := range s.arrivals {
		if s.Walks() && arrivals > 0 {
			weight = s.exposure(s.byKey.list(int32(key))...).Guard
		}
		if arrivals == 0 || weight == 0 {
			continue
		}
		paths = max(paths, weight*arrivals)
		for m, sum := range s.magnitudes[key*s.measures:][:s.measures] {
			measures[m] = estimate.Span{Low: min(measures[m].Low, weight*sum.Low), High: max(measures[m].High, weight*sum.High)}
		}
	}
	return paths, measures
}

// Derived returns the values of a slot in a joined table that is not stored.
func (s *Step) Derived(slot int) *column.Vector { return s.sides[0].vectors[slot-s.Table.Offset] }

func stretches(from, to []int64) (all []scan.Stretch) {
	for h := range to {
		all = append(all, scan.Stretch{Stratum: int32(h), Label: int32(h), From: from[h], To: to[h]})
	}
	return all
}

func appendStrata(stratumOf []int32, pieces []scan.Piece) []int32 {
	for _, piece := range pieces {
		for _, run := range piece.Runs {
			for range run.To - run.From {
				stratumOf = append(stratumOf, run.Stratum)
			}
		}
	}
	return stratumOf
}
