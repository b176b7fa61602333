package expr

import (
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/keep"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// filter returns the rows where a Bool has the wanted value. NULL has neither.
func (s *step) filter(slots []*column.Vector, rows []int32, want bool) (kept []int32, err error) {
	switch op := s.node.Op; {
	case len(rows) == 0:
		return rows, nil
	case s.memo != nil:
		return s.filterRecalled(slots[s.source], rows, want)
	case op == Not:
		return s.args[0].filter(slots, rows, !want)
	case op == And && want || op == Or && !want:
		for _, arg := range s.args {
			if rows, err = arg.filter(slots, rows, want); err != nil {
				return nil, err
			}
		}
		return rows, nil
	case op == And || op == Or:
		return s.filterAny(slots, rows, want)
	case op == Constant:
		return allOrNone(rows, !s.node.Value.Null && (s.node.Value.Int == 1) == want), nil
	case op == IsNull && s.args[0].node.Op == Slot:
		nulls := slots[s.args[0].node.Slot].Nulls
		if len(nulls) == 0 {
			return allOrNone(rows, !want), nil
		}
		return keep.Flags(s.room(rows), rows, nulls, nil, want), nil
	case s.comparesWithNumber():
		op, limit := s.node.Op, s.node.Args[1].Value
		if !want {
			op = opposite(op)
		}
		return s.filterBy(s.args[0], slots, rows, test{op, limit})
	}
	return s.filterBy(s, slots, rows, test{Equal, boolValue(want)})
}

// filterAny keeps the rows where some argument has the wanted value. An argument
// that may fail, or costs much, sees only the rows that none before it has kept.
func (s *step) filterAny(slots []*column.Vector, rows []int32, want bool) ([]int32, error) {
	v := s.sift(rows)
	v.flags = memory.Resize(s.work.budget(), v.flags, int(rows[len(rows)-1])+1)
	found, pending := v.flags, rows
	clear(found[rows[0]:])
	for i, arg := range s.args {
		if !arg.safe && i > 0 {
			pending = keep.Flags(s.room(rows), pending, found, nil, false)
		}
		passed, err := arg.filter(slots, pending, want)
		if err != nil {
			return nil, err
		}
		for _, row := range passed {
			found[row] = 1
		}
	}
	return keep.Flags(s.room(rows), rows, found, nil, true), nil
}

func allOrNone(rows []int32, all bool) []int32 {
	if all {
		return rows
	}
	return rows[:0]
}

func (s *step) room(rows []int32) []int32 {
	s.kept = memory.Resize(s.work.budget(), s.kept, len(rows))
	return s.kept
}

func (s *step) comparesWithNumber() bool {
	if opposite(s.node.Op) == "" || s.node.Args[0].Op == Constant {
		return false
	}
	c := s.node.Args[1]
	return c.Op == Constant && !c.Value.Null && c.Type != column.String && c.Type != column.Bool && !math.IsNaN(c.Value.Float)
}

// test compares with a constant.
type test struct {
	op    Op
	limit column.Value
}

// filterBy keeps the rows whose value passes a test. A slot is read in place.
func (s *step) filterBy(value *step, slots []*column.Vector, rows []int32, t test) ([]int32, error) {
	if value.node.Op == Slot {
		return t.keep(s.room(rows), rows, slots[value.node.Slot]), nil
	}
	result, err := value.eval(slots, rows)
	if err != nil {
		return nil, err
	}
	if result.mask == 0 {
		return allOrNone(rows, len(t.keep(s.room(rows), Rows(0, 1), result.Vector)) > 0), nil
	}
	kept := t.keep(s.room(rows), Rows(0, len(rows)), result.Vector)
	if rows[len(rows)-1] != int32(len(rows)-1) {
		for i, place := range kept {
			kept[i] = rows[place]
		}
	}
	return kept, nil
}

// keep writes the rows that pass to kept. An order is put as "at most" or its negation,
// which also leaves NaN above every number.
func (t test) keep(kept, rows []int32, v *column.Vector) []int32 {
	inside := t.op == Equal || t.op == Less || t.op == LessEqual
	below := t.op == Less || t.op == GreaterEqual
	switch x, n := t.limit.Float, t.limit.Int; {
	case v.Type == column.Bool:
		return keep.Flags(kept, rows, v.Bools, v.Nulls, n == 1)
	case v.Type == column.Float:
		low := math.Inf(-1)
		if t.op == Equal || t.op == NotEqual {
			low = x
		} else if below && x == low {
			low = 0 // nothing is below -Inf
		} else if below {
			x = math.Nextafter(x, low)
		}
		return keep.Floats(kept, rows, v.Floats, v.Nulls, low, x, inside)
	case t.op == Equal || t.op == NotEqual:
		return keep.Ints(kept, rows, v.Ints, v.Nulls, n, n, inside)
	case below:
		return keep.Ints(kept, rows, v.Ints, v.Nulls, n, math.MaxInt64, !inside)
	default:
		return keep.Ints(kept, rows, v.Ints, v.Nulls, math.MinInt64, n, inside)
	}
}
