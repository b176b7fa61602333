// Package timetext reads dates and times from text, for the cells of files and for
// SQL alike. It knows nothing of either, and of time zones only their offsets.
//
// It is exported only because several parts of glimpse share it, and may change in any release.
package timetext

import (
	"strings"
	"time"
)

const second = 1_000_000

// Moment is a date, and perhaps a time.
type Moment struct {
	Days int64 // since 1970-01-01, of the date as it is written
	// Clock counts microseconds from the start of that date in UTC. An offset can
	// take it outside the day.
	Clock int64

	Timed     bool // the text has a time of day
	Midnight  bool // all of the time and its offset is 0
	Cut       bool // digits below the microsecond were dropped
	ShortYear bool // the year has two digits, and is taken to be from 1969 to 2068
}

// Microseconds returns the timestamp.
func (m Moment) Microseconds() int64 { return m.Days*86400*second + m.Clock }

// reader consumes text from the left, and keeps the fields that it has read.
type reader struct {
	rest string

	year, month, day, dayOfYear  int
	hour, minute, second, micros int
	offset                       int // seconds east of UTC
	timed, cut, shortYear        bool
}

// Parse reads a date as 2024-01-31 or 2024/1/31, and perhaps a time and an offset, as a SQL cast does.
func Parse(text string) (Moment, bool) {
	r := reader{rest: text}
	ok := r.field(&r.year, 6) > 0 && r.takeOneOf("-/") && r.field(&r.month, 2) > 0 && r.takeOneOf("-/") && r.field(&r.day, 2) > 0
	if ok && r.takeOneOf(" T") {
		if r.skip(" "); isDigit(r.peek()) { // JDBC writes a date with only its offset
			ok = r.clock(1)
		}
		r.skip(" ")
		ok = ok && (r.rest == "" || r.zone())
	}
	endOfDay := r.hour == 24 && r.minute|r.second|r.micros == 0
	if endOfDay {
		r.hour, r.offset = 0, r.offset-86400
	}
	return r.moment(ok)
}

// moment checks the fields of a text that has been read to its end.
func (r *reader) moment(read bool) (Moment, bool) {
	if !read || r.rest != "" || r.month < 1 || r.month > 12 || r.day < 1 || r.hour > 23 || r.minute > 59 || r.second > 59 {
		return Moment{}, false
	}
	date := time.Date(r.year, time.Month(r.month), r.day, 0, 0, 0, 0, time.UTC)
	valid := r.day <= 28 || date.Day() == r.day
	if r.dayOfYear > 0 {
		date = time.Date(r.year, time.January, r.dayOfYear, 0, 0, 0, 0, time.UTC)
		valid = date.Year() == r.year
	}
	return Moment{
		Days: date.Unix() / 86400, Clock: int64(r.hour*3600+r.minute*60+r.second-r.offset)*second + int64(r.micros),
		Timed: r.timed, Midnight: r.hour|r.minute|r.second|r.micros|r.offset == 0, Cut: r.cut, ShortYear: r.shortYear,
	}, valid
}

// clock reads hours and minutes, and perhaps seconds. The last two have at least so many
// digits; where one will do, so will a point with nothing after it.
func (r *reader) clock(digits int) bool {
	if r.timed = true; r.field(&r.hour, 2) == 0 || !r.take(':') || r.field(&r.minute, 2) < digits {
		return false
	}
	return !r.take(':') || r.field(&r.second, 2) >= digits && (!r.takeOneOf(".,") || r.fraction() || digits == 1)
}

// fraction reads the digits after a second's point.
func (r *reader) fraction() bool {
	width := r.field(&r.micros, 6)
	for range 6 - width {
		r.micros *= 10
	}
	for ; isDigit(r.peek()); r.rest = r.rest[1:] {
		r.cut = r.cut || r.rest[0] != '0'
	}
	return width > 0
}

func (r *reader) halfOfDay() bool {
	afternoon := r.takeOneOf("pP")
	if r.hour > 12 || !afternoon && !r.takeOneOf("aA") || !r.takeOneOf("mM") {
		return false
	}
	if r.hour %= 12; afternoon {
		r.hour += 12
	}
	return true
}

// zone reads Z, UTC or an offset. Other names, such as CST, are not unique.
func (r *reader) zone() bool {
	named := r.takeAny("Z", "z", "UTC", "GMT")
	sign := 1
	if r.take('-') {
		sign = -1
	} else if !r.take('+') {
		return named
	}
	var hours, minutes int
	width, colon := r.field(&hours, 2), r.take(':')
	minuteWidth := r.field(&minutes, 2)
	r.offset = sign * (hours*3600 + minutes*60)
	r.takeAny(" UTC")
	return width > 0 && hours < 24 && minutes < 60 && (minuteWidth == 2 || minuteWidth == 0 && !colon)
}

// shorten takes the year to have two digits, as POSIX does.
func (r *reader) shorten() { r.year, r.shortYear = 1969+(r.year+31)%100, true }

var (
	months   = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// name reads one of some names, or three or more of its first letters, and returns its place from 1, or 0.
func (r *reader) name(names []string) int {
	for i, name := range names {
		n := 0
		for n < min(len(name), len(r.rest)) && r.rest[n]|0x20 == name[n] {
			n++
		}
		if n >= 3 {
			r.rest = r.rest[n:]
			return i + 1
		}
	}
	return 0
}

func (r *reader) monthName() bool {
	r.month = r.name(months)
	return r.month > 0
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// peek returns the next byte, or 0 at the end.
func (r *reader) peek() byte {
	if r.rest == "" {
		return 0
	}
	return r.rest[0]
}

func (r *reader) take(c byte) bool {
	found := r.rest != "" && r.rest[0] == c
	if found {
		r.rest = r.rest[1:]
	}
	return found
}

func (r *reader) takeOneOf(set string) bool {
	for i := range len(set) {
		if r.take(set[i]) {
			return true
		}
	}
	return false
}

// takeAny consumes the first of the prefixes that comes next.
func (r *reader) takeAny(prefixes ...string) (found bool) {
	for i := 0; !found && i < len(prefixes); i++ {
		r.rest, found = strings.CutPrefix(r.rest, prefixes[i])
	}
	return found
}

// skip consumes a run of the given bytes and reports whether there was one.
func (r *reader) skip(set string) bool {
	before := len(r.rest)
	r.rest = strings.TrimLeft(r.rest, set)
	return len(r.rest) < before
}

// field reads a number of up to so many digits, and returns how many it has.
func (r *reader) field(value *int, most int) (digits int) {
	n, rest := 0, r.rest
	for ; digits < most && digits < len(rest) && isDigit(rest[digits]); digits++ {
		n = 10*n + int(rest[digits]-'0')
	}
	*value, r.rest = n, rest[digits:]
	return digits
}
