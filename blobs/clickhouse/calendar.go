package clickhouse

import (
	"fmt"

	"github.com/glimpse/glimpse/blobs/column"
)

// These functions write SQL on dates as Int64 days and times as Int64
// microseconds. ClickHouse's own functions wrap before 1970 or stop at 2299.

// MicrosPerDay is the length of a day in a timestamp's units.
const MicrosPerDay = 86_400_000_000

// The years 1900 to 2299, which ClickHouse knows, are one whole Gregorian cycle.
const cycleStart, cycleDays = -25567, 146097

var unitMicros = map[string]int64{"microsecond": 1, "millisecond": 1e3, "second": 1e6, "minute": 60e6, "hour": 3600e6, "day": MicrosPerDay}

// AsNumber turns a date, a timestamp or a decimal into the int that holds it in a
// vector, and leaves other values.
func AsNumber(value string, t column.Type) string {
	if t.IsDecimal() {
		return "reinterpretAsInt64(" + value + ")"
	}
	switch t {
	case column.Date:
		return "toInt64(toInt32(toDate32(" + value + ")))" // an export holds far dates as times
	case column.Timestamp:
		return "toUnixTimestamp64Micro(" + value + ")"
	}
	return value
}

// FromNumber is the inverse of AsNumber for dates and timestamps.
func FromNumber(number string, t column.Type) string {
	switch t {
	case column.Date:
		return "(toDate32('1970-01-01') + toInt32(" + number + "))"
	case column.Timestamp:
		return "fromUnixTimestamp64Micro(" + number + ", 'UTC')"
	}
	return number
}

// FloorMod is never negative. positiveModulo is wrong for divisors past 32 bits.
func FloorMod(x string, divisor int64) string {
	return fmt.Sprintf("((%s %% toInt64(%d) + %[2]d) %% toInt64(%[2]d))", x, divisor)
}

// FloorDiv rounds down.
func FloorDiv(x string, divisor int64) string {
	return fmt.Sprintf("intDiv(%s - %s, toInt64(%d))", x, FloorMod(x, divisor), divisor)
}

// Twin returns a Date32 with the day, month and weekday of a day's number.
func Twin(days string) string {
	return FromNumber(fmt.Sprintf("%s - %d", FloorMod(fmt.Sprintf("(%s + %d)", days, -cycleStart), cycleDays), -cycleStart), column.Date)
}

// Year returns the year of a day's number.
func Year(days string) string {
	return fmt.Sprintf("(toYear(%s) + 400 * %s)", Twin(days), FloorDiv(fmt.Sprintf("(%s + %d)", days, -cycleStart), cycleDays))
}

// DaysSince counts from the first of a month in a day's year. toDayOfYear is wrong
// on the cycle's last day.
func DaysSince(days, month string) string {
	return fmt.Sprintf("(toInt32(%s) - toInt32(makeDate32(toYear(%[1]s), %s, 1)))", Twin(days), month)
}

// Truncate is date_trunc. It knows the units up to a year.
func Truncate(unit, micros string) (_ string, known bool) {
	if step := unitMicros[unit]; step != 0 {
		return fmt.Sprintf("(%s - %s)", micros, FloorMod(micros, step)), true
	}
	days := FloorDiv(micros, MicrosPerDay)
	elapsed, known := map[string]string{
		"week":    "toDayOfWeek(" + Twin(days) + ") - 1",
		"month":   "toDayOfMonth(" + Twin(days) + ") - 1",
		"quarter": DaysSince(days, "3 * toQuarter("+Twin(days)+") - 2"),
		"year":    DaysSince(days, "1"),
	}[unit]
	return fmt.Sprintf("((%s - (%s)) * %d)", days, elapsed, MicrosPerDay), known
}
