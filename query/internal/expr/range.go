package expr

import (
	"math"
	"sort"

	"github.com/glimpse/glimpse/blobs/column"
)

// Range bounds the values that are not NULL: a Bool as 0 or 1, a Date in days, a
// Timestamp in microseconds, a decimal as its Number. That of a text slot bounds its bytes.
// Low > High means that there are none. (-Inf, +Inf)
// means unknown, and is the only range that may hold NaN.
type Range struct{ Low, High float64 }

var (
	unknown = Range{math.Inf(-1), math.Inf(1)}
	none    = Range{math.Inf(1), math.Inf(-1)}
)

func (r Range) empty() bool          { return r.Low > r.High }
func (r Range) point() bool          { return r.Low == r.High }
func (r Range) holds(x float64) bool { return r.Low <= x && x <= r.High }
func (r Range) size() float64        { return max(-r.Low, r.High) }

func (r Range) union(o Range) Range {
	if r.empty() {
		return o
	}
	if o.empty() {
		return r
	}
	return Range{min(r.Low, o.Low), max(r.High, o.High)}
}

func (r Range) intersect(o Range) Range {
	if both := (Range{max(r.Low, o.Low), min(r.High, o.High)}); !both.empty() {
		return both
	}
	return none
}

// outward makes up for the rounding of integers that floats cannot hold.
func (r Range) outward() Range {
	if math.Abs(r.Low) >= exactLimit {
		r.Low = math.Nextafter(r.Low, math.Inf(-1))
	}
	if math.Abs(r.High) >= exactLimit {
		r.High = math.Nextafter(r.High, math.Inf(1))
	}
	return r
}

func intRange(low, high int64) Range { return Range{float64(low), float64(high)}.outward() }

func valueRange(v *column.Value) Range {
	switch {
	case v.Null:
		return none
	case v.Type == column.String || math.IsNaN(v.Float):
		return unknown
	case v.Type == column.Float:
		return Range{v.Float, v.Float}
	case v.Type.IsDecimal():
		low, high := v.Type.Bounds(v.Int, v.Int)
		return Range{low, high}
	}
	return intRange(v.Int, v.Int)
}

func truthRange(canBeFalse, canBeTrue bool) Range {
	return Range{float64(bit(!canBeFalse)), float64(bit(canBeTrue))}
}

func (r Range) canBe(want bool) bool {
	return !r.empty() && (want && r.High >= 1 || !want && r.Low <= 0)
}

// Range bounds the expression, given bounds on its slots, any of which may also be
// NULL. For a Bool, High < 1 proves that it is never true and Low > 0 never false.
func (n *Node) Range(slots []Range) Range {
	if n.Op == Slot {
		return slots[n.Slot]
	}
	r, _ := (&scope{slots: slots}).bounds(n)
	return r
}

// RangeOfKnown is Range where a slot is NULL only if its range is empty or
// unknown. That decides more of CASE, coalesce and IS NULL.
func (n *Node) RangeOfKnown(slots []Range) Range {
	r, _ := (&scope{slots: slots, notNull: true}).bounds(n)
	return r
}

// bounds returns n's range and whether n may be NULL.
func (c *scope) bounds(n *Node) (r Range, nullable bool) {
	switch n.Op {
	case Slot:
		if r = c.slot(n.Slot); n.Type == column.String && !r.empty() {
			return unknown, true
		}
		if nullable = !c.notNull || r.empty() || c.slots[n.Slot] == unknown; n.Type == column.Bool {
			r = r.intersect(Range{0, 1})
		}
		return r, nullable
	case Constant:
		return valueRange(&n.Value), n.Value.Null
	case And, Or:
		return c.logicBounds(n)
	case Case:
		return c.caseBounds(n)
	case Coalesce:
		r, nullable = none, true
		for i := 0; nullable && i < len(n.Args); i++ {
			var arg Range
			arg, nullable = c.bounds(n.Args[i])
			r = r.union(arg)
		}
		return r, nullable
	case Least, Greatest:
		return c.extremeBounds(n)
	case IsNull:
		r, nullable = c.bounds(n.Args[0])
		return truthRange(!r.empty(), nullable), false
	case In:
		return c.memberBounds(n)
	case IsDistinct, NullIf:
		return c.equalityBounds(n)
	case "concat", "concat_ws", "make_timestamp":
		return unknown, true
	}
	var args [4]Range
	for i, arg := range n.Args {
		r, argNullable := c.bounds(arg)
		if r.empty() {
			return none, true
		}
		args[i], nullable = r, nullable || argNullable
	}
	nullable = nullable || functions[n.Op].makesNulls || (n.Op == Quotient || n.Op == Modulo) && args[1].holds(0)
	if n.Op == "length" || n.Op == "strlen" || n.Op == "strpos" {
		return c.lengthBounds(n), nullable
	}
	return strictBounds(n, args[0], args[1], args[2]), nullable
}

