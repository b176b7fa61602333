package textfile

import (
	"bytes"

	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

// escapesBare reports whether the escape character works outside quotes, as it does where there are none.
func (d *Delimited) escapesBare() bool { return d.escape != 0 && d.quote == 0 }

// isEscaped reports whether the byte after the given ones is escaped.
func (d *Delimited) isEscaped(before []byte) (escaped bool) {
	for at := len(before) - 1; d.escape != 0 && at >= 0 && before[at] == d.escape; at-- {
		escaped = !escaped
	}
	return escaped
}

// closingQuote returns where a quoted field ends, or -1, and whether it has quotes inside.
func (d *Delimited) closingQuote(data []byte, at int) (closing int, inner bool) {
	for {
		next := bytes.IndexByte(data[at:], d.quote)
		if next < 0 {
			return -1, inner
		}
		switch at += next; {
		case d.isEscaped(data[:at]):
			at++
		case at+1 < len(data) && data[at+1] == d.quote:
			at += 2
		default:
			return at, inner
		}
		inner = true
	}
}

// field makes a cell of data[from:to]. It is rewritten at the end of the grid's
// text if it has inner quotes or escapes.
func (d *Delimited) field(data []byte, from, to int, rewrite bool, g *Grid) cell.Span {
	span, value := cell.Span{From: uint32(from), To: uint32(to)}, data[from:to]
	if len(value) == 0 || string(value) == d.null {
		return span
	}
	span.Kind = cell.Bare
	if !rewrite {
		return span
	}
	span.From = uint32(len(g.Text))
	for at := 0; at < len(value); at++ {
		c := value[at]
		if at+1 < len(value) && c != 0 && (c == d.quote || c == d.escape) {
			if meant, ok := d.unescape(value[at+1]); ok {
				c, at = meant, at+1
			}
		}
		g.Text = append(g.Text, c)
	}
	span.To = uint32(len(g.Text))
	return span
}

// unescape returns what a byte stands for after an escape. Before any other, as in C:\dir, the escape is text.
func (d *Delimited) unescape(c byte) (meant byte, ok bool) {
	if at := bytes.IndexByte([]byte("tnr"), c); at >= 0 && d.escapesBare() {
		return "\t\n\r"[at], true
	}
	return c, c == d.quote || c == d.escape || c == d.Delimiter || c == d.newline
}

// couldBeRows reports whether each line of a row would be a whole row too, were its quotes text.
func (d *Delimited) couldBeRows(row []byte, width int) bool {
	for line := range bytes.SplitSeq(bytes.TrimRight(row, "\r\n"), []byte{d.newline}) {
		if bytes.Count(line, []byte{d.Delimiter}) != width-1 {
			return false
		}
	}
	return true
}
