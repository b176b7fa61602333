package approx

import (
	"context"
	"time"
)

// Until is context.WithDeadline for work that keeps every core busy. A timer fires only once a core is
// free, which may be 10 ms late, so this context's Err looks at the clock itself.
func Until(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	timed, cancel := context.WithDeadline(ctx, deadline)
	return punctual{timed, deadline}, cancel
}

type punctual struct {
	context.Context
	deadline time.Time
}

func (p punctual) Err() error {
	if time.Until(p.deadline) <= 0 {
		<-p.Done() // which frees a core for the timer
	}
	return p.Context.Err()
}
