package postgres

import (
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

// An open portal may hold a goroutine, a snapshot of the store and memory of the pool.
const mostPortals = 32

// portal is a statement with its arguments. A cursor of SQL is a portal too.
type portal struct {
	statement *statement
	arguments []argument
	formats   []int16
	// rows is nil until the portal is opened, and for a statement that returns none.
	rows      *cursor
	sent      int64
	described bool
	// held makes a cursor outlive its transaction.
	held bool
}

func (s *session) portal(name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, service.Faultf(noCursor, "cursor %q does not exist", name)
}

func (s *session) addPortal(name string, p *portal) error {
	if name == "" {
		s.closePortal("")
	} else if s.portals[name] != nil {
		return service.Faultf(duplicateCursor, "cursor %q already exists", name)
	} else if len(s.portals) > mostPortals {
		return pastLimit("cursors", mostPortals)
	}
	s.portals[name] = p
	return nil
}

func (s *session) closePortal(name string) {
	if p := s.portals[name]; p != nil && p.rows != nil && p.statement.query != nil { // a FETCH only borrows its rows
		p.rows.close()
	}
	delete(s.portals, name)
}

func (s *session) closePortals(which func(*portal) bool) {
	for name, p := range s.portals {
		if which(p) {
			s.closePortal(name)
		}
	}
}

// open starts a statement that returns rows, which shows its columns.
func (s *session) open(p *portal) (err error) {
	st := p.statement
	if err := s.checkTransaction(st); err != nil || p.rows != nil {
		return err
	}
	switch {
	case st.rows != nil:
		p.rows, err = st.rows(s)
	case st.query != nil && st.run == nil:
		p.rows, err = s.start(st, p.arguments)
	}
	if p.rows != nil && len(p.formats) > 1 && len(p.formats) != len(p.rows.fields) {
		if len(p.formats) == len(st.fields) {
			return errShapeChanged
		}
		return service.Faultf(protocolViolation, "bind message has %d result formats but query has %d columns", len(p.formats), len(p.rows.fields))
	}
	return err
}

func (p *portal) description() pgproto3.BackendMessage {
	if p.rows == nil {
		return &pgproto3.NoData{}
	}
	return describeFields(p.rows.fields, p.formats)
}

// execute runs an open portal. It stops after limit rows, unless that is 0.
func (s *session) execute(p *portal, limit int64) error {
	st := p.statement
	tag := st.tag
	switch {
	case st.run != nil:
		var err error
		if tag, err = st.run(s, p); err != nil {
			return err
		}
	case p.rows == nil:
		s.wire.send(&pgproto3.EmptyQueryResponse{})
		return nil
	default:
		wanted := st.count - p.sent
		if limit > 0 {
			wanted = min(wanted, limit)
		}
		encoder := rowEncoder{types: s.types, fields: p.rows.fields, formats: p.formats}
		var message pgproto3.DataRow
		sent, err := s.drain(p.rows, wanted, func(row []query.Cell) (err error) {
			if message.Values, err = encoder.encode(row); err == nil {
				s.wire.send(&message)
			}
			return err
		})
		if p.sent += sent; err != nil {
			return err
		}
		if limit > 0 && sent == limit {
			s.wire.send(&pgproto3.PortalSuspended{})
			return nil
		}
		if tag != "SHOW" {
			tag += " " + strconv.FormatInt(sent, 10)
		}
	}
	s.wire.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	return nil
}
