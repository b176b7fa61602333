package expr

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/glimpse/glimpse/blobs/column"
)

// exactLimit is where floats stop holding every integer.
const exactLimit = 1 << 53

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func arithmetic(s *step) error {
	if s.out.Type == column.Float {
		floatArithmetic(s.node.Op, s.out.Floats, s.in[0], s.in[1])
		return nil
	}
	if err := s.intArithmetic(s.node.Op, s.in[0], s.in[1]); err != nil || s.out.Type != column.Date {
		return err
	}
	return s.within(maxDays)
}

func floatArithmetic(op Op, out []float64, left, right operand) {
	a, b, aMask, bMask := left.Floats, right.Floats, left.mask, right.mask
	switch op {
	case Add:
		for i := range out {
			out[i] = a[i&aMask] + b[i&bMask]
		}
	case Subtract:
		for i := range out {
			out[i] = a[i&aMask] - b[i&bMask]
		}
	case Multiply:
		for i := range out {
			out[i] = a[i&aMask] * b[i&bMask]
		}
	case Divide:
		for i := range out {
			out[i] = a[i&aMask] / b[i&bMask]
		}
	case Modulo:
		for i := range out {
			out[i] = math.Mod(a[i&aMask], b[i&bMask])
		}
	}
}

// overflow is the failure of a calculation whose result passes 64 bits.
func (s *step) overflow(calculation string) error {
	if s.node.Type.IsDecimal() {
		return ErrDecimalRange
	}
	return fmt.Errorf("integer overflow in %s: cast an operand to DOUBLE", calculation)
}

func spell(x int64, op Op, y int64) string { return fmt.Sprintf("%d %s %d", x, op, y) }

func multiply(x, y int64) (product int64, ok bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	return int64(low), int64(high)-(x>>63&y)-(y>>63&x) == int64(low)>>63
}

func (s *step) intArithmetic(op Op, left, right operand) error {
	if op == Quotient || op == Modulo {
		return s.divideInts(op, left, right)
	}
	if wrappingArithmetic(op, s.out.Ints, left, right) {
		return nil
	}
	for i, result := range s.out.Ints {
		x, y := left.Ints[i&left.mask], right.Ints[i&right.mask]
		_, fits := multiply(x, y)
		if op == Add {
			fits = (x^result)&(y^result) >= 0
		} else if op == Subtract {
			fits = (x^y)&(x^result) >= 0
		}
		if !fits && !s.out.IsNull(i) {
			return s.overflow(spell(x, op, y))
		}
	}
	return nil
}

// wrappingArithmetic computes without a branch for each row, and reports whether it
// is certain that no result has wrapped.
func wrappingArithmetic(op Op, out []int64, left, right operand) (certain bool) {
	a, b, aMask, bMask := left.Ints, right.Ints, left.mask, right.mask
	var wrapped, aBits, bBits int64
	switch op {
	case Add:
		for i := range out {
			x, y := a[i&aMask], b[i&bMask]
			out[i], wrapped = x+y, wrapped|(x^(x+y))&(y^(x+y))
		}
	case Subtract:
		for i := range out {
			x, y := a[i&aMask], b[i&bMask]
			out[i], wrapped = x-y, wrapped|(x^y)&(x^(x-y))
		}
	default:
		for i := range out {
			x, y := a[i&aMask], b[i&bMask]
			out[i], aBits, bBits = x*y, aBits|(x^x>>63), bBits|(y^y>>63)
		}
	}
	return wrapped >= 0 && bits.Len64(uint64(aBits))+bits.Len64(uint64(bBits)) < 63
}

func (s *step) divideInts(op Op, a, b operand) error {
	out, modulo := s.out.Ints, op == Modulo
	for i := range out {
		switch x, y := a.Ints[i&a.mask], b.Ints[i&b.mask]; {
		case y == 0:
			s.nulls()[i] = 1
		case x == math.MinInt64 && y == -1 && !s.out.IsNull(i):
			return s.overflow(spell(x, op, y))
		case modulo:
			out[i] = x % y
		default:
			out[i] = x / y
		}
	}
	return nil
}

// flipSign is negation and abs.
func flipSign(s *step) error {
	in, always := s.in[0], s.node.Op == Negate
	for i := range s.out.Floats {
		if x := in.Floats[i&in.mask]; always {
			s.out.Floats[i] = -x
		} else {
			s.out.Floats[i] = math.Abs(x)
		}
	}
	for i := range s.out.Ints {
		x := in.Ints[i&in.mask]
		if x == math.MinInt64 && !s.out.IsNull(i) {
			return s.overflow(spell(0, Subtract, x))
		}
		flip := x>>63 | -int64(bit(always))
		s.out.Ints[i] = x ^ flip - flip
	}
	return nil
}
