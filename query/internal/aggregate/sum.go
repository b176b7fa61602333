package aggregate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sums"
	"github.com/glimpse/glimpse/strata/estimate"
)

const (
	Sum Func = "sum"
	Avg Func = "avg"
)

// ErrWideSum says that a sum of integers or decimals does not fit 64 bits: bind it as a float and run again.
var ErrWideSum = errors.New("a sum does not fit 64 bits")

func init() {
	define(Sum, definition{
		names: map[string]signature{"sum": unary, "count_if": condition, "countif": condition},
		settle: func(b *binding) error {
			if err := b.numbers(); err != nil || b.wideSums {
				return err
			}
			return b.likeFirst()
		},
		start: newSums, clickHouse: sumInClickHouse,
		estimator: &Estimator{
			Measures: [][]int{{0}}, Additive: true, Limits: sumLimits,
			Statistic: func(e *estimate.Evidence, measures []int, shifts []float64) estimate.Estimate {
				return e.Sum(measures[0], shifts[0])
			},
		},
	})
	define(Avg, definition{
		names: map[string]signature{"avg": unary, "mean": unary},
		settle: func(b *binding) error {
			if b.Type = column.Timestamp; isTime(b.Args[0].Type) {
				return b.convert(0, b.Type)
			}
			return b.numbers()
		},
		start: newSums,
		clickHouse: func(c Call, args []string) string {
			if c.Type != column.Float {
				return ""
			}
			return fmt.Sprintf("toFloat64(%s) / count(%s)", sumInClickHouse(c, args), args[0])
		},
		estimator: &Estimator{
			Measures: [][]int{{0}}, Limits: likeArgument,
			Statistic: func(e *estimate.Evidence, measures []int, shifts []float64) estimate.Estimate {
				return e.Mean(measures[0]).Plus(constant(shifts[0]))
			},
		},
	})
}

// sumLimits knows only that a sum keeps a sign that all its values have.
func sumLimits(arg expr.Range) (sum expr.Range) {
	if arg.Low < 0 {
		sum.Low = math.Inf(-1)
	}
	if arg.High > 0 {
		sum.High = math.Inf(1)
	}
	return sum
}

func sumInClickHouse(c Call, args []string) string {
	switch t := c.Args[0].Type; {
	case t == column.Float:
		return clickhouse.SumFloat(args[0])
	case t.IsDecimal():
		return fmt.Sprintf("sum(toDecimal128(%s, %d))", args[0], t.Scale())
	}
	return "sum(toInt128(" + args[0] + "))"
}

// Spelt returns, for a sum of integers or decimals that is typed float, a call that gives all its digits as a String.
func (c Call) Spelt() (Call, bool) {
	wide := c.Func == Sum && c.Type == column.Float && c.Args[0].Type != column.Float
	c.Type = column.String
	return c, wide
}

func newSums(c Call) state {
	if c.Args[0].Type == column.Float {
		return &floatSums{mean: c.Func == Avg}
	}
	return &intSums{mean: c.Func == Avg, of: c.Args[0].Type, result: c.Type}
}

type floatSum struct {
	sum   double
	count int64
}

type floatSums struct {
	mean   bool
	groups []floatSum
}

func (f *floatSums) grow(groups int) { f.groups = grown(f.groups, groups) }
func (f *floatSums) bytes() int64    { return sizeOf(f.groups) }

func (f *floatSums) add(in input) {
	nulls := in.nulls(0)
	values := in.args[0].Floats[:len(nulls)]
	if in.single {
		sum, count := f.groups[0].sum, f.groups[0].count
		for i, null := range nulls {
			sum, count = sum.plus(sums.Masked(values[i], null)), count+int64(null^1)
		}
		f.groups[0] = floatSum{sum, count}
		return
	}
	groups := f.groups
	for i, g := range in.groups[:len(nulls)] {
		s := &groups[g]
		s.sum, s.count = s.sum.plus(sums.Masked(values[i], nulls[i])), s.count+int64(nulls[i]^1)
	}
}

func (f *floatSums) take(g int32, sum double, count int64) {
	f.groups[g] = floatSum{f.groups[g].sum.add(sum), f.groups[g].count + count}
}

func (f *floatSums) addSum(g int32, high, low column.Value, count int64) {
	f.take(g, double{high.Float, low.Float}, count)
}

func (f *floatSums) addTimes(g int32, value column.Value, times int64) {
	f.take(g, product(value.Float, float64(times)), times)
}

