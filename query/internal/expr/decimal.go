package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// A decimal comes only from a decimal operand or a cast. A literal such as 0.05
// is a float until it meets one: see literals.go.

// ErrDecimalRange is the failure of a decimal that outgrows 64 bits. The same
// expression does not fail once it has been through AsFloats.
var ErrDecimalRange = errors.New("a decimal needs more than 18 digits: cast an operand to DOUBLE")

// AsFloats returns an expression that reads every decimal as the nearest float
// and computes in floats. n may be nil.
func AsFloats(n *Node) *Node {
	switch {
	case n == nil || len(n.Args) == 0 && !n.Type.IsDecimal():
		return n
	case len(n.Args) == 0:
		return build(Cast, column.Float, n)
	}
	rounded := &Node{Op: n.Op, Type: n.Type, Args: make([]*Node, len(n.Args))}
	for i, arg := range n.Args {
		rounded.Args[i] = AsFloats(arg)
	}
	if n.Type.IsDecimal() {
		rounded.Type = column.Float
	}
	if (n.Op == Cast || n.Op == TryCast) && rounded.Args[0].Type == rounded.Type {
		return rounded.Args[0]
	}
	return rounded
}

func isDecimal(n *Node) bool { return n.Type.IsDecimal() }

// decimalOf reads a number as a decimal of the least scale that holds it.
func decimalOf(text string) (v column.Value, ok bool) {
	for scale := range column.MaxScale + 1 {
		if held, exact, ok := column.ParseDecimal(strings.TrimSpace(text), scale); exact || !ok {
			return column.Value{Type: column.Decimal(scale), Int: held}, ok
		}
	}
	return v, false
}

// lowerDecimal returns a number as a value of a type whose ints hold numbers, if
// comparing with that gives the same results.
func lowerDecimal(v column.Value, to column.Type) (lowered column.Value, ok bool) {
	held, exact, ok := column.ParseDecimal(v.String(), to.Scale())
	distinct := v.Type != column.Float || max(held, -held) < exactLimit/2
	return column.Value{Type: to, Int: held}, ok && exact && distinct
}

// bindProduct gives a product of decimals the sum of their scales.
func bindProduct(op Op, args []*Node) (*Node, error) {
	t, err := sharedType(op, functions[op], args)
	if err != nil || !t.IsDecimal() {
		return bindSignature(op, args)
	}
	factors, scale := slices.Clone(args), 0
	for i, arg := range args {
		own := column.Decimal(arg.Type.Scale())
		if arg.Type == column.String {
			own = t
		}
		if factors[i], err = Convert(arg, own); err != nil {
			return nil, err
		}
		scale += own.Scale()
	}
	if scale > column.MaxScale {
		return bindFloats(op, factors)
	}
	return build(op, column.Decimal(scale), factors...), nil
}

// bindFloats binds a call whose first argument has become a float.
func bindFloats(op Op, args []*Node) (n *Node, err error) {
	if args[0], err = Convert(args[0], column.Float); err != nil {
		return nil, err
	}
	return bindSignature(op, args)
}

// castToDecimal is CAST(n AS DECIMAL(precision, scale)). A float is rounded as a
// float first, which is the node that a column set with this cast has.
func castToDecimal(n *Node, precision, scale int, try bool) (_ *Node, err error) {
	cast, fit, exact := Cast, Decimal, column.Float
	if try {
		cast, fit = TryCast, TryDecimal
	}
	if scale <= column.MaxScale {
		exact = column.Decimal(scale)
	}
	if n.Type != column.Float {
		if n, err = convert(cast, n, exact); err != nil {
			return nil, err
		}
	}
	return Convert(build(fit, n.Type, n, intConstant(int64(precision)), intConstant(int64(scale))), exact)
}

// fitDecimal rounds floats to a scale, and holds them or decimals to a precision.
func fitDecimal(s *step) error {
	in, precision, scale := s.in[0], s.in[1].Ints[0], s.in[2].Ints[0]
	factor, limit := math.Pow10(int(scale)), math.Pow10(int(precision))
	for i := range s.out.Len() {
		var fits bool
		if in.Type == column.Float {
			units := math.Round(in.Floats[i&in.mask] * factor)
			s.out.Floats[i], fits = units/factor+0, math.Abs(units) < limit // decimals have no -0
		} else {
			x := in.Ints[i&in.mask]
			s.out.Ints[i], fits = x, precision > column.MaxScale || -int64(limit) < x && x < int64(limit)
		}
		switch {
		case fits || s.out.IsNull(i):
		case s.node.Op == TryDecimal:
			s.nulls()[i] = 1
		default:
			return fmt.Errorf("%s does not fit DECIMAL(%d, %d): raise the precision, or use TRY_CAST", in.Value(i&in.mask), precision, scale)
		}
	}
	return nil
}

// castDecimal casts one value to a decimal. It tells a value that is no number
// from one that needs too many digits, for which TRY_CAST must not give NULL.
func castDecimal(v column.Value, to column.Type) (result column.Value, ok bool, _ error) {
	result.Type = to
	x := v.Number()
	switch v.Type {
	case column.String:
		text := strings.TrimSpace(v.Text)
		if result.Int, _, ok = column.ParseDecimal(text, to.Scale()); !ok {
			var err error
			if x, err = strconv.ParseFloat(text, 64); err != nil {
				return result, false, nil
			}
		}
	case column.Float:
		units := math.Round(x * float64(to.One()))
		result.Int, ok = int64(units), fitsInt(units)
	default:
		result.Int, ok = newRescaler("round", v.Type, to, int64(to.Scale())).apply(v.Int)
	}
	if !ok && finite(x) {
		return result, false, ErrDecimalRange
	}
	return result, ok, nil
}

// units returns the range of the ints that hold a type's values within r. The
// slack covers the rounding of r's ends and of their products.
func (r Range) units(t column.Type) Range {
	if !t.IsDecimal() || r.empty() {
		return r
	}
	one := float64(t.One())
	wide := Range{r.Low * one, r.High * one}.widened(0x1p-50)
	if whole := (Range{math.Ceil(wide.Low), math.Floor(wide.High)}); !whole.empty() {
		return whole
	}
	return Range{math.Floor(wide.Low), math.Ceil(wide.High)}
}

// numbers is the inverse of units. Where floats cannot tell neighbouring decimals
// apart the range is never a point.
func (r Range) numbers(t column.Type) Range {
	if !t.IsDecimal() || r.empty() {
		return r
	}
	numbers := Range{r.Low / float64(t.One()), r.High / float64(t.One())}
	wide := numbers.widened(0x1p-50)
	if math.Abs(r.Low) >= exactLimit/2 {
		numbers.Low = wide.Low
	}
	if math.Abs(r.High) >= exactLimit/2 {
		numbers.High = wide.High
	}
	return numbers
}
