package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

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
