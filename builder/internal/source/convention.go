package source

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

// rivals are two conventions that read some values differently, with the
// readings that fit only values they agree on.
type rivals struct{ one, other, neutral cell.Set }

var (
	decimalMarks = rivals{cell.Point, cell.Comma, 1<<cell.Int | 1<<cell.Float}
	dateOrders   = rivals{cell.DayFirst, cell.MonthFirst, 1<<cell.Date | 1<<cell.Timestamp}
)

// shortDate matches a date whose year could be at either end.
var shortDate = regexp.MustCompile(`^\s*\d\d/\d\d?/\d\d\b`)

// open reports whether the values fit both conventions, with different results.
func (r rivals) open(fits cell.Set) bool {
	return fits&r.neutral == 0 && fits&r.one != 0 && fits&r.other != 0
}

// only returns the convention that the set has without its rival, or nothing.
func (r rivals) only(set cell.Set) cell.Set {
	switch {
	case set&r.one != 0 && set&r.other == 0:
		return r.one
	case set&r.other != 0 && set&r.one == 0:
		return r.other
	}
	return 0
}

// keep drops the rival of a convention.
func (r rivals) keep(fits, convention cell.Set) cell.Set {
	return fits &^ ((r.one | r.other) &^ convention)
}

// conventionsShown returns the conventions that a column's values prove.
func conventionsShown(fits cell.Set) cell.Set { return decimalMarks.only(fits) | dateOrders.only(fits) }

// chooseConventions leaves a column's readings one decimal mark and one order
// of day and month. Where its own values allow both, it goes by the file's other
// columns, then by the same column in files of the same kind.
func (in *Input) chooseConventions(name string, m member, inFile, elsewhere cell.Set) (cell.Set, error) {
	shown := func(r rivals) cell.Set {
		if convention := r.only(inFile); convention != 0 {
			return convention
		}
		return r.only(elsewhere)
	}
	holds := fmt.Sprintf("%s: column %q holds %s", m.part.place(m.witness.line), name, quote(m.witness.value))
	switch {
	case decimalMarks.open(m.fits):
		mark := chooseMark(m, shown(decimalMarks))
		if mark == 0 {
			return 0, undecided{fmt.Errorf("%s, and no value shows whether that mark is for decimals or thousands; give --type %s for decimals, or --type %s for thousands",
				holds, typeFlag(name, column.Float), typeFlag(name, column.Int))}
		}
		fits := decimalMarks.keep(m.fits, mark)
		if fits&cell.Of(column.Int) != 0 && m.forced == 0 {
			in.note("column %q: the mark in numbers such as %s is read as a thousands separator", name, quote(m.witness.value))
		}
		return fits, nil
	case m.part.delimiter() == ',' && decimalMarks.only(m.fits) == cell.Comma:
		in.note("column %q: values such as %s are read as numbers, with a comma for decimals", name, quote(m.witness.value))
	case m.fits&cell.Custom != 0:
	case in.dateFormat != nil && m.fits&dateOrders.neutral == 0 && m.fits&(cell.DayFirst|cell.MonthFirst) != 0:
		return 0, fmt.Errorf("%s, which does not fit --date-format %q; correct that, or give --type %s", holds, in.DateFormat, typeFlag(name, column.String))
	case dateOrders.open(m.fits):
		order := shown(dateOrders)
		if order == 0 {
			return 0, undecided{fmt.Errorf("%s, and no value shows whether the day or the month comes first; give --date-format %%d/%%m/%%Y or --date-format %%m/%%d/%%Y", holds)}
		}
		return dateOrders.keep(m.fits, order), nil
	case dateOrders.only(m.fits) == cell.DayFirst && shortDate.MatchString(m.witness.value):
		in.note("column %q: dates such as %s are read as day, month, year; for the year first, give --date-format %%y/%%m/%%d", name, quote(m.witness.value))
	}
	return m.fits, nil
}

// chooseMark returns the decimal mark for values like 1,234 or 1.234, or nothing.
// Semicolons go with decimal commas, and other delimiters with decimal points.
func chooseMark(m member, shown cell.Set) cell.Set {
	delimiter, hasComma := m.part.delimiter(), strings.Contains(m.witness.value, ",")
	switch {
	case delimiter == ',' && !hasComma:
		return cell.Point
	case shown != 0:
		return shown
	case delimiter == ',' || delimiter != ';' && !hasComma:
		return cell.Point
	case hasComma && (delimiter == ';' || m.forced == column.Float):
		return cell.Comma
	case m.forced == column.Float:
		return cell.Point
	}
	return 0
}

func typeFlag(name string, t column.Type) string {
	flag := name + "=" + t.String()
	if quoted := strconv.Quote(flag); strings.Contains(name, " ") || quoted != `"`+flag+`"` {
		return quoted
	}
	return flag
}

// Learned returns the conventions that the table's files have shown so far.
func (in *Input) Learned() []string { return in.Options.Learned }
