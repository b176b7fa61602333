package shell

import (
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

func TestComplete(t *testing.T) {
	manifest := &catalog.Manifest{Tables: []*catalog.Table{
		{Name: "flights", Columns: []column.Field{{Name: "dep_delay"}, {Name: "Dep_Time"}, {Name: "Unit Price"}, {Name: "where"}}},
		{Name: "fleet", Columns: []column.Field{{Name: "dep_code"}, {Name: "zz\x1b[2J"}}},
	}}
	// | is the cursor, and a line before the last is still pending.
	for typed, want := range map[string][]string{
		"SEL|":                            {"SELECT"},
		"sel|":                            {"select"},
		"SELECT 'é' FROM fl|":             {"SELECT 'é' FROM fleet", "SELECT 'é' FROM flights"},
		"SELECT 1 FROM\nfli|":             {"flights"},
		"SELECT avg(dep_|) FROM flights":  {"SELECT avg(dep_Time) FROM flights", "SELECT avg(dep_delay) FROM flights"},
		"SELECT * FROM fleet WHERE\ndep|": {"dep_code"},
		"SELECT f.dep_t|":                 {"SELECT f.Dep_Time"},
		`SELECT "unit p|`:                 {`SELECT "Unit Price"`},
		`SELECT "wh|`:                     {`SELECT "where"`},
		"SELECT zz|":                      nil,
		`\ex|`:                            {`\exact`},
		`\d fli|`:                         {`\d flights`},
		`\format j|`:                      {`\format json`},
	} {
		pending, line := "", typed
		if before, after, ok := strings.Cut(typed, "\n"); ok {
			pending, line = before+"\n", after
		}
		before, after, _ := strings.Cut(line, "|")
		head, words, tail := complete(manifest, pending, before+after, len([]rune(before)))
		for i, word := range words {
			words[i] = head + word + tail
		}
		if !slices.Equal(words, want) {
			t.Errorf("%q: got %q, want %q", typed, words, want)
		}
	}
}
