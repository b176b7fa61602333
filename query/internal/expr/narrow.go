package expr

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// maxAssumed is how many slots a CASE or an OR narrows at once. A fixed number
// keeps scopes on the stack.
const maxAssumed = 4

// scope is the ranges of the slots under some assumptions.
type scope struct {
	slots   []Range
	notNull bool // a slot with a known range is not NULL
	inPlace bool // assumptions are written to slots
	frozen  bool // nothing more is assumed, which keeps nested CASEs from taking exponential time

	count   int
	assumed [maxAssumed]struct {
		slot int
		Range
	}
}

func (c *scope) slot(slot int) Range {
	for _, known := range c.assumed[:c.count] {
		if known.slot == slot {
			return known.Range
		}
	}
	return c.slots[slot]
}

func (c *scope) setSlot(slot int, r Range) {
	if c.inPlace {
		c.slots[slot] = r
		return
	}
	i := 0
	for i < c.count && c.assumed[i].slot != slot {
		i++
	}
	if i < maxAssumed {
		c.assumed[i].slot, c.assumed[i].Range, c.count = slot, r, max(c.count, i+1)
	}
}

// Narrow tightens slots to what rows that pass a condition, which may be nil, can
// hold. A slot may still be NULL.
func Narrow(condition *Node, slots []Range) {
	if condition != nil {
		(&scope{slots: slots, inPlace: true}).assume(condition, true)
	}
}

// peek bounds a node without assuming anything more.
func (c *scope) peek(n *Node) Range {
	frozen := *c
	frozen.frozen, frozen.inPlace = true, false
	r, _ := frozen.bounds(n)
	return r
}

// assume narrows the slots to the rows where a condition has the wanted value.
func (c *scope) assume(n *Node, want bool) {
	switch op := n.Op; {
	case c.frozen:
	case op == Not:
		c.assume(n.Args[0], !want)
	case op == And && want || op == Or && !want:
		for _, arg := range n.Args {
			c.assume(arg, want)
		}
	case op == And || op == Or:
		c.assumeAny(n.Args, want)
	case op == Slot:
		c.confine(n, truthRange(!want, want))
	case op == IsNull && want && n.Args[0].Op == Slot:
		c.setSlot(n.Args[0].Slot, none)
	case op == Coalesce && len(n.Args) == 2 && n.Args[1].Op == Constant && !valueRange(&n.Args[1].Value).canBe(want):
		c.assume(n.Args[0], want)
	case op == In && want && n.Args[0].Type != column.String:
		allowed := none
		if items := itemsWithin(n, c.peek(n.Args[0])); len(items) > 0 {
			allowed = valueRange(&items[0].Value).union(valueRange(&items[len(items)-1].Value))
		}
		c.confine(n.Args[0], allowed)
	case opposite(op) != "" && n.Args[0].Type != column.String:
		if !want {
			op = opposite(op)
		}
		c.assumeCompared(n.Args[0], op, c.peek(n.Args[1]))
		if n.Args[1].Op != Constant {
			c.assumeCompared(n.Args[1], mirrored(op), c.peek(n.Args[0]))
		}
	}
}

// assumeAny narrows the slots that every one of the alternatives narrows.
func (c *scope) assumeAny(alternatives []*Node, want bool) {
	var all scope
	for i, alternative := range alternatives {
		one := *c
		one.inPlace = false
		one.assume(alternative, want)
		if i == 0 {
			all = one
		}
		for j := range all.assumed[:all.count] {
			known := &all.assumed[j]
			known.Range = known.union(one.slot(known.slot))
		}
	}
	for _, known := range all.assumed[:all.count] {
		c.setSlot(known.slot, known.Range)
	}
}

// assumeNotTrue narrows to the rows where a condition is false or NULL. That is
// the same as false where it is NULL only if the narrowed slot is.
func (c *scope) assumeNotTrue(n *Node) {
	if n.Op == Or {
		for _, arg := range n.Args {
			c.assumeNotTrue(arg)
		}
	}
	if opposite(n.Op) == "" || n.Args[1].Op != Constant || n.Args[1].Value.Null {
		return
	}
	if value := n.Args[0]; value.Op == Slot || value.Op == Cast && value.Args[0].Op == Slot {
		c.assume(n, false)
	}
}

