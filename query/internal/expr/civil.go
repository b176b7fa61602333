package expr

import (
	"errors"
	"strings"
)

// Lengths of time in microseconds.
const (
	second = 1_000_000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

const (
	// maxDays keeps a date, and the start of its millennium, within the timestamps.
	maxDays = 106_000_000
	maxYear = 288_000

	// Shifting by whole cycles of 400 years makes every day positive, and starting
	// years in March puts the leap day last.
	cycleDays  = 146_097
	shiftYears = 800 * 400
	shiftDays  = 800*cycleDays + 719_468
)

var errDateRange = errors.New("a date or timestamp is out of range")

// floorDiv takes a positive divisor.
func floorDiv(x, y int64) int64 {
	negative := x >> 63
	return int64(uint64(x^negative)/uint64(y)) ^ negative
}

func floorMod(x, y int64) int64 { return x - floorDiv(x, y)*y }

// civil returns the Gregorian date of a day, without branches.
func civil(days int64) (year, month, dayOfMonth int64) {
	quarterDays := 4*uint32(days+shiftDays) + 3
	century, ofCentury := quarterDays/cycleDays, quarterDays%cycleDays|3
	years, ofYear := ofCentury/1461, ofCentury%1461/4
	fromMarch := (5*ofYear + 2) / 153
	wraps := uint32(bit(fromMarch >= 10))
	return int64(100*century+years+wraps) - shiftYears, int64(fromMarch + 3 - 12*wraps), int64(ofYear - (153*fromMarch+2)/5 + 1)
}

// daysOf is the inverse of civil. Month 13 is the next January.
func daysOf(year, month, dayOfMonth int64) int64 {
	wraps := uint32(bit(month <= 2))
	years, fromMarch := uint32(year+shiftYears)-wraps, uint32(month)+12*wraps-3
	return int64(years*1461/4-years/100+years/400+(153*fromMarch+2)/5) + dayOfMonth - 1 - shiftDays
}

func monthLength(year, month int64) int64 { return daysOf(year, month+1, 1) - daysOf(year, month, 1) }

func validDate(year, month, dayOfMonth int64) bool {
	return -maxYear <= year && year <= maxYear && 1 <= month && month <= 12 && 1 <= dayOfMonth && dayOfMonth <= monthLength(year, month)
}

func monday(days int64) int64 { return days - floorMod(days+3, 7) }

// isoWeek returns the year that a week's Thursday is in, and the week's number in it.
func isoWeek(days int64) (year, week int64) {
	thursday := monday(days) + 3
	year, _, _ = civil(thursday)
	return year, (thursday-daysOf(year, 1, 1))/7 + 1
}

// addMonths moves a timestamp, keeping its day unless the month is too short.
func addMonths(t, months int64) (moved int64, ok bool) {
	days := floorDiv(t, day)
	year, month, dayOfMonth := civil(days)
	total := year*12 + month - 1 + months
	if total < -12*maxYear || total > 12*maxYear {
		return 0, false
	}
	year, month = floorDiv(total, 12), floorMod(total, 12)+1
	return t + (daysOf(year, month, min(dayOfMonth, monthLength(year, month)))-days)*day, true
}

// cursor reads the fields of a date and remembers whether all were there.
type cursor struct {
	rest string
	bad  bool
}

func (c *cursor) skip(characters string) bool {
	found := c.rest != "" && strings.IndexByte(characters, c.rest[0]) >= 0
	if found {
		c.rest = c.rest[1:]
	}
	return found
}

func (c *cursor) atDigit() bool { return c.rest != "" && '0' <= c.rest[0] && c.rest[0] <= '9' }

// field reads up to so many digits, after one of the separators if any are given.
func (c *cursor) field(separators string, digits int) (n int64) {
	if separators != "" && !c.skip(separators) || !c.atDigit() {
		c.bad = true
	}
	for ; digits > 0 && c.atDigit(); digits-- {
		n, c.rest = 10*n+int64(c.rest[0]-'0'), c.rest[1:]
	}
	return n
}

// parseMoment reads a date and perhaps a time, which it returns in UTC as
// microseconds from the start of that date.
func parseMoment(text string) (days, clock int64, ok bool) {
	c := cursor{rest: text}
	year := c.field("", 6)
	month := c.field("-/", 2)
	dayOfMonth := c.field("-/", 2)
	if c.skip(" T") {
		c.rest = strings.TrimLeft(c.rest, " ")
		if c.atDigit() { // JDBC writes a date with only its zone
			clock = c.clock()
		}
		clock -= c.zone()
	}
	if c.bad || c.rest != "" || !validDate(year, month, dayOfMonth) {
		return 0, 0, false
	}
	return daysOf(year, month, dayOfMonth), clock, true
}

func (c *cursor) clock() int64 {
	hours, minutes, seconds, fraction := c.field("", 2), c.field(":", 2), int64(0), int64(0)
	if c.skip(":") {
		seconds = c.field("", 2)
		if c.skip(".") {
			fraction = c.fraction()
		}
	}
	clock := hours*hour + minutes*minute + seconds*second + fraction
	c.bad = c.bad || minutes > 59 || seconds > 59 || clock > day
	return clock
}

// fraction reads the digits after a second's point, as microseconds.
func (c *cursor) fraction() (microseconds int64) {
	for scale := int64(second / 10); c.atDigit(); scale /= 10 {
		microseconds += scale * c.field("", 1)
	}
	return microseconds
}

func (c *cursor) zone() (offset int64) {
	if c.skip(" "); c.rest == "" || c.rest == "Z" || c.rest == "UTC" {
		c.rest = ""
		return 0
	}
	west := c.rest[0] == '-'
	offset = c.field("+-", 2) * hour
	if c.skip(":") || c.atDigit() {
		offset += c.field("", 2) * minute
	}
	if west {
		return -offset
	}
	return offset
}
