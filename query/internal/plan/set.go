package plan

import (
	"math/bits"
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
)

// Set is a set of slots. The zero Set is empty.
type Set []uint64

// SetOf returns the set of some slots.
func SetOf(slots ...int) (s Set) {
	s.Add(slots...)
	return s
}

// Read returns the slots that some expressions read. A nil one reads none.
func Read(nodes ...*expr.Node) (s Set) {
	s.AddRead(nodes...)
	return s
}

func (s *Set) grow(words int) { *s = append(*s, make(Set, max(words-len(*s), 0))...) }

// Add adds slots.
func (s *Set) Add(slots ...int) {
	for _, slot := range slots {
		s.grow(slot/64 + 1)
		(*s)[slot/64] |= 1 << (slot % 64)
	}
}

// AddRead adds the slots that some expressions read.
func (s *Set) AddRead(nodes ...*expr.Node) {
	for _, n := range nodes {
		switch {
		case n == nil:
		case n.Op == expr.Slot:
			s.Add(n.Slot)
		default:
			s.AddRead(n.Args...)
		}
	}
}

// AddAll adds another set's slots.
func (s *Set) AddAll(other Set) {
	s.grow(len(other))
	for i, word := range other {
		(*s)[i] |= word
	}
}

// With returns a new set that also has the slots that some expressions read.
func (s Set) With(nodes ...*expr.Node) Set {
	s = slices.Clone(s)
	s.AddRead(nodes...)
	return s
}

// Without returns a new set of the slots that other lacks.
func (s Set) Without(other Set) Set {
	s = slices.Clone(s)
	for i := range min(len(s), len(other)) {
		s[i] &^= other[i]
	}
	return s
}

// Within returns a new set of the slots that other has too.
func (s Set) Within(other Set) Set { return s.Without(s.Without(other)) }

// Has reports whether a slot is in the set.
func (s Set) Has(slot int) bool { return slot/64 < len(s) && s[slot/64]>>(slot%64)&1 != 0 }

// Empty reports whether the set has no slot.
func (s Set) Empty() bool {
	return !slices.ContainsFunc(s, func(word uint64) bool { return word != 0 })
}

// Touches reports whether an expression reads a slot of the set.
func (s Set) Touches(n *expr.Node) bool {
	return n.Op == expr.Slot && s.Has(n.Slot) || slices.ContainsFunc(n.Args, s.Touches)
}

// Covers reports whether an expression reads only slots of the set.
func (s Set) Covers(n *expr.Node) bool {
	if n.Op == expr.Slot {
		return s.Has(n.Slot)
	}
	return !slices.ContainsFunc(n.Args, func(arg *expr.Node) bool { return !s.Covers(arg) })
}

// List returns the slots in ascending order.
func (s Set) List() (slots []int) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			slots = append(slots, 64*i+bits.TrailingZeros64(word))
		}
	}
	return slots
}
