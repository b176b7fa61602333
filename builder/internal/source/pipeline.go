package source

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// pipelineBytes bounds what the jobs under way expect to hold, whatever the workers.
	pipelineBytes = 256 << 20
	// jobBacklog is how many results a job may have waiting.
	jobBacklog = 4
)

// job is a piece of a file that a goroutine can work on alone.
type job struct {
	bytes int64 // of memory
	// run hands its results to deliver, as steps to take in source order.
	run func(ctx context.Context, deliver func(step func() error) error) error
	// finish, if set, is called whatever happens, once this job and all before it have ended.
	finish func()

	steps chan func() error
	err   error
}

// inOrder runs the jobs that produce submits, several at once, and takes their
// steps on the calling goroutine in the order of submission. So the first error
// in the source is the one returned.
func inOrder(ctx context.Context, workers int, produce func(ctx context.Context, submit func(*job) error) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan *job, workers+1)
	memory := semaphore.NewWeighted(pipelineBytes)
	var produceErr error
	go func() {
		defer close(queue)
		produceErr = produce(ctx, func(j *job) error {
			j.bytes = min(max(j.bytes, pipelineBytes/int64(workers+1)), pipelineBytes)
			j.steps = make(chan func() error, jobBacklog)
			if j.err = memory.Acquire(ctx, j.bytes); j.err != nil {
				j.bytes = 0
				close(j.steps)
				queue <- j
				return ctx.Err()
			}
			go j.start(ctx)
			queue <- j
			return nil
		})
	}()
	var err error
	for j := range queue {
		for step := range j.steps {
			if err == nil {
				if err = step(); err != nil {
					cancel()
				}
			}
		}
		if err == nil && j.err != nil {
			err = j.err
			cancel()
		}
		if j.finish != nil {
			j.finish()
		}
		memory.Release(j.bytes)
	}
	if err == nil {
		err = produceErr
	}
	return err
}

func (j *job) start(ctx context.Context) {
	defer close(j.steps)
	if j.run != nil {
		j.err = j.run(ctx, func(step func() error) error {
			j.steps <- step
			return ctx.Err()
		})
	}
}

// pool is a typed sync.Pool.
type pool[T any] struct{ free sync.Pool }

func (p *pool[T]) get() *T {
	if item, ok := p.free.Get().(*T); ok {
		return item
	}
	return new(T)
}

func (p *pool[T]) put(item *T) { p.free.Put(item) }
