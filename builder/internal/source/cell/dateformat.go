package cell

import (
	"fmt"
	"strings"
)

// DateFormat is the user's word on how dates are spelled.
type DateFormat struct {
	// Order is DayFirst or MonthFirst, or empty where the year comes first. It
	// also settles dates that have other separators than the pattern's.
	Order   Set
	pattern string
}

var (
	letterPatterns = strings.NewReplacer("YYYY", "%Y", "YY", "%y", "MMMM", "%b", "MMM", "%b", "MM", "%m", "M", "%m", "DD", "%d", "D", "%d")
	synonyms       = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%B", "%b", "%A", "%a", "%e", "%d",
		"%-d", "%d", "%-m", "%m", "%-H", "%H", "%-I", "%H", "%I", "%H", "%Z", "%z")
)

// ParseDateFormat reads dmy, mdy, a strftime pattern, or one like DD/MM/YYYY.
func ParseDateFormat(text string) (*DateFormat, error) {
	pattern := text
	switch upper := strings.ToUpper(text); {
	case upper == "DMY":
		pattern = "%d/%m/%Y"
	case upper == "MDY":
		pattern = "%m/%d/%Y"
	case !strings.Contains(text, "%") && !strings.Contains(upper, "H"):
		pattern = letterPatterns.Replace(upper)
	}
	pattern = synonyms.Replace(pattern)
	place := map[byte]int{}
	for i := 0; i < len(pattern); i++ {
		if pattern[i] != '%' {
			continue
		}
		if i++; i == len(pattern) || !strings.Contains("YymbdaHMSfpz%", pattern[i:i+1]) {
			return nil, fmt.Errorf("--date-format %q has an unknown directive: use %%Y %%y %%m %%b %%d %%a %%H %%I %%M %%S %%f %%p and %%z", text)
		}
		place[pattern[i]] = i
	}
	year, month, day := max(place['Y'], place['y']), max(place['m'], place['b']), place['d']
	format := &DateFormat{pattern: pattern}
	switch {
	case year == 0 || month == 0 || day == 0:
		return nil, fmt.Errorf("--date-format %q needs a day, a month and a year: write it like %%d/%%m/%%Y, or as dmy or mdy", text)
	case year < min(month, day):
	case day < month:
		format.Order = DayFirst
	default:
		format.Order = MonthFirst
	}
	return format, nil
}
