package expr

import (
	"cmp"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// step is a node with its working memory.
type step struct {
	node *Node
	work *workspace
	fn   *function
	args []*step
	in   []operand
	out  column.Vector
	view *column.Vector
	kept []int32

	source int  // the one string slot that it depends on, noSlots or otherSlots
	safe   bool // cheap and unable to fail, so that it need not be guarded
	known  bool // out holds the one value of a step without slots

	memo     *memo // if set, args[0] is computed once for each dictionary entry
	sieve    *sieve
	set      *memberSet
	text     *textState
	calendar *calendar
}

const (
	noSlots    = -1
	otherSlots = -2
)

// operand is a step's result. Row i is at i&mask, so that a constant needs one row only.
type operand struct {
	*column.Vector
	mask int
}

func (o operand) null(i int) bool { return o.IsNull(i & o.mask) }

func compile(n *Node, work *workspace) *step {
	s := &step{node: n, work: work, source: noSlots, safe: true}
	switch {
	case n.Op == Constant:
		return s
	case n.Op == Slot && n.Type == column.String:
		s.source = n.Slot
		return s
	case n.Op == Slot:
		s.source = otherSlots
		return s
	}
	args := n.Args
	if n.Op == In {
		args = args[:1]
	}
	s.fn, s.args, s.in = functions[n.Op], make([]*step, len(args)), make([]operand, len(args))
	s.safe = opposite(n.Op) != "" || n.Op == And || n.Op == Or || n.Op == Not || n.Op == IsNull || n.Op == In
	for i, arg := range args {
		child := compile(arg, work)
		s.args[i], s.safe = child, s.safe && child.safe
		if s.source == noSlots {
			s.source = child.source
		} else if child.source != noSlots && child.source != s.source {
			s.source = otherSlots
		}
	}
	if s.source == otherSlots {
		for i, child := range s.args {
			s.args[i] = memoize(child)
		}
	}
	return s
}

func fill[T any](s []T, value T) {
	for i := range s {
		s[i] = value
	}
}

// bit compiles to a flag instruction, not a branch.
func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

func (s *step) eval(slots []*column.Vector, rows []int32) (operand, error) {
	var err error
	switch op := s.node.Op; {
	case op == Constant:
		if s.out.Type == untyped {
			s.out.Type = s.node.Type
			s.out.Append(s.node.Value)
		}
		return operand{&s.out, 0}, nil
	case op == Slot:
		return operand{s.read(slots[s.node.Slot], rows), -1}, nil
	case s.source != noSlots || len(rows) == 0 && !s.known:
		return operand{&s.out, -1}, s.compute(slots, rows)
	case !s.known:
		err = s.compute(nil, Rows(0, 1))
		s.known = err == nil
	}
	return operand{&s.out, 0}, err
}

func (s *step) compute(slots []*column.Vector, rows []int32) (err error) {
	switch op := s.node.Op; {
	case s.memo != nil:
		err = s.recall(slots[s.source], rows)
	case op == And || op == Or:
		err = s.logic(slots, rows)
	case op == Case:
		err = s.choose(slots, rows)
	case op == Coalesce:
		err = s.coalesce(slots, rows)
	default:
		err = s.call(slots, rows)
	}
	return cmp.Or(s.work.err, err)
}

// read returns rows of a slot, without copying them if they are contiguous.
func (s *step) read(slot *column.Vector, rows []int32) *column.Vector {
	if !contiguous(rows) {
		memory.Reserve(s.work.budget(), &s.out, slot.Type, len(rows), len(slot.Nulls) > 0)
		s.out.Gather(slot, rows)
		return &s.out
	}
	if s.view == nil {
		s.view = new(column.Vector)
	}
	*s.view = slot.Slice(int(rows[0]), int(rows[0])+len(rows))
	return s.view
}

// begin makes out a vector of n rows without NULLs.
func (s *step) begin(n int) {
	memory.Reserve(s.work.budget(), &s.out, s.node.Type, n, false)
	s.out.Reset(s.node.Type, n)
	if s.node.Type == column.String {
		s.out.Dict = s.texts().dictionary()
		clear(s.out.Codes)
	}
}

func (s *step) call(slots []*column.Vector, rows []int32) (err error) {
	for i, arg := range s.args {
		if s.in[i], err = arg.eval(slots, rows); err != nil {
			return err
		}
	}
	s.begin(len(rows))
	if !s.fn.seesNulls {
		for _, in := range s.in {
			s.addNulls(in)
		}
	}
	if s.fn.kernel != nil {
		return s.fn.kernel(s)
	}
	return s.eachRow(s.fn.scalar)
}

// nulls returns out's NULL marks, which it gives out if there are none yet.
func (s *step) nulls() []uint8 {
	if len(s.out.Nulls) == 0 {
		s.out.Nulls = memory.Resize(s.work.budget(), s.out.Nulls, s.out.Len())
		clear(s.out.Nulls)
	}
	return s.out.Nulls
}

// addNulls makes out NULL wherever an operand is.
func (s *step) addNulls(in operand) {
	switch {
	case len(in.Nulls) == 0:
	case in.mask == 0:
		fill(s.nulls(), 1)
	case len(s.out.Nulls) == 0:
		s.out.Nulls = append(s.out.Nulls, in.Nulls...)
	default:
		nulls := s.out.Nulls[:len(in.Nulls)]
		for i, null := range in.Nulls {
			nulls[i] |= null
		}
	}
}

// eachRow fills out by calling a function for the rows that are not yet NULL.
func (s *step) eachRow(f scalarFunc) error {
	state := s.texts()
	state.values = column.Resize(state.values, len(s.in))
	for i := range s.out.Len() {
		if s.out.IsNull(i) {
			continue
		}
		for j, in := range s.in {
			if i&in.mask == i || state.values[j].Type == untyped {
				state.values[j] = in.Value(i & in.mask)
			}
		}
		value, err := f(s, state.values)
		if err != nil || s.work.err != nil {
			return err
		}
		s.put(i, value)
	}
	return nil
}

func (s *step) put(i int, value column.Value) {
	switch {
	case value.Null:
		s.nulls()[i] = 1
	case s.out.Type == column.Bool:
		s.out.Bools[i] = uint8(value.Int)
	case s.out.Type == column.Float:
		s.out.Floats[i] = value.Float
	case s.out.Type == column.String:
		s.out.Codes[i] = s.text.code(value.Text)
	default:
		s.out.Ints[i] = value.Int
	}
}
