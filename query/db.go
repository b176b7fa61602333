// Package query answers SQL from a store: exactly, or from the smallest sample
// that meets a statement's error clause. It never changes a table's rows.
package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/workload"
)

// DB answers statements from one store. It is safe for concurrent use, and each
// statement sees the store's latest commit.
type DB struct {
	store   blobs.Store
	options Options
	engine  *clickhouse.Client // nil without Options.Engine
	recipe  approx.Recipe

	workload workload.Tally // for the log, on Close

	pool      *memory.Budget                // nil without Options.PoolBytes
	snapshot  atomic.Pointer[scan.Snapshot] // nil once closed
	refreshed atomic.Pointer[time.Time]     // when the store was last asked for a commit
}

// Open reads a store's manifest. Other files open as statements need them.
func Open(ctx context.Context, store blobs.Store, o Options) (*DB, error) {
	o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	o.CacheBytes, o.MemoryBytes = cmp.Or(o.CacheBytes, 1<<30), cmp.Or(o.MemoryBytes, 4<<30)
	o.Fallback, o.Join = cmp.Or(o.Fallback, FallbackExact), cmp.Or(o.Join, "auto")
	switch {
	case o.Workers < 0 || o.CacheBytes < 0 || o.MemoryBytes < 0 || o.PoolBytes < 0:
		return nil, errors.New("workers, cache and memory cannot be negative")
	case !o.Fallback.known():
		return nil, o.Fallback.unknown()
	case !slices.Contains([]string{"auto", "synopsis", "stratified", "wander", "ripple"}, o.Join):
		return nil, fmt.Errorf("unknown join method %q: use auto, synopsis, stratified, wander or ripple", o.Join)
	}
	engine, err := openEngine(o.Engine)
	if err != nil {
		return nil, err
	}
	manifest, err := catalog.Load(ctx, store)
	if err != nil {
		return nil, err
	}
	db := &DB{store: store, options: o, engine: engine}
	if o.PoolBytes > 0 {
		db.pool = &memory.Budget{Limit: o.PoolBytes}
	}
	db.snapshot.Store(scan.NewSnapshot(store, manifest, o.CacheBytes))
	db.refreshed.Store(new(time.Now()))
	return db, nil
}

// Close releases the store's files once running statements have ended.
func (db *DB) Close() error {
	snapshot := db.snapshot.Swap(nil)
	if snapshot == nil {
		return nil
	}
	_ = db.workload.Write(db.store) // a store may be read-only
	if db.engine != nil {
		db.engine.Close()
	}
	return snapshot.Release()
}

// Manifest returns the state of the store that a statement would now see. It must not be changed.
func (db *DB) Manifest(ctx context.Context) (*catalog.Manifest, error) {
	snapshot, err := db.latest(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Manifest, snapshot.Release()
}

// latest returns the store's newest state, which the caller releases.
func (db *DB) latest(ctx context.Context) (*scan.Snapshot, error) {
	known := db.snapshot.Load()
	for ; known != nil && !known.Retain(); known = db.snapshot.Load() {
		// Another statement has just replaced it.
	}
	if known == nil {
		return nil, ErrClosed
	}
	if !db.dueToRefresh() {
		return known, nil
	}
	manifest, err := catalog.Refresh(ctx, db.store, known.Manifest)
	if err == nil && manifest == known.Manifest {
		return known, nil
	}
	defer known.Release()
	if err != nil {
		return nil, err
	}
	// One use is the DB's and one the caller's. Whoever loses the race still answers from its own.
	next := known.Next(manifest)
	if next.Retain(); db.snapshot.CompareAndSwap(known, next) {
		return next, known.Release()
	}
	return next, next.Release()
}

// dueToRefresh reports true for one statement in each Options.RefreshEvery.
func (db *DB) dueToRefresh() bool {
	if db.options.RefreshEvery <= 0 {
		return true
	}
	last := db.refreshed.Load()
	return time.Since(*last) >= db.options.RefreshEvery && db.refreshed.CompareAndSwap(last, new(time.Now()))
}
