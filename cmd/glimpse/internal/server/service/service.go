// Package service runs statements for the server's protocols: read-only, in turn,
// within limits, and counted. It knows nothing of either protocol.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

const (
	// MessageBytes bounds a protocol message or request body: the longest statement, and as much for parameters.
	MessageBytes = 2 << 20
	// GreetingTime bounds the wait for a new connection to say who it is.
	GreetingTime = 10 * time.Second
)

// Limits bound what clients may take of the server.
type Limits struct {
	Connections   int // for each protocol
	Queue         int // statements that wait for their turn
	StatementTime time.Duration
	IdleTime      time.Duration
}

// Options configure a Service.
type Options struct {
	Limits
	Workers  int
	Bound    Bound          // for clients that set none
	Fallback query.Fallback // likewise
	Log      *screen.Log
}

// Service is safe for concurrent use.
type Service struct {
	Options
	db      *query.DB
	queue   *queue
	metrics *metrics
}

// New returns a service for a database that the caller closes.
func New(db *query.DB, o Options) *Service {
	q := newQueue(2*o.Workers, o.Queue)
	return &Service{Options: o, db: db, queue: q, metrics: newMetrics(q)}
}

// Manifest returns the store's latest commit.
func (s *Service) Manifest(ctx context.Context) (*catalog.Manifest, error) { return s.db.Manifest(ctx) }

// Prepare finds a statement's parameters and columns without running it.
func (s *Service) Prepare(ctx context.Context, sql string) (*query.Statement, error) {
	if err := refuseWrites(sql); err != nil {
		return nil, err
	}
	return s.db.Prepare(ctx, sql)
}

// Call is one statement of a client.
type Call struct {
	// The Request's Stream receives every batch but the last, which stays in the Result.
	// So a small result arrives whole, together with its notes.
	query.Request
	Protocol string
	// Timeout may shorten the server's limit. Time spent in Stream does not count.
	Timeout time.Duration
}

// ErrEnough, as the error of a call's Stream or the cause of its context, ends a statement whose client wants no more rows.
var ErrEnough = errors.New("the client has all the rows that it wants")

// Run answers a statement when its turn comes.
func (s *Service) Run(ctx context.Context, call Call) (result *query.Result, err error) {
	started := time.Now()
	defer func() {
		if cause := recover(); cause != nil {
			result, err = nil, s.Recovered(cause)
		} else if err != nil && FaultOf(err).OfServer() {
			s.Log.Error(err)
		}
		s.metrics.observe(call.Protocol, result, err, time.Since(started))
	}()
	if err := refuseWrites(call.SQL); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := min(cmp.Or(call.Timeout, s.StatementTime), s.StatementTime)
	clock := startClock(limit, func() { cancel(Faultf(Cancelled, "canceling statement due to statement timeout of %s", limit)) })
	defer clock.pause()

	err = s.queue.run(ctx, func(ctx context.Context, turn *turn) (err error) {
		request := call.Request
		var held *query.Result
		if call.Stream != nil {
			request.Stream = func(batch *query.Result) error {
				previous := held
				if held = batch; previous == nil {
					return nil
				}
				clock.pause()
				return turn.yield(ctx, func() error {
					defer clock.resume()
					return call.Stream(previous)
				})
			}
		}
		if result, err = s.db.Run(ctx, request); err == nil && held != nil {
			result.Rows = held.Rows
		}
		return err
	})
	if errors.Is(err, context.Canceled) {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}

// Recovered logs a panic, and returns the error that its client sees.
func (s *Service) Recovered(cause any) error {
	s.Log.Error(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
	return Faultf(Internal, "internal error: %v", cause)
}

var writingVerbs = []string{
	"ALTER", "ANALYSE", "ANALYZE", "CLUSTER", "COMMENT", "COPY", "CREATE", "DELETE", "DROP", "GRANT", "INSERT",
	"MERGE", "REFRESH", "REINDEX", "REVOKE", "TRUNCATE", "UPDATE", "VACUUM",
}

// refuseWrites stops ANALYZE, the engine's one statement that writes, and gives the others their proper code.
func refuseWrites(sql string) error {
	for _, token := range query.Tokens(sql) {
		if token.Kind == query.SymbolToken {
			continue
		}
		if verb := strings.ToUpper(token.Text); token.Kind == query.WordToken && slices.Contains(writingVerbs, verb) {
			return Faultf(ReadOnly, "cannot execute %s: this server is read-only", verb)
		}
		break
	}
	return nil
}

// clock is a timer that can be paused.
type clock struct {
	timer   *time.Timer
	left    time.Duration
	resumed time.Time
}

func startClock(limit time.Duration, expire func()) *clock {
	return &clock{time.AfterFunc(limit, expire), limit, time.Now()}
}

func (c *clock) pause() {
	if c.timer.Stop() {
		c.left -= time.Since(c.resumed)
	}
}

func (c *clock) resume() {
	c.resumed = time.Now()
	c.timer.Reset(c.left)
}
