package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

// session is one connection. Other goroutines call only cancelStatement and terminate.
type session struct {
	server   *Server
	wire     *wire
	id       uint32
	secret   [4]byte
	admitted bool // guarded by the server's mutex

	ctx     context.Context
	end     context.CancelCauseFunc
	running atomic.Pointer[cursor]

	settings, initial settings
	reported          map[string]string // what the client was last told of them
	transaction       transaction
	statements        map[string]*statement
	statementBytes    int
	portals           map[string]*portal
	// skipping is set from an error in an extended query to the next Sync.
	skipping bool
	types    *pgtype.Map
}

func newSession(server *Server, conn net.Conn, id uint32) *session {
	s := &session{
		server: server, wire: newWire(conn), id: id, settings: newSettings(server.service), reported: map[string]string{},
		statements: map[string]*statement{}, portals: map[string]*portal{}, transaction: transaction{status: idle},
	}
	rand.Read(s.secret[:])
	s.ctx, s.end = context.WithCancelCause(context.Background())
	return s
}

func (s *session) cancelStatement() {
	if c := s.running.Load(); c != nil {
		c.cancel(nil)
	}
}

// terminate ends the session wherever it is waiting.
func (s *session) terminate(cause error) {
	s.end(cause)
	s.wire.wake()
	time.AfterFunc(time.Second, func() { s.wire.socket.Close() }) // a client that reads nothing blocks the farewell
}

func (s *session) serve() {
	err := s.converse()
	s.end(nil)
	s.closePortals(func(*portal) bool { return true })
	fault := s.farewell(err)
	if fault != nil {
		s.wire.send(response("FATAL", fault))
	}
	s.wire.close(fault != nil && (fault.Code == service.PastLimit || fault.Code == protocolViolation))
}

func (s *session) converse() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = s.server.service.Recovered(cause)
		}
	}()
	s.types = pgtype.NewMap()
	if err := s.greet(); err != nil {
		return err
	}
	for s.wire.broken == nil {
		// The deadline is set before the reasons to wake are looked at, so that none is missed.
		_ = s.wire.socket.SetReadDeadline(time.Now().Add(s.server.service.IdleTime))
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		if s.server.draining.Load() {
			s.wire.wake() // messages that have been read are still answered
		}
		message, err := s.wire.decoder.Receive()
		if err != nil {
			return err
		}
		if err := s.handle(message); err != nil {
			return err
		}
	}
	return io.EOF
}

// farewell says why the server ends a connection, or returns nil where the client has ended it.
func (s *session) farewell(err error) *service.Fault {
	fault, isFault := errors.AsType[*service.Fault](err)
	terminated, isTerminated := errors.AsType[*service.Fault](context.Cause(s.ctx))
	_, tooLong := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err)
	_, onNetwork := errors.AsType[net.Error](err)
	switch {
	case isFault:
		return fault
	case isTerminated:
		return terminated
	case tooLong:
		return service.Faultf(service.PastLimit, "the message is longer than the limit of %d bytes", service.MessageBytes)
	case errors.Is(err, os.ErrDeadlineExceeded) && s.server.draining.Load():
		return errShuttingDown
	case errors.Is(err, os.ErrDeadlineExceeded):
		return service.Faultf(idleSessionTimedOut, "terminating connection after %s without a message", s.wire.patience)
	case onNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil
	}
	return service.Faultf(protocolViolation, "%v", err)
}

// handle answers one message. Its error ends the connection.
func (s *session) handle(message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Terminate:
		return io.EOF
	case *pgproto3.PasswordMessage, *pgproto3.SASLResponse:
		return service.Faultf(protocolViolation, "unexpected password message")
	case *pgproto3.Sync:
		s.skipping = false
		s.ready()
	case *pgproto3.Flush:
		s.wire.flush()
	case *pgproto3.Query:
		if !s.skipping {
			s.attempt(func() error { return s.simpleQuery(m.String) })
			s.ready()
		}
	case *pgproto3.FunctionCall:
		if !s.skipping {
			s.attempt(func() error { return service.Faultf(service.Unsupported, "fast-path function calls are not supported") })
			s.ready()
		}
	default:
		s.skipping = s.skipping || !s.attempt(func() error { return s.extendedQuery(message) })
	}
	return nil
}

