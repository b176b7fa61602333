package postgres

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

const (
	flushBytes = 64 << 10
	// A statement that ends sooner than this is not watched, which would cost a goroutine.
	watchDelay = 20 * time.Millisecond
)

// wire carries one connection's messages.
type wire struct {
	socket  net.Conn
	conn    net.Conn // the socket, or TLS over it
	in      *bufio.Reader
	decoder *pgproto3.Backend
	out     []byte
	// patience bounds each wait for the client to take what is sent.
	patience time.Duration
	// broken is the first failure to send. Nothing is sent after it.
	broken error
}

func newWire(socket net.Conn) *wire {
	w := &wire{socket: socket, patience: service.GreetingTime}
	w.use(socket)
	return w
}

func (w *wire) use(conn net.Conn) {
	w.conn, w.in = conn, bufio.NewReader(conn)
	w.decoder = pgproto3.NewBackend(w, nil)
}

// Read sends what is waiting first, as the client may be waiting for it in turn.
func (w *wire) Read(p []byte) (int, error) {
	if w.flush(); w.broken != nil {
		return 0, w.broken
	}
	return w.in.Read(p)
}

func (w *wire) send(message pgproto3.BackendMessage) {
	out, err := message.Encode(w.out)
	if err != nil {
		w.broken = err
		return
	}
	if w.out = out; len(out) >= flushBytes {
		w.flush()
	}
}

func (w *wire) flush() {
	if len(w.out) > 0 && w.broken == nil {
		_ = w.socket.SetWriteDeadline(time.Now().Add(w.patience))
		_, w.broken = w.conn.Write(w.out)
	}
	if w.out = w.out[:0]; cap(w.out) > 4*flushBytes {
		w.out = nil
	}
}

// wake ends a wait for the next message. Any goroutine may call it.
func (w *wire) wake() { _ = w.socket.SetReadDeadline(time.Now()) }

// watch calls gone if the client hangs up before stop is called. Nothing else may read meanwhile.
func (w *wire) watch(gone func()) (stop func()) {
	_ = w.socket.SetReadDeadline(time.Time{})
	done := make(chan struct{})
	timer := time.AfterFunc(watchDelay, func() {
		defer close(done)
		var err error
		for err == nil {
			_, err = w.in.Peek(w.in.Buffered() + 1)
		}
		if !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, os.ErrDeadlineExceeded) {
			gone()
		}
	})
	return func() {
		if !timer.Stop() {
			w.wake()
			<-done
		}
	}
}

// close lingers while the client is still sending: unread input would reset the connection, and lose the last error.
func (w *wire) close(linger bool) {
	w.patience = time.Second
	w.flush()
	if half, ok := w.conn.(interface{ CloseWrite() error }); ok && linger && w.broken == nil && half.CloseWrite() == nil {
		_ = w.socket.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = io.Copy(io.Discard, w.socket)
	}
	w.conn.Close()
}
