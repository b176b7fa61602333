package expr

import (
	"encoding/binary"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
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
	case op == Constant:
		return allOrNone(rows, !s.node.Value.Null && (s.node.Value.Int == 1) == want), nil
	case op == IsNull && s.args[0].node.Op == Slot:
		nulls := slots[s.args[0].node.Slot].Nulls
		if len(nulls) == 0 {
			return allOrNone(rows, !want), nil
		}
		return keepBytes(s.room(rows), rows, nulls, bit(want)), nil
	case s.comparesWithNumber():
		op, limit := s.node.Op, s.node.Args[1].Value
		if !want {
			op = opposite(op)
		}
		return s.filterBy(s.args[0], slots, rows, test{op, limit})
	}
	return s.filterBy(s, slots, rows, test{Equal, boolValue(want)})
}

func allOrNone(rows []int32, all bool) []int32 {
	if all {
		return rows
	}
	return rows[:0]
}

func (s *step) room(rows []int32) []int32 {
	s.kept = resize(s.kept, len(rows))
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
	kept := t.keep(s.room(rows), Rows(0, len(rows)), result.Vector)
	if rows[len(rows)-1] != int32(len(rows)-1) {
		for i, place := range kept {
			kept[i] = rows[place]
		}
	}
	return kept, nil
}

// keep writes the rows that pass to kept. Every order is put as "at most" or its
// negation, which also leaves NaN above every number.
func (t test) keep(kept, rows []int32, v *column.Vector) []int32 {
	equality := t.op == Equal || t.op == NotEqual
	negate := bit(t.op == NotEqual || t.op == Greater || t.op == GreaterEqual)
	below := t.op == Less || t.op == GreaterEqual
	switch x, n := t.limit.Float, t.limit.Int; {
	case v.Type == column.Bool:
		kept = keepBytes(kept, rows, v.Bools, uint8(n))
	case v.Type == column.Float && equality:
		kept = keepEqual(kept, rows, v.Floats, x, negate)
	case equality:
		kept = keepEqual(kept, rows, v.Ints, n, negate)
	case below && (math.IsInf(x, -1) || n == math.MinInt64):
		kept = kept[:copy(kept, allOrNone(rows, negate == 1))]
	case v.Type == column.Float:
		if below {
			x = math.Nextafter(x, math.Inf(-1))
		}
		kept = keepAtMost(kept, rows, v.Floats, x, negate)
	default:
		kept = keepAtMost(kept, rows, v.Ints, n-int64(bit(below)), negate)
	}
	if len(v.Nulls) > 0 {
		kept = keepBytes(kept, kept, v.Nulls, 0)
	}
	return kept
}

// The kernels below write every row and advance only past those that pass, so
// that nothing depends on a branch. kept may be rows itself.

func keepAtMost[T int64 | float64](kept, rows []int32, values []T, limit T, negate uint8) []int32 {
	n := 0
	if contiguous(rows) {
		row := rows[0]
		for values := values[row:][:len(rows)]; len(values) >= 4; values, rows, row = values[4:], rows[4:], row+4 {
			n += keepFour(kept[n:], row, bit(values[0] <= limit)^negate, bit(values[1] <= limit)^negate,
				bit(values[2] <= limit)^negate, bit(values[3] <= limit)^negate)
		}
	}
	for _, row := range rows {
		kept[n] = row
		n += int(bit(values[row] <= limit) ^ negate)
	}
	return kept[:n]
}

func keepEqual[T int64 | float64](kept, rows []int32, values []T, limit T, negate uint8) []int32 {
	n := 0
	if contiguous(rows) {
		row := rows[0]
		for values := values[row:][:len(rows)]; len(values) >= 4; values, rows, row = values[4:], rows[4:], row+4 {
			n += keepFour(kept[n:], row, bit(values[0] == limit)^negate, bit(values[1] == limit)^negate,
				bit(values[2] == limit)^negate, bit(values[3] == limit)^negate)
		}
	}
	for _, row := range rows {
		kept[n] = row
		n += int(bit(values[row] == limit) ^ negate)
	}
	return kept[:n]
}

// keepFour writes those of four rows from row on whose flag is 1, and counts them.
func keepFour(kept []int32, row int32, a, b, c, d uint8) int {
	to := (*[4]int32)(kept)
	to[0] = row
	to[a&3] = row + 1
	to[(a+b)&3] = row + 2
	to[(a+b+c)&3] = row + 3
	return int(a + b + c + d)
}

func keepBytes(kept, rows []int32, flags []uint8, want uint8) []int32 {
	n := 0
	if contiguous(rows) {
		row, flip := rows[0], uint64(want^1)*0x0101010101010101
		for flags := flags[row:][:len(rows)]; len(flags) >= 8; flags, rows, row = flags[8:], rows[8:], row+8 {
			// One multiplication leaves in each byte the count of the flags up to it.
			sums := (binary.LittleEndian.Uint64(flags) ^ flip) * 0x0101010101010101
			to := (*[8]int32)(kept[n:])
			to[0], to[sums&7], to[sums>>8&7], to[sums>>16&7] = row, row+1, row+2, row+3
			to[sums>>24&7], to[sums>>32&7], to[sums>>40&7], to[sums>>48&7] = row+4, row+5, row+6, row+7
			n += int(sums >> 56)
		}
	}
	for _, row := range rows {
		kept[n] = row
		n += int(flags[row] ^ want ^ 1)
	}
	return kept[:n]
}
