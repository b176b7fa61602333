package tier

import (
	"math"
	"time"
)

// recentDays is how many of the newest days keep segments of their own.
const recentDays = 7

// Days is the days from First to Last, counted from 1970.
type Days struct{ First, Last int64 }

// Overlaps reports whether the two have a day in common.
func (d Days) Overlaps(other Days) bool { return d.First <= other.Last && other.First <= d.Last }

// Rows is some rows that stay together, and the days that they fall on.
type Rows struct {
	Days
	Count int64
}

// Recent returns the week that ends with the newest of the rows. Rows after
// tomorrow are taken for mistakes or plans, unless there are no others.
func Recent(all []Rows, today int64) Days {
	newest, furthest := int64(math.MinInt64), int64(math.MinInt64)
	for _, rows := range all {
		if furthest = max(furthest, rows.Last); rows.First <= today+1 {
			newest = max(newest, min(rows.Last, today+1))
		}
	}
	if newest == math.MinInt64 {
		newest = furthest
	}
	return Days{newest - recentDays + 1, newest}
}

// level is one length of period. Each period lies within one of every level before it.
type level struct {
	around func(day int64) Days
	// A period is one segment once the table has this many times its rows. That
	// bounds the cost of changing a day, as a share of building the table.
	dilution int64
}

var levels = []level{
	{func(int64) Days { return Days{math.MinInt64, math.MaxInt64} }, 16},
	{months(12_000), 16}, {months(1200), 16}, {months(120), 16}, {months(12), 16}, {months(3), 16}, {months(1), 16},
	{partsOfMonth(1, 16), 8},
	{partsOfMonth(1, 5, 9, 13, 16, 20, 24, 28), 1},
}

const secondsPerDay = 24 * 60 * 60

func dateOf(day int64) (year int, month time.Month, dayOfMonth int) {
	return time.Unix(day*secondsPerDay, 0).UTC().Date()
}

func dayOf(year int, month time.Month, dayOfMonth int) int64 {
	return time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func months(n int) func(int64) Days {
	return func(day int64) Days {
		year, month, _ := dateOf(day)
		month -= time.Month(((12*year+int(month)-1)%n + n) % n)
		return Days{dayOf(year, month, 1), dayOf(year, month+time.Month(n), 0)}
	}
}

// partsOfMonth cuts each month before these of its days.
func partsOfMonth(starts ...int) func(int64) Days {
	return func(day int64) Days {
		year, month, dayOfMonth := dateOf(day)
		part := Days{Last: dayOf(year, month+1, 0)}
		for _, start := range starts {
			if start > dayOfMonth {
				part.Last = dayOf(year, month, start-1)
				break
			}
			part.First = dayOf(year, month, start)
		}
		return part
	}
}

// Periods returns, for each of the rows, the longest period of the calendar around
// them that should be one segment: one with at most few rows, or one that is
// not recent and is a small part of the table. Rows that straddle such periods
// get their own days, and false.
func Periods(all []Rows, recent Days, few int64) (periods []Days, fits []bool) {
	periods, fits = make([]Days, len(all)), make([]bool, len(all))
	var total int64
	for i, rows := range all {
		periods[i], total = rows.Days, total+rows.Count
	}
	around := make([]Days, len(all))
	for _, level := range levels {
		counts := map[Days]int64{}
		for i, rows := range all {
			if around[i] = level.around(rows.First); !fits[i] && rows.Last <= around[i].Last {
				counts[around[i]] += rows.Count
			}
		}
		for i, period := range around {
			settled := !period.Overlaps(recent) && counts[period]*level.dilution <= total
			if !fits[i] && all[i].Last <= period.Last && (counts[period] <= few || settled) {
				periods[i], fits[i] = period, true
			}
		}
	}
	for i, rows := range all {
		fits[i] = fits[i] || rows.First == rows.Last
	}
	return periods, fits
}
