package query

import (
	"context"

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

// Request is a statement with settings of its own.
type Request struct {
	SQL string
	// Exact ignores the statement's error and time clauses.
	Exact bool
	// DefaultClause, such as "WITH ERROR 5%", closes an aggregate query that has no clause.
	DefaultClause string
	// Progress receives an estimate after each bucket but the last, whose result is returned.
	Progress func(*Result)
}
