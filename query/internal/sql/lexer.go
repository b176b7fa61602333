package sql

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken
	stringToken
	numberToken
	symbolToken
	parameterToken // ? or $1
	badToken       // text says what is wrong
)

type token struct {
	Span
	kind  tokenKind
	class class
	key   string // a symbol, or a keyword in lower case
	text  string // without quotes
}

const byteOrderMark = '\uFEFF'

// scan returns the first token at or after a position.
func scan(text string, at int) token {
	at, closed := skipBlanks(text, at)
	switch {
	case !closed:
		return bad(at, len(text), "this comment is never closed: add */")
	case at == len(text):
		return token{Span: Span{at, at}}
	}
	switch c := text[at]; {
	case isDigit(c) || c == '.' && at+1 < len(text) && isDigit(text[at+1]):
		return scanNumber(text, at)
	case c == '?':
		return token{Span: Span{at, at + 1}, kind: parameterToken, text: "?"}
	case c == '$' && digitsEnd(text, at+1) > at+1:
		end := digitsEnd(text, at+1)
		return token{Span: Span{at, end}, kind: parameterToken, text: text[at:end]}
	case c == '\'':
		return scanQuoted(text, at, stringToken)
	case c|0x20 == 'e' && strings.HasPrefix(text[at+1:], "'"):
		return scanEscaped(text, at)
	case c == '$' && dollarQuote(text, at) != "":
		return scanDollarQuoted(text, at)
	case c == '"' || c == '`':
		return scanQuoted(text, at, quotedToken)
	}
	if end := wordEnd(text, at); end > at {
		found := findKeyword(text[at:end])
		return token{Span: Span{at, end}, kind: wordToken, class: found.class, key: found.word, text: text[at:end]}
	}
	return scanSymbol(text, at)
}

func bad(start, end int, message string) token {
	return token{Span: Span{start, end}, kind: badToken, text: message}
}

// skipBlanks passes spaces and comments. It stops at a comment that is not closed.
func skipBlanks(text string, at int) (next int, closed bool) {
	for at < len(text) {
		switch c := text[at]; {
		case c == ' ' || '\t' <= c && c <= '\r':
			at++
		case c == '-' && strings.HasPrefix(text[at:], "--"):
			length := strings.IndexAny(text[at:], "\r\n")
			if length < 0 {
				return len(text), true
			}
			at += length
		case c == '/' && strings.HasPrefix(text[at:], "/*"):
			end := commentEnd(text, at)
			if end < 0 {
				return at, false
			}
			at = end
		case c < utf8.RuneSelf:
			return at, true
		default:
			r, size := utf8.DecodeRuneInString(text[at:])
			if r != byteOrderMark && !unicode.IsSpace(r) {
				return at, true
			}
			at += size
		}
	}
	return at, true
}

// commentEnd returns the end of a block comment, which may hold others, or -1.
func commentEnd(text string, at int) int {
	for depth := 0; at+1 < len(text); at++ {
		switch text[at : at+2] {
		case "/*":
			depth, at = depth+1, at+1
		case "*/":
			if depth, at = depth-1, at+1; depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func wordEnd(text string, at int) int {
	for at < len(text) {
		c := text[at]
		if 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || isDigit(c) {
			at++
			continue
		}
		if c < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if !unicode.In(r, unicode.L, unicode.M, unicode.N) {
			break
		}
		at += size
	}
	return at
}

func digitsEnd(text string, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
		if at+1 < len(text) && text[at] == '_' && isDigit(text[at+1]) {
			at++
		}
	}
	return at
}

func scanNumber(text string, start int) token {
	end := digitsEnd(text, start)
	if end < len(text) && text[end] == '.' {
		end = digitsEnd(text, end+1)
	}
	if end+1 < len(text) && text[end]|0x20 == 'e' {
		digits := end + 1
		if text[digits] == '+' || text[digits] == '-' {
			digits++
		}
		if after := digitsEnd(text, digits); after > digits {
			end = after
		}
	}
	return token{Span: Span{start, end}, kind: numberToken, text: strings.ReplaceAll(text[start:end], "_", "")}
}

// longSymbols lists a symbol before any that it starts with.
var longSymbols = [...]struct{ text, key string }{
	{"<=", "<="}, {">=", ">="}, {"<>", "<>"}, {"!=", "<>"}, {"==", "="}, {"||", "||"}, {"//", "//"}, {"::", "::"}, {"**", "^"},
	{"<<", "<<"}, {">>", ">>"}, {"->>", "->>"}, {"->", "->"},
	{"~~*", "~~*"}, {"~~", "~~"}, {"~*", "~*"}, {"!~~*", "!~~*"}, {"!~~", "!~~"}, {"!~*", "!~*"}, {"!~", "!~"},
}

var refusedSymbols = byWord(map[string]string{
	"{ }":       "structs are not supported: name each column on its own",
	"$":         "a parameter is written $1 or ?, and a string in single quotes",
	":":         "a colon is not supported here: name a column with AS, and cast with ::",
	"‘ ’ “ ” „": `curly quotes are not SQL: use ' around strings and " around names`,
})

func scanSymbol(text string, at int) token {
	symbol := func(length int, key string) token {
		return token{Span: Span{at, at + length}, kind: symbolToken, key: key, text: text[at : at+length]}
	}
	for _, long := range longSymbols {
		if long.text[0] == text[at] && strings.HasPrefix(text[at:], long.text) {
			return symbol(len(long.text), long.key)
		}
	}
	r, size := utf8.DecodeRuneInString(text[at:])
	if strings.ContainsRune("()[],.;+-*/%^=<>~&|", r) {
		return symbol(1, text[at:at+1])
	}
	if message, ok := refusedSymbols[text[at:at+size]]; ok {
		return bad(at, at+size, message)
	}
	return bad(at, at+size, "unexpected character "+quoteClipped(text[at:at+size]))
}

// Split cuts a script at the semicolons outside quotes and comments, and drops
// pieces that hold only comments. rest is the unterminated tail, or "" if that
// holds only blanks and comments.
func Split(script string) (statements []string, rest string) {
	start := -1
	for t := scan(script, 0); t.kind != endToken; t = scan(script, t.End) {
		switch {
		case t.key != ";" && start < 0:
			start = t.Start
		case t.key == ";" && start >= 0:
			statements = append(statements, strings.TrimSpace(script[start:t.Start]))
			start = -1
		}
	}
	if start >= 0 {
		rest = script[start:]
	}
	return statements, rest
}

// SplitList cuts text at the commas outside quotes, comments and parentheses.
// The pieces need not be SQL.
func SplitList(text string) []string {
	var pieces []string
	start, depth := 0, 0
	for t := scan(text, 0); t.kind != endToken; t = scan(text, t.End) {
		switch {
		case t.key == "(":
			depth++
		case t.key == ")":
			depth--
		case t.key == "," && depth <= 0:
			pieces = append(pieces, strings.TrimSpace(text[start:t.Start]))
			start = t.End
		}
	}
	return append(pieces, strings.TrimSpace(text[start:]))
}
