package aggregate

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/strata/estimate"
)

// moment is a function of the first and second moments of one argument or two.
type moment struct {
	alias string
	// exact returns false for NULL.
	exact      func(centred) (float64, bool)
	measures   [][]int // ofOne, or the first few of ofPair
	estimated  func(sampled) estimate.Estimate
	limits     func(expr.Range) expr.Range
	clickHouse string // the function's name there, if it has one
}

var (
	ofOne  = [][]int{{0}, {0, 0}}
	ofPair = [][]int{{0}, {1}, {0, 1}, {0, 0}, {1, 1}}
)

func defineMoment(f Func, m moment) {
	takes := binary
	if len(m.measures) == len(ofOne) {
		takes = unary
	}
	d := definition{
		names: map[string]signature{string(f): takes}, settle: (*binding).numbers,
		start: func(c Call) state {
			return &moments{
				formula: m.exact, paired: takes == binary,
				oneX: float64(c.Args[len(c.Args)-1].Type.One()), oneY: float64(c.Args[0].Type.One()),
			}
		},
		estimator: &Estimator{
			Measures: m.measures, Centred: true, Limits: m.limits,
			Statistic: func(e *estimate.Evidence, measures []int, shifts []float64) estimate.Estimate {
				return m.estimated(sampled{e, measures, shifts})
			},
		},
	}
	if m.alias != "" {
		d.names[m.alias] = takes
	}
	if m.clickHouse != "" {
		d.clickHouse = m.inClickHouse
	}
	define(f, d)
}

func (m moment) inClickHouse(c Call, args []string) string {
	floats := make([]string, len(args))
	for i, arg := range args {
		floats[i] = "toFloat64(" + arg + ")"
	}
	value, fewest := m.clickHouse+"("+strings.Join(floats, ", ")+")", 2
	if _, ofOneRow := m.exact(centred{count: 1}); ofOneRow {
		fewest = 1
	}
	if c.Func == Corr {
		value = "ifNotFinite(" + value + ", nan)"
	}
	return fmt.Sprintf("if(count(%s) < %d, NULL, %s)", strings.Join(floats, " + "), fewest, value)
}

// sampled is what a sample says of a group's moments. Its methods are plug-in estimators, linearised.
type sampled struct {
	*estimate.Evidence
	measures []int
	shifts   []float64
}

func (s sampled) count() estimate.Estimate { return s.Count(s.measures[0]) }

func (s sampled) mean(arg int) estimate.Estimate {
	return s.Mean(s.measures[arg]).Plus(constant(s.shifts[arg]))
}

// aboutMeans returns the mean of one measure less the product of the means of two others.
func (s sampled) aboutMeans(product, x, y int) estimate.Estimate {
	return s.Mean(s.measures[product]).Plus(s.Times(s.Mean(s.measures[x]), s.Mean(s.measures[y])).Scaled(-1))
}

// covariance is the population's, which for one argument is its variance.
func (s sampled) covariance() estimate.Estimate {
	if len(s.measures) == len(ofOne) {
		return s.aboutMeans(1, 0, 0)
	}
	return s.aboutMeans(2, 0, 1)
}

// variance is that of one argument of two.
func (s sampled) variance(arg int) estimate.Estimate { return s.aboutMeans(3+arg, arg, arg) }

// unbiased is the covariance times n/(n − 1).
func (s sampled) unbiased() estimate.Estimate {
	return s.Times(s.covariance(), s.Over(s.count(), s.count().Plus(constant(-1))))
}

func (s sampled) correlation() estimate.Estimate {
	return s.Over(s.covariance(), s.Root(s.Times(s.variance(0), s.variance(1))))
}

// centred describes the rows of a group, at least one, on which no argument is NULL. The last
// argument is x and the first of two is y, as in regr_slope(y, x). xy is Σ(x − x̄)(y − ȳ).
type centred struct{ count, meanX, meanY, xx, xy, yy float64 }

func (m centred) correlation() float64 {
	if m.xx == 0 || m.yy == 0 {
		return math.NaN()
	}
	return max(-1, min(m.xy/m.xx*math.Sqrt(m.xx/m.yy), 1))
}

// spread sums distances from an origin, and their squares. The origin is one of the
// group's own values, so that a large mean cancels before anything is squared.
type spread struct{ origin, sum, squares double }

// add takes a value and returns its distance.
func (s *spread) add(value double) double {
	distance := value.minus(s.origin)
	s.sum, s.squares = s.sum.add(distance), s.squares.add(distance.times(distance)).tidy()
	return distance
}

