package parallel

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestConcurrentWorkersRunEachTaskOnce(t *testing.T) {
	for _, workers := range []int{0, 1, 3, 200} {
		runs := make([]int, 100)
		err := Each(t.Context(), workers, len(runs), func(worker, i int) error {
			if runs[i]++; worker >= max(1, min(workers, len(runs))) {
				t.Errorf("worker %d of %d", worker, workers)
			}
			return nil
		})
		if err != nil || slices.Min(runs) != 1 || slices.Max(runs) != 1 {
			t.Errorf("%d workers ran the tasks %v times: %v", workers, runs, err)
		}
	}
}

func TestLowestFailureIsReported(t *testing.T) {
	first, secondFailed := errors.New("first"), make(chan struct{})
	err := Each(t.Context(), 2, 9, func(_, i int) error {
		switch i {
		case 0:
			<-secondFailed
			return first
		case 1:
			close(secondFailed)
			return errors.New("second")
		}
		t.Errorf("task %d started after a failure", i)
		return nil
	})
	if err != first {
		t.Errorf("got %v", err)
	}
}

func TestPanicAndCancellationAreErrors(t *testing.T) {
	broken := func(int, int) error { panic("a fault") }
	if err := Each(t.Context(), 3, 9, broken); err == nil || !strings.Contains(err.Error(), "a fault") {
		t.Errorf("after a panic: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Each(ctx, 3, 9, broken); err != context.Canceled {
		t.Errorf("after a cancellation: %v", err)
	}
}
