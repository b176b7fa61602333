package expr

import (
	"cmp"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

func invert(out, flags []uint8) {
	out = out[:len(flags)]
	for i, flag := range flags {
		out[i] = flag ^ 1
	}
}

func not(s *step) error {
	in := s.in[0]
	for i := range s.out.Bools {
		s.out.Bools[i] = in.Bools[i&in.mask] ^ 1
	}
	return nil
}

func isNull(s *step) error {
	if in := s.in[0]; in.mask == 0 || len(in.Nulls) == 0 {
		fill(s.out.Bools, bit(in.null(0)))
	} else {
		copy(s.out.Bools, in.Nulls)
	}
	return nil
}

func compare(s *step) error {
	compareInto(s.out.Bools, s.node.Op, s.in[0], s.in[1])
	return nil
}

// compareInto ignores NULLs.
func compareInto(out []uint8, op Op, a, b operand) {
	if op == Greater || op == LessEqual {
		op, a, b = mirrored(op), b, a
	}
	equality, negate := op == Equal || op == NotEqual, bit(op == NotEqual || op == GreaterEqual)
	switch a.Type {
	case column.Bool:
		compareNumbers(out, a.Bools, b.Bools, a.mask, b.mask, equality, negate)
	case column.Float:
		compareNumbers(out, a.Floats, b.Floats, a.mask, b.mask, equality, negate)
	case column.String:
		for i := range out {
			x, y := a.Dict.At(a.Codes[i&a.mask]), b.Dict.At(b.Codes[i&b.mask])
			out[i] = bit(equality && x == y || !equality && x < y) ^ negate
		}
	default:
		compareNumbers(out, a.Ints, b.Ints, a.mask, b.mask, equality, negate)
	}
}

// isNaN costs nothing for integers.
func isNaN[T cmp.Ordered](x T) uint8 { return bit(x != x) }

// less puts NaN above every number.
func less[T cmp.Ordered](x, y T) uint8 { return bit(x < y) | isNaN(y)&^isNaN(x) }

func compareNumbers[T uint8 | int64 | float64](out []uint8, a, b []T, aMask, bMask int, equality bool, negate uint8) {
	if equality {
		for i := range out {
			x, y := a[i&aMask], b[i&bMask]
			out[i] = (bit(x == y) | isNaN(x)&isNaN(y)) ^ negate
		}
		return
	}
	for i := range out {
		out[i] = less(a[i&aMask], b[i&bMask]) ^ negate
	}
}

func distinct(s *step) error {
	a, b := s.in[0], s.in[1]
	compareInto(s.out.Bools, NotEqual, a, b)
	if len(a.Nulls)+len(b.Nulls) > 0 {
		for i, differs := range s.out.Bools {
			x, y := bit(a.null(i)), bit(b.null(i))
			s.out.Bools[i] = differs&^(x|y) | (x ^ y)
		}
	}
	return nil
}

func nullIf(s *step) error {
	a, b := s.in[0], s.in[1]
	s.place(Rows(0, s.out.Len()), a)
	nulls := s.nulls()
	compareInto(nulls, Equal, a, b)
	if len(b.Nulls) > 0 {
		for i := range nulls {
			nulls[i] &^= b.Nulls[i&b.mask]
		}
	}
	s.addNulls(a)
	return nil
}

// extreme is least and greatest, which pass over NULLs.
func extreme(s *step) error {
	if s.out.Type == column.String || s.out.Type == column.Bool {
		return s.eachRow(extremeScalar)
	}
	empty, greatest := s.nulls(), s.node.Op == Greatest
	fill(empty, 1)
	for _, in := range s.in {
		if s.out.Type == column.Float {
			improve(s.out.Floats, empty, in.Floats, in, greatest)
		} else {
			improve(s.out.Ints, empty, in.Ints, in, greatest)
		}
	}
	if !slices.Contains(empty, 1) {
		s.out.Nulls = empty[:0]
	}
	return nil
}

func improve[T int64 | float64](best []T, empty []uint8, values []T, in operand, greatest bool) {
	for i, old := range best {
		x := values[i&in.mask]
		better := less(x, old)
		if greatest {
			better = less(old, x)
		}
		present := bit(!in.null(i))
		best[i] = [2]T{old, x}[(better|empty[i])&present&1]
		empty[i] &^= present
	}
}

func extremeScalar(s *step, args []column.Value) (column.Value, error) {
	best := args[0]
	for _, arg := range args[1:] {
		if !arg.Null && (best.Null || arg.Compare(best) > 0 == (s.node.Op == Greatest)) {
			best = arg
		}
	}
	return best, nil
}

// maxTableSpan is the widest spread of integers that an IN list looks up in a table.
const maxTableSpan = 1 << 14

// memberSet is an IN list in the form that its type is searched in.
type memberSet struct {
	ints   []int64
	floats []float64 // negated and reversed, since the library sorts NaN first
	table  []uint8   // by distance from ints[0], then a 0 for everything else
}

// items returns the constants of an In that are not NULL.
func (n *Node) items() (items []*Node, hasNull bool) {
	if last := len(n.Args) - 1; n.Args[last].isNull() {
		return n.Args[1:last], true
	}
	return n.Args[1:], false
}

func newMemberSet(items []*Node) *memberSet {
	set := new(memberSet)
	for i, item := range items {
		if item.Type == column.Float {
			set.floats = append(set.floats, -items[len(items)-1-i].Value.Float)
		} else if item.Type != column.String {
			set.ints = append(set.ints, item.Value.Int)
		}
	}
	if n := len(set.ints); n > 0 && uint64(set.ints[n-1]-set.ints[0]) < maxTableSpan {
		set.table = make([]uint8, set.ints[n-1]-set.ints[0]+2)
		for _, x := range set.ints {
			set.table[x-set.ints[0]] = 1
		}
	}
	return set
}

func member(s *step) error {
	items, hasNull := s.node.items()
	in, out := s.in[0], s.out.Bools
	if s.set == nil {
		s.set = newMemberSet(items)
	}
	switch set := s.set; {
	case in.Type == column.String || in.Type == column.Bool:
		for i := range out {
			_, found := slices.BinarySearchFunc(items, in.Value(i&in.mask), func(item *Node, v column.Value) int { return item.Value.Compare(v) })
			out[i] = bit(found)
		}
	case in.Type == column.Float:
		for i := range out {
			_, found := slices.BinarySearch(set.floats, -in.Floats[i&in.mask])
			out[i] = bit(found)
		}
	case set.table != nil:
		values, table, first := in.Ints, set.table, set.ints[0]
		for i := range out {
			// min would compile to a branch here.
			distance, last := uint64(values[i&in.mask]-first), uint64(len(table)-1)
			out[i] = table[last+(distance-last)*uint64(bit(distance < last))]
		}
	default:
		for i := range out {
			_, found := slices.BinarySearch(set.ints, in.Ints[i&in.mask])
			out[i] = bit(found)
		}
	}
	if hasNull {
		invert(s.nulls(), out)
	}
	s.addNulls(in)
	return nil
}
