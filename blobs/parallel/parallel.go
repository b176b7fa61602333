// Package parallel runs numbered tasks on a fixed number of goroutines.
//
// It is exported only because several parts of glimpse share it, and may change in any release.
package parallel

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Each calls task for 0 to n-1, in order, on up to workers goroutines, the caller's among them.
// Calls with one worker number never overlap. It starts no more after an error, a panic or the end
// of ctx, and returns the error of the lowest task that failed, so that the message does not depend on timing.
func Each(ctx context.Context, workers, n int, task func(worker, i int) error) error {
	l := &loop{task: task, tasks: n, failedAt: n}
	// Only the tasks are waited for: waking a core can take longer than all of them, and then it finds none.
	l.unfinished.Add(n)
	for worker := 1; worker < min(workers, n); worker++ {
		go l.work(ctx, worker)
	}
	l.work(ctx, 0)
	l.unfinished.Wait()
	return l.failure
}

type loop struct {
	task       func(worker, i int) error
	tasks      int
	next       atomic.Int64
	unfinished sync.WaitGroup

	mutex    sync.Mutex
	failure  error
	failedAt int
}

func (l *loop) work(ctx context.Context, worker int) {
	for i := int(l.next.Add(1)) - 1; i < l.tasks; i = int(l.next.Add(1)) - 1 {
		if err := l.try(ctx, worker, i); err != nil {
			l.fail(i, err)
		}
		l.unfinished.Done()
	}
}

func (l *loop) try(ctx context.Context, worker, i int) (err error) {
	defer Recover(&err)
	if err := ctx.Err(); err != nil {
		return err
	}
	return l.task(worker, i)
}

func (l *loop) fail(i int, err error) {
	unstarted := max(l.tasks-int(l.next.Swap(int64(l.tasks))), 0)
	l.unfinished.Add(-unstarted)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if i < l.failedAt {
		l.failure, l.failedAt = err, i
	}
}

// Recover, when deferred, turns a panic into an error, so that a bug ends one statement or build and not its process.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error, which is a bug in glimpse: %v\n%s", cause, debug.Stack())
	}
}