// absorb adds another's count values, and returns how far its origin lies and the sum of their distances here.
func (s *spread) absorb(other spread, count double) (shift, sum double) {
	shift = other.origin.minus(s.origin)
	sum = other.sum.add(shift.times(count))
	s.sum, s.squares = s.sum.add(sum), s.squares.add(other.squares).add(shift.times(other.sum.add(sum))).tidy()
	return shift, sum
}

// moments holds first and second moments. Decimals are held as their integers until the end.
type moments struct {
	formula    func(centred) (float64, bool)
	paired     bool
	oneX, oneY float64

	counts []float64
	x, y   []spread
	xy     []double
	spares [2][]double
}

func (m *moments) grow(groups int) {
	if m.counts, m.x = grown(m.counts, groups), grown(m.x, groups); m.paired {
		m.y, m.xy = grown(m.y, groups), grown(m.xy, groups)
	}
}

func (m *moments) bytes() int64 { return sizeOf(m.counts) + sizeOf(m.x) + sizeOf(m.y) + sizeOf(m.xy) }

func (m *moments) doubles(in input, arg int) []double {
	v, values := in.args[arg], column.Resize(m.spares[arg], len(in.groups))
	if m.spares[arg] = values; v.Type == column.Float {
		for i := range values {
			values[i] = double{high: v.Floats[i]}
		}
		return values
	}
	for i := range values {
		values[i] = wholeDouble(v.Ints[i])
	}
	return values
}

func (m *moments) add(in input) {
	if m.paired {
		m.addPairs(in)
		return
	}
	xs, nulls := m.doubles(in, 0), in.nulls(0)
	for i, g := range in.groups {
		if nulls[i] != 0 {
			continue
		}
		if m.counts[g]++; m.counts[g] == 1 {
			m.x[g].origin = xs[i]
		}
		m.x[g].add(xs[i])
	}
}

func (m *moments) addPairs(in input) {
	ys, xs, yNulls, xNulls := m.doubles(in, 0), m.doubles(in, 1), in.nulls(0), in.nulls(1)
	for i, g := range in.groups {
		if xNulls[i]|yNulls[i] != 0 {
			continue
		}
		if m.counts[g]++; m.counts[g] == 1 {
			m.x[g].origin, m.y[g].origin = xs[i], ys[i]
		}
		m.xy[g] = m.xy[g].add(m.x[g].add(xs[i]).times(m.y[g].add(ys[i]))).tidy()
	}
}

func (m *moments) merge(other state, from, to []int32) {
	its := other.(*moments)
	for i, g := range to {
		h := from[i]
		count, empty := double{high: its.counts[h]}, m.counts[g] == 0
		if count.high == 0 {
			continue
		}
		if m.counts[g] += count.high; empty {
			if m.x[g] = its.x[h]; m.paired {
				m.y[g], m.xy[g] = its.y[h], its.xy[h]
			}
			continue
		}
		if shiftX, sumX := m.x[g].absorb(its.x[h], count); m.paired {
			shiftY, _ := m.y[g].absorb(its.y[h], count)
			m.xy[g] = m.xy[g].add(its.xy[h]).add(shiftX.times(its.y[h].sum)).add(shiftY.times(sumX)).tidy()
		}
	}
}

// aboutMeans returns Σ(x − x̄)(y − ȳ) from Σx, Σy and Σxy.
func aboutMeans(count float64, x, y, xy double) float64 {
	return xy.times(double{high: count}).minus(x.times(y)).float() / count
}

func (s spread) mean(count float64) float64 {
	return s.origin.times(double{high: count}).add(s.sum).float() / count
}

func (m *moments) centred(g int) centred {
	count, x := m.counts[g], m.x[g]
	c := centred{count: count, meanX: x.mean(count) / m.oneX, xx: max(aboutMeans(count, x.sum, x.sum, x.squares), 0) / (m.oneX * m.oneX)}
	if m.paired {
		y := m.y[g]
		c.meanY, c.yy = y.mean(count)/m.oneY, max(aboutMeans(count, y.sum, y.sum, y.squares), 0)/(m.oneY*m.oneY)
		// What is within the sums' own rounding is zero.
		if c.xy = aboutMeans(count, x.sum, y.sum, m.xy[g]) / (m.oneX * m.oneY); math.Abs(c.xy) < 0x1p-70*math.Sqrt(c.xx)*math.Sqrt(c.yy) {
			c.xy = 0
		}
	}
	return c
}

func (m *moments) finish(ctx context.Context) (*column.Vector, error) {
	return collect(ctx, column.Float, len(m.counts), func(g int) column.Value {
		if m.counts[g] == 0 {
			return column.Value{Null: true}
		}
		value, defined := m.formula(m.centred(g))
		return column.Value{Null: !defined, Float: value}
	})
}