// attempt reports an error or a panic to the client, and says whether there was none.
func (s *session) attempt(step func() error) (ok bool) {
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = s.server.service.Recovered(cause)
		}
		if ok = err == nil; !ok && s.ctx.Err() == nil {
			s.wire.send(response("ERROR", err))
			s.failTransaction()
		}
	}()
	err = step()
	return
}

// ready ends an implicit transaction, and tells the client that it may go on.
func (s *session) ready() {
	if s.ctx.Err() != nil {
		return
	}
	if s.transaction.status == idle {
		s.endTransaction(true)
	}
	s.reportSettings()
	s.wire.send(&pgproto3.ReadyForQuery{TxStatus: s.transaction.status})
	s.wire.flush()
}

func (s *session) simpleQuery(text string) error {
	if err := checkText(text); err != nil {
		return err
	}
	s.forgetStatement("")
	pieces := split(text)
	if len(pieces) == 0 {
		s.wire.send(&pgproto3.EmptyQueryResponse{})
	}
	for _, piece := range pieces {
		if err := s.runPiece(piece); err != nil {
			return locate(err, text, piece)
		}
	}
	return s.wire.broken
}

func (s *session) runPiece(piece piece) error {
	st, err := parse(piece)
	if err != nil {
		return err
	}
	p := &portal{statement: st}
	if err := s.addPortal("", p); err != nil {
		return err
	}
	defer s.closePortal("")
	if err := s.open(p); err != nil {
		return err
	}
	if p.rows != nil {
		s.wire.send(p.description())
	}
	return s.execute(p, 0)
}

// checkText keeps bytes that are no text out of statements and parameters.
func checkText(text string) error {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return service.Faultf(badEncoding, `invalid byte sequence for encoding "UTF8"`)
	}
	return nil
}

// placedError is an error with its position in what the client sent, in characters from 1.
type placedError struct {
	error
	position int
}

func (e placedError) Unwrap() error { return e.error }

// locate gives a position to an error in a piece of text, unless the SQL was rewritten before that place.
func locate(err error, text string, piece piece) error {
	place := service.FaultOf(err).Place
	if place == nil || place.Start > len(place.SQL) {
		return err
	}
	// The engine may have had only the query of a DECLARE or COPY.
	start := strings.Index(piece.text, place.SQL)
	if start < 0 && !strings.HasPrefix(piece.text, place.SQL[:place.Start]) {
		return err
	}
	return placedError{err, utf8.RuneCountInString(text[:piece.start+max(start, 0)+place.Start]) + 1}
}

func response(severity string, err error) *pgproto3.ErrorResponse {
	fault := service.FaultOf(err)
	placed, _ := errors.AsType[placedError](err)
	r := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(fault.Code),
		Message: screen.CleanLines(fault.Message), Hint: fault.Hint, Position: int32(placed.position),
	}
	if fault == errShapeChanged {
		r.Routine = "RevalidateCachedQuery" // drivers prepare the statement again when they see this
	}
	return r
}

// notice sends a NOTICE or WARNING, unless client_min_messages holds it back.
func (s *session) notice(severity string, code service.Code, message string) {
	if least := strings.ToUpper(s.settings.values["client_min_messages"]); least == "ERROR" || least == "WARNING" && severity != least {
		return
	}
	s.wire.send((*pgproto3.NoticeResponse)(response(severity, &service.Fault{Code: code, Message: screen.Redact(message)})))
}

// ProcessID is what pg_backend_pid gives.
func (s *session) ProcessID() uint32 { return s.id }

// Signal does what pg_cancel_backend and pg_terminate_backend do. All clients are one role, which may signal itself.
func (s *session) Signal(id uint32, terminate bool) bool {
	target := s.server.find(id)
	switch {
	case target == nil:
		return false
	case terminate:
		target.terminate(service.Faultf(service.ShuttingDown, "terminating connection due to administrator command"))
	default:
		target.cancelStatement()
	}
	return true
}
