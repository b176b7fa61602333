package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"

	"github.com/glimpse/glimpse/blobs/column"
)

const (
	attempts   = 3
	firstPause = 100 * time.Millisecond
)

// ErrNoColumn matches the error of a statement that names an unknown column.
var ErrNoColumn = errors.New("no such column")

const errAccessDenied proto.Error = 497

// The server puts the statement, or its plan, between its reason and its suggestion.
var repeatedStatement = regexp.MustCompile(`(?s)[.:]? ([Ii]n scope SELECT|while executing) .*?(\. Maybe you meant.*)?$`)

// Client sends statements to one server. It connects when first used, opens a
// connection for each statement in flight, and is safe for concurrent use.
type Client struct {
	address  Address
	received atomic.Int64

	mu      sync.Mutex
	idle    []*ch.Client
	refused map[string]proto.Error // settings that are no longer sent, and why
}

// NewClient returns a client that the caller must close.
func NewClient(a Address) *Client {
	return &Client{address: a, refused: map[string]proto.Error{}}
}

// Close ends the connections. No statement may be in flight.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		conn.Close()
	}
	c.idle = nil
}

// Received returns the bytes that have come from the server.
func (c *Client) Received() int64 { return c.received.Load() }

// Qualify spells the name of a table in the address's database.
func (c *Client) Qualify(table string) string { return QuoteName(c.address.Database, table) }

// Rows is a named set of columns. As an argument of Query it is a temporary
// table, which unlike the statement's text has no limit on its size.
type Rows struct {
	Name    string
	Fields  []column.Field
	Columns []*column.Vector
}

// Exec runs a statement that returns nothing. It is sent at most once.
func (c *Client) Exec(ctx context.Context, sql string) error {
	return c.send(ctx, ch.Query{Body: sql}, func() bool { return false })
}

// Insert adds rows to the table of that name in the address's database, whose
// columns must have the types of TypeName. It is sent at most once, since a
// second try would add the rows twice, and a failure may leave some of them.
func (c *Client) Insert(ctx context.Context, rows Rows) error {
	names := make([]string, len(rows.Fields))
	for i, field := range rows.Fields {
		names[i] = QuoteName(field.Name)
	}
	return c.send(ctx, ch.Query{
		Body:     fmt.Sprintf("INSERT INTO %s (%s) VALUES", c.Qualify(rows.Name), strings.Join(names, ", ")),
		Input:    encodeRows(rows),
		Settings: parseSettings("async_insert=0 insert_deduplicate=0 deduplicate_insert=disable"),
	}, func() bool { return false })
}

// Query streams a result to emit, whose vectors are valid only during the call.
// Columns may have the types of TypeName, shorter decimals or integers up to 64 bits,
// Nullable or not. A broken connection is retried until the first row arrives.
func (c *Client) Query(ctx context.Context, sql string, emit func([]*column.Vector) error, tables ...Rows) error {
	return c.query(ctx, ch.Query{Body: sql}, new(decoder), emit, tables)
}

// QueryInOrder is Query on one thread, so that a MergeTree gives its rows in the
// same order until its parts change, unless max_threads is Locked.
func (c *Client) QueryInOrder(ctx context.Context, sql string, emit func([]*column.Vector) error) error {
	return c.query(ctx, ch.Query{Body: sql, Settings: parseSettings("max_threads=1 allow_experimental_parallel_reading_from_replicas=0")}, new(decoder), emit, nil)
}

// QueryAll returns a whole result, with a vector for each column.
func (c *Client) QueryAll(ctx context.Context, sql string, tables ...Rows) ([]*column.Vector, error) {
	var (
		block decoder
		all   []*column.Vector
		every []int32
	)
	begin := func() {
		for _, v := range block.columns[len(all):] {
			all = append(all, &column.Vector{Type: v.Type})
		}
	}
	err := c.query(ctx, ch.Query{Body: sql}, &block, func(columns []*column.Vector) error {
		begin()
		for len(every) < columns[0].Len() {
			every = append(every, int32(len(every)))
		}
		for i, v := range columns {
			all[i].AppendRows(v, every[:v.Len()])
		}
		return nil
	}, tables)
	if err != nil {
		return nil, err
	}
	begin()
	return all, nil
}

func (c *Client) query(ctx context.Context, q ch.Query, block *decoder, emit func([]*column.Vector) error, tables []Rows) error {
	var (
		begun   bool
		refused error
	)
	q.Result = block
	q.OnResult = func(_ context.Context, b proto.Block) error {
		if b.Rows > 0 {
			begun = true
			refused = emit(block.columns)
		}
		return refused
	}
	for _, table := range tables {
		q.ExternalTables = append(q.ExternalTables, ch.ExternalTable{Name: table.Name, Data: encodeRows(table)})
	}
	err := c.send(ctx, q, func() bool { return !begun })
	if refused != nil {
		return refused
	}
	return err
}

// send retries a failure of the network where the statement was not sent, or
// where repeatable says that sending it again does no harm.
func (c *Client) send(ctx context.Context, q ch.Query, repeatable func() bool) error {
	for attempt := 1; ; {
		conn, err := c.take(ctx)
		sent := err == nil
		if sent {
			pinned := c.pin(q)
			if err = c.run(ctx, conn, pinned); err == nil {
				return nil
			}
			if err = c.giveUpSetting(err, pinned.Settings); err == nil {
				continue
			}
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case attempt == attempts || !isBroken(err) || sent && !repeatable():
			return c.explain(err)
		}
		c.Close() // the other idle connections have most likely broken too
		select {
		case <-ctx.Done():
		case <-time.After(firstPause << (2 * (attempt - 1))):
		}
		attempt++
	}
}

func (c *Client) take(ctx context.Context) (*ch.Client, error) {
	c.mu.Lock()
	if last := len(c.idle) - 1; last >= 0 {
		conn := c.idle[last]
		c.idle = c.idle[:last]
		c.mu.Unlock()
		return conn, nil
	}
	c.mu.Unlock()
	return c.dial(ctx)
}

// run never keeps a connection after an error: it may still hold rows, which
// the next statement would take for its own.
func (c *Client) run(ctx context.Context, conn *ch.Client, q ch.Query) error {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err := conn.Do(ctx, q)
	if !stop() || err != nil {
		conn.Close()
		// ch-go cannot read the extremes that a profile may force, which follow the last row.
		if err != nil && strings.HasSuffix(err.Error(), fmt.Sprintf("unexpected packet %q", proto.ServerCodeExtremes)) {
			return nil
		}
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, conn)
	return nil
}

func (c *Client) explain(err error) error {
	var refusal *ch.Exception
	switch {
	case !errors.As(err, &refusal):
	case refusal.IsCode(proto.ErrUnknownIdentifier) && strings.Contains(refusal.Message, "identifier `"+guardPrefix):
		err = ErrExportChanged
	case refusal.IsCode(proto.ErrAuthenticationFailed):
		err = fmt.Errorf("the user %q could not log in: check the password, in the address or in CLICKHOUSE_PASSWORD", c.address.user)
	default:
		reason, _, _ := strings.Cut(strings.TrimPrefix(refusal.Message, refusal.Name+": "), " Stack trace:")
		reason = repeatedStatement.ReplaceAllString(reason, "$2")
		if err = fmt.Errorf("%s (%w)", reason, refusal.Code); refusal.IsCode(proto.ErrUnknownIdentifier, proto.ErrNoSuchColumnInTable) {
			err = fmt.Errorf("%w: %s", ErrNoColumn, reason)
		}
	}
	return fmt.Errorf("ClickHouse at %s: %w", c.address.Host, err)
}
