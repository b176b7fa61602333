package cell

import (
	"bytes"
	"math"
	"net/netip"
	"strconv"
	"unicode"

	"golang.org/x/text/width"

	"github.com/glimpse/glimpse/blobs/column"
)

const (
	exactDigits = 15 // every integer this long is a float64
	phoneDigits = 8  // a plus sign before this many digits is a telephone number
)

// plainInt is the fast path: an optional minus and up to 18 digits, not padded.
func plainInt(value []byte) (int64, bool) {
	negative := len(value) > 0 && value[0] == '-'
	if negative {
		value = value[1:]
	}
	if len(value) == 0 || len(value) > 18 || value[0] == '0' && len(value) > 1 {
		return 0, false
	}
	var n int64
	for _, c := range value {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if negative {
		n = -n
	}
	return n, true
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// plainFloat is the fast path: digits and a power of ten that are both exact
// as floats, so that one division rounds correctly.
func plainFloat(value []byte, mark byte) (float64, bool) {
	sign := 1.0
	if len(value) > 0 && value[0] == '-' {
		sign, value = -1, value[1:]
	}
	if len(value) == 0 || len(value) > exactDigits || !isDigit(value[0]) || value[0] == '0' && len(value) > 1 && value[1] != mark {
		return 0, false
	}
	var digits int64
	decimals := 0
	for i, c := range value {
		switch {
		case isDigit(c):
			digits = digits*10 + int64(c-'0')
		case c == mark && mark != 0 && decimals == 0 && i < len(value)-1:
			decimals = len(value) - 1 - i
		default:
			return 0, false
		}
	}
	return sign * float64(digits) / powersOfTen[decimals], true
}

// marks returns the decimal mark and the thousands separator, or zeros.
func (r Reading) marks() (decimal, thousands byte) {
	switch {
	case Point.Has(r):
		return '.', ','
	case Comma.Has(r):
		return ',', '.'
	}
	return 0, 0
}

// respell appends a number as strconv wants it. whole is the length of its sign
// and integer part.
func (p *Parser) respell(to []byte, r Reading, value []byte) (number []byte, whole int, ok bool) {
	decimal, thousands := r.marks()
	if p.Forced {
		value = undress(value)
	}
	s := scanner{text: value}
	plus := s.take('+')
	if !plus && s.takeAny("-", "\u2212") {
		to = append(to, '-')
	}
	lead := s.run(isDigit)
	if len(lead) > 1 && lead[0] == '0' && !p.Forced {
		return nil, 0, false
	}
	to = append(to, lead...)
	if len(lead) > 0 && len(lead) <= 3 && lead[0] != '0' {
		// Groups have three digits, or two before the last as in 12,34,567.
		size := 3
		for thousands != 0 && s.take(thousands) || s.takeAny("\u00a0", "\u202f", "\u2009", "'", "\u2019", " ") {
			group := s.run(isDigit)
			if size = len(group); size != 3 && (size != 2 || thousands != ',' || s.peek() != ',') {
				return nil, 0, false
			}
			to = append(to, group...)
		}
	}
	whole = len(to)
	digits := len(lead)
	if decimal != 0 && s.take(decimal) {
		fraction := s.run(isDigit)
		to, digits = append(append(to, '.'), fraction...), digits+len(fraction)
	}
	if from := s.at; s.take('e') || s.take('E') {
		s.takeAny("+", "-")
		if len(s.run(isDigit)) == 0 {
			return nil, 0, false
		}
		to = append(to, value[from:s.at]...)
	}
	isPhone := plus && whole == len(to) && whole >= phoneDigits && !p.Forced
	return to, whole, s.done() && digits > 0 && !isPhone
}

// undress takes off what a spreadsheet's number format adds: a currency sign,
// brackets or a trailing minus for a negative, and full-width characters.
func undress(value []byte) []byte {
	isDress := func(r rune) bool { return unicode.Is(unicode.Sc, r) || unicode.IsSpace(r) }
	value = bytes.TrimFunc(width.Fold.Bytes(value), isDress)
	switch last := len(value) - 1; {
	case last < 1:
		return value
	case value[0] == '(' && value[last] == ')':
		value = value[1:last]
	case value[0] == '-':
		value = value[1:]
	case value[last] == '-':
		value = value[:last]
	default:
		return value
	}
	return append([]byte("-"), bytes.TrimFunc(value, isDress)...)
}

func (p *Parser) parseInt(r Reading, value []byte) (int64, bool) {
	if n, ok := plainInt(value); ok {
		return n, true
	}
	var buffer [32]byte
	number, whole, ok := p.respell(buffer[:0], r, value)
	if !ok {
		return 0, false
	}
	// 7.0 may be forced to 7, but 7,000 could as well be 7000.
	if rest := number[whole:]; len(rest) > 0 && (!p.Forced || Comma.Has(r) && len(rest) == len(",000") || len(bytes.TrimRight(rest, "0")) > 1) {
		return 0, false
	}
	n, err := strconv.ParseInt(string(number[:whole]), 10, 64)
	return n, err == nil
}

func (p *Parser) parseFloat(r Reading, value []byte) (float64, bool) {
	decimal, _ := r.marks()
	if x, ok := plainFloat(value, decimal); ok {
		return x, true
	}
	var buffer [32]byte
	number, whole, ok := p.respell(buffer[:0], r, value)
	if !ok {
		return nonFinite(value)
	}
	x, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return 0, false
	}
	if whole == len(number) && whole > exactDigits && !p.Forced {
		// A long integer must be the float itself, or the float as programs print it.
		return x, strconv.FormatFloat(x, 'f', 0, 64) == string(number) ||
			math.Abs(x) > math.MaxUint64 && strconv.FormatFloat(x, 'f', -1, 64) == string(number)
	}
	return x, true
}

func (p *Parser) parseDecimal(r Reading, value []byte) (int64, bool) {
	if p.Decimal == 0 {
		return 0, false
	}
	var buffer [32]byte
	number, _, ok := p.respell(buffer[:0], r, value)
	held, exact, fits := column.ParseDecimal(string(number), p.Decimal.Scale())
	if ok && fits && !exact {
		p.Doubts |= Rounded
	}
	return held, ok && fits && (exact || p.Forced)
}

// isAddress reports whether a value is an IPv4 address that could be a number with thousands points.
func isAddress(value []byte) bool {
	if n := len(value); n < len("1.100.100.100") || n > len("100.100.100.100") || value[n-4] != '.' || value[n-8] != '.' || value[n-12] != '.' {
		return false
	}
	_, err := netip.ParseAddr(string(value))
	return err == nil
}

func nonFinite(value []byte) (float64, bool) {
	switch {
	case spells(value, "nan", "-nan"):
		return math.NaN(), true
	case spells(value, "inf", "+inf", "infinity", "+infinity"):
		return math.Inf(1), true
	}
	return math.Inf(-1), spells(value, "-inf", "-infinity")
}
