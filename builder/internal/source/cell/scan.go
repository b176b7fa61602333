package cell

import (
	"bytes"
	"strings"
)

func trim(value []byte) []byte {
	if n := len(value); n > 0 && isVisibleASCII(value[0]) && isVisibleASCII(value[n-1]) {
		return value
	}
	return bytes.TrimSpace(value)
}

func isVisibleASCII(c byte) bool { return c-'!' <= '~'-'!' }
func isDigit(c byte) bool        { return c-'0' <= 9 }

// spells reports whether value is one of the words, in any letter case.
func spells(value []byte, words ...string) bool {
	for _, word := range words {
		if len(value) == len(word) && strings.EqualFold(string(value), word) {
			return true
		}
	}
	return false
}

// scanner consumes a value from the left.
type scanner struct {
	text []byte
	at   int
}

func (s *scanner) done() bool { return s.at == len(s.text) }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.at < len(s.text) {
		return s.text[s.at]
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.at < len(s.text) && s.text[s.at] == c {
		s.at++
		return true
	}
	return false
}

// takeAny consumes the first of the prefixes that comes next.
func (s *scanner) takeAny(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if end := s.at + len(prefix); end <= len(s.text) && string(s.text[s.at:end]) == prefix {
			s.at = end
			return true
		}
	}
	return false
}

// run consumes the bytes of one class.
func (s *scanner) run(class func(byte) bool) []byte {
	from := s.at
	for class(s.peek()) {
		s.at++
	}
	return s.text[from:s.at]
}
