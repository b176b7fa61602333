package expr

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
)

// bindStrftime takes the format before or after the timestamp, and checks a constant one.
func bindStrftime(op Op, args []*Node) (*Node, error) {
	if temporal(args[1].Type) {
		args[0], args[1] = args[1], args[0]
	}
	if args[1].Op == Constant {
		if _, err := appendTime(nil, 0, args[1].Value.Text); err != nil {
			return nil, err
		}
	}
	return bindSignature(op, args)
}

// formatMoments spells each day once, where the format is a constant that leaves out the time.
func formatMoments(s *step) error {
	in, format, t := s.in[0], s.node.Args[1], s.text
	if format.Op != Constant || clockFields.MatchString(format.Value.Text) {
		return s.eachRow(strftime)
	}
	if s.calendar == nil {
		s.calendar = new(calendar)
	}
	for i := range s.out.Codes {
		moment := in.Ints[i&in.mask]
		today := dayOf(moment)
		entry := &s.calendar[today%uint32(len(s.calendar))]
		if entry.day != today {
			text, err := appendTime(s.work.buffer[:0], moment, format.Value.Text)
			if err != nil {
				return err
			}
			entry.day, entry.value = today, int64(t.code(s.work.built(text).Text))
		}
		s.out.Codes[i] = uint32(entry.value)
	}
	return nil
}

var clockFields = regexp.MustCompile(`%-?[HIMSfgpcXT]`)

func strftime(s *step, args []column.Value) (column.Value, error) {
	text, err := appendTime(s.work.buffer[:0], args[0].Int, args[1].Text)
	return s.work.built(text), err
}

var timeLayouts = [...]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'p': "PM", 'z': "-07",
	'c': time.DateTime, 'x': time.DateOnly, 'X': time.TimeOnly, 'T': time.TimeOnly,
}

func appendTime(out []byte, t int64, format string) ([]byte, error) {
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			out = append(out, format[i])
			continue
		}
		start, padded := i, true
		if i++; i < len(format) && format[i] == '-' {
			i, padded = i+1, false
		}
		if i == len(format) {
			return nil, fmt.Errorf("strftime: the format ends in %q: write %%%% for a percent sign", format[start:])
		}
		n, width := timeField(t, format[i])
		switch c := format[i]; {
		case width > 0:
			for limit := int64(10); padded && width > 1 && n >= 0; limit, width = limit*10, width-1 {
				if n < limit {
					out = append(out, '0')
				}
			}
			out = strconv.AppendInt(out, n, 10)
		case c == '%':
			out = append(out, '%')
		case int(c) < len(timeLayouts) && timeLayouts[c] != "":
			out = time.UnixMicro(t).UTC().AppendFormat(out, timeLayouts[c])
		default:
			return nil, fmt.Errorf("strftime does not know %q: the usual fields are %%Y, %%m, %%d, %%H, %%M and %%S", format[start:i+1])
		}
	}
	return out, nil
}

var timeParts = [...]struct {
	part  string
	width int
}{
	'Y': {"year", 4}, 'G': {"isoyear", 4}, 'm': {"month", 2}, 'd': {"day", 2}, 'j': {"doy", 3}, 'V': {"week", 2},
	'w': {"dow", 1}, 'u': {"isodow", 1}, 'H': {"hour", 2}, 'M': {"minute", 2}, 'S': {"second", 2},
}

// timeField returns a numeric field and its width, which is 0 if the letter names none.
func timeField(t int64, letter byte) (n int64, width int) {
	switch letter {
	case 'y':
		return floorMod(yearOf(t), 100), 2
	case 'I':
		return (floorMod(t, day)/hour+11)%12 + 1, 2
	case 'f':
		return floorMod(t, second), 6
	case 'g':
		return floorMod(t, second) / 1000, 3
	case 'U':
		return (dateParts["doy"].of(t) + 6 - dateParts["dow"].of(t)) / 7, 2
	case 'W':
		return (dateParts["doy"].of(t) + 7 - dateParts["isodow"].of(t)) / 7, 2
	}
	if int(letter) >= len(timeParts) || timeParts[letter].width == 0 {
		return 0, 0
	}
	return dateParts[timeParts[letter].part].of(t), timeParts[letter].width
}
