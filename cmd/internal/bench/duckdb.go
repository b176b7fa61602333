package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// duckDB is one running DuckDB shell, which stays warm from statement to statement.
type duckDB struct {
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Scanner
	errors  strings.Builder
	profile string
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// timeDuckDB returns the median time of each query, in a shell that has run the setup.
func (b *bench) timeDuckDB(ctx context.Context, database, setup string, queries ...string) (_ []time.Duration, err error) {
	d := &duckDB{profile: filepath.Join(b.scratch, "profile.json")}
	d.process = exec.CommandContext(ctx, b.duckdb, "-no-init", "-bail", "-csv", "-readonly", database)
	d.process.Stderr = &d.errors
	if d.in, err = d.process.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := d.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	d.out = bufio.NewScanner(out)
	if err := d.process.Start(); err != nil {
		return nil, err
	}
	defer d.close()
	// The shell's own timer counts whole milliseconds. Asking for the latency alone spares the operators' timers.
	profiling := `SET enable_profiling = 'json'; SET custom_profiling_settings = '{"LATENCY": "true"}'; SET profiling_output = `
	if err := d.run(setup + profiling + quoted(d.profile)); err != nil {
		return nil, err
	}
	var trials []trial
	for _, sql := range queries {
		trials = append(trials, func() (time.Duration, error) { return d.latency(sql) })
	}
	return b.mediansApart(trials...)
}

func (d *duckDB) close() {
	d.in.Close()
	d.process.Wait() // run has reported any failure
}

func (d *duckDB) run(sql string) error {
	const marker = "end-of-result"
	fmt.Fprintf(d.in, "%s;\n.print %s\n", sql, marker)
	for d.out.Scan() {
		if d.out.Text() == marker {
			return nil
		}
	}
	d.close()
	return fmt.Errorf("DuckDB stopped at %s: %s", sql, &d.errors)
}

func (d *duckDB) latency(sql string) (time.Duration, error) {
	// An earlier query's profile must not pass for this one's.
	if err := os.RemoveAll(d.profile); err != nil {
		return 0, err
	}
	if err := d.run(sql); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(d.profile)
	if err != nil {
		return 0, err
	}
	var profile struct{ Latency float64 }
	if err := json.Unmarshal(text, &profile); err != nil || profile.Latency == 0 {
		return 0, fmt.Errorf("DuckDB's profile has no latency: %s", text)
	}
	return time.Duration(profile.Latency * float64(time.Second)), nil
}

// script runs statements in a DuckDB process of their own.
func (b *bench) script(ctx context.Context, database, sql string) (usage, error) {
	return execute(ctx, b.duckdb, "-no-init", "-bail", database, "-c", sql)
}
