package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

// Drivers keep some hundreds of prepared statements.
const (
	mostStatements     = 4096
	mostStatementBytes = 8 << 20
)

var errShapeChanged = &service.Fault{
	Code: service.Unsupported, Message: "cached plan must not change result type",
	Hint: "The table or glimpse.intervals has changed since the statement was prepared. Prepare it again.",
}

func (s *session) extendedQuery(message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		return s.prepare(m)
	case *pgproto3.Bind:
		return s.bind(m)
	case *pgproto3.Describe:
		return s.describe(m)
	case *pgproto3.Execute:
		p, err := s.portal(m.Portal)
		if err != nil {
			return err
		}
		if err := s.open(p); err != nil {
			return p.statement.locate(err)
		}
		// Unless it has asked about the portal, the client reads the rows by the statement's description.
		if p.rows != nil && !p.described && p.statement.described {
			if !slices.EqualFunc(p.statement.fields, p.rows.fields, field.canCarry) {
				return errShapeChanged
			}
			p.rows.fields = p.statement.fields
		}
		return p.statement.locate(s.execute(p, max(0, int64(int32(m.MaxRows)))))
	case *pgproto3.Close:
		switch m.ObjectType {
		case 'S':
			s.forgetStatement(m.Name)
		case 'P':
			s.closePortal(m.Name)
		default:
			return service.Faultf(protocolViolation, "invalid CLOSE message subtype %d", m.ObjectType)
		}
		s.wire.send(&pgproto3.CloseComplete{})
	}
	return nil // the protocol has COPY's messages ignored outside a COPY
}

func (s *session) prepare(m *pgproto3.Parse) error {
	if m.Name == "" {
		s.forgetStatement("")
	}
	if err := checkText(m.Query); err != nil {
		return err
	}
	pieces := append(split(m.Query), piece{})
	switch {
	case len(pieces) > 2:
		return service.Faultf(service.BadSyntax, "cannot insert multiple commands into a prepared statement")
	case s.statements[m.Name] != nil:
		return service.Faultf(duplicateStatement, "prepared statement %q already exists", m.Name)
	case len(s.statements) >= mostStatements:
		return pastLimit("prepared statements", mostStatements)
	case s.statementBytes+len(m.Name)+len(m.Query) > mostStatementBytes:
		return pastLimit("bytes of prepared statements", mostStatementBytes)
	}
	st, err := parse(pieces[0])
	if err == nil {
		err = s.checkTransaction(st)
	}
	if err == nil {
		err = s.inferParameters(st, m.ParameterOIDs)
	}
	if err != nil {
		return locate(err, m.Query, pieces[0])
	}
	st.sent = m.Query
	s.statements[m.Name] = st
	s.statementBytes += len(m.Name) + len(st.sent)
	s.wire.send(&pgproto3.ParseComplete{})
	return nil
}

func (s *session) statement(name string) (*statement, error) {
	if st := s.statements[name]; st != nil {
		return st, nil
	}
	return nil, service.Faultf(noStatement, "prepared statement %q does not exist", name)
}

func (s *session) forgetStatement(name string) {
	if st := s.statements[name]; st != nil {
		s.statementBytes -= len(name) + len(st.sent)
		delete(s.statements, name)
	}
}

func (s *session) bind(m *pgproto3.Bind) error {
	st, err := s.statement(m.PreparedStatement)
	if err != nil {
		return err
	}
	if err := s.checkTransaction(st); err != nil {
		return err
	}
	isUnknown := func(format int16) bool { return format != pgproto3.TextFormat && format != pgproto3.BinaryFormat }
	switch given, formats := len(m.Parameters), len(m.ParameterFormatCodes); {
	case given != len(st.parameters):
		return service.Faultf(protocolViolation, "bind message supplies %d parameters, but prepared statement %q requires %d", given, m.PreparedStatement, len(st.parameters))
	case formats > 1 && formats != given:
		return service.Faultf(protocolViolation, "bind message has %d parameter formats but %d parameters", formats, given)
	case slices.ContainsFunc(m.ParameterFormatCodes, isUnknown) || slices.ContainsFunc(m.ResultFormatCodes, isUnknown):
		return service.Faultf(service.BadValue, "unsupported format code")
	}
	p := &portal{statement: st, formats: slices.Clone(m.ResultFormatCodes)}
	for i, data := range m.Parameters {
		argument, err := st.parameters[i].decode(s.types, formatAt(m.ParameterFormatCodes, i), data)
		if err != nil {
			fault := service.FaultOf(err)
			return service.Faultf(fault.Code, "parameter $%d: %s", i+1, fault.Message)
		}
		p.arguments = append(p.arguments, argument)
	}
	if err := s.addPortal(m.DestinationPortal, p); err != nil {
		return err
	}
	s.wire.send(&pgproto3.BindComplete{})
	return nil
}

// formatAt reads a list of formats, in which none means text and a single one holds for all.
func formatAt(formats []int16, i int) int16 {
	if len(formats) == 0 {
		return pgproto3.TextFormat
	}
	return formats[min(i, len(formats)-1)]
}

func (s *session) describe(m *pgproto3.Describe) error {
	switch m.ObjectType {
	case 'S':
		st, err := s.statement(m.Name)
		if err != nil {
			return err
		}
		if st.fields, err = s.fieldsOf(st); err != nil {
			return err
		}
		oids := make([]uint32, len(st.parameters))
		for i, p := range st.parameters {
			oids[i] = p.oid
		}
		st.described = true
		s.wire.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
		s.wire.send(describeFields(st.fields, nil))
	case 'P':
		p, err := s.portal(m.Name)
		if err != nil {
			return err
		}
		if err := s.open(p); err != nil {
			return p.statement.locate(err)
		}
		p.described = true
		s.wire.send(p.description())
	default:
		return service.Faultf(protocolViolation, "invalid DESCRIBE message subtype %d", m.ObjectType)
	}
	return nil
}

// fieldsOf gives a statement's columns without running it, or nil if it returns no rows.
func (s *session) fieldsOf(st *statement) ([]field, error) {
	switch {
	case st.rows != nil:
		c, err := st.rows(s)
		if err != nil {
			return nil, err
		}
		return c.fields, nil
	case st.query != nil && st.run == nil:
		return st.query.fields(st.query.columns, s.settings.intervals), nil
	}
	return nil, nil
}
