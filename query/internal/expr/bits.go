package expr

import (
	"fmt"
	"math/bits"

	"github.com/glimpse/glimpse/blobs/column"
)

func defineBits() {
	const integer = column.Int
	for op, f := range map[Op]func(x, y int64) (int64, bool){
		"&":   func(x, y int64) (int64, bool) { return x & y, true },
		"|":   func(x, y int64) (int64, bool) { return x | y, true },
		"xor": func(x, y int64) (int64, bool) { return x ^ y, true },
		"<<":  shiftLeft,
		">>":  shiftRight,
		"gcd": gcd,
		"lcm": lcm,
	} {
		functions[op] = &function{params: takes(integer, integer), result: integer, kernel: mapIntPairs(f)}
	}
	functions["bit_count"] = &function{params: takes(integer), result: integer,
		scalar: pure(func(a []column.Value) column.Value { return intValue(int64(bits.OnesCount64(uint64(a[0].Int)))) })}
}

// mapIntPairs makes a kernel of a function that reports whether it has a result.
func mapIntPairs(f func(x, y int64) (int64, bool)) func(*step) error {
	return func(s *step) error {
		a, b := s.in[0], s.in[1]
		for i := range s.out.Ints {
			x, y := a.Ints[i&a.mask], b.Ints[i&b.mask]
			result, ok := f(x, y)
			if s.out.Ints[i] = result; !ok && !s.out.IsNull(i) {
				return fmt.Errorf("%s is out of range for %d and %d: guard it with CASE or WHERE", s.node.Op, x, y)
			}
		}
		return nil
	}
}

func shiftLeft(x, count int64) (int64, bool) {
	shifted := x << uint64(count)
	return shifted, x >= 0 && count >= 0 && shifted>>uint64(count) == x
}

// shiftRight gives 0 for a count outside the int, as DuckDB does.
func shiftRight(x, count int64) (int64, bool) {
	if uint64(count) >= 64 {
		return 0, true
	}
	return x >> count, true
}

func gcd(x, y int64) (int64, bool) {
	for y != 0 {
		x, y = y, x%y
	}
	x = max(x, -x)
	return x, x >= 0
}

func lcm(x, y int64) (int64, bool) {
	if x == 0 || y == 0 {
		return 0, true
	}
	divisor, _ := gcd(x, y)
	product, ok := multiply(x, y/divisor)
	product = max(product, -product)
	return product, ok && product >= 0
}

// maskBounds bounds x & y, which has no bit that either lacks.
func maskBounds(a, b Range) Range {
	r := unknown
	for _, operand := range [...]Range{a, b} {
		if operand.Low >= 0 {
			r = r.intersect(Range{0, operand.High})
		}
	}
	return r
}
