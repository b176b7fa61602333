package expr

import (
	"fmt"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
)

// roundings take a float to a whole one. Halves go away from zero.
var roundings = map[Op]func(float64) float64{"round": math.Round, "trunc": math.Trunc, "floor": math.Floor, "ceil": math.Ceil}

func defineRoundings() {
	for op := range roundings {
		f := &function{params: takes(number, column.Int), optional: 1, result: number, bind: bindRounding, kernel: round}
		if op == "floor" || op == "ceil" {
			f.params, f.optional = takes(number), 0
		}
		functions[op] = f
	}
}

// bindRounding gives a decimal the scale that it is rounded to. As in DuckDB,
// floor and ceil make a float of an int.
func bindRounding(op Op, args []*Node) (*Node, error) {
	t, digits := args[0].Type, intConstant(0)
	if len(args) > 1 {
		digits = args[1]
	}
	switch {
	case t.IsDecimal() && digits.Op == Constant && digits.Type == column.Int:
		return build(op, column.Decimal(int(max(0, min(digits.Value.Int, int64(t.Scale()))))), args...), nil
	case t.IsDecimal() || (op == "floor" || op == "ceil") && (t == column.Int || t == untyped):
		return bindFloats(op, args)
	case t == column.Int && len(args) == 1:
		return args[0], nil
	}
	return bindSignature(op, args)
}

func round(s *step) error {
	in, digits := s.in[0], operand{Vector: &column.Vector{Ints: []int64{0}}}
	if len(s.in) > 1 {
		digits = s.in[1]
	}
	if in.Type == column.Float {
		whole := roundings[s.node.Op]
		for i := range s.out.Floats {
			s.out.Floats[i] = roundFloat(whole, in.Floats[i&in.mask], digits.Ints[i&digits.mask])
		}
		return nil
	}
	var r rescaler
	for i := range s.out.Ints {
		if i&digits.mask == i {
			r = newRescaler(s.node.Op, in.Type, s.out.Type, digits.Ints[i])
		}
		rounded, ok := r.apply(in.Ints[i&in.mask])
		if s.out.Ints[i] = rounded; !ok && !s.out.IsNull(i) {
			return s.overflow(fmt.Sprintf("%s(%d, %d)", s.node.Op, in.Ints[i&in.mask], digits.Ints[i&digits.mask]))
		}
	}
	return nil
}

// roundFloat keeps so many digits after the point. Where scaling overflows it gives what DuckDB does.
func roundFloat(whole func(float64) float64, x float64, digits int64) float64 {
	if digits == 0 {
		return whole(x)
	}
	digits = max(-400, min(digits, 400))
	if digits < 0 {
		scale := math.Pow10(int(-digits))
		if rounded := whole(x/scale) * scale; finite(rounded) {
			return rounded
		}
		return 0
	}
	scale := math.Pow10(int(digits))
	if rounded := whole(x*scale) / scale; finite(rounded) {
		return rounded
	}
	return x
}

// rescaler moves the ints that hold decimals from one scale to another. It
// divides, steps away from zero if the remainder passes a limit, and multiplies.
type rescaler struct {
	divisor, factor int64
	above, below    int64
}

// newRescaler keeps so many digits after the point, by one of the roundings.
func newRescaler(rounding Op, from, to column.Type, digits int64) rescaler {
	if digits < int64(from.Scale()-column.MaxScale) {
		return rescaler{divisor: 1}
	}
	kept := int(min(digits, int64(from.Scale())))
	r := rescaler{divisor: column.Decimal(from.Scale() - kept).One(), factor: column.Decimal(to.Scale() - kept).One()}
	r.above, r.below = r.divisor, -r.divisor
	switch rounding {
	case "round":
		r.above, r.below = (r.divisor-1)/2, -(r.divisor-1)/2
	case "floor":
		r.below = 0
	case "ceil":
		r.above = 0
	}
	return r
}

func (r rescaler) apply(x int64) (result int64, ok bool) {
	if r.divisor > 1 {
		rest := x % r.divisor
		x = x/r.divisor + int64(bit(rest > r.above)) - int64(bit(rest < r.below))
	}
	return multiply(x, r.factor)
}

// bounds takes a range of ints to that of their results.
func (r rescaler) bounds(a Range) Range {
	if r.factor == 0 {
		return Range{}
	}
	end := func(x, outward float64) float64 {
		if math.Abs(x) < exactLimit {
			if y, ok := r.apply(int64(x)); ok {
				return float64(y)
			}
		}
		return (x/float64(r.divisor) + outward*(1+math.Abs(x/float64(r.divisor))*0x1p-50)) * float64(r.factor)
	}
	if a == unknown {
		return a
	}
	return Range{end(math.Floor(a.Low), -1), end(math.Ceil(a.High), 1)}.outward()
}

func roundBounds(rounding Op, from, to column.Type, a, digits Range) Range {
	switch {
	case a == unknown || !digits.point() || digits.size() > 300 || digits.Low != math.Trunc(digits.Low):
		return unknown
	case from == column.Int && digits.Low >= 0:
		return a
	case from != column.Float:
		return newRescaler(rounding, from, to, int64(digits.Low)).bounds(a.units(from)).numbers(to)
	}
	r := Range{roundFloat(roundings[rounding], a.Low, int64(digits.Low)), roundFloat(roundings[rounding], a.High, int64(digits.Low))}
	switch {
	case digits.Low < 0 && a.size() > math.MaxFloat64/2: // overflows to 0
		return unknown
	case digits.Low != 0 && a.size()*math.Pow10(int(digits.Low)) > math.MaxFloat64/2: // some values are left as they are
		return r.padded()
	}
	return r
}
