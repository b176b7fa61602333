package clickhouse

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go"
)

const connectTimeout = 30 * time.Second

func (c *Client) dial(ctx context.Context) (*ch.Client, error) {
	a := c.address
	secure, err := a.tlsConfig()
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: min(a.timeout, connectTimeout)}
	socket, err := dialer.DialContext(ctx, "tcp", a.Host)
	if err != nil {
		return nil, err
	}
	var conn net.Conn = &watchedConn{Conn: socket, timeout: a.timeout, received: &c.received}
	if secure != nil {
		conn = tls.Client(conn, secure)
	}
	options := ch.Options{
		User: a.user, Password: a.password, ClientName: "glimpse",
		Compression: ch.CompressionLZ4, ReadTimeout: ch.NoTimeout, HandshakeTimeout: a.timeout,
	}
	if a.Table != "" {
		options.Database = a.Database // an export's database may not exist yet
	}
	client, err := ch.Connect(ctx, conn, options)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("%w (the port must speak the native protocol, and needs ?secure=true where it has TLS)", err)
	}
	return client, nil
}

func (a Address) tlsConfig() (*tls.Config, error) {
	if !a.secure {
		return nil, nil
	}
	name, _, err := net.SplitHostPort(a.Host)
	config := &tls.Config{ServerName: name}
	if err != nil || a.caFile == "" {
		return config, err
	}
	certificates, err := os.ReadFile(a.caFile)
	if err != nil {
		return nil, err
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no PEM certificate", a.caFile)
	}
	return config, nil
}

// isBroken reports whether the network failed, which another try may mend.
func isBroken(err error) bool {
	var network *net.OpError
	return errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// watchedConn counts bytes and gives up on a silent server. ch-go's own read
// timeout only makes it read again.
type watchedConn struct {
	net.Conn
	timeout  time.Duration
	received *atomic.Int64
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.watch(c.Conn.Read, p)
	c.received.Add(int64(n))
	return n, err
}

func (c *watchedConn) Write(p []byte) (int, error) { return c.watch(c.Conn.Write, p) }

func (c *watchedConn) watch(move func([]byte) (int, error), p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	n, err := move(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("no answer for %v; ?timeout= in the address sets this limit", c.timeout)
	}
	return n, err
}
