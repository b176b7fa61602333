package postgres

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

const (
	startupBytes = 10_000 // as in PostgreSQL

	cancelCode = 80877102
	sslCode    = 80877103
	gssCode    = 80877104

	tlsHandshakeByte = 0x16
)

// greet takes a connection from its first byte to its first ReadyForQuery.
func (s *session) greet() error {
	_ = s.wire.socket.SetReadDeadline(time.Now().Add(service.GreetingTime))
	packet, err := s.negotiate()
	if err != nil {
		return err
	}
	version := binary.BigEndian.Uint32(packet)
	if version>>16 != 3 {
		return service.Faultf(service.Unsupported, "unsupported frontend protocol %d.%d: the server supports 3.0", version>>16, version&0xFFFF)
	}
	var startup pgproto3.StartupMessage
	binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersion30) // later minor versions have the same packet
	if err := startup.Decode(packet); err != nil {
		return service.Faultf(protocolViolation, "%v", err)
	}
	names := slices.Sorted(maps.Keys(startup.Parameters))
	extensions := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, "_pq_.") })
	if version != pgproto3.ProtocolVersion30 || len(extensions) > 0 {
		s.wire.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	user := startup.Parameters["user"]
	switch {
	case s.server.tls != nil && !s.encrypted():
		return service.Faultf(notAuthorized, "this server requires TLS: connect with sslmode=require")
	case user == "":
		return service.Faultf(notAuthorized, "no user name in the startup packet; any will do")
	}
	if err := s.authenticate(user); err != nil {
		return err
	}
	if err := s.server.admit(s); err != nil {
		return err
	}
	s.wire.send(&pgproto3.AuthenticationOk{})
	if err := s.applyStartup(startup.Parameters, names); err != nil {
		return err
	}
	s.wire.send(&pgproto3.BackendKeyData{ProcessID: s.id, SecretKey: s.secret[:]})
	s.wire.decoder.SetMaxBodyLen(service.MessageBytes)
	s.wire.patience = s.server.service.IdleTime
	s.ready()
	return nil
}

func (s *session) encrypted() bool { return s.wire.conn != s.wire.socket }

// negotiate settles encryption and returns the startup packet. After a request to cancel, its error is io.EOF.
func (s *session) negotiate() ([]byte, error) {
	w := s.wire
	if first, _ := w.in.Peek(1); s.server.tls != nil && len(first) == 1 && first[0] == tlsHandshakeByte {
		w.use(tls.Server(peekedConn{w.socket, w.in}, s.server.tls))
	}
	for range 3 { // GSS, SSL, and then the packet
		packet, err := readPacket(w)
		if err != nil {
			return nil, err
		}
		code := binary.BigEndian.Uint32(packet)
		switch {
		case code == cancelCode:
			var request pgproto3.CancelRequest
			if request.Decode(packet) == nil {
				s.server.cancel(request.ProcessID, request.SecretKey)
			}
			return nil, io.EOF
		case code == sslCode && s.server.tls != nil && !s.encrypted():
			if w.in.Buffered() > 0 {
				return nil, service.Faultf(protocolViolation, "received unencrypted data after SSL request")
			}
			w.out = append(w.out, 'S')
			w.flush()
			w.use(tls.Server(w.socket, s.server.tls))
		case code == sslCode || code == gssCode:
			w.out = append(w.out, 'N')
		default:
			return packet, nil
		}
	}
	return nil, service.Faultf(protocolViolation, "too many requests for encryption")
}

// readPacket reads no byte past the packet, which pgproto3 would, and takes every version of the protocol.
func readPacket(r io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length < 8 || length > startupBytes {
		return nil, service.Faultf(protocolViolation, "invalid startup packet: this port speaks PostgreSQL's protocol")
	}
	packet := make([]byte, length-4)
	_, err := io.ReadFull(r, packet)
	return packet, err
}

// peekedConn is a connection of which a reader holds the first bytes.
type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// applyStartup makes the packet's settings the ones that RESET returns to.
func (s *session) applyStartup(parameters map[string]string, names []string) error {
	s.settings.values["session_authorization"] = parameters["user"]
	words := splitOptions(parameters["options"])
	for i, word := range words {
		if word == "-c" && i+1 < len(words) {
			continue
		}
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-c"), "--"), "=")
		if !ok {
			return service.Faultf(service.BadSyntax, `invalid startup option %q: write -c name=value, and \ before a space in the value`, word)
		}
		if err := s.Set(strings.ReplaceAll(name, "-", "_"), value, false); err != nil {
			return err
		}
	}
	for _, name := range names {
		if slices.Contains([]string{"user", "database", "options", "replication"}, name) || strings.HasPrefix(name, "_pq_.") {
			continue
		}
		if err := s.Set(name, parameters[name], false); err != nil {
			return err
		}
	}
	s.initial = s.settings.clone()
	return nil
}

// splitOptions cuts at the spaces that no backslash escapes.
func splitOptions(options string) (words []string) {
	var word []rune
	escaped := false
	for _, r := range options + " " {
		switch {
		case !escaped && r == '\\':
			escaped = true
		case escaped || !unicode.IsSpace(r):
			word, escaped = append(word, r), false
		case len(word) > 0:
			words, word = append(words, string(word)), nil
		}
	}
	return words
}
