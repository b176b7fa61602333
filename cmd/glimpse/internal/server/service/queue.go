package service

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	longSlots = 4
	// A statement moves to the long lane once it has run for promotionTime and there is room.
	promotionTime = 10 * time.Millisecond
	// If it finds none within evictionTime, it stops and waits for the long lane.
	evictionTime = 500 * time.Millisecond
)

var errEvicted = errors.New("the statement outstayed the quick lane")

// lane holds a token for each statement that runs in it. Blocked senders go in order of arrival.
type lane chan struct{}

// queue keeps long statements from holding up short ones. No statement's cost is
// known beforehand, so each starts in the quick lane and none may stay there.
type queue struct {
	quick, long lane
	waiting     atomic.Int64
	mostWaiting int64
}

func newQueue(quickSlots, mostWaiting int) *queue {
	return &queue{quick: make(lane, quickSlots), long: make(lane, longSlots), mostWaiting: int64(mostWaiting)}
}

// run calls work when there is room, and once more if that call is evicted.
func (q *queue) run(ctx context.Context, work func(context.Context, *turn) error) error {
	err := q.runIn(ctx, q.quick, work)
	if errors.Is(err, errEvicted) {
		return q.runIn(ctx, q.long, work)
	}
	return err
}

func (q *queue) runIn(ctx context.Context, l lane, work func(context.Context, *turn) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t := &turn{queue: q, evict: func() { cancel(errEvicted) }}
	if err := t.enter(ctx, l); err != nil {
		return err
	}
	defer t.leave()
	err := work(ctx, t)
	if err != nil && context.Cause(ctx) == errEvicted {
		return errEvicted
	}
	return err
}

// turn is one statement's place in a lane.
type turn struct {
	queue *queue
	evict func()

	mutex   sync.Mutex
	lane    lane // nil while it has none
	entered time.Time
	timer   *time.Timer
	// answering is set once the client has some rows, so that the statement cannot start again.
	answering bool
}

func (t *turn) enter(ctx context.Context, l lane) error {
	select {
	case l <- struct{}{}:
	default:
		defer t.queue.waiting.Add(-1)
		if t.queue.waiting.Add(1) > t.queue.mostWaiting && !t.answering {
			return Faultf(Busy, "the server is busy: its queue of %d statements is full", t.queue.mostWaiting)
		}
		select {
		case l <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.lane, t.entered = l, time.Now()
	if l == t.queue.quick {
		t.timer = time.AfterFunc(promotionTime, t.promote)
	}
	return nil
}

func (t *turn) promote() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.lane != t.queue.quick {
		return
	}
	select {
	case t.queue.long <- struct{}{}:
		<-t.lane
		t.lane = t.queue.long
	default:
		switch {
		case time.Since(t.entered) < evictionTime:
			t.timer.Reset(promotionTime)
		case t.answering:
			<-t.lane
			t.lane = nil
		default:
			t.evict()
		}
	}
}

func (t *turn) leave() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.timer != nil {
		t.timer.Stop()
	}
	if t.lane != nil {
		<-t.lane
		t.lane = nil
	}
}

// yield gives up the place while rows are sent, which goes at the client's pace.
func (t *turn) yield(ctx context.Context, send func() error) error {
	t.leave()
	if err := ctx.Err(); err != nil {
		return err
	}
	t.answering = true
	if err := send(); err != nil {
		return err
	}
	return t.enter(ctx, t.queue.quick)
}
