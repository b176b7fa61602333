package sql

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

func scanQuoted(text string, start int, kind tokenKind) token {
	mark := text[start : start+1]
	for end, doubled := start+1, false; ; end, doubled = end+1, true {
		length := strings.Index(text[end:], mark)
		if length < 0 {
			return bad(start, len(text), "this quote is never closed: add "+mark)
		}
		end += length + 1
		if strings.HasPrefix(text[end:], mark) {
			continue
		}
		content := text[start+1 : end-1]
		if doubled {
			content = strings.ReplaceAll(content, mark+mark, mark)
		}
		if content == "" && kind == quotedToken {
			return bad(start, end, "a name cannot be empty: an empty string is written ''")
		}
		return token{Span: Span{start, end}, kind: kind, text: content}
	}
}

// dollarQuote returns the $$ or $tag$ at a position, or "".
func dollarQuote(text string, at int) string {
	if end := wordEnd(text, at+1); strings.HasPrefix(text[end:], "$") {
		return text[at : end+1]
	}
	return ""
}

func scanDollarQuoted(text string, start int) token {
	mark := dollarQuote(text, start)
	content, rest, closed := strings.Cut(text[start+len(mark):], mark)
	if !closed {
		return bad(start, len(text), "this quote is never closed: add "+quoteClipped(mark))
	}
	return token{Span: Span{start, len(text) - len(rest)}, kind: stringToken, text: content}
}

// scanEscaped reads E'…', in which a backslash starts an escape.
func scanEscaped(text string, start int) token {
	var content []byte
	for rest := text[start+2:]; rest != ""; {
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			content, rest = appendEscape(content, rest[1:])
		case strings.HasPrefix(rest, "''"):
			content, rest = append(content, '\''), rest[2:]
		case rest[0] != '\'':
			content, rest = append(content, rest[0]), rest[1:]
		case !utf8.Valid(content):
			return bad(start, len(text)-len(rest)+1, "the escapes of this string do not make UTF-8 text")
		default:
			return token{Span: Span{start, len(text) - len(rest) + 1}, kind: stringToken, text: string(content)}
		}
	}
	return bad(start, len(text), "this quote is never closed: add '")
}

// appendEscape reads what follows a backslash. A faulty \u adds a byte that is not UTF-8.
func appendEscape(out []byte, text string) (_ []byte, rest string) {
	if i := strings.IndexByte("bfnrt", text[0]); i >= 0 {
		return append(out, "\b\f\n\r\t"[i]), text[1:]
	}
	if n, rest := cutDigits(text, 8, 3); rest != text {
		return append(out, byte(n)), rest
	}
	if n, rest := cutDigits(text[1:], 16, 2); text[0] == 'x' && rest != text[1:] {
		return append(out, byte(n)), rest
	}
	if text[0]|0x20 != 'u' {
		return append(out, text[0]), text[1:]
	}
	width := 4
	if text[0] == 'U' {
		width = 8
	}
	r, rest := cutDigits(text[1:], 16, width)
	whole := len(text)-len(rest) == 1+width
	if second, paired := strings.CutPrefix(rest, `\u`); paired && utf16.IsSurrogate(r) {
		var low rune
		low, rest = cutDigits(second, 16, 4)
		r = utf16.DecodeRune(r, low)
	}
	if !whole || !utf8.ValidRune(r) {
		return append(out, 0xff), rest
	}
	return utf8.AppendRune(out, r), rest
}

// cutDigits reads up to so many digits of a base.
func cutDigits(text string, base, most int) (n rune, rest string) {
	for ; most > 0 && text != ""; most, text = most-1, text[1:] {
		digit, err := strconv.ParseUint(text[:1], base, 8)
		if err != nil {
			break
		}
		n = n*rune(base) + rune(digit)
	}
	return n, text
}
