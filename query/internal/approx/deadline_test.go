package approx

import (
	"context"
	"testing"
	"time"
)

func TestAPassedDeadlineIsSeenByBusyWork(t *testing.T) {
	deadline := time.Now().Add(2 * time.Millisecond)
	ctx, cancel := Until(t.Context(), deadline)
	defer cancel()
	for time.Now().Before(deadline) {
	}
	if err := ctx.Err(); err != context.DeadlineExceeded {
		t.Errorf("past the deadline: %v", err)
	}
}
