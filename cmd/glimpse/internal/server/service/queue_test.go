package service

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// lasting is work that takes this long unless it is cancelled.
func lasting(d time.Duration, starts *atomic.Int64) func(context.Context, *turn) error {
	return func(ctx context.Context, _ *turn) error {
		starts.Add(1)
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestConcurrentLongStatementsDoNotStarveShortOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const scans = 3 * longSlots
		q := newQueue(2, 100)
		var starts atomic.Int64
		var all sync.WaitGroup
		for range scans {
			all.Go(func() {
				if err := q.run(t.Context(), lasting(time.Hour, &starts)); err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(scans * evictionTime)
		began := time.Now()
		if err := q.run(t.Context(), lasting(time.Millisecond, new(atomic.Int64))); err != nil || time.Since(began) != time.Millisecond {
			t.Errorf("a short statement took %v: %v", time.Since(began), err)
		}
		if running := len(q.quick) + len(q.long); running != longSlots {
			t.Errorf("%d scans run at once", running)
		}
		all.Wait()
		if starts.Load() != 2*scans-longSlots || len(q.quick)+len(q.long) != 0 {
			t.Errorf("%d starts, and %d places still taken", starts.Load(), len(q.quick)+len(q.long))
		}
	})
}

func TestConcurrentFullQueueRefusesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(1, 2)
		var all sync.WaitGroup
		for range 3 {
			all.Go(func() { _ = q.run(t.Context(), lasting(time.Millisecond, new(atomic.Int64))) })
		}
		synctest.Wait()
		began := time.Now()
		if err := q.run(t.Context(), lasting(0, new(atomic.Int64))); err == nil || FaultOf(err).Code != Busy || time.Since(began) != 0 {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
		all.Wait()
	})
}

func TestConcurrentStatementThatHasSentRowsNeverStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(1, 0)
		for range longSlots {
			q.long <- struct{}{}
		}
		var starts atomic.Int64
		err := q.run(t.Context(), func(ctx context.Context, place *turn) error {
			err := place.yield(ctx, func() error { return q.run(ctx, lasting(0, new(atomic.Int64))) }) // another takes the place meanwhile
			if err != nil {
				return err
			}
			return lasting(time.Hour, &starts)(ctx, place)
		})
		if err != nil || starts.Load() != 1 {
			t.Errorf("%d starts: %v", starts.Load(), err)
		}
	})
}
