package expr

import (
	"errors"
	"fmt"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
)

// curve is a function from one float to another.
type curve struct {
	at     func(float64) float64
	domain *Range // outside it the function fails; nil for none
	shape  shape
	exact  bool // correctly rounded, so that the computed values are monotone too
}

type shape uint8

const (
	rising shape = iota
	falling
	wave // between -1 and 1
	irregular
)

var (
	positive    = &Range{math.SmallestNonzeroFloat64, math.Inf(1)}
	finiteRange = &Range{-math.MaxFloat64, math.MaxFloat64}
)

var curves = map[Op]*curve{
	"sqrt":      {at: math.Sqrt, exact: true, domain: &Range{0, math.Inf(1)}},
	"degrees":   {at: func(x float64) float64 { return x * (180 / math.Pi) }, exact: true},
	"radians":   {at: func(x float64) float64 { return x * (math.Pi / 180) }, exact: true},
	"magnitude": {at: magnitude, exact: true},
	"cbrt":      {at: math.Cbrt},
	"exp":       {at: math.Exp},
	"ln":        {at: ln, domain: positive},
	"log2":      {at: math.Log2, domain: positive},
	"log10":     {at: log10, domain: positive},
	"sin":       {at: math.Sin, domain: finiteRange, shape: wave},
	"cos":       {at: math.Cos, domain: finiteRange, shape: wave},
	"tan":       {at: math.Tan, domain: finiteRange, shape: irregular},
	"asin":      {at: math.Asin, domain: &Range{-1, 1}},
	"acos":      {at: math.Acos, domain: &Range{-1, 1}, shape: falling},
	"atan":      {at: math.Atan},
	"cot":       {at: func(x float64) float64 { return 1 / math.Tan(x) }, domain: finiteRange, shape: irregular},
	"sinh":      {at: math.Sinh},
	"cosh":      {at: math.Cosh, shape: irregular},
	"tanh":      {at: math.Tanh},
}

// magnitude rounds toward zero to a power of two, by dropping the fraction's bits.
func magnitude(x float64) float64 {
	if x != x {
		return x
	}
	return math.Float64frombits(math.Float64bits(x)>>52<<52) + 0
}

// ln scales subnormal numbers, which math.Log gets wrong on amd64.
func ln(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// log10 is exact at powers of ten, so that floor(log10(1000)) is 3.
func log10(x float64) float64 {
	y := ln(x) * (1 / math.Ln10)
	if whole := math.Round(y); math.Abs(y-whole) < 1e-12 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func followCurve(s *step) error {
	c, in := s.fn.curve, s.in[0]
	for i := range s.out.Floats {
		x := in.Floats[i&in.mask]
		if c.domain != nil && (x < c.domain.Low || x > c.domain.High) {
			if !s.out.IsNull(i) {
				return fmt.Errorf("%s is not defined for %s: guard it with CASE or WHERE", s.node.Op, floatValue(x))
			}
			x = 1
		}
		s.out.Floats[i] = c.at(x)
	}
	return nil
}

func testFloats(test func(float64) bool) func(*step) error {
	return func(s *step) error {
		in := s.in[0]
		for i := range s.out.Bools {
			s.out.Bools[i] = bit(test(in.Floats[i&in.mask]))
		}
		return nil
	}
}

func mapFloatPairs(f func(x, y float64) float64) func(*step) error {
	return func(s *step) error {
		a, b := s.in[0], s.in[1]
		for i := range s.out.Floats {
			s.out.Floats[i] = f(a.Floats[i&a.mask], b.Floats[i&b.mask])
		}
		return nil
	}
}

func sign(x float64) int64 { return int64(bit(x > 0)) - int64(bit(x < 0)) }

func signs(s *step) error {
	in := s.in[0]
	for i := range s.out.Ints {
		s.out.Ints[i] = sign(in.Floats[i&in.mask])
	}
	return nil
}

// widthBucket numbers equal buckets from 1. Values before them are in 0, and those past them in one more.
func widthBucket(_ *step, args []column.Value) (column.Value, error) {
	x, from, to, count := args[0].Float, args[1].Float, args[2].Float, args[3].Int
	if count < 1 || count > math.MaxInt32 || from == to || !finite(to-from) || math.IsNaN(x) {
		return column.Value{}, errors.New("width_bucket takes a number, two finite ends that differ, and a count above zero")
	}
	if from > to {
		x, from, to = -x, -from, -to
	}
	switch {
	case x < from:
		return intValue(0), nil
	case x >= to:
		return intValue(count + 1), nil
	}
	return intValue(min(int64(float64(count)*((x-from)/(to-from)))+1, count)), nil
}
