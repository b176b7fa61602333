package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/config"
)

func TestOnlyTheFirstCollectionIsDelayed(t *testing.T) {
	t.Setenv("GOGC", "")
	percent := func() uint64 {
		samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(samples)
		return samples[0].Value.Uint64()
	}
	runtime.GC() // ends any collection under way
	usual := percent()
	if delayFirstCollection(); percent() != firstCollectionPercent {
		t.Fatalf("the percentage is %d before the first collection", percent())
	}
	runtime.GC()
	for start := time.Now(); percent() != usual; time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("the percentage stays at %d", percent())
		}
	}
}

// limited runs work as a command with these flags would, at --memory 1MB and --cache 200MB.
func limited(t *testing.T, work func(context.Context) error, flags ...string) error {
	t.Setenv("GOMEMLIMIT", "")
	command := new(cobra.Command)
	command.SetContext(t.Context())
	config.AddFlags(command.Flags(), flags...)
	a := &app{config: new(config.Config)}
	a.config.MemoryBytes, a.config.CacheBytes = 1e6, 200e6
	return a.withinMemory(command, work)
}

func TestCollectorAimsAtMemoryAndCache(t *testing.T) {
	usual := debug.SetMemoryLimit(-1)
	_ = limited(t, func(context.Context) error {
		if limit := debug.SetMemoryLimit(-1); limit < 201e6 || limit > 1.5*201e6+heapAllowance {
			t.Errorf("the limit is %d", limit)
		}
		return nil
	}, "memory", "cache")
	if limit := debug.SetMemoryLimit(-1); limit != usual {
		t.Errorf("the limit stays at %d", limit)
	}
}

func TestBuildThatHoldsTooMuchIsStoppedByName(t *testing.T) {
	err := limited(t, func(ctx context.Context) error {
		defer runtime.KeepAlive(make([]byte, 2*heapAllowance))
		runtime.GC()
		select {
		case <-ctx.Done():
		case <-time.After(patience):
		}
		return ctx.Err()
	}, "memory")
	if err == nil || !strings.Contains(err.Error(), "more than --memory 1.0 MB") {
		t.Errorf("got %v", err)
	}
}
