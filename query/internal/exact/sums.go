package exact

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
)

// double is a float and its rounding error. Sums kept so have about 106 bits,
// and so round to the same float in whatever order they were added.
type double struct{ high, low float64 }

func (d double) plus(x float64) double {
	sum := d.high + x
	moved := sum - d.high
	return double{sum, d.low + ((d.high - (sum - moved)) + (x - moved))}
}

func (d double) add(other double) double {
	d = d.plus(other.high)
	d.low += other.low
	return d
}

func product(x, y float64) double {
	high := float64(x * y) // the conversion forbids a fused operation here
	return double{high, math.FMA(x, y, -high)}
}

func (d double) times(other double) double {
	p := product(d.high, other.high)
	p.low += d.high*other.low + d.low*other.high + d.low*other.low
	return p
}

func (d double) float() float64 {
	if math.IsInf(d.high, 0) {
		return d.high // the error of an infinite sum is NaN
	}
	return d.high + d.low
}

// totals is a SUM or AVG, which can also take ready sums.
type totals interface {
	state
	// addSum adds one row of catalog.SumHigh and SumLow, a sum of this many values.
	addSum(g int32, high, low column.Value, count int64)
	// addTimes adds a value this many times.
	addTimes(g int32, value column.Value, count int64)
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
func (f *floatSums) bytes() int64    { return int64(24 * cap(f.groups)) }

// Masked returns x, or 0 where null is 1, without a branch.
func Masked(x float64, null uint8) float64 {
	return math.Float64frombits(math.Float64bits(x) & (uint64(null) - 1))
}

func (f *floatSums) add(in input) {
	nulls := in.nulls(0)
	values := in.args[0].Floats[:len(nulls)]
	if in.single {
		sum, count := f.groups[0].sum, f.groups[0].count
		for i, null := range nulls {
			sum, count = sum.plus(Masked(values[i], null)), count+int64(null^1)
		}
		f.groups[0] = floatSum{sum, count}
		return
	}
	for i, g := range in.groups[:len(nulls)] {
		s := &f.groups[g]
		s.sum, s.count = s.sum.plus(Masked(values[i], nulls[i])), s.count+int64(nulls[i]^1)
	}
}

func (f *floatSums) take(g int32, sum double, count int64) {
	f.groups[g] = floatSum{f.groups[g].sum.add(sum), f.groups[g].count + count}
}

func (f *floatSums) addSum(g int32, high, low column.Value, count int64) {
	f.take(g, double{high.Float, low.Float}, count)
}

func (f *floatSums) addTimes(g int32, value column.Value, count int64) {
	f.take(g, product(value.Float, float64(count)), count)
}

func (f *floatSums) merge(other state, to []int32) {
	for g, s := range other.(*floatSums).groups {
		f.take(to[g], s.sum, s.count)
	}
}

func (f *floatSums) value(g int) column.Value {
	s := f.groups[g]
	value := column.Value{Type: column.Float, Null: s.count == 0, Float: s.sum.float()}
	if f.mean && s.count > 0 {
		value.Float /= float64(s.count)
	}
	return value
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

func (s intSum) big() *big.Int {
	sum := big.NewInt(s.high)
	return sum.Add(sum.Lsh(sum, 64), new(big.Int).SetUint64(s.low))
}

type intSums struct {
	aggregate.Call
	groups []intSum
}

func (n *intSums) grow(groups int) { n.groups = grown(n.groups, groups) }
func (n *intSums) bytes() int64    { return int64(24 * cap(n.groups)) }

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
	for i, g := range in.groups[:len(nulls)] {
		value := values[i] & (int64(nulls[i]) - 1)
		n.groups[g] = n.groups[g].plus(value>>63, uint64(value), int64(nulls[i]^1))
	}
}

func (n *intSums) addSum(g int32, high, low column.Value, count int64) {
	n.groups[g] = n.groups[g].plus(high.Int, uint64(low.Int), count)
}

func (n *intSums) addTimes(g int32, value column.Value, count int64) {
	high, low := bits.Mul64(uint64(value.Int), uint64(count))
	n.groups[g] = n.groups[g].plus(int64(high)-value.Int>>63&count, low, count)
}

func (n *intSums) merge(other state, to []int32) {
	for g, s := range other.(*intSums).groups {
		n.groups[to[g]] = n.groups[to[g]].plus(s.high, s.low, s.count)
	}
}

func (n *intSums) value(g int) column.Value {
	s := n.groups[g]
	value := column.Value{Type: n.Type, Null: s.count == 0}
	if n.Type == column.Int {
		value.Int = int64(s.low)
		return value
	}
	if value.Float = float64(int64(s.low)); !s.fits() {
		value.Float, _ = s.big().Float64()
	}
	if n.Func == aggregate.Avg && s.count > 0 {
		value.Float /= float64(s.count)
	}
	return value
}

// secondOrder is a variance, deviation, covariance or correlation.
type secondOrder struct {
	function aggregate.Func
	groups   []pairSums
	spares   [2][]float64
}

type pairSums struct {
	count            float64
	x, y, xx, xy, yy double
}

func (s *secondOrder) grow(groups int) { s.groups = grown(s.groups, groups) }
func (s *secondOrder) bytes() int64    { return int64(88 * cap(s.groups)) }

func (s *secondOrder) add(in input) {
	last := len(in.args) - 1
	xs, ys := Floats(in.args[0], &s.spares[0]), Floats(in.args[last], &s.spares[1])
	xNulls, yNulls := in.nulls(0), in.nulls(last)
	for i, g := range in.groups {
		if xNulls[i]|yNulls[i] != 0 {
			continue
		}
		p, x, y := &s.groups[g], xs[i], ys[i]
		p.count, p.x, p.xx = p.count+1, p.x.plus(x), p.xx.add(product(x, x))
		if last > 0 {
			p.y, p.xy, p.yy = p.y.plus(y), p.xy.add(product(x, y)), p.yy.add(product(y, y))
		}
	}
}

func (s *secondOrder) merge(other state, to []int32) {
	for g, from := range other.(*secondOrder).groups {
		p := &s.groups[to[g]]
		*p = pairSums{p.count + from.count, p.x.add(from.x), p.y.add(from.y), p.xx.add(from.xx), p.xy.add(from.xy), p.yy.add(from.yy)}
	}
}

// centred returns Σ(x − x̄)(y − ȳ). What is within the sums' own rounding is zero.
func centred(count float64, x, y, xy double) float64 {
	scaled := xy.times(double{high: count})
	difference := scaled.add(x.times(double{-y.high, -y.low})).float()
	if math.Abs(difference) < 0x1p-100*math.Sqrt(count)*math.Abs(scaled.high) {
		return 0
	}
	return difference / count
}

func (s *secondOrder) value(g int) column.Value {
	p := s.groups[g]
	divisor := p.count
	if s.function == aggregate.VarSamp || s.function == aggregate.StddevSamp || s.function == aggregate.CovarSamp {
		divisor--
	}
	if divisor <= 0 {
		return column.Value{Type: column.Float, Null: true}
	}
	xx, xy := max(centred(p.count, p.x, p.x, p.xx), 0), centred(p.count, p.x, p.y, p.xy)
	switch s.function {
	case aggregate.VarSamp, aggregate.VarPop:
		return Number(column.Float, xx/divisor)
	case aggregate.StddevSamp, aggregate.StddevPop:
		return Number(column.Float, math.Sqrt(xx/divisor))
	case aggregate.Corr:
		yy := max(centred(p.count, p.y, p.y, p.yy), 0)
		if xx == 0 || yy == 0 {
			return Number(column.Float, math.NaN())
		}
		return Number(column.Float, max(-1, min(xy/xx*math.Sqrt(xx/yy), 1)))
	}
	return Number(column.Float, xy/divisor)
}
