package sql

import (
	"strconv"
	"strings"
	"time"
)

const (
	// MaxLength bounds a statement, and with it the memory of its tree.
	MaxLength = 1 << 20
	// maxHeight bounds the stack of everything that walks a tree.
	maxHeight = 500
	// maxNesting bounds the parser's own stack. A printed tree takes at most
	// two levels of it for each of its own.
	maxNesting = 2*maxHeight + 2
)

// parser keeps its first error and then sees only the end of the text, so that
// every rule winds down without checks of its own.
type parser struct {
	text                 string
	token                token
	lastEnd              int
	queries              int // how many lie around the token
	nesting              int
	now                  time.Time
	found                Statement // what belongs to the whole statement, wherever it stands
	numbered, unnumbered bool      // the kinds of parameter seen
	err                  error
}

// Parse reads one statement, which may end with a semicolon.
func Parse(text string) (*Statement, error) { return parseAll(text, (*parser).statement) }

// ParseExpr reads one expression.
func ParseExpr(text string) (*Expr, error) { return parseAll(text, (*parser).expr) }

// ParseGoal reads the clauses that close a statement. Empty text gives the zero Goal.
func ParseGoal(text string) (Goal, error) { return parseAll(text, (*parser).goal) }

func parseAll[T any](text string, rule func(*parser) T) (T, error) {
	var none T
	if len(text) > MaxLength {
		return none, Errorf(Span{}, "the statement has %d bytes, and the limit is %d: load long lists as a table and join it", len(text), MaxLength)
	}
	p := parser{text: text}
	p.next()
	result := rule(&p)
	if p.token.kind != endToken {
		p.unexpected()
	}
	if p.err != nil {
		return none, Locate(p.err, text)
	}
	return result, nil
}

// next moves on and returns the token that it passed.
func (p *parser) next() token {
	passed := p.token
	if p.err == nil {
		p.lastEnd = passed.End
		p.token = scan(p.text, passed.End)
		if p.token.kind == badToken {
			p.fail(p.token.Span, "%s", p.token.text)
		}
	}
	return passed
}

func (p *parser) peek() token { return scan(p.text, p.token.End) }

func (p *parser) accept(key string) bool {
	if p.token.key != key {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(key string) {
	if !p.accept(key) {
		p.expected(strings.ToUpper(key), key)
	}
}

func (p *parser) since(start int) Span { return Span{start, max(start, p.lastEnd)} }

func (p *parser) fail(at Span, format string, args ...any) {
	if p.err == nil {
		p.err = Errorf(at, format, args...)
		p.token = token{Span: Span{len(p.text), len(p.text)}}
	}
}

// expected fails at the current token, which may be a misspelling of one of words.
func (p *parser) expected(what string, words ...string) {
	if p.err != nil {
		return
	}
	if p.token.kind == endToken {
		p.fail(Span{p.lastEnd, p.lastEnd}, "expected %s, but the statement ends", what)
		return
	}
	p.fail(p.token.Span, "expected %s, found %s%s", what, p.spelling(), suggestKeyword(p.token, words))
}

func (p *parser) spelling() string { return quoteClipped(p.text[p.token.Start:p.token.End]) }

func suggestKeyword(t token, words []string) string {
	if t.kind != wordToken {
		return ""
	}
	var upper []string
	for _, word := range words {
		if !strings.EqualFold(word, t.text) {
			upper = append(upper, strings.ToUpper(word))
		}
	}
	return Suggest(t.text, upper)
}

var clauseWords = []string{"from", "where", "group", "having", "order", "limit", "offset", "join", "with", "within", "confidence", "tablesample"}

// unexpected explains a token that is left over.
func (p *parser) unexpected() {
	p.refuse(refusedClauses)
	p.fail(p.token.Span, "unexpected %s%s", p.spelling(), suggestKeyword(p.token, clauseWords))
}

// comma passes a comma and reports whether the list goes on: it may end with one.
func (p *parser) comma() bool {
	if !p.accept(",") {
		return false
	}
	switch p.token.key {
	case ")", ";", "from", "where", "group", "having", "order", "limit", "with", "union":
		return false
	}
	return p.token.kind != endToken
}

func (p *parser) atName() bool {
	return p.token.kind == quotedToken || p.token.kind == wordToken && p.token.class != reserved
}

func (p *parser) name(what string) Name {
	switch {
	case p.atName():
	case p.token.kind == wordToken:
		p.fail(p.token.Span, "expected %s, found the keyword %s: as a name, write it %s", what, strings.ToUpper(p.token.key), quote(p.token.text, `"`))
	default:
		p.expected(what)
	}
	t := p.next()
	return Name{t.Span, t.text}
}

// label reads a name where no keyword can stand.
func (p *parser) label(what string) string {
	if p.token.kind == wordToken {
		return p.next().text
	}
	return p.name(what).Text
}

func (p *parser) names() []Name {
	names := []Name{p.name("a column")}
	for p.comma() {
		names = append(names, p.name("a column"))
	}
	return names
}

// number reads a number without a sign.
func (p *parser) number(what string) float64 {
	if p.token.kind != numberToken {
		p.expected(what)
		return 0
	}
	t := p.next()
	return p.float(t.text, t.Span)
}

func (p *parser) float(text string, at Span) float64 {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		p.fail(at, "this number is out of range")
	}
	return x
}

// count reads a whole number of at most so many bits.
func (p *parser) count(what string, bits int) uint64 {
	n, err := strconv.ParseUint(p.token.text, 10, bits)
	if p.token.kind != numberToken || err != nil {
		p.expected("a whole number for " + what)
		return 0
	}
	p.next()
	return n
}

// atPhrase reports whether these words come next, in any letter case. They need not be keywords.
func (p *parser) atPhrase(phrase string) bool {
	t := p.token
	for word := range strings.FieldsSeq(phrase) {
		if t.kind != wordToken || !strings.EqualFold(t.text, word) {
			return false
		}
		t = scan(p.text, t.End)
	}
	return true
}

// acceptPhrase passes some words if all of them are there.
func (p *parser) acceptPhrase(phrase string) bool {
	if !p.atPhrase(phrase) {
		return false
	}
	for range strings.FieldsSeq(phrase) {
		p.next()
	}
	return true
}
