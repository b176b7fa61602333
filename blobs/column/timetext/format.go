package timetext

import (
	"fmt"
	"strings"
)

// ParseFormat reads text by a format such as %d/%m/%Y, as SQL's strptime does.
// Fields that the format lacks are those of 1900-01-01 00:00:00. A directive
// that it does not know is an error, whatever the text.
func ParseFormat(text, format string) (_ Moment, ok bool, _ error) {
	r := reader{rest: strings.TrimSpace(text), year: 1900, month: 1, day: 1}
	read, err := r.format(strings.TrimSpace(format), false)
	m, ok := r.moment(read)
	return m, ok, err
}

var compounds = map[byte]string{'F': "%Y-%m-%d", 'x': "%Y-%m-%d", 'T': "%H:%M:%S", 'X': "%H:%M:%S", 'c': "%Y-%m-%d %H:%M:%S"}

// format reads by a format. With wholeYears, %Y takes four digits and %y two, and no fewer.
func (r *reader) format(format string, wholeYears bool) (ok bool, _ error) {
	for ok = true; format != ""; {
		var read bool
		switch c := format[0]; {
		case c == ' ':
			read, format = r.skip(" "), strings.TrimLeft(format, " ")
		case c != '%' || len(format) == 1:
			read, format = r.take(c), format[1:]
		default:
			// Flags say how to write a field, which is read alike.
			at := len(format) - max(1, len(strings.TrimLeft(format[1:], "-^#_:")))
			var known bool
			if read, known = r.directive(format[at], wholeYears); !known {
				return false, fmt.Errorf("the format has the unknown field %.20q: the usual ones are %%Y, %%m, %%d, %%H, %%M and %%S", format[:at+1])
			}
			format = format[at+1:]
		}
		ok = ok && read
	}
	return ok, nil
}

func (r *reader) directive(letter byte, wholeYears bool) (read, known bool) {
	switch letter {
	case 'Y':
		digits := r.field(&r.year, 4)
		read = digits == 4 || digits > 0 && !wholeYears
	case 'y':
		digits := r.field(&r.year, 2)
		read = digits == 2 || digits > 0 && !wholeYears
		r.shorten()
	case 'm':
		read = r.field(&r.month, 2) > 0
	case 'b', 'h', 'B':
		read = r.monthName()
	case 'd', 'e':
		read = r.field(&r.day, 2) > 0
	case 'j':
		read = r.field(&r.dayOfYear, 3) > 0 && r.dayOfYear > 0
	case 'a', 'A':
		read = r.name(weekdays) > 0
	case 'H', 'I':
		read, r.timed = r.field(&r.hour, 2) > 0, true
	case 'p':
		read = r.halfOfDay()
	case 'M':
		read = r.field(&r.minute, 2) > 0
	case 'S':
		read = r.field(&r.second, 2) > 0
	case 'f', 'g':
		read = r.fraction()
	case 'z', 'Z':
		r.skip(" ")
		read = r.rest == "" || r.zone()
	case '%':
		read = r.take('%')
	default:
		read, _ = r.format(compounds[letter], wholeYears)
		return read, compounds[letter] != ""
	}
	return read, true
}
