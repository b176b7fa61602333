package source

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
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
func (s *settings) inOrder(ctx context.Context, produce func(ctx context.Context, submit func(*job) error) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan *job, s.Workers+1)
	memory := semaphore.NewWeighted(s.pipelineBytes)
	var produceErr error
	go func() {
		defer close(queue)
		produceErr = produce(ctx, func(j *job) error {
			j.bytes = min(max(j.bytes, s.pipelineBytes/int64(s.Workers+1)), s.pipelineBytes)
			j.steps = make(chan func() error, s.backlog)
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
				if err = ctx.Err(); err == nil {
					err = step()
				}
				if err != nil {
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

// pool keeps items for reuse. Unlike a sync.Pool, it never has more than were in use at once, and these may be large.
type pool[T any] struct {
	mu   sync.Mutex
	free []*T
}

func (p *pool[T]) get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		return new(T)
	}
	item := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return item
}

func (p *pool[T]) put(item *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, item)
}
