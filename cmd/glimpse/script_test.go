package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// patience only turns a hang into a failure.
const patience = 30 * time.Second

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"glimpse": main}) }

// TestScripts runs testdata/scripts through the binary. Its README lists the commands.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("..", "..", "testdata", "scripts"),
		RequireExplicitExec: true,
		Condition:           func(variable string) (bool, error) { return os.Getenv(variable) != "", nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "requests": requests, "covers": covers, "jsonlines": jsonLines, "unescape": unescape,
			"damage": damage, "fingerprint": fingerprint, "signal": signalWhen, "tty": tty, "s3": s3,
		},
	})
}

func must[T any](ts *testscript.TestScript) func(T, error) T {
	return func(value T, err error) T {
		ts.Check(err)
		return value
	}
}

func exitCode(ts *testscript.TestScript, err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	if got := strconv.Itoa(exitCode(ts, ts.Exec(args[1], args[2:]...))); got != args[0] {
		ts.Fatalf("exit status %s, want %s", got, args[0])
	}
}

// requests writes rows whose counts follow from their number: of each 1,000, one
// is of Iceland, 99 of Peru and 900 of India, and every other one is cached.
func requests(ts *testscript.TestScript, _ bool, args []string) {
	rows, scale := must[int](ts)(strconv.Atoi(args[1])), 1.0
	if len(args) > 2 {
		scale = must[float64](ts)(strconv.ParseFloat(args[2], 64))
	}
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(filepath.Base(args[0])))))
	text := []byte("id,day,country,cached,latency\n")
	for id := range rows {
		country := "India"
		if id%1000 == 0 {
			country = "Iceland"
		} else if id%1000 < 100 {
			country = "Peru"
		}
		text = fmt.Appendf(text, "%d,2025-01-%02d,%s,%t,%.2f\n", id, 1+id%28, country, id%2 == 0, scale*math.Exp(4+0.4*random.NormFloat64()))
	}
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o777))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), text, 0o666))
}

// covers reads an estimate and then the exact answer, each with an aggregate in
// its last column, from the first and last JSON lines of stdout.
func covers(ts *testscript.TestScript, _ bool, _ []string) {
	type cell struct {
		Value, Low, High float64
		Status           string
	}
	lastColumn := func(line string) (cells []cell) {
		var result struct{ Rows [][]json.RawMessage }
		ts.Check(json.Unmarshal([]byte(line), &result))
		for _, row := range result.Rows {
			cells = append(cells, cell{})
			ts.Check(json.Unmarshal(row[len(row)-1], &cells[len(cells)-1]))
		}
		return cells
	}
	lines := strings.Split(strings.TrimSpace(ts.ReadFile("stdout")), "\n")
	estimates, truths := lastColumn(lines[0]), lastColumn(lines[len(lines)-1])
	if len(estimates) != len(truths) || !strings.Contains(lines[0], `"status":"met"`) {
		ts.Fatalf("the answers differ in length, or the first has no estimate")
	}
	for i, truth := range truths {
		if e := estimates[i]; truth.Status != "exact" || truth.Value < e.Low-1e-6 || truth.Value > e.High+1e-6 {
			ts.Fatalf("row %d: %+v does not cover %+v", i+1, e, truth)
		}
	}
}

func jsonLines(ts *testscript.TestScript, _ bool, args []string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(ts.ReadFile(args[0]), "\n"), "\n") {
		if !json.Valid([]byte(line)) {
			ts.Fatalf("not JSON: %q", line)
		}
	}
}

func unescaped(ts *testscript.TestScript, text string) string {
	return must[string](ts)(strconv.Unquote(`"` + strings.NewReplacer(`"`, `\"`, "\n", `\n`).Replace(text) + `"`))
}

func unescape(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(unescaped(ts, ts.ReadFile(args[0]))), 0o666))
}

func damage(ts *testscript.TestScript, _ bool, args []string) {
	paths := must[[]string](ts)(filepath.Glob(ts.MkAbs(args[1])))
	if len(paths) == 0 {
		ts.Fatalf("no file matches %s", args[1])
	}
	for _, path := range paths {
		data := must[[]byte](ts)(os.ReadFile(path))
		ts.Check(os.Remove(path))
		switch args[0] {
		case "flip":
			for at := len(data) / 10; at < len(data)*9/10; at += 50 {
				data[at] ^= 1
			}
		case "truncate":
			data = data[:len(data)/2]
		case "remove":
			continue
		default:
			ts.Fatalf("unknown damage %s", args[0])
		}
		ts.Check(os.WriteFile(path, data, 0o666))
	}
}

func fingerprint(ts *testscript.TestScript, _ bool, args []string) {
	var lines bytes.Buffer
	folder := os.DirFS(ts.MkAbs(args[0]))
	ts.Check(fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			fmt.Fprintf(&lines, "%s %x\n", name, sha256.Sum256(must[[]byte](ts)(fs.ReadFile(folder, name))))
		}
		return err
	}))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), lines.Bytes(), 0o666))
}

// process prepares a command that the test talks to while it runs.
func process(ts *testscript.TestScript, args []string) *exec.Cmd {
	command := exec.Command(args[0], args[1:]...)
	command.Dir = ts.MkAbs(".")
	for _, name := range []string{"HOME", "TMPDIR", "TERM", "NO_COLOR", "GOCOVERDIR"} {
		command.Env = append(command.Env, name+"="+ts.Getenv(name))
	}
	return command
}

func eventually(ts *testscript.TestScript, what func() string, done func() bool) {
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			ts.Fatalf("gave up waiting for %s", what())
		}
	}
}

// signalWhen runs a command with its input held open, and signals it once a
// pattern matches more files than it did at the start.
func signalWhen(ts *testscript.TestScript, _ bool, args []string) {
	matches := func() int { return len(must[[]string](ts)(filepath.Glob(ts.MkAbs(args[1])))) }
	before, command := matches(), process(ts, args[2:])
	command.Stdout, command.Stderr = ts.Stdout(), ts.Stderr()
	_, err := command.StdinPipe()
	ts.Check(errors.Join(err, command.Start()))
	ts.Defer(func() { _ = command.Process.Kill() })
	eventually(ts, func() string { return args[1] }, func() bool { return matches() > before })
	ts.Check(command.Process.Signal(map[string]os.Signal{"INT": os.Interrupt, "KILL": os.Kill}[args[0]]))
	ts.Setenv("STATUS", strconv.Itoa(exitCode(ts, command.Wait())))
}
