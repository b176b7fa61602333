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

// parseTime fails on a format it does not know, and reports whether the text has it.
func parseTime(text, format string) (t int64, ok bool, _ error) {
	c := cursor{rest: strings.TrimSpace(text)}
	var year, month, dayOfMonth, hours, minutes, seconds, offset int64 = 1900, 1, 1, 0, 0, 0, 0
	format = strings.ReplaceAll(format, "%-", "%")
	for i := 0; i < len(format); i++ {
		if format[i] != '%' || i+1 == len(format) {
			c.bad = !c.skip(format[i:i+1]) || c.bad
			continue
		}
		switch i++; format[i] {
		case 'Y':
			year = c.field("", 4)
		case 'y':
			year = 1969 + (c.field("", 2)+31)%100
		case 'm':
			month = c.field("", 2)
		case 'b', 'B':
			month = c.month(format[i] == 'b')
		case 'd':
			dayOfMonth = c.field("", 2)
		case 'H', 'I':
			hours = c.field("", 2)
		case 'p':
			afternoon := c.skip("pP")
			c.bad = !afternoon && !c.skip("aA") || !c.skip("mM") || hours > 12 || c.bad
			hours = hours%12 + 12*int64(bit(afternoon))
		case 'M':
			minutes = c.field("", 2)
		case 'S':
			seconds = c.field("", 2)
		case 'f', 'g':
			offset += c.fraction()
		case 'z':
			offset -= c.zone()
		default:
			return 0, false, fmt.Errorf("strptime does not know %q: the usual fields are %%Y, %%m, %%d, %%H, %%M and %%S", format[i-1:i+1])
		}
	}
	if c.bad || c.rest != "" || !validDate(year, month, dayOfMonth) || hours > 23 || minutes > 59 || seconds > 59 {
		return 0, false, nil
	}
	return daysOf(year, month, dayOfMonth)*day + hours*hour + minutes*minute + seconds*second + offset, true, nil
}

// month reads a month's name, or returns 0.
func (c *cursor) month(short bool) int64 {
	for month := time.January; month <= time.December; month++ {
		name := month.String()
		if short {
			name = name[:3]
		}
		if len(c.rest) >= len(name) && strings.EqualFold(c.rest[:len(name)], name) {
			c.rest = c.rest[len(name):]
			return int64(month)
		}
	}
	return 0
}
