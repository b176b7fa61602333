package expr

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/keep"
)

// sieve tracks the rows that still need a result, and their places in the output.
type sieve struct {
	rows, places             []int32
	takenRows, takenPlaces   []int32
	flags                    []uint8
	rowRoom, placeRoom, left []int32
}

func (s *step) sift(rows []int32) *sieve {
	if s.sieve == nil {
		s.sieve = new(sieve)
	}
	s.sieve.rows, s.sieve.places = rows, Rows(0, len(rows))
	return s.sieve
}

// take moves the flagged rows to taken.
func (v *sieve) take(flags []uint8) {
	n := len(v.rows)
	v.rowRoom, v.placeRoom = column.Resize(v.rowRoom, n), column.Resize(v.placeRoom, n)
	v.takenRows, v.takenPlaces = column.Resize(v.takenRows, n), column.Resize(v.takenPlaces, n)
	all := Rows(0, n)
	v.takenPlaces = keep.Flags(v.takenPlaces, all, flags, nil, true)
	v.takenRows = v.takenRows[:len(v.takenPlaces)]
	for j, i := range v.takenPlaces {
		v.takenRows[j], v.takenPlaces[j] = v.rows[i], v.places[i]
	}
	v.left = keep.Flags(column.Resize(v.left, n), all, flags, nil, false)
	rows, places := v.rowRoom[:len(v.left)], v.placeRoom[:len(v.left)]
	for j, i := range v.left {
		rows[j], places[j] = v.rows[i], v.places[i]
	}
	v.rows, v.places = rows, places
}

// where flags the pending rows at which a Bool has the wanted value.
func (v *sieve) where(in operand, want uint8) []uint8 {
	v.flags = column.Resize(v.flags, len(v.rows))
	flags, bools := v.flags, in.Bools
	for i := range flags {
		flags[i] = bit(bools[i&in.mask] == want)
	}
	if len(in.Nulls) > 0 {
		for i := range flags {
			flags[i] &^= in.Nulls[i&in.mask]
		}
	}
	return flags
}

// logic is AND and OR. An argument that may fail, or costs much, sees only the undecided rows.
func (s *step) logic(slots []*column.Vector, rows []int32) error {
	s.begin(len(rows))
	decided, decisive := s.out.Bools, bit(s.node.Op == Or)
	clear(decided)
	v := s.sift(rows)
	for _, arg := range s.args {
		v.rows, v.places = rows, Rows(0, len(rows))
		if !arg.safe && arg != s.args[0] {
			v.take(decided)
		}
		in, err := arg.eval(slots, v.rows)
		if err != nil {
			return err
		}
		orAt(decided, v.places, v.where(in, decisive), -1)
		if len(in.Nulls) > 0 {
			orAt(s.nulls(), v.places, in.Nulls, in.mask)
		}
	}
	for i := range s.out.Nulls {
		s.out.Nulls[i] &^= decided[i]
	}
	if decisive == 0 {
		invert(decided, decided)
	}
	return nil
}

func orAt(out []uint8, places []int32, flags []uint8, mask int) {
	for i, place := range places {
		out[place] |= flags[i&mask]
	}
}

// choose is CASE.
func (s *step) choose(slots []*column.Vector, rows []int32) error {
	s.begin(len(rows))
	v, args := s.sift(rows), s.args
	for ; len(args) > 1 && len(v.rows) > 0; args = args[2:] {
		when, err := args[0].eval(slots, v.rows)
		if err != nil {
			return err
		}
		v.take(v.where(when, 1))
		if err := s.branch(args[1], slots, v.takenRows, v.takenPlaces); err != nil {
			return err
		}
	}
	return s.branch(args[len(args)-1], slots, v.rows, v.places)
}

func (s *step) coalesce(slots []*column.Vector, rows []int32) error {
	s.begin(len(rows))
	v := s.sift(rows)
	for _, arg := range s.args {
		if err := s.branch(arg, slots, v.rows, v.places); err != nil || len(s.out.Nulls) == 0 {
			return err
		}
		v.flags = column.Resize(v.flags, len(v.rows))
		for i, place := range v.places {
			v.flags[i] = s.out.Nulls[place] ^ 1
		}
		v.take(v.flags)
	}
	if len(v.rows) == 0 {
		s.out.Nulls = s.out.Nulls[:0]
	}
	return nil
}

// branch computes a result for some rows and puts it at their places.
func (s *step) branch(result *step, slots []*column.Vector, rows, places []int32) error {
	if len(rows) == 0 {
		return nil
	}
	in, err := result.eval(slots, rows)
	if err != nil {
		return err
	}
	s.place(places, in)
	if len(in.Nulls) > 0 {
		scatter(s.nulls(), places, in.Nulls, in.mask)
	} else if len(s.out.Nulls) > 0 {
		scatter(s.out.Nulls, places, []uint8{0}, 0)
	}
	return nil
}

// place puts values, but not NULLs, at places of out.
func (s *step) place(places []int32, in operand) {
	switch {
	case in.Type == column.Bool:
		scatter(s.out.Bools, places, in.Bools, in.mask)
	case in.Type == column.Float:
		scatter(s.out.Floats, places, in.Floats, in.mask)
	case in.Type == column.String:
		s.text.scatter(s.out.Codes, places, in)
	default:
		scatter(s.out.Ints, places, in.Ints, in.mask)
	}
}

func scatter[T any](out []T, places []int32, values []T, mask int) {
	for i, place := range places {
		out[place] = values[i&mask]
	}
}