func (c *scope) assumeCompared(n *Node, op Op, other Range) {
	allowed := unknown
	switch {
	case other.empty():
		allowed = none
	case other == unknown:
	case op == Equal:
		allowed = other
	case op == NotEqual:
		if other.point() {
			allowed = c.peek(n).without(other.Low, n.Type)
		}
	case op == Less:
		allowed.High = before(other.High, n.Type)
	case op == LessEqual:
		allowed.High = other.High
	case n.Type == column.Float && c.peek(n) == unknown: // NaN is above everything
	case op == Greater:
		allowed.Low = -before(-other.Low, n.Type)
	default:
		allowed.Low = other.Low
	}
	c.confine(n, allowed)
}

// confine narrows the slots given that n is within a range.
func (c *scope) confine(n *Node, r Range) {
	switch {
	case r == unknown:
	case n.Op == Slot:
		c.setSlot(n.Slot, c.slot(n.Slot).intersect(r))
	case r.empty():
		if n.Op == Cast {
			c.confine(n.Args[0], r)
		}
	case n.Op == Negate:
		c.confine(n.Args[0], Range{-r.High, -r.Low})
	case n.Op == "abs":
		c.confine(n.Args[0], Range{-r.High, r.High})
	case n.Op == Cast:
		c.confine(n.Args[0], uncast(n.Args[0].Type, n.Type, r))
	case n.Op == toLocal || n.Op == fromLocal:
		c.confine(n.Args[1], r.anyZone())
	case n.Op == DateTrunc:
		c.confine(n.Args[1], Range{r.Low, r.High + longest(n.Args[0].Value.Text)}.outward())
	case n.Op == DatePart && n.Args[0].Value.Text == "year":
		c.confine(n.Args[1], Range{yearStart(math.Ceil(r.Low), -1), yearStart(math.Floor(r.High)+1, 1) - 1}.outward())
	case (n.Op == Add || n.Op == Subtract || n.Op == AddMicroseconds) && n.Type != column.Float && !isDecimal(n) && n.Args[1].Op == Constant:
		shift := valueRange(&n.Args[1].Value)
		if n.Op != Subtract {
			shift = Range{-shift.High, -shift.Low}
		}
		if !shift.empty() {
			c.confine(n.Args[0], Range{r.Low + shift.Low, r.High + shift.High}.outward())
		}
	}
}

// uncast bounds the values whose cast is within a range.
func uncast(from, to column.Type, r Range) Range {
	switch {
	case from == column.Int && from.Widens(to), from == column.Bool && to.Numeric():
		return Range{math.Ceil(r.Low), math.Floor(r.High)}.outward()
	case from.Widens(to):
		return r.units(from).numbers(from)
	case from == column.Date && to == column.Timestamp:
		r = Range{r.Low / day, r.High / day}.padded()
		return Range{math.Ceil(r.Low), math.Floor(r.High)}
	case from == column.Timestamp && to == column.Date:
		return Range{r.Low * day, (r.High+1)*day - 1}.outward()
	}
	return unknown
}

// longest bounds how far date_trunc moves a timestamp back.
func longest(name string) float64 {
	unit, _ := sql.FindUnit(name)
	return float64(unit.Microseconds + unit.Months*31*day - 1)
}

// yearStart returns a year's first timestamp, or the infinity of a sign if it is off the calendar.
func yearStart(year float64, sign int) float64 {
	if math.Abs(year) > maxYear {
		return math.Inf(sign)
	}
	return float64(daysOf(int64(year), 1, 1) * day)
}

// Rejects reports whether a condition, which may be nil, is certain not to be
// true where a slot is NULL.
func (n *Node) Rejects(slot int) bool { return n != nil && n.never(true, slot) }

// never reports whether a Bool cannot have the wanted value where a slot is NULL.
func (n *Node) never(want bool, slot int) bool {
	switch op := n.Op; op {
	case Not:
		return n.Args[0].never(!want, slot)
	case IsNull:
		return !want && n.Args[0].nullWith(slot)
	case Constant:
		return !valueRange(&n.Value).canBe(want)
	case And, Or, Coalesce:
		oneSuffices := op != Coalesce && (op == And) == want
		for _, arg := range n.Args {
			if arg.never(want, slot) == oneSuffices {
				return oneSuffices
			}
		}
		return !oneSuffices
	}
	return n.nullWith(slot)
}

// nullWith reports whether n is certain to be NULL where a slot is.
func (n *Node) nullWith(slot int) bool {
	switch n.Op {
	case Slot:
		return n.Slot == slot
	case Constant:
		return n.Value.Null
	case In, NullIf:
		return n.Args[0].nullWith(slot)
	}
	return !functions[n.Op].seesNulls && slices.ContainsFunc(n.Args, func(arg *Node) bool { return arg.nullWith(slot) })
}
