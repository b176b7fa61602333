package operator

import (
	"context"
	"errors"
	"sync"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
)

// inOrder evaluates expressions on all rows of an operator, on every worker, and hands
// the results to emit one batch at a time and in order. Nothing is buffered: a worker waits for its turn.
func (p planner) inOrder(ctx context.Context, op source, nodes []*expr.Node, emit func(columns []*column.Vector, rows int) error) error {
	values := p.evaluators(nodes)
	defer values.release()
	return op.run(ctx, func(m morsels) error {
		line := newQueue(m.count)
		produce := func(worker, morsel int) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return m.produce(ctx, worker, morsel, func(in join.Batch) error {
				columns, err := values.eval(worker, in)
				if err != nil {
					return err
				}
				if !line.await(morsel) {
					return errOvertaken
				}
				return emit(columns, len(in.Rows))
			})
		}
		// The first morsel goes alone, as it is often all that a LIMIT needs.
		if err := line.work(1, func(morsel int) error { return produce(0, morsel) }); err != nil || m.count <= 1 {
			return err
		}
		workers := min(p.Workers, m.count-1)
		return parallel.Each(ctx, workers, workers, func(worker, _ int) error {
			return line.work(m.count, func(morsel int) error { return produce(worker, morsel) })
		})
	})
}

// errOvertaken ends a morsel that comes after one which has failed.
var errOvertaken = errors.New("an earlier morsel has failed")

// queue deals out morsels, and lets their results through in order.
type queue struct {
	mutex       sync.Mutex
	changed     sync.Cond
	dealt, turn int
	done        []bool
	stopped     bool
}

func newQueue(morsels int) *queue {
	q := &queue{done: make([]bool, morsels)}
	q.changed.L = &q.mutex
	return q
}

// work produces morsels below a limit until none is left. Errors take turns too, so
// the one returned is that which a single worker would have met.
func (q *queue) work(limit int, produce func(morsel int) error) error {
	failed := true // so that a panic, too, frees those who wait
	defer func() {
		if failed {
			q.stop()
		}
	}()
	for morsel := q.next(-1, limit); morsel >= 0; morsel = q.next(morsel, limit) {
		if err := produce(morsel); err != nil && q.await(morsel) {
			return err
		}
	}
	failed = false
	return nil
}

// next marks a morsel as done, and returns another or -1.
func (q *queue) next(finished, limit int) int {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if finished >= 0 {
		for q.done[finished] = true; q.turn < len(q.done) && q.done[q.turn]; {
			q.turn++
		}
		q.changed.Broadcast()
	}
	if q.stopped || q.dealt >= min(limit, len(q.done)) {
		return -1
	}
	q.dealt++
	return q.dealt - 1
}

// await waits for a morsel's turn, and reports false if it will never come.
func (q *queue) await(morsel int) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for q.turn < morsel && !q.stopped {
		q.changed.Wait()
	}
	return !q.stopped
}

func (q *queue) stop() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.stopped = true
	q.changed.Broadcast()
}
