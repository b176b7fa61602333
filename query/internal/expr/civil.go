package expr

import "errors"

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
