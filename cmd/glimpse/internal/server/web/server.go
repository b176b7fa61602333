// Package web serves the HTTP API and the page. It knows nothing of PostgreSQL's protocol.
package web

import (
	"context"
	"crypto/tls"
	"embed"
	"errors"
	"io"
	"io/fs"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/overview"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

const (
	protocol    = "http"
	headerBytes = 64 << 10
)

//go:embed page
var page embed.FS

// Server answers HTTP on one listener.
type Server struct {
	service     *service.Service
	views       func() map[string][]column.Field
	password    string
	http        *http.Server
	connections atomic.Int64
}

// pastLimit keys the mark of a connection that is one too many.
type pastLimit struct{}

// New returns a server. views gives the columns of each view. An empty password lets anyone in, and a nil config means no TLS.
func New(svc *service.Service, views func() map[string][]column.Field, password string, config *tls.Config) *Server {
	s := &Server{service: svc, views: views, password: password}
	files, _ := fs.Sub(page, "page") // the name is valid
	routes := http.NewServeMux()
	routes.HandleFunc("POST /query", s.query)
	routes.HandleFunc("GET /query", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, `send {"sql": "SELECT …"} with POST`)
	})
	routes.HandleFunc("GET /tables", s.tables)
	routes.HandleFunc("GET /editor", s.editor)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	routes.Handle("GET /metrics", svc.Metrics())
	routes.Handle("GET /", http.FileServerFS(files))
	s.http = &http.Server{
		Handler: s.guard(routes), TLSConfig: config.Clone(), MaxHeaderBytes: headerBytes,
		ReadHeaderTimeout: service.GreetingTime, IdleTimeout: svc.IdleTime,
		ConnContext: s.connected, ConnState: s.changed,
		ErrorLog: log.New(noteWriter{svc}, "", 0),
	}
	return s
}

// noteWriter passes net/http's complaints to the log.
type noteWriter struct{ *service.Service }

func (w noteWriter) Write(line []byte) (int, error) {
	w.Log.Note(strings.TrimSpace(string(line)))
	return len(line), nil
}

// Serve returns nil after Shutdown.
func (s *Server) Serve(listener net.Listener) (err error) {
	if s.http.TLSConfig != nil {
		err = s.http.ServeTLS(listener, "", "")
	} else {
		err = s.http.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Shutdown lets running requests finish until the context ends, and then cuts them off.
func (s *Server) Shutdown(ctx context.Context) {
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
}

// connected lets a connection past the limit stay long enough to be told so.
func (s *Server) connected(ctx context.Context, conn net.Conn) context.Context {
	s.service.CountConnections(protocol, 1)
	open, limit := s.connections.Add(1), int64(s.service.Connections)
	if open > 2*limit {
		conn.Close()
	}
	return context.WithValue(ctx, pastLimit{}, open > limit)
}

func (s *Server) changed(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		s.service.CountConnections(protocol, -1)
		s.connections.Add(-1)
	}
}

func (s *Server) tables(w http.ResponseWriter, r *http.Request) {
	manifest, err := s.service.Manifest(r.Context())
	if err != nil {
		fail(w, err)
		return
	}
	tables := make([]overview.Table, len(manifest.Tables))
	for i, table := range manifest.Tables {
		tables[i] = overview.Of(table)
	}
	var views []view
	described := s.views()
	for _, name := range slices.Sorted(maps.Keys(described)) {
		views = append(views, viewOf(name, described[name]))
	}
	reply(w, http.StatusOK, struct {
		Tables []overview.Table `json:"tables"`
		Views  []view           `json:"views,omitempty"`
	}{tables, views})
}

type view struct {
	Name    string         `json:"name"`
	Columns []column.Field `json:"columns"`
}

// viewOf shows a decimal as a float, as all JSON does.
func viewOf(name string, fields []column.Field) view {
	v := view{Name: name, Columns: []column.Field{}}
	for _, field := range fields {
		if field.Type.IsDecimal() {
			field.Type = column.Float
		}
		v.Columns = append(v.Columns, field)
	}
	return v
}

// editor gives the page its words for completion, and the bound to start with.
func (s *Server) editor(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, struct {
		Words      []string `json:"words"`
		Error      string   `json:"error"`
		Confidence string   `json:"confidence"`
	}{query.Words(), s.service.Bound.Error, s.service.Bound.Confidence})
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = render.JSONLine(w, body) // it fails only where the client has gone
}
