package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// usage is what a process took, from its start to its exit.
type usage struct {
	wall, cpu time.Duration
	peakBytes int64
}

func execute(ctx context.Context, program string, args ...string) (usage, error) {
	return measure(exec.CommandContext(ctx, program, args...))
}

func measure(command *exec.Cmd) (usage, error) {
	start := time.Now()
	output, err := command.CombinedOutput()
	wall := time.Since(start)
	if err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, output)
	}
	state := command.ProcessState
	return usage{wall, state.UserTime() + state.SystemTime(), peakBytes(state)}, nil
}

func processTrial(ctx context.Context, program string, args ...string) trial {
	return func() (time.Duration, error) {
		used, err := execute(ctx, program, args...)
		return used.wall, err
	}
}
