package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// printed is a result as the command prints it in JSON.
type printed struct {
	Plan struct {
		Source   string
		RowsRead int64 `json:"rows_read"`
	}
	Elapsed float64 `json:"elapsed_ms"`
}

func (p printed) took() time.Duration { return time.Duration(p.Elapsed * float64(time.Millisecond)) }

// runScript runs statements in one process of the binary, which may open few files.
func (b *bench) runScript(ctx context.Context, store string, statements []string) (runs []printed, _ error) {
	command := exec.CommandContext(ctx, "sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, openFiles), "sh",
		b.binary, "query", "--store", store, "--format", "json", "--log-workload=false")
	var problems strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(strings.Join(statements, ";\n")), &problems
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", statements[0], err, &problems)
	}
	for line := range strings.Lines(string(output)) {
		var run printed
		if err := json.Unmarshal([]byte(line), &run); err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// limited returns the median run of a query in such a process, after one that warms it.
func (b *bench) limited(ctx context.Context, store, sql string) (printed, error) {
	runs, err := b.runScript(ctx, store, slices.Repeat([]string{sql}, 1+b.runs))
	if err != nil {
		return printed{}, err
	}
	runs = runs[1:]
	slices.SortFunc(runs, func(a, b printed) int { return cmp.Compare(a.Elapsed, b.Elapsed) })
	return runs[len(runs)/2], nil
}
