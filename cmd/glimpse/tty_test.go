package main

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
)

// terminal is a command on a pseudo-terminal.
type terminal struct {
	command *exec.Cmd
	device  *os.File
	drained chan struct{}

	mutex  sync.Mutex
	output []byte
	seen   int // expect goes on from here
}

var terminals sync.Map // of the scripts, which run in parallel

func (t *terminal) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.output = append(t.output, strings.ReplaceAll(string(p), "\r", "")...)
	return len(p), nil
}

func (t *terminal) text() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.output)
}

func tty(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "start" {
		t := &terminal{command: process(ts, args[2:]), drained: make(chan struct{})}
		t.device = must[*os.File](ts)(pty.StartWithSize(t.command, &pty.Winsize{Rows: 40, Cols: uint16(must[int](ts)(strconv.Atoi(args[1])))}))
		go func() {
			_, _ = io.Copy(t, t.device) // ends in an error when the command does
			close(t.drained)
		}()
		ts.Defer(func() { _, _ = t.command.Process.Kill(), t.device.Close() })
		terminals.Store(ts, t)
		return
	}
	stored, _ := terminals.Load(ts)
	t := stored.(*terminal)
	switch args[0] {
	case "send":
		must[int](ts)(t.device.WriteString(unescaped(ts, args[1])))
	case "expect":
		pattern := must[*regexp.Regexp](ts)(regexp.Compile("(?m)" + args[1]))
		eventually(ts, func() string { return args[1] + " in:\n" + t.text()[t.seen:] }, func() bool {
			at := pattern.FindStringIndex(t.text()[t.seen:])
			if at != nil {
				t.seen += at[1]
			}
			return at != nil
		})
	case "exits":
		eventually(ts, func() string { return "the exit after:\n" + t.text()[t.seen:] }, func() bool {
			select {
			case <-t.drained:
				return true
			default:
				return false
			}
		})
		must[int](ts)(io.WriteString(ts.Stdout(), t.text()))
		if got := strconv.Itoa(exitCode(ts, t.command.Wait())); got != args[1] {
			ts.Fatalf("exit status %s, want %s", got, args[1])
		}
	default:
		ts.Fatalf("unknown: tty %s", args[0])
	}
}
