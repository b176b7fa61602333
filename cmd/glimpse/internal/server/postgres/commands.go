package postgres

import (
	"errors"
	"math"
	"strconv"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

var errBackward = service.Faultf(service.Unsupported, "a cursor can only scan forward")

func (p *parser) declare() *statement {
	name := p.name()
	for p.acceptAny("insensitive", "asensitive") || p.accept("no", "scroll") {
	}
	if p.accept("scroll") {
		p.refuse(errBackward)
	} else if p.accept("binary") {
		p.refuse(service.Faultf(service.Unsupported, "BINARY cursors are not supported: ask for binary results when you fetch"))
	}
	p.expect("cursor")
	held := p.accept("with", "hold")
	p.accept("without", "hold")
	p.expect("for")
	st := &statement{query: p.selection(len(p.tokens))}
	st.run = func(s *session, declaration *portal) (string, error) {
		rows := &statement{piece: st.piece, query: st.query, parameters: st.parameters, tag: "SELECT", count: math.MaxInt64}
		cursor := &portal{statement: rows, arguments: declaration.arguments, held: held}
		if err := s.addPortal(name, cursor); err != nil {
			return "", err
		}
		err := s.open(cursor)
		if err != nil {
			s.closePortal(name)
		}
		return "DECLARE CURSOR", err
	}
	return st
}

func (p *parser) fetch() *statement {
	count := int64(1)
	p.acceptAny("next", "forward")
	switch {
	case len(p.tokens) > 1 && p.acceptAny("backward", "prior", "first", "last", "absolute", "relative", "-"):
		p.refuse(errBackward)
	case p.accept("all"):
		count = math.MaxInt64
	case len(p.tokens) > 0 && p.tokens[0].Kind == query.NumberToken:
		var err error
		if count, err = strconv.ParseInt(p.tokens[0].Text, 10, 64); err != nil {
			p.fail()
		}
		p.next()
	}
	p.acceptAny("from", "in")
	name := p.name()
	return &statement{tag: "FETCH", count: count, rows: func(s *session) (*cursor, error) {
		source, err := s.portal(name)
		if err == nil && (source.statement.query == nil || source.statement.run != nil) {
			err = service.Faultf(noCursor, "cursor %q is no query", name)
		}
		if err == nil {
			err = s.open(source)
		}
		if err != nil {
			return nil, err
		}
		return source.rows, nil
	}}
}

func (p *parser) move() *statement {
	fetch := p.fetch()
	return &statement{run: func(s *session, _ *portal) (string, error) {
		rows, err := fetch.rows(s)
		if err != nil {
			return "", err
		}
		moved, err := s.drain(rows, fetch.count, func([]query.Cell) error { return nil })
		return "MOVE " + strconv.FormatInt(moved, 10), err
	}}
}

func (p *parser) closeCursor() *statement {
	if p.accept("all") {
		return command("CLOSE CURSOR ALL", (*session).closeCursors)
	}
	name := p.name()
	return command("CLOSE CURSOR", func(s *session) error {
		_, err := s.portal(name)
		s.closePortal(name)
		return err
	})
}

func (s *session) closeCursors() error {
	s.closePortals(func(p *portal) bool { return p.statement.query != nil })
	return nil
}

func (p *parser) deallocate() *statement {
	p.accept("prepare")
	if p.accept("all") {
		return command("DEALLOCATE ALL", (*session).forgetStatements)
	}
	name := p.name()
	return command("DEALLOCATE", func(s *session) error {
		_, err := s.statement(name)
		s.forgetStatement(name)
		return err
	})
}

func (s *session) forgetStatements() error {
	for name := range s.statements {
		if name != "" {
			s.forgetStatement(name)
		}
	}
	return nil
}

func (p *parser) discard() *statement {
	if p.acceptAny("plans", "sequences", "temp", "temporary") {
		return command("DISCARD", doNothing)
	}
	p.expect("all")
	return command("DISCARD ALL", func(s *session) error {
		return errors.Join(s.closeCursors(), s.forgetStatements(), s.resetAll())
	})
}
