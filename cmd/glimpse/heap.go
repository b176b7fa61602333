package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
)

const (
	// The defaults of packages builder and query.
	buildMemory, statementMemory, cacheMemory = 2_000_000_000, 4 << 30, 1 << 30

	// The process may take half as much again as it is given, and 100 MB. Of those
	// its code takes 30, and the collector aims lower to have time to react.
	heapAllowance    = 70_000_000
	collectAllowance = 40_000_000
	watchInterval    = 50 * time.Millisecond
)

// withinMemory runs a command within its --memory and --cache. The collector works
// harder as the heap nears them. Statements count their own memory; a command
// that only builds is stopped if it holds too much of what cannot spill.
func (a *app) withinMemory(command *cobra.Command, run func(context.Context) error) error {
	ctx, flags := command.Context(), command.Flags()
	if flags.Lookup("memory") == nil || os.Getenv("GOMEMLIMIT") != "" {
		return run(ctx)
	}
	queries := flags.Lookup("cache") != nil || command.Name() == "advise"
	given := cmp.Or(a.config.MemoryBytes, buildMemory)
	if queries {
		given = cmp.Or(a.config.MemoryBytes, statementMemory) + cmp.Or(a.config.CacheBytes, cacheMemory)
	}
	if given <= 0 || given > 1<<60 { // no limit, and too large to multiply
		return run(ctx)
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(given + given/4 + collectAllowance))
	if queries {
		return run(ctx)
	}
	err := watchHeap(ctx, given+given/2+heapAllowance, run)
	if errors.Is(err, errHeapFull) {
		return fmt.Errorf("this needs more than --memory %s for what cannot spill to disk; raise --memory, or use fewer strata, a smaller --budget or fewer --workers", render.Bytes(given))
	}
	return err
}

var errHeapFull = errors.New("the heap is full")

// heapBytes does without runtime/metrics, which would slow the start of every command.
func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// watchHeap ends the context of run once a collection leaves more than limit bytes.
func watchHeap(ctx context.Context, limit int64, run func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(watchInterval) {
			if heapBytes() <= limit {
				continue
			}
			runtime.GC()
			if heapBytes() > limit {
				cancel(errHeapFull)
			}
		}
	}()
	err := run(ctx)
	if err != nil && context.Cause(ctx) == errHeapFull {
		return errHeapFull
	}
	return err
}

// The runtime first collects at 4 MB times the GC percentage: here at 128 MB.
const firstCollectionPercent = 3200

// delayFirstCollection spares a short query the collections of a growing heap, which free
// next to nothing: most of what it allocates is decoded blocks that the cache keeps.
func delayFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(firstCollectionPercent)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
