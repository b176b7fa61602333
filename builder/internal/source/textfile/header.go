package textfile

import (
	"slices"
	"strconv"
	"strings"
)

const maxTitleRows = 50

// findHeader returns the first row below any title: rows too short or too
// sparse for the table, with a row of names under them. It errs towards the
// first row, as a wrong header stops the build and a wrong title loses rows.
func (t *trial) findHeader() int {
	if t.width < 2 {
		return 0
	}
	used := 0 // columns with a value in some full row
	for col := range t.width {
		if slices.ContainsFunc(t.rows, func(r sampleRow) bool { return len(r.fields) == t.width && strings.TrimSpace(r.fields[col]) != "" }) {
			used++
		}
	}
	onlyCaptions := true
	for i, row := range t.rows[:min(len(t.rows), maxTitleRows)] {
		filled := row.filled()
		// A data frame's index has no name: ",a".
		caption := filled <= 1 && used > 1 && !(len(row.fields) == 2 && t.width == 2 && row.fields[0] == "") ||
			strings.HasPrefix(row.fields[0], "#") && len(row.fields) != t.width
		if caption || row.broken {
			continue
		}
		if filled < used && len(row.fields) < t.width || 2*filled <= used && !(filled == 1 && used == 2) || t.isSentence(i) {
			onlyCaptions = false
			continue
		}
		below := t.rows[i+1:]
		switch {
		case i == 0 || len(row.fields) > t.width && !onlyCaptions:
		case namesValues(row, below):
			return i
		case onlyCaptions && !isData(row, below) && (len(below) > 0 || !hasValues(row)):
			return i
		}
		break
	}
	return 0
}

// isSentence finds a title with commas in it: they have spaces after them, where
// the table's have none, and something else sets the row apart from a header.
func (t *trial) isSentence(i int) bool {
	spaced := func(row sampleRow) bool {
		return !slices.ContainsFunc(row.fields[1:], func(field string) bool { return !strings.HasPrefix(field, " ") })
	}
	row := t.rows[i]
	if i+1 == len(t.rows) || !spaced(row) || spaced(t.rows[len(t.rows)-1]) {
		return false
	}
	return len(row.fields) != t.width || hasValues(row) || t.rows[i+1].line > row.next
}

func hasValues(row sampleRow) bool {
	return slices.ContainsFunc(row.fields, func(field string) bool { return classify(field) > word })
}

// classBelow returns the class of all values of a column: word if they differ.
func classBelow(rows []sampleRow, col int) class {
	common := blank
	for _, row := range rows {
		if col >= len(row.fields) {
			continue
		}
		switch c := classify(row.fields[col]); {
		case c == blank || c == common:
		case common == blank:
			common = c
		default:
			return word
		}
	}
	return common
}

// namesValues reports whether the row has a word over a column of numbers or dates.
func namesValues(row sampleRow, below []sampleRow) bool {
	for col, field := range row.fields {
		if classify(field) == word && classBelow(below[:min(len(below), 5)], col) > word {
			return true
		}
	}
	return false
}

// isData reports whether a first row is like those below it. Columns named for
// years, or numbered from 0, are the exception.
func isData(row sampleRow, below []sampleRow) bool {
	if !hasValues(row) || namesValues(row, below) {
		return false
	}
	years, numbered, yearsBelow, lastYear := true, len(row.fields) > 2, true, 0
	for col, field := range row.fields {
		numbered = numbered && field == strconv.Itoa(col)
		c := classify(field)
		if c <= word {
			continue
		}
		if under := classBelow(below, col); under > word && under != c {
			return false
		}
		year := asYear(field)
		years, lastYear = years && year > 0 && year != lastYear, year
		yearsBelow = yearsBelow && len(below) > 0 && col < len(below[0].fields) && asYear(below[0].fields[col]) > 0
	}
	return !numbered && (!years || yearsBelow)
}

func asYear(field string) int {
	if year, err := strconv.Atoi(strings.TrimSpace(field)); err == nil && year >= 1900 && year <= 2100 {
		return year
	}
	return 0
}
