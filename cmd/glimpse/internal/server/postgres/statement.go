package postgres

import (
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

// piece is one statement of a query string, with the comments around it.
type piece struct {
	text   string
	start  int           // in the query string
	tokens []query.Token // placed in text
}

// split cuts a query string at its semicolons, and drops the pieces that hold only comments.
func split(text string) (pieces []piece) {
	tokens := query.Tokens(text)
	for start := 0; len(tokens) > 0; {
		length := slices.IndexFunc(tokens, func(t query.Token) bool { return isSymbol(t, ";") })
		end := len(text) // a comment after the last semicolon belongs to the last statement
		if length < 0 {
			length = len(tokens)
		} else if length+1 < len(tokens) {
			end = tokens[length].End
		}
		for i := range length {
			tokens[i].Start -= start
			tokens[i].End -= start
		}
		if length > 0 {
			pieces = append(pieces, piece{text[start:end], start, tokens[:length]})
		}
		start, tokens = end, tokens[min(length+1, len(tokens)):]
	}
	return pieces
}

// statement is a query for the engine, or a command of the session. With neither rows, run nor query it is empty.
type statement struct {
	piece piece
	sent  string // the query string, where it is prepared
	// query is what the engine answers. If run is set, that decides what becomes of the rows.
	query *selection
	// rows gives the rows of SHOW or FETCH, of which count at most are sent.
	rows  func(*session) (*cursor, error)
	count int64
	tag   string
	// run does a command that returns no rows, and gives its tag.
	run func(*session, *portal) (tag string, err error)
	// endsFailure allows the statement in a failed transaction.
	endsFailure bool

	parameters []parameter
	// fields are what the client was told of the result, if described is set.
	fields    []field
	described bool
}

func (st *statement) locate(err error) error {
	if err == nil {
		return nil
	}
	return locate(err, st.sent, st.piece)
}

// command makes a statement with a fixed tag.
func command(tag string, do func(*session) error) *statement {
	return &statement{run: func(s *session, _ *portal) (string, error) { return tag, do(s) }}
}

func doNothing(*session) error { return nil }

func parse(piece piece) (*statement, error) {
	p := &parser{text: piece.text, tokens: piece.tokens}
	st := p.statement()
	if p.err == nil && len(p.tokens) > 0 {
		p.fail()
	}
	if p.err != nil {
		return nil, p.err
	}
	st.piece, st.piece.tokens = piece, nil
	return st, nil
}

// parser reads the commands that the session answers itself.
type parser struct {
	text   string
	tokens []query.Token // those not yet read
	err    error
}

func (p *parser) statement() *statement {
	switch {
	case len(p.tokens) == 0:
		return &statement{endsFailure: true}
	case p.accept("set"):
		return p.set()
	case p.accept("reset"):
		return p.reset()
	case !startsWith(p.tokens, "show", "tables") && p.accept("show"): // that one is the engine's
		return p.show()
	case p.accept("begin"):
		return p.begin("BEGIN")
	case p.accept("start", "transaction"):
		return p.begin("START TRANSACTION")
	case p.acceptAny("commit", "end"):
		return p.finish(true)
	case p.acceptAny("rollback", "abort"):
		return p.finish(false)
	case p.accept("savepoint"):
		name := p.name()
		return command("SAVEPOINT", func(s *session) error { return s.savepoint(name) })
	case p.accept("release"):
		p.accept("savepoint")
		name := p.name()
		return command("RELEASE", func(s *session) error { return s.returnTo(name, false) })
	case p.accept("declare"):
		return p.declare()
	case p.accept("fetch"):
		return p.fetch()
	case p.accept("move"):
		return p.move()
	case p.accept("close"):
		return p.closeCursor()
	case p.accept("deallocate"):
		return p.deallocate()
	case p.accept("discard"):
		return p.discard()
	case p.accept("unlisten"): // connection pools send it, and nothing can be listened to
		p.tokens = nil
		return command("UNLISTEN", doNothing)
	case p.accept("copy"):
		return p.copyOut()
	}
	q := newSelection(p.text, p.tokens)
	p.tokens = nil
	return &statement{query: q, tag: "SELECT", count: math.MaxInt64}
}

func isSymbol(t query.Token, symbol string) bool {
	return t.Kind == query.SymbolToken && t.Text == symbol
}

// is matches a symbol, or a word in any letter case.
func is(t query.Token, text string) bool {
	return (t.Kind == query.WordToken || t.Kind == query.SymbolToken) && strings.EqualFold(t.Text, text)
}

// closing returns the place of the parenthesis that closes the one at open, or -1.
func closing(tokens []query.Token, open int) int {
	depth := 0
	for i := open; i < len(tokens); i++ {
		if isSymbol(tokens[i], "(") {
			depth++
		} else if isSymbol(tokens[i], ")") {
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}

func startsWith(tokens []query.Token, words ...string) bool {
	return len(tokens) >= len(words) && slices.EqualFunc(tokens[:len(words)], words, is)
}

// accept reads the words if they all come next.
func (p *parser) accept(words ...string) bool {
	found := startsWith(p.tokens, words...)
	if found {
		p.tokens = p.tokens[len(words):]
	}
	return found
}

// acceptAny reads one of the words if it comes next.
func (p *parser) acceptAny(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return p.accept(word) })
}

func (p *parser) expect(words ...string) {
	if !p.accept(words...) {
		p.fail()
	}
}

// next reads one token.
func (p *parser) next() (t query.Token) {
	if len(p.tokens) == 0 {
		p.fail()
		return t
	}
	t, p.tokens = p.tokens[0], p.tokens[1:]
	return t
}

// name reads a name, which is in lower case unless it is quoted.
func (p *parser) name() string {
	if len(p.tokens) > 0 && p.tokens[0].Kind == query.QuotedToken {
		return p.next().Text
	}
	if len(p.tokens) > 0 && p.tokens[0].Kind != query.WordToken {
		p.fail()
	}
	return strings.ToLower(p.next().Text)
}

// fail records a syntax error at the next token, and drops the rest.
func (p *parser) fail() {
	fault := &query.SQLError{Message: "syntax error at end of input", SQL: p.text, Start: len(p.text), End: len(p.text)}
	if len(p.tokens) > 0 {
		fault.Start, fault.End = p.tokens[0].Start, p.tokens[0].End
		fault.Message = `syntax error at or near "` + p.text[fault.Start:fault.End] + `"`
	}
	p.refuse(&service.Fault{Code: service.BadSyntax, Message: fault.Message, Place: fault})
}

func (p *parser) refuse(err error) {
	if p.tokens = nil; p.err == nil {
		p.err = err
	}
}

// selection reads the next tokens as a query for the engine.
func (p *parser) selection(length int) *selection {
	if length <= 0 {
		p.fail()
		return nil
	}
	text := p.text[p.tokens[0].Start:p.tokens[length-1].End]
	p.tokens = p.tokens[length:]
	return newSelection(text, query.Tokens(text))
}
