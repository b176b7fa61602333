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

// parse reads a value by the pattern. A time may follow a pattern without one.
func (f *DateFormat) parse(m *moment, value []byte) bool {
	s := scanner{text: value}
	for i := 0; i < len(f.pattern); i++ {
		if f.pattern[i] == '%' {
			if i++; !m.scanDirective(&s, f.pattern[i]) {
				return false
			}
		} else if !s.take(f.pattern[i]) {
			return false
		}
	}
	return s.done() || !m.timed && m.scanRest(&s)
}

func (m *moment) scanDirective(s *scanner, directive byte) bool {
	var width int
	switch directive {
	case 'Y':
		m.year, width = s.number(4)
		return width == 4
	case 'y':
		m.year, width = s.number(2)
		m.year, m.shortYear = fullYear(m.year), true
		return width == 2
	case 'm':
		m.month, width = s.number(2)
	case 'd':
		m.day, width = s.number(2)
	case 'H':
		m.hour, width = s.number(2)
		m.timed = true
	case 'M':
		m.minute, width = s.number(2)
	case 'S':
		m.second, width = s.number(2)
	case 'b':
		return m.scanMonthName(s)
	case 'a':
		return nameIndex(s.run(isLetter), weekdays) > 0
	case 'f':
		return m.scanFraction(s)
	case 'p':
		return m.scanHalfOfDay(s)
	case 'z':
		return m.scanZone(s)
	default:
		return s.take(directive)
	}
	return width > 0
}
