package query

import (
	"context"
	"fmt"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// Options configure a DB. The zero value is ready to use.
type Options struct {
	// Workers is the number of goroutines a statement may use (default: all cores).
	Workers int
	// CacheBytes bounds the cache of decoded blocks (default 1 GiB).
	CacheBytes int64
	// MemoryBytes bounds one statement's groups, joins and result (default 4 GiB).
	MemoryBytes int64
	// PoolBytes bounds the memory of all running statements together (default: no bound).
	PoolBytes int64
	// RefreshEvery is how old the known state of the store may be (default: each statement asks for a newer one).
	RefreshEvery time.Duration
	// Views has the SQL of each view, by name.
	Views map[string]string
	// SystemTable supplies a table that is neither stored nor a view, such as one of information_schema.
	// It returns no fields for a name that it lacks. schema is "" where the name has none.
	SystemTable func(manifest *catalog.Manifest, schema, name string) (fields []column.Field, rows [][]column.Value)
	// Fallback says what happens when the samples run out (default FallbackExact).
	Fallback Fallback
	// Join forces a join method: "synopsis", "stratified", "wander" or "ripple".
	// By default, or with "auto", the planner picks one.
	Join string
	// Engine is a clickhouse:// address whose exported buckets are read in place of the store's.
	Engine string
	// LogWorkload records the column sets of statements in the store, for the
	// advisor, when the DB is closed. A store that refuses the write still answers.
	LogWorkload bool
	// Rescan reads a segment that keeps no base rows from its sources again. Set it to builder.Scan.
	Rescan func(ctx context.Context, table *catalog.Table, segment *catalog.Segment, emit func([]*column.Vector) error) error
}

// Fallback is a policy for cells that no bucket can bring within the bound.
type Fallback string

const (
	FallbackExact Fallback = "exact" // compute them from the base rows
	FallbackBest  Fallback = "best"  // return them as unmet
	FallbackError Fallback = "error" // fail with ErrUnmet
)

func (f Fallback) known() bool { return f == FallbackExact || f == FallbackBest || f == FallbackError }

func (f Fallback) unknown() error {
	return fmt.Errorf("unknown fallback %q: use exact, best or error", f)
}

// Request is a statement with settings of its own.
type Request struct {
	SQL string
	// Exact ignores the statement's error and time clauses.
	Exact bool
	// DefaultClause, such as "WITH ERROR 5%", closes an aggregate query that has no clause.
	DefaultClause string
	// Progress receives an estimate after each bucket but the last, whose result is returned.
	Progress func(*Result)
	// Params has the values of $1, $2 and so on, or of each ? in turn. A string is read as the type of what it meets.
	Params []column.Value
	// Fallback, where set, replaces Options.Fallback.
	Fallback Fallback
	// Stream, where set, receives the rows in batches, one call at a time, and may keep them. The result
	// that is returned then has everything but rows. An error from Stream ends the statement.
	Stream func(*Result) error
}
