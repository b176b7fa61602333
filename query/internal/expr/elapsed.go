package expr

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// unitsBetween counts the boundaries crossed, but whole weeks, as DuckDB does.
func unitsBetween(unit sql.Unit, from, to int64) int64 {
	switch {
	case unit.Microseconds > day:
		return (floorDiv(to, day) - floorDiv(from, day)) / 7
	case unit.Microseconds > 0:
		return floorDiv(to, unit.Microseconds) - floorDiv(from, unit.Microseconds)
	}
	fromYear, fromMonth, _ := civil(floorDiv(from, day))
	toYear, toMonth, _ := civil(floorDiv(to, day))
	if years := unit.Months / 12; years > 0 {
		return toYear/years - fromYear/years
	}
	return (12*toYear+toMonth-1)/unit.Months - (12*fromYear+fromMonth-1)/unit.Months
}

func dateDiff(s *step) error {
	unit, _ := sql.FindUnit(s.node.Args[0].Value.Text)
	from, to := s.in[1], s.in[2]
	if unit.Microseconds == 1 {
		return s.intArithmetic(Subtract, to, from)
	}
	for i := range s.out.Ints {
		s.out.Ints[i] = unitsBetween(unit, from.Ints[i&from.mask], to.Ints[i&to.mask])
	}
	return nil
}

// wholeUnits counts the whole units from one timestamp to another. A month is
// whole on its last day if it is too short for the first timestamp's.
func wholeUnits(_ *step, args []column.Value) (column.Value, error) {
	unit, _ := sql.FindUnit(args[0].Text)
	from, to, sign := args[1].Int, args[2].Int, int64(1)
	if from > to {
		from, to, sign = to, from, -1
	}
	if unit.Months == 0 {
		return intValue(sign * int64(uint64(to-from)/uint64(unit.Microseconds))), nil
	}
	months := unitsBetween(sql.Unit{Months: 1}, from, to)
	if reached, _ := addMonths(from, months); reached > to {
		months--
	}
	return intValue(sign * (months / unit.Months)), nil
}

// within fails if a result is further from 1970 than limit.
func (s *step) within(limit int64) error {
	for i, x := range s.out.Ints {
		if (x < -limit || x > limit) && !s.out.IsNull(i) {
			return errDateRange
		}
	}
	return nil
}

func moveByMicroseconds(s *step) error {
	if s.intArithmetic(Add, s.in[0], s.in[1]) != nil {
		return errDateRange
	}
	return s.within(maxDays * day)
}

func moveByMonths(s *step) error {
	t, months := s.in[0], s.in[1]
	for i := range s.out.Ints {
		moved, ok := addMonths(t.Ints[i&t.mask], months.Ints[i&months.mask])
		if s.out.Ints[i] = moved; !ok && !s.out.IsNull(i) {
			return errDateRange
		}
	}
	return nil
}
