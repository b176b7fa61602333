package expr

import (
	"fmt"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
)

func strptime(s *step, args []column.Value) (column.Value, error) {
	t, ok, err := parseTime(args[0].Text, args[1].Text)
	if err == nil && !ok && s.node.Op == "strptime" {
		err = fmt.Errorf("%.60q does not have the format %.60q: try_strptime gives NULL for such values", args[0].Text, args[1].Text)
	}
	return column.Value{Type: column.Timestamp, Int: t, Null: !ok}, err
}

// timeFields is a date and time as a format reads them.
type timeFields struct {
	year, month, day, dayOfYear int64
	hours, minutes, seconds     int64
	offset                      int64 // the fraction of a second, less the zone's offset
}

// parseTime fails on a format it does not know, and reports whether the text has it.
func parseTime(text, format string) (t int64, ok bool, _ error) {
	c, f := cursor{rest: strings.TrimSpace(text)}, timeFields{year: 1900, month: 1, day: 1}
	if err := c.format(&f, strings.TrimSpace(format)); err != nil {
		return 0, false, err
	}
	days := daysOf(f.year, f.month, f.day)
	if f.dayOfYear > 0 {
		days = daysOf(f.year, 1, f.dayOfYear)
	}
	if c.bad || c.rest != "" || !validDate(f.year, f.month, f.day) || days >= daysOf(f.year+1, 1, 1) || f.hours > 23 || f.minutes > 59 || f.seconds > 59 {
		return 0, false, nil
	}
	return days*day + f.hours*hour + f.minutes*minute + f.seconds*second + f.offset, true, nil
}

var compoundFormats = map[byte]string{'F': "%Y-%m-%d", 'x': "%Y-%m-%d", 'T': "%H:%M:%S", 'X': "%H:%M:%S", 'c': "%Y-%m-%d %H:%M:%S"}

func (c *cursor) format(f *timeFields, format string) error {
	for format != "" {
		switch format[0] {
		case '%':
			var d directive
			if d, format = cutDirective(format); !c.directive(f, d) {
				return d.unknownTo("strptime")
			}
		case ' ':
			c.bad = !c.skip(" ") || c.bad
			c.rest, format = strings.TrimLeft(c.rest, " "), strings.TrimLeft(format, " ")
		default:
			c.bad, format = !c.skip(format[:1]) || c.bad, format[1:]
		}
	}
	return nil
}

func (c *cursor) directive(f *timeFields, d directive) (known bool) {
	switch d.letter {
	case 'Y':
		f.year = c.field("", 4)
	case 'y':
		f.year = 1969 + (c.field("", 2)+31)%100
	case 'm':
		f.month = c.field("", 2)
	case 'b', 'h', 'B':
		f.month = c.name(d.letter != 'B', 12, func(n int) string { return time.Month(n).String() })
	case 'a', 'A':
		c.name(d.letter == 'a', 7, func(n int) string { return time.Weekday(n - 1).String() })
	case 'd':
		f.day = c.field("", 2)
	case 'j':
		f.dayOfYear = c.field("", 3)
		c.bad = c.bad || f.dayOfYear == 0
	case 'H', 'I':
		f.hours = c.field("", 2)
	case 'p':
		afternoon := c.skip("pP")
		c.bad = !afternoon && !c.skip("aA") || !c.skip("mM") || f.hours > 12 || c.bad
		f.hours = f.hours%12 + 12*int64(bit(afternoon))
	case 'M':
		f.minutes = c.field("", 2)
	case 'S':
		f.seconds = c.field("", 2)
	case 'f', 'g':
		f.offset += c.fraction()
	case 'z':
		f.offset -= c.zone()
	case '%':
		c.bad = !c.skip("%") || c.bad
	default:
		return compoundFormats[d.letter] != "" && c.format(f, compoundFormats[d.letter]) == nil
	}
	return true
}

// name reads one of so many names, or its first three letters, and returns its number from 1.
func (c *cursor) name(short bool, count int, names func(int) string) int64 {
	for n := 1; n <= count; n++ {
		name := names(n)
		if short {
			name = name[:3]
		}
		if len(c.rest) >= len(name) && strings.EqualFold(c.rest[:len(name)], name) {
			c.rest = c.rest[len(name):]
			return int64(n)
		}
	}
	c.bad = true
	return 1
}
