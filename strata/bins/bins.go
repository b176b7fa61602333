// Package bins counts a column's values between fixed edges. The edges do not depend on
// the data, so the counts of strata and segments add up. It does no I/O.
//
// It is exported only because several parts of glimpse share it, and may change in any release.
package bins

import (
	"math"
	"slices"
	"sync"
)

// The edges are these hundredths of each power of ten, of either sign, and zero. They are
// round numbers because thresholds in queries mostly are, and no more than 17% apart.
var hundredths = []float64{100, 110, 120, 130, 140, 150, 160, 180, 200, 225, 250, 275, 300, 350, 400, 450, 500, 550, 600, 700, 800, 900}

const leastPower, greatestPower = -4, 12

// A guide is indexed by a float's sign, exponent and first bits, which span at most one edge.
const guideShift = 48

// Scale numbers the bins in ascending order. A bin holds the values from its edge up to, and
// without, the next. NaN is in the last, as it is above every number.
type Scale struct {
	edges []float64 // from −Inf, and closed by NaN, which no value reaches
	guide [1 << (64 - guideShift)]uint16
}

// Standard returns the scale of every stored histogram.
var Standard = sync.OnceValue(func() *Scale {
	s := &Scale{edges: []float64{math.Inf(-1), 0}}
	for power := leastPower; power <= greatestPower; power++ {
		for _, h := range hundredths {
			edge := h * math.Pow10(max(power-2, 0)) / math.Pow10(max(2-power, 0))
			s.edges = append(s.edges, edge, -edge)
		}
	}
	slices.Sort(s.edges)
	s.edges = append(s.edges, math.NaN())
	const half = len(s.guide) / 2
	bin := 0
	for i := range len(s.guide) { // in ascending order of value
		prefix, least := i-half, uint64(i-half)<<guideShift
		if i < half {
			prefix = len(s.guide) - 1 - i
			least = uint64(prefix)<<guideShift | (1<<guideShift - 1)
		}
		for math.Float64frombits(least) >= s.edges[bin+1] {
			bin++
		}
		s.guide[prefix] = uint16(bin)
	}
	return s
})

// Len returns the number of bins.
func (s *Scale) Len() int { return len(s.edges) - 1 }

// Of returns the bin of a value.
func (s *Scale) Of(x float64) int {
	bin, past := int(s.guide[math.Float64bits(x)>>guideShift]), 0
	if x >= s.edges[bin+1] {
		past = 1 // in this form it takes no branch, which the values would make unpredictable
	}
	if x != x {
		return s.Len() - 1
	}
	return bin + past
}

// Edge returns the least value of a bin. That of the bin after the last is NaN.
func (s *Scale) Edge(bin int) float64 { return s.edges[bin] }
