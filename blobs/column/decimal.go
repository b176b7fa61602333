package column

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// MaxScale is the most digits that a decimal can have after its point.
const MaxScale = 18

// firstDecimal is the type of scale 0, and each further scale has the next
// number. The numbers are written to files and must not change.
const firstDecimal Type = 32

// Decimal returns the type of exact numbers with scale digits after the point,
// from 0 to MaxScale. A value is held as an int that counts its last digit:
// 1.50 at scale 2 is 150. Any 18 digits fit.
func Decimal(scale int) Type { return firstDecimal + Type(scale) }

// IsDecimal reports whether the type is a decimal of any scale.
func (t Type) IsDecimal() bool { return t-firstDecimal <= MaxScale }

// Scale returns a decimal's digits after the point, and 0 for any other type.
func (t Type) Scale() int {
	if t.IsDecimal() {
		return int(t - firstDecimal)
	}
	return 0
}

var powersOfTen = [MaxScale + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// One returns the int that holds the number 1: ten to the power of the scale.
func (t Type) One() int64 { return powersOfTen[t.Scale()] }

// Number returns the float nearest to the value that an int of this type holds.
func (t Type) Number(held int64) float64 {
	one := t.One()
	if one == 1 || -1<<53 <= held && held <= 1<<53 {
		return float64(held) / float64(one)
	}
	return nearestQuotient(held, uint64(one))
}

// nearestQuotient divides an int that a float cannot hold, rounding only once.
func nearestQuotient(x int64, divisor uint64) float64 {
	size := magnitude(x)
	shift := 63 + bits.Len64(divisor) - bits.Len64(size) // gives a quotient of 63 or 64 bits
	high, low := size>>uint(64-shift), size<<shift
	if shift > 64 {
		high = size << (shift - 64)
	}
	quotient, rest := bits.Div64(high, low, divisor)
	return math.Copysign(math.Ldexp(float64(quotient|min(rest, 1)), -shift), float64(x))
}

func magnitude(x int64) uint64 {
	if x < 0 {
		return -uint64(x)
	}
	return uint64(x)
}

// Bounds returns floats that enclose the values that the ints from least to
// greatest hold. Where a float cannot tell neighbours apart, they lie outside.
func (t Type) Bounds(least, greatest int64) (low, high float64) {
	low, high = t.Number(least), t.Number(greatest)
	if magnitude(least) >= 1<<52 {
		low = math.Nextafter(low, math.Inf(-1))
	}
	if magnitude(greatest) >= 1<<52 {
		high = math.Nextafter(high, math.Inf(1))
	}
	return low, high
}

func formatDecimal(held int64, scale int) string {
	digits := strconv.FormatUint(magnitude(held), 10)
	if scale > 0 {
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if held < 0 {
		return "-" + digits
	}
	return digits
}

// ParseDecimal reads a number such as -12.5 or 1.25e3 as the int that holds it at
// a scale. Further digits are rounded, halves away from zero, and exact says
// whether all of them were 0. ok is false for other text and past 64 bits.
func ParseDecimal(text string, scale int) (held int64, exact, ok bool) {
	negative := strings.HasPrefix(text, "-")
	if negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(text[e+1:], 10, 16)
		if err != nil {
			return 0, false, false
		}
		text, scale = text[:e], scale+int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	wanted, exact := len(whole)+scale, true
	var size, carry uint64
	for i := range max(len(whole)+len(fraction), wanted) {
		var digit uint8
		if i < len(whole) {
			digit = whole[i] - '0'
		} else if i-len(whole) < len(fraction) {
			digit = fraction[i-len(whole)] - '0'
		}
		switch {
		case digit > 9 || i < wanted && size > math.MaxInt64/10:
			return 0, false, false
		case i < wanted:
			size = size*10 + uint64(digit)
		case i == wanted && digit >= 5:
			carry, exact = 1, false
		case digit != 0:
			exact = false
		}
	}
	if held = int64(size + carry); negative {
		held = -held
	}
	return held, exact, len(whole)+len(fraction) > 0 && size+carry <= math.MaxInt64
}

// Widens reports whether Vector.Widen converts from t to another type: an int or
// a decimal becomes a float, or a decimal with at least its scale.
func (t Type) Widens(to Type) bool {
	return t != to && (t == Int || t.IsDecimal()) && (to == Float || to.IsDecimal() && to.Scale() >= t.Scale())
}

// Widen makes v the values of from, which may be v itself, in a type that theirs
// Widens to. It returns false, leaving v as it was, if one does not fit a decimal.
func (v *Vector) Widen(from *Vector, to Type) bool {
	t, ints, nulls := from.Type, from.Ints, from.Nulls
	if to == Float {
		v.Reset(to, len(ints))
		floats, one := v.Floats[:len(ints)], float64(t.One())
		for i, x := range ints {
			if floats[i] = float64(x) / one; uint64(x+1<<53) > 1<<54 {
				floats[i] = t.Number(x)
			}
		}
	} else {
		factor := to.One() / t.One()
		limit := uint64(math.MaxInt64 / factor)
		for i, x := range ints {
			if magnitude(x) > limit && !from.IsNull(i) {
				return false
			}
		}
		v.Reset(to, len(ints))
		for i, x := range ints {
			v.Ints[i] = x * factor
		}
	}
	v.Nulls = append(v.Nulls, nulls...)
	return true
}
