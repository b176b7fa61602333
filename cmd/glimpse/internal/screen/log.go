package screen

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	frameInterval = 100 * time.Millisecond
	barWidth      = 24
)

// Log carries everything that is not a result: progress, notes and errors. It
// hides passwords and unsafe characters, and is safe for concurrent use.
type Log struct {
	screen *Screen
	json   *slog.Logger // nil for text

	mutex     sync.Mutex
	stage     string
	lastFrame time.Time
}

// NewLog returns a log of plain lines, or of JSON lines.
func NewLog(s *Screen, asJSON bool) *Log {
	log := &Log{screen: s}
	if asJSON {
		log.json = slog.New(slog.NewJSONHandler(s, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Value.Kind() == slog.KindString {
				a.Value = slog.StringValue(safe(a.Value.String()))
			}
			return a
		}}))
	}
	return log
}

func safe(message string) string { return CleanLines(Redact(message)) }

// Note tells the user something that they may want to act on.
func (l *Log) Note(message string) {
	if l.json != nil {
		l.json.Warn(message)
		return
	}
	l.labelled(Faint, "note:", Clean(Redact(message)))
}

// Error reports a failure.
func (l *Log) Error(err error) {
	if l.json != nil {
		l.json.Error(err.Error())
		return
	}
	l.labelled(Warning, "error:", safe(err.Error()))
}

// labelled wraps only the first line of a message: the others may line up with a caret.
func (l *Log) labelled(style Style, label, message string) {
	lines := strings.Split(label+" "+message, "\n")
	lines = append(l.screen.Wrap(lines[0]), lines[1:]...)
	lines[0] = l.screen.Paint(style, label) + lines[0][len(label):]
	l.print(lines...)
}

// Event records a fact for programs that read JSON logs. People see it in the results.
func (l *Log) Event(name string, attributes ...any) {
	if l.json != nil {
		l.json.Info(name, attributes...)
	}
}

// Progress shows a bar on a terminal until Done, and logs each new stage as JSON.
func (l *Log) Progress(subject, stage string, done float64, rows int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	label := subject + ": " + stage
	if label != l.stage {
		l.Event("progress", "subject", subject, "stage", stage, "rows", rows)
	} else if time.Since(l.lastFrame) < frameInterval {
		return
	}
	l.stage, l.lastFrame = label, time.Now()
	if l.json != nil {
		return
	}
	if !(done > 0) {
		done = 0
	}
	done = min(done, 1)
	filled := int(done * barWidth)
	line := fmt.Sprintf("%s%s %3.0f%%  %s", l.screen.Paint(Accent, strings.Repeat("█", filled)),
		l.screen.Paint(Faint, strings.Repeat("░", barWidth-filled)), 100*done, Clean(Redact(label)))
	if rows > 0 {
		line += ", " + humanize.Comma(rows) + " rows"
	}
	l.screen.Draw(line)
}

// Done removes the progress bar.
func (l *Log) Done() { l.print() }

func (l *Log) print(lines ...string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.stage = ""
	_ = l.screen.Print(lines...) // there is nowhere left to report this failure
}
