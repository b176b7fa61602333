package expr

import (
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// strictBounds bounds a call that is NULL for any NULL argument, given ranges that are not empty.
//
// Correctly rounded operations keep order, so the same operation on the ends is
// sound for floats. Integers are widened once floats cannot hold them.
func strictBounds(n *Node, a, b, c Range) Range {
	switch op := n.Op; op {
	case Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual:
		return comparisonBounds(op, a, b)
	case Not:
		return truthRange(a.canBe(true), a.canBe(false))
	case Add, Subtract, Multiply, Divide, AddMicroseconds:
		if n.Type == column.Float {
			return arithmeticBounds(n, a, b)
		}
		return arithmeticBounds(n, a.units(n.Args[0].Type), b.units(n.Args[1].Type)).outward().numbers(n.Type)
	case Quotient:
		return quotientBounds(a, b)
	case Modulo:
		if n.Type.IsDecimal() {
			return moduloBounds(column.Int, a.units(n.Type), b.units(n.Type)).numbers(n.Type)
		}
		return moduloBounds(n.Type, a, b)
	case Negate:
		return Range{-a.High, -a.Low}
	case "abs":
		if a == unknown && n.Type == column.Float {
			return unknown
		}
		return a.abs()
	case "sign":
		return intRange(sign(a.Low), sign(a.High))
	case "round", "trunc", "floor", "ceil":
		return roundBounds(op, n.Args[0].Type, n.Type, a, b)
	case Decimal, TryDecimal:
		limit := math.Pow10(int(b.Low)) / math.Pow10(int(c.Low))
		return roundBounds("round", n.Type, n.Type, a, c).intersect(Range{-limit, limit}.padded())
	case "pow":
		return powerBounds(a, b)
	case Cast, TryCast:
		return castBounds(n.Args[0].Type, n.Type, a)
	case DateTrunc:
		return momentBounds(n.momentFunc(), b)
	case DatePart:
		return partBounds(dateParts[n.Args[0].Value.Text], b)
	case DateDiff:
		return differenceBounds(n.Args[0].Value.Text, b, c)
	case AddMonths:
		return monthBounds(a, b)
	case toLocal, fromLocal:
		return b.anyZone()
	case "&":
		return maskBounds(a, b)
	case "epoch":
		return Range{a.Low / second, a.High / second}
	case "epoch_ms":
		return momentBounds(func(t int64) int64 { return t / 1000 }, a)
	case "epoch_us":
		return a
	case "ascii", "bit_count", "json_array_length":
		return Range{0, math.Inf(1)}
	case "isnan":
		return truthRange(true, a == unknown)
	}
	if n.Type == column.Bool {
		return Range{0, 1}
	}
	if curve := functions[n.Op].curve; curve != nil {
		return curve.bounds(a)
	}
	return unknown
}

func (r Range) abs() Range { return Range{max(r.Low, -r.High, 0), r.size()} }

// hull is the range of four values; min and max pass a NaN on.
func hull(w, x, y, z float64) Range {
	if r := (Range{min(w, x, y, z), max(w, x, y, z)}); r.Low <= r.High {
		return r
	}
	return unknown
}

func arithmeticBounds(n *Node, a, b Range) Range {
	if a == unknown || b == unknown {
		return unknown
	}
	switch n.Op {
	case Multiply:
		if n.Args[0].Op == Slot && n.Args[0].Same(n.Args[1]) {
			a, b = a.abs(), b.abs()
		}
		return hull(a.Low*b.Low, a.Low*b.High, a.High*b.Low, a.High*b.High).orNaN(a.holds(0) && !finite(b.size()) || b.holds(0) && !finite(a.size()))
	case Divide:
		return hull(a.Low/b.Low, a.Low/b.High, a.High/b.Low, a.High/b.High).orNaN(b.holds(0))
	case Subtract:
		b = Range{-b.High, -b.Low}
	}
	return hull(a.Low+b.Low, a.Low+b.High, a.High+b.Low, a.High+b.High)
}

func (r Range) orNaN(possible bool) Range {
	if possible {
		return unknown
	}
	return r
}

func quotientBounds(a, b Range) Range {
	r := hull(a.Low/b.Low, a.Low/b.High, a.High/b.Low, a.High/b.High).orNaN(b.holds(0))
	if a.size() >= exactLimit {
		r = r.padded()
	}
	return Range{math.Trunc(r.Low), math.Trunc(r.High)}
}

func moduloBounds(t column.Type, a, b Range) Range {
	if t == column.Float && (!finite(a.size()) || b.holds(0)) {
		return unknown
	}
	// Within one period the remainder rises with the dividend.
	if b.point() && b.Low != 0 && a.size() < exactLimit && (a.Low >= 0 || a.High <= 0) && a.High-a.Low < b.size()/2 {
		if r := (Range{math.Mod(a.Low, b.Low), math.Mod(a.High, b.Low)}); !r.empty() {
			return r
		}
	}
	limit := max(before(b.size(), t), 0)
	return Range{max(min(a.Low, 0), -limit), min(max(a.High, 0), limit)}
}

// padded allows for a function whose computed values are not quite monotone. It
// leaves an end at 0 there, which these functions do not cross by rounding.
func (r Range) padded() Range { return r.widened(1e-13) }

// widened moves each end outward by a share of its size.
func (r Range) widened(share float64) Range {
	return Range{min(r.Low*(1-share), r.Low*(1+share)), max(r.High*(1-share), r.High*(1+share))}
}

func (c *curve) bounds(a Range) Range {
	if a == unknown {
		return unknown
	}
	if c.domain != nil {
		if a = a.intersect(*c.domain); a.empty() {
			return unknown // every row fails, and must be let to
		}
	}
	r := Range{c.at(a.Low), c.at(a.High)}
	switch {
	case a.point() || c.exact:
		return r
	case c.shape == wave:
		return Range{-1, 1}
	case c.shape == irregular:
		return unknown
	}
	if c.domain == positive && a.Low == positive.Low {
		r.Low = math.Inf(-1) // the range reached 0
	}
	return hull(r.Low, r.High, r.Low, r.High).padded()
}

func powerBounds(base, exponent Range) Range {
	whole := exponent.point() && exponent.Low == math.Trunc(exponent.Low) && finite(exponent.Low)
	switch {
	case base == unknown || exponent == unknown, base.Low < 0 && !whole, base.holds(0) && exponent.Low < 0:
		return unknown
	case whole && math.Mod(exponent.Low, 2) == 0:
		base = base.abs()
	}
	r := hull(math.Pow(base.Low, exponent.Low), math.Pow(base.Low, exponent.High),
		math.Pow(base.High, exponent.Low), math.Pow(base.High, exponent.High))
	if base.point() && exponent.point() {
		return r
	}
	return r.padded()
}

func castBounds(from, to column.Type, a Range) Range {
	switch {
	case to == column.Bool && from == column.String:
		return Range{0, 1}
	case to == column.String || from == column.String:
		return unknown
	case to == column.Bool:
		return truthRange(a.holds(0), a != Range{})
	case to == column.Date:
		return momentBounds(func(t int64) int64 { return floorDiv(t, day) }, a)
	case to == column.Timestamp:
		return Range{a.Low * day, a.High * day}.outward()
	case from == column.Float && to.IsDecimal():
		one := float64(to.One())
		return Range{math.Round(a.Low * one), math.Round(a.High * one)}.numbers(to)
	case to.IsDecimal() || from.IsDecimal() && to == column.Int:
		return newRescaler("round", from, to, int64(to.Scale())).bounds(a.units(from)).numbers(to)
	case from == column.Float:
		return Range{math.RoundToEven(a.Low), math.RoundToEven(a.High)}
	}
	return a
}

// moments returns a range's ends as timestamps, if both are within the calendar.
func (r Range) moments() (low, high int64, ok bool) {
	return int64(math.Floor(r.Low)), int64(math.Ceil(r.High)), r.size() <= maxDays*day
}

// momentBounds bounds a rising function of a timestamp.
func momentBounds(f func(int64) int64, a Range) Range {
	r := unknown
	if math.Abs(a.Low) <= maxDays*day {
		r.Low = float64(f(int64(math.Floor(a.Low))))
	}
	if math.Abs(a.High) <= maxDays*day {
		r.High = float64(f(int64(math.Ceil(a.High))))
	}
	return r.outward()
}

func partBounds(part datePart, a Range) Range {
	if part.bounds == nil {
		return momentBounds(part.of, a)
	}
	start := truncations[part.period]
	if low, high, ok := a.moments(); ok && start(low) == start(high) {
		return intRange(part.of(low), part.of(high))
	}
	return *part.bounds
}

func differenceBounds(name string, from, to Range) Range {
	fromLow, fromHigh, fromOK := from.moments()
	toLow, toHigh, toOK := to.moments()
	unit, _ := sql.FindUnit(name)
	switch {
	case !fromOK || !toOK:
		return unknown
	case unit.Microseconds == 1:
		return Range{to.Low - from.High, to.High - from.Low}.outward()
	}
	return intRange(unitsBetween(unit, fromHigh, toLow), unitsBetween(unit, fromLow, toHigh))
}

// monthBounds widens to whole days, since the last days of a month may land on one.
func monthBounds(a, months Range) Range {
	low, high, ok := a.moments()
	if !ok || months.size() > 24*maxYear {
		return unknown
	}
	if !a.point() {
		low, high = floorDiv(low, day)*day, floorDiv(high, day)*day+day-1
	}
	low, lowOK := addMonths(low, int64(math.Floor(months.Low)))
	high, highOK := addMonths(high, int64(math.Ceil(months.High)))
	if !lowOK || !highOK {
		return unknown
	}
	return intRange(low, high)
}
