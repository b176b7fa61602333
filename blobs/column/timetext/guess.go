package timetext

// Order says which comes first in a date such as 01/02/2024.
type Order uint8

// With UnknownOrder, such a date is read only if the order does not matter.
const (
	UnknownOrder Order = iota
	DayFirst
	MonthFirst
)

// Guess reads a cell of a file: by a format if one is given and fits, and else as
// 2024-01-31, 31/01/2024, 31 Jan 2024, Jan 31, 2024 and the like. A time may follow.
func Guess(text, format string, order Order) (Moment, bool) {
	if format != "" {
		r := reader{rest: text}
		read, _ := r.format(format, true)
		if m, ok := r.moment(read && (r.timed || r.timeOfDay())); ok {
			return m, true
		}
	}
	r := reader{rest: text}
	return r.moment(r.date(order) && r.timeOfDay())
}

func (r *reader) date(order Order) bool {
	if from := r.rest; isLetter(r.peek()) && (r.name(weekdays) == 0 || !r.skip(", ")) {
		r.rest = from
	}
	if isLetter(r.peek()) {
		return r.monthName() && r.skip(" .-/") && r.ordinalDay() && r.skip(", -/") && r.anyYear()
	}
	start := r.rest
	width := r.field(&r.year, 4)
	separator := r.peek()
	isSeparator := separator == '-' || separator == '/' || separator == '.'
	if width == 4 {
		return isSeparator && r.take(separator) && (r.field(&r.month, 2) > 0 || r.monthName()) && r.take(separator) && r.field(&r.day, 2) > 0
	}
	if r.rest = start; r.ordinalDay() && r.skip(" .-/") && isLetter(r.peek()) {
		return r.monthName() && r.skip(", .-/") && r.anyYear()
	}
	r.rest = start
	if r.field(&r.day, 2) == 0 || !isSeparator || !r.take(separator) || r.field(&r.month, 2) == 0 || !r.take(separator) || !r.anyYear() {
		return false
	}
	// With a short year, 1.2.10 is more likely a version and 12-01-15 could start with the year.
	if r.shortYear && (separator == '-' || separator == '.' && len(start)-len(r.rest) != len("31.01.24")) {
		return false
	}
	if order == MonthFirst {
		r.day, r.month = r.month, r.day
	}
	return r.day == r.month || order != UnknownOrder
}

func (r *reader) ordinalDay() bool {
	r.field(&r.day, 2)
	r.takeAny("st", "nd", "rd", "th")
	return r.day > 0
}

// anyYear reads four digits or two.
func (r *reader) anyYear() bool {
	width := r.field(&r.year, 4)
	if width == 2 {
		r.shorten()
	}
	return width == 2 || width == 4
}

// timeOfDay reads what may follow a date: a time and a zone.
func (r *reader) timeOfDay() bool {
	if r.rest == "" {
		return true
	}
	if !r.take(' ') && !r.take('T') && !r.takeAny(", ", "t", ":") { // a colon in a web server's log
		return false
	}
	if r.take(' '); !r.clock(2) {
		return false
	}
	if r.rest == "" {
		return true
	}
	r.takeAny(" ", "\u202f", "\u00a0")
	if next := r.peek() | 0x20; next == 'a' || next == 'p' {
		if !r.halfOfDay() {
			return false
		}
		r.take(' ')
	}
	return r.rest == "" || r.zone()
}
