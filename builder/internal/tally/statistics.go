package tally

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/glimpse/glimpse/blobs/column"
)

// statistics holds one column's figures for each stratum.
type statistics struct {
	nulls  []int64
	ints   []intFigures   // Int, decimals, Date and Timestamp
	floats []floatFigures // Float

	histograms histograms
	texts      texts
}

// intFigures has a 128-bit sum, which cannot wrap.
type intFigures struct {
	min, max int64
	high     int64
	low      uint64
}

// floatFigures has a sum and its accumulated rounding error. NaN counts as the
// greatest value, so it is the minimum of no values.
type floatFigures struct{ min, max, high, low float64 }

func (s *statistics) grow(t column.Type, strata int) {
	if s.nulls == nil {
		// Room to spare keeps columns that different cores add off one cache line.
		*s = statistics{nulls: make([]int64, 0, 16), ints: make([]intFigures, 0, 4), floats: make([]floatFigures, 0, 4)}
	}
	if t == column.String {
		s.texts.grow(strata)
	}
	for len(s.nulls) < strata {
		s.nulls = append(s.nulls, 0)
		switch {
		case t == column.Float:
			s.floats = append(s.floats, floatFigures{min: math.NaN(), max: math.Inf(-1)})
		case t != column.Bool && t != column.String:
			s.ints = append(s.ints, intFigures{min: math.MaxInt64, max: math.MinInt64})
		}
	}
}

// add takes rows strictly in order, so a float sum does not depend on where
// blocks end.
func (s *statistics) add(v *column.Vector, strata []uint32) {
	for from := 0; ; from++ {
		next := bytes.IndexByte(v.Nulls[from:], 1)
		if next < 0 {
			s.addRun(v, from, len(strata), strata)
			return
		}
		s.addRun(v, from, from+next, strata)
		from += next
		s.nulls[strata[from]]++
	}
}

// addRun takes rows without a NULL among them.
func (s *statistics) addRun(v *column.Vector, from, to int, strata []uint32) {
	switch strata = strata[from:to]; v.Type {
	case column.Float:
		addFloats(s.floats, v.Floats[from:to], strata)
	case column.Bool, column.String:
	default:
		addInts(s.ints, v.Ints[from:to], strata)
	}
}

func addFloats(figures []floatFigures, values []float64, strata []uint32) {
	for i, x := range values[:len(strata)] {
		f := &figures[strata[i]]
		if !(x >= f.min && x <= f.max) {
			f.cover(x, x)
		}
		f.add(x)
	}
}

func addInts(figures []intFigures, values []int64, strata []uint32) {
	for i, x := range values[:len(strata)] {
		f := &figures[strata[i]]
		f.cover(x, x)
		f.add(x>>63, uint64(x))
	}
}

func (f *intFigures) cover(least, greatest int64) {
	if least < f.min {
		f.min = least
	}
	if greatest > f.max {
		f.max = greatest
	}
}

func (f *intFigures) add(high int64, low uint64) {
	var carry uint64
	f.low, carry = bits.Add64(f.low, low, 0)
	f.high += high + int64(carry)
}

func (f *floatFigures) cover(least, greatest float64) {
	if !(least >= f.min) && !math.IsNaN(least) {
		f.min = least
	}
	if !(greatest <= f.max) && !math.IsNaN(f.max) {
		f.max = greatest
	}
}

// add is Knuth's two-sum, which finds the exact error of one addition.
func (f *floatFigures) add(x float64) {
	sum := f.high + x
	part := sum - f.high
	f.low += (f.high - (sum - part)) + (x - part)
	f.high = sum
}

// addWide adds a 128-bit integer over one, in pieces that a float holds exactly.
func (f *floatFigures) addWide(high int64, low uint64, one float64) {
	for _, piece := range []float64{float64(high) * (1 << 64), float64(low>>32) * (1 << 32), float64(uint32(low))} {
		quotient := piece / one
		f.add(quotient)
		f.add(math.FMA(-quotient, one, piece) / one)
	}
}

// sum returns the float nearest to the sum, and the rest.
func (f floatFigures) sum() (high, low float64) {
	if math.IsNaN(f.low) || math.IsInf(f.low, 0) {
		return f.high, 0
	}
	total := floatFigures{high: f.high}
	total.add(f.low)
	if math.IsInf(total.high, 0) {
		return total.high, 0
	}
	return total.high, total.low
}
