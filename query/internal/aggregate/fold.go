package aggregate

import (
	"context"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
)

func init() {
	for f, combine := range map[Func]func(a, b int64) int64{
		"bit_and": func(a, b int64) int64 { return a & b },
		"bit_or":  func(a, b int64) int64 { return a | b },
		"bit_xor": func(a, b int64) int64 { return a ^ b },
	} {
		define(f, definition{
			names: map[string]signature{string(f): unary}, idempotent: f != "bit_xor",
			settle: func(b *binding) error {
				if b.Type = column.Int; b.Args[0].Type != column.Int {
					return b.needs(0, "an integer")
				}
				return nil
			},
			start: func(Call) state {
				return &fold[int64]{
					of: column.Int, combine: combine,
					read:  func(v *column.Vector, row int) int64 { return v.Ints[row] },
					value: func(bits int64) column.Value { return column.Value{Int: bits} },
				}
			},
		})
	}
	define("product", definition{
		names: map[string]signature{"product": unary},
		settle: func(b *binding) error {
			if err := b.numbers(); err != nil {
				return err
			}
			return b.convert(0, column.Float)
		},
		start: func(Call) state {
			return &fold[factor]{
				of: column.Float, combine: factor.times,
				read: func(v *column.Vector, row int) factor { return newFactor(double{high: v.Floats[row]}, 0) },
				value: func(f factor) column.Value {
					return column.Value{Float: math.Ldexp(f.fraction.float(), f.exponent)}
				},
			}
		},
	})
}

// factor is fraction · 2^exponent, so that no order of multiplying overflows on the way.
type factor struct {
	fraction double
	exponent int
}

func newFactor(x double, exponent int) factor {
	high, more := math.Frexp(x.high)
	return factor{double{high, math.Ldexp(x.low, -more)}, exponent + more}
}

func (f factor) times(other factor) factor {
	if plain := f.fraction.high * other.fraction.high; plain == 0 || math.IsInf(plain, 0) {
		return factor{fraction: double{high: plain}}
	}
	return newFactor(f.fraction.times(other.fraction).tidy(), f.exponent+other.exponent)
}

// fold is the state of a function that combines values two at a time, in any order.
type fold[T any] struct {
	of      column.Type
	read    func(v *column.Vector, row int) T
	combine func(a, b T) T
	value   func(T) column.Value

	groups []T
	found  []bool
}

func (f *fold[T]) grow(groups int) {
	f.groups, f.found = grown(f.groups, groups), grown(f.found, groups)
}
func (f *fold[T]) bytes() int64 { return sizeOf(f.groups) + sizeOf(f.found) }

func (f *fold[T]) take(g int32, value T) {
	if f.found[g] {
		value = f.combine(f.groups[g], value)
	}
	f.groups[g], f.found[g] = value, true
}

func (f *fold[T]) add(in input) {
	for i, null := range in.nulls(0) {
		if null == 0 {
			f.take(in.groups[i], f.read(in.args[0], i))
		}
	}
}

func (f *fold[T]) merge(other state, from, to []int32) {
	its := other.(*fold[T])
	for i, g := range to {
		if its.found[from[i]] {
			f.take(g, its.groups[from[i]])
		}
	}
}

func (f *fold[T]) finish(ctx context.Context) (*column.Vector, error) {
	return collect(ctx, f.of, len(f.groups), func(g int) column.Value {
		value := f.value(f.groups[g])
		value.Null = !f.found[g]
		return value
	})
}
