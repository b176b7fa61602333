// Package parallel runs numbered tasks on a fixed number of goroutines.
package parallel

import (
	"context"
	"sync"
	"sync/atomic"
)

// Each calls task for 0 to n-1, starting them in order, and starts no more after
// a failure. It returns the error of the lowest task that failed, so that the
// message does not depend on timing. Calls with one worker number never overlap.
func Each(ctx context.Context, workers, n int, task func(worker, i int) error) error {
	var (
		next     atomic.Int64
		group    sync.WaitGroup
		mu       sync.Mutex
		failure  error
		failedAt = n
	)
	for worker := range min(workers, n) {
		group.Go(func() {
			for {
				i := int(next.Add(1) - 1)
				if i >= n {
					return
				}
				err := ctx.Err()
				if err == nil {
					err = task(worker, i)
				}
				if err != nil {
					next.Store(int64(n))
					mu.Lock()
					if i < failedAt {
						failure, failedAt = err, i
					}
					mu.Unlock()
				}
			}
		})
	}
	group.Wait()
	return failure
}
