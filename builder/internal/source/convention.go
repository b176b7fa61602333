package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

// rivals are two conventions that read some values differently, with the
// readings that fit only values they agree on.
type rivals struct{ one, other, neutral cell.Set }

var (
	decimalMarks = rivals{cell.Point, cell.Comma, 1<<cell.Int | 1<<cell.Float | 1<<cell.Decimal}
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
func conventionsShown(fits cell.Set) (shown cell.Set) {
	for _, r := range []rivals{decimalMarks, dateOrders} {
		if fits&r.neutral == 0 && !fits.Has(cell.Address) {
			shown |= r.only(fits)
		}
	}
	return shown
}

var conventionNames = map[cell.Set]string{cell.Point: "decimal point", cell.Comma: "decimal comma", cell.DayFirst: "day first", cell.MonthFirst: "month first"}

// lesson names a convention of the files that have one delimiter, or none.
func lesson(convention cell.Set, delimiter byte) string {
	if delimiter == 0 {
		return conventionNames[convention]
	}
	return fmt.Sprintf("%s with %q", conventionNames[convention], delimiter)
}

// learn returns the conventions that each file shows, and adds them to those that the table has learned.
func (in *Input) learn() map[*part]cell.Set {
	shown, learned := map[*part]cell.Set{}, slices.Clone(in.Options.Learned)
	for _, p := range in.parts {
		for _, c := range p.columns {
			if c.native == 0 && (c.fits&cell.Numbers == 0 || p.delimiter() != 0) {
				shown[p] |= conventionsShown(c.fits)
			}
		}
		for convention := range conventionNames {
			if shown[p]&convention != 0 {
				learned = append(learned, lesson(convention, p.delimiter()))
			}
		}
	}
	slices.Sort(learned)
	in.learned = slices.Compact(learned)
	return shown
}

// remembered returns the conventions that the table's earlier files of this kind showed.
func (in *Input) remembered(delimiter byte) (shown cell.Set) {
	for convention := range conventionNames {
		if slices.Contains(in.Options.Learned, lesson(convention, delimiter)) {
			shown |= convention
		}
	}
	return shown
}

// chooseConventions leaves a column's readings one decimal mark and one order
// of day and month. Where its own values allow both, it goes by the file's other
// columns, then by the same column in files of the same kind, then by the table's earlier files.
func (in *Input) chooseConventions(name string, m member, inFile, elsewhere cell.Set) (cell.Set, error) {
	shown := func(r rivals) cell.Set {
		return cmp.Or(r.only(inFile), r.only(elsewhere), r.only(in.remembered(m.part.delimiter())))
	}
	holds := fmt.Sprintf("%s: column %q holds %s", m.part.place(m.witness.line), name, quote(m.witness.value))
	switch {
	case decimalMarks.open(m.fits):
		mark := chooseMark(m, shown(decimalMarks))
		if inFile&cell.Point != 0 && inFile&cell.Comma != 0 && decimalMarks.only(elsewhere) == 0 {
			return 0, undecided{fmt.Errorf("%s, and the file's other columns have both decimal marks; give --decimal-mark point or --decimal-mark comma", holds)}
		}
		if mark == 0 {
			return 0, undecided{fmt.Errorf("%s, and no value shows whether that mark is for decimals or thousands; give --type %s for decimals, or --type %s for thousands, or --decimal-mark",
				holds, typeFlag(name, column.Float), typeFlag(name, column.Int))}
		}
		fits := decimalMarks.keep(m.fits, mark)
		if fits&cell.Of(column.Int) != 0 && m.forced == 0 {
			in.note("column %q: the mark in numbers such as %s is read as a thousands separator", name, quote(m.witness.value))
		}
		return fits, nil
	case m.part.delimiter() == ',' && in.rivalMark == 0 && conventionsShown(m.fits)&cell.Comma != 0:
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
	isFraction := m.forced == column.Float || m.forced.IsDecimal()
	switch {
	case shown != 0:
		return shown
	case delimiter == ',' || delimiter != ';' && !hasComma:
		return cell.Point
	case hasComma && (delimiter == ';' || isFraction):
		return cell.Comma
	case isFraction:
		return cell.Point
	}
	return 0
}

func typeFlag(name string, t column.Type) string {
	flag := name + "=" + t.String()
	if quoted := strconv.Quote(flag); strings.ContainsAny(flag, " (") || quoted != `"`+flag+`"` {
		return quoted
	}
	return flag
}

// Learned returns the conventions that the table's files have shown so far.
func (in *Input) Learned() []string { return slices.Clone(in.learned) }
