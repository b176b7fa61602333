package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query"
)

const (
	exactDigits = 6
	// An interval whose sides differ by more than this factor is not shown as ±.
	lopsided = 1.25
	// Outside these magnitudes, plain digits are harder to read than an exponent.
	hugeNumber, tinyNumber = 1e18, 1e-7
)

// spell returns a cell's value and, for an estimate, its interval. Rounding only
// ever widens the interval.
func spell(cell query.Cell, aggregate, grouped bool) (value, interval string) {
	v := cell.Value
	switch {
	case cell.Digits != "":
		return group(cell.Digits, grouped), ""
	case estimated(cell) && v.Type.Numeric() && !v.Null && finite(v.Number()):
		return spellEstimate(cell, grouped)
	case estimated(cell) && v.Null && !finite(cell.Low) && !finite(cell.High):
		return "?", ""
	case estimated(cell) && (v.Type == column.String || v.Type == column.Bool):
		return v.String(), "(estimate)"
	case estimated(cell):
		low, high := Ends(cell)
		return v.String(), "[" + orUnknown(low) + ", " + orUnknown(high) + "]"
	case v.Null || !aggregate || !v.Type.Numeric() || !finite(v.Number()):
		return v.String(), ""
	case v.Type == column.Int:
		return group(v.String(), grouped), ""
	}
	return group(brief(v.Float), grouped), ""
}

func spellEstimate(cell query.Cell, grouped bool) (value, interval string) {
	x := cell.Value.Number()
	below, above := x-cell.Low, cell.High-x
	closed := finite(below) && finite(above)
	even := closed && max(below, above) <= lopsided*min(below, above)

	// The last digit shown is the second of the nearer end's distance.
	scale := math.Inf(1)
	for _, side := range []float64{below, above} {
		if side > 0 {
			scale = min(scale, side)
		}
	}
	if closed {
		scale = max(scale, below/100, above/100)
	} else if x != 0 {
		scale = min(scale, math.Abs(x)/10)
	}
	if !finite(scale) {
		scale = max(math.Abs(x), 1) / 1e4
	}
	if x != 0 {
		scale = max(min(scale, 10*math.Abs(x)), math.Abs(x)*1e-13) // a float has no more digits
	}
	place := int(math.Floor(math.Log10(scale))) - 1
	if cell.Value.Type == column.Int {
		place = max(place, 0)
	}
	unit := math.Pow10(max(place, -300))
	// The nudge keeps 0.3/0.1 from rounding outward to 4.
	up := func(y float64) float64 { return math.Ceil(y/unit-1e-9) * unit }
	text := func(y float64) string {
		if !finite(y) {
			return "?"
		}
		return group(fixed(y, place), grouped)
	}
	shown := math.Round(x/unit) * unit
	if even {
		return text(shown), "± " + text(up(max(shown-cell.Low, cell.High-shown)))
	}
	return text(shown), "[" + text(-up(-cell.Low)) + ", " + text(up(cell.High)) + "]"
}

// fixed spells x down to the digit worth 10^place.
func fixed(x float64, place int) string {
	size := math.Abs(x)
	if size == 0 {
		return strconv.FormatFloat(0, 'f', min(max(0, -place), exactDigits), 64)
	}
	if size >= hugeNumber || size < tinyNumber {
		return strconv.FormatFloat(x, 'e', min(max(0, int(math.Floor(math.Log10(size)))-place), 16), 64)
	}
	return strconv.FormatFloat(x, 'f', max(0, -place), 64)
}

// brief spells an exact aggregate: six digits, and hundredths however large it is.
func brief(x float64) string {
	size := math.Abs(x)
	if size == 0 {
		return "0"
	}
	if size >= hugeNumber || size < tinyNumber {
		return strconv.FormatFloat(x, 'g', exactDigits, 64)
	}
	text := fixed(x, min(-2, int(math.Floor(math.Log10(size)))+1-exactDigits))
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// group puts thousands separators into a decimal number.
func group(number string, wanted bool) string {
	if !wanted {
		return number
	}
	first := len(number) - len(strings.TrimPrefix(number, "-"))
	for at := wholeDigits(number) - 3; at > first; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

// wholeDigits returns the length of a number's part before the point or exponent.
func wholeDigits(number string) int {
	if at := strings.IndexAny(number, ".e"); at >= 0 {
		return at
	}
	return len(number)
}

// Ends returns the ends of a cell's interval as values, NULL where they are unknown.
func Ends(cell query.Cell) (low, high column.Value) {
	return bound(cell, cell.Low, math.Floor), bound(cell, cell.High, math.Ceil)
}

func bound(cell query.Cell, end float64, outward func(float64) float64) column.Value {
	switch t := cell.Value.Type; {
	case !finite(end) || t == column.String || t == column.Bool:
		return column.Value{Type: t, Null: true}
	case t == column.Date || t == column.Timestamp:
		return column.Value{Type: t, Int: int64(outward(end))}
	}
	return column.Value{Type: column.Float, Float: end}
}

func orUnknown(v column.Value) string {
	switch {
	case v.Null:
		return "?"
	case v.Type == column.Float:
		return brief(v.Float)
	}
	return v.String()
}

func estimated(cell query.Cell) bool { return cell.Status == query.Met || cell.Status == query.Unmet }

func finite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }

// Count spells a number of things: "1 row", "1,234 rows".
func Count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(n) + " " + many
}

// Bytes spells a size.
func Bytes(n int64) string { return humanize.Bytes(uint64(n)) }

// Percent spells a share with two or three digits, never as all or nothing unless it is.
func Percent(share float64) string {
	switch percent := 100 * share; {
	case percent > 0 && percent < 1:
		return fixed(percent, int(math.Floor(math.Log10(percent)))-1) + "%"
	case percent > 99.9 && percent < 100:
		return "99.9%"
	default:
		return strings.TrimSuffix(fixed(percent, -1), ".0") + "%"
	}
}

// Duration spells a time with two or three digits.
func Duration(d time.Duration) string {
	switch ms := Milliseconds(d); {
	case ms < 1:
		return fmt.Sprintf("%.2f ms", ms)
	case ms < 100:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// Milliseconds returns a time as JSON has it.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Times spells a factor, such as a speed-up.
func Times(factor float64) string {
	if factor < 10 {
		return fmt.Sprintf("%.1f×", factor)
	}
	return humanize.Comma(int64(factor)) + "×"
}
