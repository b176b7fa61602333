package tally

import (
	"math"
	"math/bits"

	"github.com/glimpse/glimpse/blobs/column"
)

// statistics holds one column's figures for each stratum.
type statistics struct {
	nulls  []int64
	ints   []intFigures   // Int, Date and Timestamp
	floats []floatFigures // Float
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
		*s = statistics{make([]int64, 0, 16), make([]intFigures, 0, 4), make([]floatFigures, 0, 4)}
	}
	for len(s.nulls) < strata {
		s.nulls = append(s.nulls, 0)
		switch t {
		case column.Float:
			s.floats = append(s.floats, floatFigures{min: math.NaN(), max: math.Inf(-1)})
		case column.Int, column.Date, column.Timestamp:
			s.ints = append(s.ints, intFigures{min: math.MaxInt64, max: math.MinInt64})
		}
	}
}

// add takes rows strictly in order, so a float sum does not depend on where
// blocks end.
func (s *statistics) add(v *column.Vector, strata []uint32) {
	nulls := v.Nulls
	for i, null := range nulls {
		if null != 0 {
			s.nulls[strata[i]]++
		}
	}
	switch v.Type {
	case column.Float:
		figures, strata := s.floats, strata[:len(v.Floats)]
		for i, x := range v.Floats {
			if i >= len(nulls) || nulls[i] == 0 {
				f := &figures[strata[i]]
				f.cover(x, x)
				f.add(x)
			}
		}
	case column.Int, column.Date, column.Timestamp:
		figures, strata := s.ints, strata[:len(v.Ints)]
		for i, x := range v.Ints {
			if i >= len(nulls) || nulls[i] == 0 {
				f := &figures[strata[i]]
				f.cover(x, x)
				f.add(x>>63, uint64(x))
			}
		}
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

// addWide adds a 128-bit integer, in pieces that a float holds exactly.
func (f *floatFigures) addWide(high int64, low uint64) {
	f.add(float64(high) * (1 << 64))
	f.add(float64(low>>32) * (1 << 32))
	f.add(float64(uint32(low)))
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
