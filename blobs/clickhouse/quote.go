package clickhouse

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/glimpse/glimpse/blobs/column"
)

// QuoteName spells a column, or a database and a table, for a statement.
func QuoteName(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = quote(part, '`')
	}
	return strings.Join(quoted, ".")
}

// QuoteText spells a string for a statement.
func QuoteText(text string) string { return quote(text, '\'') }

// quote also escapes what does not print, since statements are shown to people.
func quote(text string, mark rune) string {
	var b strings.Builder
	b.WriteRune(mark)
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == mark || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r == utf8.RuneError || !unicode.IsPrint(r):
			for _, c := range []byte(text[:size]) {
				fmt.Fprintf(&b, `\x%02X`, c)
			}
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	b.WriteRune(mark)
	return b.String()
}

// Literal spells a value exactly, as a constant of the type that TypeName gives.
func Literal(v column.Value) string {
	switch {
	case v.Null:
		return "CAST(NULL AS Nullable(" + TypeName(v.Type) + "))"
	case v.Type == column.Bool:
		return v.String()
	case v.Type == column.String:
		return QuoteText(v.Text)
	case v.Type.IsDecimal():
		return fmt.Sprintf("toDecimal128('%s', %d)", v, v.Type.Scale())
	case v.Type != column.Float:
		return FromNumber(fmt.Sprintf("toInt64(%d)", v.Int), v.Type)
	case math.IsNaN(v.Float) || math.IsInf(v.Float, 0):
		return v.String()
	}
	return strconv.FormatFloat(v.Float, 'e', -1, 64)
}
