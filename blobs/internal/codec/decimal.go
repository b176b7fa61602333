package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	maxDecimals = 14
	// maxWhole keeps scaled values exact as floats, with bits to spare for high.
	maxWhole = 1 << 48
)

// scale divides whole numbers by a power of ten without a division, which would
// take longer than the rest of decoding. high + low is the reciprocal, and high
// has so few bits that its product is exact. The encoder checks every value.
type scale struct{ high, low float64 }

func newScale(power float64, largest uint64) scale {
	high := math.Float64frombits(math.Float64bits(1/power) &^ (1<<bits.Len64(largest) - 1))
	return scale{high, math.FMA(-high, power, 1) / power}
}

// apply rounds each product, as a fused one would differ between processors.
func (s scale) apply(whole int64) int64 {
	x := float64(whole)
	return int64(math.Float64bits(float64(x*s.high) + float64(x*s.low)))
}

// scaleUp returns the whole number nearest to a float's bits times power, or 0
// where that is too large or NaN.
func scaleUp(word int64, power float64) int64 {
	const rounder = 3 << 51 // adding it leaves no bits for a fraction
	x := float64(math.Float64frombits(uint64(word)) * power)
	if !(math.Abs(x) < maxWhole) {
		return 0
	}
	return int64(math.Float64bits(x+rounder) - math.Float64bits(rounder))
}

// probeDecimals returns the power of ten that makes nearly all probed floats whole.
func probeDecimals(r run) (power float64, ok bool) {
	decimals, misses := 0, 0
	for i := 0; i < len(r.words); i += probeStride(r) {
		d, x := decimals, math.Float64frombits(uint64(r.words[i]))
		for d <= maxDecimals && float64(scaleUp(r.words[i], math.Pow10(d)))/math.Pow10(d) != x {
			d++
		}
		if d <= maxDecimals {
			decimals = d
		} else if misses++; misses > probes/4 {
			return 0, false
		}
	}
	return math.Pow10(decimals), true
}

// tryDecimal stores floats such as 12.3 as whole numbers. Those that do not
// come back bit for bit, -0 and NaN among them, become patches.
func (e *Encoder) tryDecimal(out []byte, r run, f frame) []byte {
	if !r.floats {
		return nil
	}
	power, ok := probeDecimals(r)
	if !ok {
		return nil
	}
	space := &e.depths[r.depth]
	wholes := sized(&space.words, len(r.words))
	var largest int64
	for i, w := range r.words {
		whole := scaleUp(w, power)
		wholes[i] = whole
		largest |= whole ^ whole>>63
	}
	s := newScale(power, uint64(largest))
	space.rows, space.values = space.rows[:0], space.values[:0]
	for i, w := range r.words {
		if s.apply(wholes[i]) != w {
			space.rows, space.values = append(space.rows, int64(i)), append(space.values, w)
			wholes[i] = wholes[max(i-1, 0)]
		}
	}
	if len(space.rows) > len(r.words)/2 {
		return nil
	}
	shaped := binary.LittleEndian.AppendUint64(append(out, formDecimal), math.Float64bits(s.high))
	shaped = binary.LittleEndian.AppendUint64(shaped, math.Float64bits(s.low))
	shaped = e.appendWords(shaped, r.counts(wholes))
	shaped = e.appendPatches(shaped, space.rows, r.nested(space.values))
	if !worthwhile(8*(len(shaped)-len(out)), r, f) {
		return nil
	}
	return shaped
}

func readDecimal[T word](d *Decoder, c *Cursor, to []T, depth int) {
	s := scale{math.Float64frombits(c.Fixed()), math.Float64frombits(c.Fixed())}
	readWords(d, c, to, depth+1)
	rest := to[scaleKernel(to, s):]
	for ; len(rest) >= 4; rest = rest[4:] {
		rest[0], rest[1] = T(s.apply(int64(rest[0]))), T(s.apply(int64(rest[1])))
		rest[2], rest[3] = T(s.apply(int64(rest[2]))), T(s.apply(int64(rest[3])))
	}
	for i, whole := range rest {
		rest[i] = T(s.apply(int64(whole)))
	}
	readPatches(d, c, to, depth)
}