func (f *floatSums) merge(other state, from, to []int32) {
	groups := other.(*floatSums).groups
	for i, g := range to {
		f.take(g, groups[from[i]].sum, groups[from[i]].count)
	}
}

func (f *floatSums) finish(context.Context) (*column.Vector, error) {
	v := blankVector(column.Float, len(f.groups))
	for g, s := range f.groups {
		if v.Floats[g] = s.sum.float(); s.count == 0 {
			setNull(v, g)
		} else if f.mean {
			v.Floats[g] /= float64(s.count)
		}
	}
	return v, nil
}

// intSum has 128 bits, so it never wraps.
type intSum struct {
	high  int64
	low   uint64
	count int64
}

func (s intSum) plus(high int64, low uint64, count int64) intSum {
	sum, carry := bits.Add64(s.low, low, 0)
	return intSum{s.high + high + int64(carry), sum, s.count + count}
}

func (s intSum) fits() bool { return s.high == int64(s.low)>>63 }

// over returns the sum divided by a whole number, exactly.
func (s intSum) over(divisor int64) *big.Rat {
	sum := big.NewInt(s.high)
	sum.Add(sum.Lsh(sum, 64), new(big.Int).SetUint64(s.low))
	return new(big.Rat).SetFrac(sum, big.NewInt(divisor))
}

// wholeMean rounds as DuckDB's mean of times does: toward zero, or up where more than a half is left.
func (s intSum) wholeMean() int64 {
	mean, left := new(big.Int).QuoRem(s.over(1).Num(), big.NewInt(s.count), new(big.Int))
	if left.Int64() > s.count/2 {
		return mean.Int64() + 1
	}
	return mean.Int64()
}

// intSums adds integers, or those that hold decimals and times.
type intSums struct {
	mean       bool
	of, result column.Type
	groups     []intSum
}

func (n *intSums) grow(groups int) { n.groups = grown(n.groups, groups) }
func (n *intSums) bytes() int64    { return sizeOf(n.groups) }

func (n *intSums) add(in input) {
	nulls := in.nulls(0)
	values := in.args[0].Ints[:len(nulls)]
	if in.single {
		s := n.groups[0]
		for i, null := range nulls {
			value := values[i] & (int64(null) - 1)
			s = s.plus(value>>63, uint64(value), int64(null^1))
		}
		n.groups[0] = s
		return
	}
	groups := n.groups
	for i, g := range in.groups[:len(nulls)] {
		value := values[i] & (int64(nulls[i]) - 1)
		groups[g] = groups[g].plus(value>>63, uint64(value), int64(nulls[i]^1))
	}
}

func (n *intSums) addSum(g int32, high, low column.Value, count int64) {
	n.groups[g] = n.groups[g].plus(high.Int, uint64(low.Int), count)
}

func (n *intSums) addTimes(g int32, value column.Value, times int64) {
	high, low := bits.Mul64(uint64(value.Int), uint64(times))
	n.groups[g] = n.groups[g].plus(int64(high)-value.Int>>63&times, low, times)
}

func (n *intSums) merge(other state, from, to []int32) {
	groups := other.(*intSums).groups
	for i, g := range to {
		s := groups[from[i]]
		n.groups[g] = n.groups[g].plus(s.high, s.low, s.count)
	}
}

func (n *intSums) finish(ctx context.Context) (*column.Vector, error) {
	if n.result == column.String {
		return collect(ctx, n.result, len(n.groups), func(g int) column.Value {
			return column.Value{Null: n.groups[g].count == 0, Text: n.groups[g].over(n.of.One()).FloatString(n.of.Scale())}
		})
	}
	v := blankVector(n.result, len(n.groups))
	for g, s := range n.groups {
		switch {
		case s.count == 0:
			setNull(v, g)
		case n.result == column.Float:
			v.Floats[g] = n.float(s)
		case n.mean:
			v.Ints[g] = s.wholeMean()
		case s.fits():
			v.Ints[g] = int64(s.low)
		default:
			return nil, ErrWideSum
		}
	}
	return v, nil
}

func (n *intSums) float(s intSum) float64 {
	if s.fits() && !n.mean {
		return n.of.Number(int64(s.low))
	}
	if s.fits() {
		return float64(int64(s.low)) / (float64(s.count) * float64(n.of.One()))
	}
	sum, _ := s.over(n.of.One()).Float64()
	if n.mean {
		return sum / float64(s.count)
	}
	return sum
}
