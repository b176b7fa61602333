package screen

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain 東京 👩‍🔬": "plain 東京 👩‍🔬", "a\x1b[2Jb": `a\x1b[2Jb`, "a\r\n\t\x7f": `a\r\n\t\x7f`,
		"\u009b\u202e\u2066\u2028": `\u009b\u202e\u2066\u2028`, "caf\xe9\x9b": `caf\xe9\x9b`,
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"dial clickhouse://ann:s3cret@db:9000/a failed": "dial clickhouse://ann:***@db:9000/a failed",
		`"clickhouse://ann:p@ss/w:rd@db/a": bad`:        `"clickhouse://ann:***@db/a": bad`,
		"clickhouse://ann:two words@db/a":               "clickhouse://ann:***@db/a",
		"clickhouse://db/a?password=s3cret&secure=1":    "clickhouse://db/a?password=***&secure=1",
		"clickhouse://ann@db:9000/a and s3://b/c":       "clickhouse://ann@db:9000/a and s3://b/c",
	} {
		if got := Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLogHidesPasswordsAndControls(t *testing.T) {
	const message = "clickhouse://ann:s3cret@db\x1b\u202e"
	for _, asJSON := range []bool{false, true} {
		var b strings.Builder
		log := NewLog(&Screen{Writer: &b, redraw: asJSON, size: func() (int, int) { return 0, 0 }}, asJSON)
		log.Note(message)
		log.Error(errors.New(message))
		log.Progress(message, message, 0.5, 1)
		log.Event("built", "table", message)
		for line := range strings.Lines(b.String()) {
			if !strings.Contains(line, "ann:***@db") || strings.Contains(line, "s3cret") || strings.ContainsAny(line, "\x1b\u202e") || json.Valid([]byte(line)) != asJSON {
				t.Errorf("logged %q", line)
			}
		}
		if lines := strings.Count(b.String(), "\n"); lines != map[bool]int{false: 2, true: 4}[asJSON] {
			t.Errorf("logged %d lines", lines)
		}
	}
}

func TestGridFitsTheScreen(t *testing.T) {
	grid := Grid{Texts("description"), Numbers("amount")}
	grid.Add("a rather long 説明 of the row", "1,234,567 ± 8,900")
	for width, want := range map[int]string{
		0:  "description                               amount\n─────────────────────────────  ─────────────────\na rather long 説明 of the row  1,234,567 ± 8,900",
		35: "description                  amount\n────────────────  ─────────────────\na rather long …   1,234,567 ± 8,900",
		24: "────────────────────────\ndescription  a rather long 説明 of the row\namount       1,234,567 ± 8,900",
	} {
		if got := strings.Join(grid.Lines(Plain(nil, width)), "\n"); got != want {
			t.Errorf("at width %d:\n%s\nwant\n%s", width, got, want)
		}
	}
}

func TestFramesReplaceEachOther(t *testing.T) {
	var b strings.Builder
	s := &Screen{Writer: &b, redraw: true, size: func() (int, int) { return 80, 6 }}
	s.Draw("1", "2", "3", "4", "5", "footer")
	if err := s.Print("answer"); err != nil {
		t.Fatal(err)
	}
	if want := "\x1b[?7l1\n2\n…\nfooter\x1b[?7h\n\r\x1b[4A\x1b[Janswer\n"; b.String() != want {
		t.Errorf("got %q, want %q", b.String(), want)
	}
}
