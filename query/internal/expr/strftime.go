package expr

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/column/timetext"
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
	if format.Op != Constant || usesClock(format.Value.Text) {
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

// usesClock reports whether a format may tell two times of one day apart.
func usesClock(format string) bool {
	for rest := format; strings.Contains(rest, "%"); {
		var d directive
		if d, rest = cutDirective(rest[strings.Index(rest, "%"):]); strings.IndexByte("HIMSfgpcXT", d.letter) >= 0 {
			return true
		}
	}
	return false
}

func strftime(s *step, args []column.Value) (column.Value, error) {
	text, err := appendTime(s.work.buffer[:0], args[0].Int, args[1].Text)
	return s.work.built(text), err
}

func strptime(s *step, args []column.Value) (column.Value, error) {
	m, ok, err := timetext.ParseFormat(args[0].Text, args[1].Text)
	if err == nil && !ok && s.node.Op == "strptime" {
		err = fmt.Errorf("%.60q does not have the format %.60q: try_strptime gives NULL for such values", args[0].Text, args[1].Text)
	}
	return column.Value{Type: column.Timestamp, Int: m.Microseconds(), Null: !ok}, err
}

// directive is a percent sign, its flags and a letter, which is 0 if the format ends before it.
type directive struct {
	text   string
	letter byte
}

// The flags of a directive: - drops a number's leading zeros, ^ and # put a word in upper
// and lower case, _ pads it to the longest of its kind, and : gives an offset its minutes.
const formatFlags = "-^#_:"

func (d directive) has(flag byte) bool { return strings.IndexByte(d.text, flag) >= 0 }

// cutDirective reads the directive that a format starts with.
func cutDirective(format string) (d directive, rest string) {
	if rest = strings.TrimLeft(format[1:], formatFlags); rest != "" {
		d.letter, rest = rest[0], rest[1:]
	}
	d.text = format[:len(format)-len(rest)]
	return d, rest
}

var timeLayouts = [256]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'p': "PM", 'z': "-07", 'Z': "MST", '%': "%",
	'c': time.DateTime, 'x': time.DateOnly, 'F': time.DateOnly, 'X': time.TimeOnly, 'T': time.TimeOnly,
}

func appendTime(out []byte, t int64, format string) ([]byte, error) {
	for format != "" {
		if format[0] != '%' {
			out, format = append(out, format[0]), format[1:]
			continue
		}
		var d directive
		d, format = cutDirective(format)
		switch n, width := timeField(t, d.letter); {
		case width > 0:
			for limit := int64(10); !d.has('-') && width > 1 && n >= 0; limit, width = limit*10, width-1 {
				if n < limit {
					out = append(out, '0')
				}
			}
			out = strconv.AppendInt(out, n, 10)
		case timeLayouts[d.letter] != "":
			out = d.appendWord(out, t)
		case d.letter == 0:
			return nil, fmt.Errorf("strftime: the format ends in %.20q: write %%%% for a percent sign", d.text)
		default:
			return nil, fmt.Errorf("strftime does not know %.20q: the usual fields are %%Y, %%m, %%d, %%H, %%M and %%S", d.text)
		}
	}
	return out, nil
}

func (d directive) appendWord(out []byte, t int64) []byte {
	start := len(out)
	out = time.UnixMicro(t).UTC().AppendFormat(out, timeLayouts[d.letter])
	switch {
	case d.has('^'):
		out = append(out[:start], bytes.ToUpper(out[start:])...)
	case d.has('#'):
		out = append(out[:start], bytes.ToLower(out[start:])...)
	case d.has(':'):
		out = append(out, ":00"...)
	}
	for d.has('_') && len(out)-start < len("September") {
		out = append(out, ' ')
	}
	return out
}

var timeParts = [...]struct {
	part  string
	width int
}{
	'Y': {"year", 4}, 'G': {"isoyear", 4}, 'm': {"month", 2}, 'd': {"day", 2}, 'j': {"doy", 3}, 'V': {"week", 2}, 'q': {"quarter", 1},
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
