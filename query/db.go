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
	"sync"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/approx"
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

	mutex    sync.Mutex
	snapshot *scan.Snapshot // nil once closed
}

// Open reads a store's manifest. Other files open as statements need them.
func Open(ctx context.Context, store blobs.Store, o Options) (*DB, error) {
	o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	o.CacheBytes, o.MemoryBytes = cmp.Or(o.CacheBytes, 1<<30), cmp.Or(o.MemoryBytes, 4<<30)
	o.Fallback, o.Join = cmp.Or(o.Fallback, FallbackExact), cmp.Or(o.Join, "auto")
	switch {
	case o.Workers < 0 || o.CacheBytes < 0 || o.MemoryBytes < 0:
		return nil, errors.New("workers, cache and memory cannot be negative")
	case !slices.Contains([]Fallback{FallbackExact, FallbackBest, FallbackError}, o.Fallback):
		return nil, fmt.Errorf("unknown fallback %q: use exact, best or error", o.Fallback)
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
	return &DB{store: store, options: o, engine: engine, snapshot: scan.NewSnapshot(store, manifest, o.CacheBytes)}, nil
}

// Close releases the store's files once running statements have ended.
func (db *DB) Close() error {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	if db.snapshot == nil {
		return nil
	}
	snapshot := db.snapshot
	db.snapshot = nil
	_ = db.workload.Write(db.store) // a store may be read-only
	if db.engine != nil {
		db.engine.Close()
	}
	return snapshot.Release()
}

// latest returns the store's newest state, which the caller releases.
func (db *DB) latest(ctx context.Context) (*scan.Snapshot, error) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	if db.snapshot == nil {
		return nil, ErrClosed
	}
	manifest, err := catalog.Refresh(ctx, db.store, db.snapshot.Manifest)
	if err != nil {
		return nil, err
	}
	if old := db.snapshot; manifest != old.Manifest {
		db.snapshot = scan.NewSnapshot(db.store, manifest, db.options.CacheBytes)
		if err := old.Release(); err != nil {
			return nil, err
		}
	}
	db.snapshot.Retain()
	return db.snapshot, nil
}