func (c *scope) logicBounds(n *Node) (r Range, nullable bool) {
	decisive := n.Op == Or
	decided, undecided, certain := false, true, false
	for _, arg := range n.Args {
		r, argNullable := c.bounds(arg)
		decided, undecided = decided || r.canBe(decisive), undecided && r.canBe(!decisive)
		nullable, certain = nullable || argNullable, certain || !argNullable && !r.canBe(!decisive)
	}
	if decisive {
		return truthRange(undecided, decided), nullable && !certain
	}
	return truthRange(decided, undecided), nullable && !certain
}

func (c *scope) caseBounds(n *Node) (r Range, nullable bool) {
	rest, args := *c, n.Args
	for r = none; len(args) > 1; args = args[2:] {
		when, whenNullable := rest.bounds(args[0])
		if when.canBe(true) {
			taken := rest
			taken.assume(args[0], true)
			then, thenNullable := taken.bounds(args[1])
			r, nullable = r.union(then), nullable || thenNullable
		}
		if !when.canBe(false) && !whenNullable {
			return r, nullable
		}
		rest.assumeNotTrue(args[0])
	}
	last, lastNullable := rest.bounds(args[0])
	return r.union(last), nullable || lastNullable
}

func (c *scope) extremeBounds(n *Node) (r Range, nullable bool) {
	all, limit, nullable := none, unknown, true
	for _, arg := range n.Args {
		r, argNullable := c.bounds(arg)
		all, nullable = all.union(r), nullable && argNullable
		switch {
		case argNullable || r.empty():
		case n.Op == Least:
			limit.High = min(limit.High, r.High)
		default:
			limit.Low = max(limit.Low, r.Low)
		}
	}
	if all == unknown && n.Type == column.Float && n.Op == Greatest {
		return unknown, nullable
	}
	return all.intersect(limit), nullable
}

func (c *scope) equalityBounds(n *Node) (r Range, nullable bool) {
	a, aNullable := c.bounds(n.Args[0])
	b, bNullable := c.bounds(n.Args[1])
	equal := none
	if !a.empty() && !b.empty() {
		equal = comparisonBounds(Equal, a, b)
	}
	if n.Op == IsDistinct {
		return truthRange(equal.canBe(true) || aNullable && bNullable,
			equal.canBe(false) || aNullable && !b.empty() || bNullable && !a.empty()), false
	}
	if !bNullable && b.point() {
		a = a.without(b.Low, n.Type)
	}
	return a, aNullable || equal.canBe(true)
}

// without removes a value from a range, if it is at one of its ends.
func (r Range) without(x float64, t column.Type) Range {
	switch {
	case r == unknown:
	case r.Low == x && r.High == x:
		return none
	case r.Low == x:
		r.Low = min(-before(-x, t), r.High)
	case r.High == x:
		r.High = max(before(x, t), r.Low)
	}
	return r
}

// before bounds the values of a type that are less than x.
func before(x float64, t column.Type) float64 {
	switch {
	case t == column.Float:
		return math.Nextafter(x, math.Inf(-1))
	case t.IsDecimal():
		if units := (Range{x, x}).units(t); units.size() < exactLimit/8 {
			return t.Number(int64(units.High) - int64(bit(t.Number(int64(units.High)) >= x)))
		}
	case math.Abs(x) < exactLimit:
		return math.Ceil(x) - 1
	}
	return x
}

// itemsWithin returns the constants of an In that a range may hold.
func itemsWithin(n *Node, r Range) []*Node {
	items, _ := n.items()
	if r == unknown || n.Args[0].Type == column.String {
		return items
	}
	// Rounding to a float keeps the order, and NaN, which is last, fails both tests.
	from := sort.Search(len(items), func(i int) bool { return !(items[i].Value.Number() < r.Low) })
	to := sort.Search(len(items), func(i int) bool { return !(items[i].Value.Number() <= r.High) })
	return items[from:max(from, to)]
}

func (c *scope) memberBounds(n *Node) (r Range, nullable bool) {
	if r, nullable = c.bounds(n.Args[0]); r.empty() {
		return none, true
	}
	_, hasNull := n.items()
	possible := len(itemsWithin(n, r)) > 0
	certain := possible && r.point() && r.units(n.Args[0].Type).size() < exactLimit/2
	return truthRange(!certain && !hasNull, possible), nullable || hasNull && !certain
}

func comparisonBounds(op Op, a, b Range) Range {
	if a == unknown || b == unknown {
		return Range{0, 1}
	}
	below, above := a.Low < b.High, a.High > b.Low
	equal := a.Low <= b.High && b.Low <= a.High
	switch op {
	case Equal:
		return truthRange(below || above, equal)
	case NotEqual:
		return truthRange(equal, below || above)
	case Less:
		return truthRange(equal || above, below)
	case LessEqual:
		return truthRange(above, below || equal)
	case Greater:
		return truthRange(below || equal, above)
	}
	return truthRange(below, equal || above)
}
