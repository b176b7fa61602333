// Package server puts one store behind PostgreSQL's protocol and HTTP. It knows nothing of flags.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/pgcatalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/postgres"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/web"
	"github.com/glimpse/glimpse/query"
)

const (
	// drainTime is how long running statements may go on after the server is told to stop.
	drainTime = 20 * time.Second
	// refreshTime spares most statements a look at the store for new commits.
	refreshTime = 100 * time.Millisecond
)

// Options configure a Server.
type Options struct {
	// Postgres and HTTP are nil for a protocol that is not served.
	Postgres, HTTP *net.TCPAddr
	Password       string
	TLS            *tls.Config
	Bound          service.Bound
	Limits         service.Limits
	// Query must give Workers and MemoryBytes, which here is for all statements together.
	Query query.Options
	Log   *screen.Log
}

// protocol is a server of one of the two.
type protocol interface {
	Serve(net.Listener) error
	Shutdown(context.Context)
}

// Server has its addresses, and answers once it is run.
type Server struct {
	// PostgresURL and HTTPURL are empty for a protocol that is not served.
	PostgresURL, HTTPURL string

	db *query.DB
	// viewDB describes the views. Its catalog lists none, as a view may read the catalog.
	viewDB    *query.DB
	catalog   *pgcatalog.Catalog
	protocols map[net.Listener]protocol
}

// Listen opens the store and takes the addresses. The caller must call Run, which gives them back.
func Listen(ctx context.Context, store blobs.Store, o Options) (*Server, error) {
	s := &Server{catalog: new(pgcatalog.Catalog), protocols: map[net.Listener]protocol{}}
	var err error
	if s.viewDB, err = query.Open(ctx, store, query.Options{Views: o.Query.Views, SystemTable: new(pgcatalog.Catalog).Table, RefreshEvery: refreshTime}); err != nil {
		return nil, err
	}
	s.catalog.Views = func() map[string][]column.Field { return s.describeViews(context.WithoutCancel(ctx), o.Query.Views) }
	o.Query.SystemTable, o.Query.PoolBytes, o.Query.RefreshEvery = s.catalog.Table, o.Query.MemoryBytes, refreshTime
	o.Query.Rescan = nil // no client may make the server read a file outside the store
	if s.db, err = query.Open(ctx, store, o.Query); err != nil {
		return nil, errors.Join(err, s.viewDB.Close())
	}
	svc := service.New(s.db, service.Options{
		Limits: o.Limits, Workers: o.Query.Workers, Bound: o.Bound, Fallback: cmp.Or(o.Query.Fallback, query.FallbackExact), Log: o.Log,
	})
	if err := s.listen(svc, o); err != nil {
		for listener := range s.protocols {
			listener.Close()
		}
		return nil, errors.Join(err, s.db.Close(), s.viewDB.Close())
	}
	return s, nil
}

// describeViews gives no columns to a view that does not fit the store. A query of it says why.
func (s *Server) describeViews(ctx context.Context, views map[string]string) map[string][]column.Field {
	described := map[string][]column.Field{}
	for name, sql := range views {
		described[name] = nil
		if statement, err := s.viewDB.Prepare(ctx, sql); err == nil {
			for _, c := range statement.Columns {
				if c.Decimal {
					c.Type = pgcatalog.AnyDecimal
				}
				described[name] = append(described[name], column.Field{Name: c.Name, Type: c.Type})
			}
		}
	}
	return described
}

func (s *Server) listen(svc *service.Service, o Options) error {
	if o.Postgres != nil {
		server, err := postgres.New(svc, s.catalog, o.Password, o.TLS)
		if err != nil {
			return err
		}
		listener, err := net.ListenTCP("tcp", o.Postgres)
		if err != nil {
			return err
		}
		s.protocols[listener], s.PostgresURL = server, "postgresql://"+listener.Addr().String()+"/"+pgcatalog.Database
	}
	if o.HTTP != nil {
		listener, err := net.ListenTCP("tcp", o.HTTP)
		if err != nil {
			return err
		}
		scheme := "http://"
		if o.TLS != nil {
			scheme = "https://"
		}
		s.protocols[listener], s.HTTPURL = web.New(svc, s.catalog.Views, o.Password, o.TLS), scheme+listener.Addr().String()
	}
	return nil
}

// Run serves until the context ends, and then lets running statements finish.
func (s *Server) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for listener, server := range s.protocols {
		group.Go(func() error { return server.Serve(listener) })
		group.Go(func() error {
			<-ctx.Done()
			draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
			defer cancel()
			server.Shutdown(draining)
			return nil
		})
	}
	return errors.Join(group.Wait(), s.db.Close(), s.viewDB.Close())
}
