// Package postgres speaks version 3.0 of PostgreSQL's protocol. It knows nothing of
// how statements are answered, nor of HTTP.
package postgres

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/pgcatalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

const protocol = "postgres"

// The codes that only this protocol gives.
const (
	protocolViolation   service.Code = "08P01"
	badEncoding         service.Code = "22021"
	badBinary           service.Code = "22P03"
	activeTransaction   service.Code = "25001"
	noTransaction       service.Code = "25P01"
	failedTransaction   service.Code = "25P02"
	noStatement         service.Code = "26000"
	notAuthorized       service.Code = "28000"
	wrongPassword       service.Code = "28P01"
	noCursor            service.Code = "34000"
	noSavepoint         service.Code = "3B001"
	noSetting           service.Code = "42704"
	noParameter         service.Code = "42P02"
	duplicateCursor     service.Code = "42P03"
	duplicateStatement  service.Code = "42P05"
	tooManyConnections  service.Code = "53300"
	idleSessionTimedOut service.Code = "57P05"
)

// Server answers clients on one listener.
type Server struct {
	service  *service.Service
	catalog  *pgcatalog.Catalog
	password *password   // nil lets anyone in
	tls      *tls.Config // nil for none

	draining atomic.Bool
	running  sync.WaitGroup

	mutex    sync.Mutex
	listener net.Listener
	sessions map[uint32]*session // by process ID, from the moment of connecting
	admitted int                 // those of them that have logged in
	lastID   uint32
}

// New returns a server. An empty password lets anyone in, and a nil config means no TLS.
func New(svc *service.Service, catalog *pgcatalog.Catalog, password string, config *tls.Config) (s *Server, err error) {
	s = &Server{service: svc, catalog: catalog, sessions: map[uint32]*session{}}
	if config != nil {
		s.tls = config.Clone()
		s.tls.NextProtos = []string{"postgresql"}
	}
	if password != "" {
		s.password, err = newPassword(password, config)
	}
	return s, err
}

// Serve returns nil after Shutdown.
func (s *Server) Serve(listener net.Listener) error {
	s.mutex.Lock()
	s.listener = listener
	s.mutex.Unlock()
	defer listener.Close()
	for !s.draining.Load() {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			s.start(conn)
		case !errors.Is(err, net.ErrClosed): // such as too many open files, which passes
			s.service.Log.Error(err)
			time.Sleep(100 * time.Millisecond)
		case !s.draining.Load():
			return err
		}
	}
	return nil
}

// start leaves room past the limit for connections that cancel a statement, or are told why they are refused.
func (s *Server) start(conn net.Conn) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.draining.Load() || len(s.sessions) >= 2*s.service.Connections+16 {
		conn.Close()
		return
	}
	s.lastID = s.lastID%(1<<31-1) + 1
	session := newSession(s, conn, s.lastID)
	s.sessions[session.id] = session
	s.running.Go(func() {
		defer s.forget(session)
		session.serve()
	})
}

func (s *Server) admit(session *session) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.admitted >= s.service.Connections {
		return service.Faultf(tooManyConnections, "too many connections: the limit is %d", s.service.Connections)
	}
	s.admitted, session.admitted = s.admitted+1, true
	s.service.CountConnections(protocol, 1)
	return nil
}

func (s *Server) forget(session *session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.sessions, session.id)
	if session.admitted {
		s.admitted--
		s.service.CountConnections(protocol, -1)
	}
}

func (s *Server) find(id uint32) *session {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.sessions[id]
}

func (s *Server) cancel(id uint32, secret []byte) {
	if target := s.find(id); target != nil && subtle.ConstantTimeCompare(secret, target.secret[:]) == 1 {
		target.cancelStatement()
	}
}

var errShuttingDown = service.Faultf(service.ShuttingDown, "terminating connection because the server is shutting down")

// Shutdown ends idle connections at once. It lets running statements finish until the context ends.
func (s *Server) Shutdown(ctx context.Context) {
	s.draining.Store(true)
	s.each(func(session *session) { session.wire.wake() })
	s.mutex.Lock()
	if s.listener != nil {
		s.listener.Close()
	}
	s.mutex.Unlock()
	defer context.AfterFunc(ctx, func() { s.each(func(session *session) { session.terminate(errShuttingDown) }) })()
	s.running.Wait()
}

func (s *Server) each(do func(*session)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, session := range s.sessions {
		do(session)
	}
}

func pastLimit(what string, limit int) error {
	return &service.Fault{Code: service.PastLimit, Message: fmt.Sprintf("a connection may hold at most %d %s", limit, what)}
}
