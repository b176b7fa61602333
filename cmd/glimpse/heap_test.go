package main

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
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
