package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/glimpse/glimpse/blobs/column"
)

// load parses args in a folder whose glimpse.yaml holds text.
func load(t *testing.T, text string, args ...string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("glimpse.yaml", []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags, append(flagNames(new(Settings).flags()), flagNames(new(Table).flags())...)...)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	return Load(flags)
}

func mustTable(t *testing.T, name, text string, args ...string) (*Config, *Table) {
	t.Helper()
	c, err := load(t, text, args...)
	if err != nil {
		t.Fatal(err)
	}
	table, err := c.Table(name)
	if err != nil {
		t.Fatal(err)
	}
	return c, table
}

func TestPrecedence(t *testing.T) {
	const text = "format: csv\nlog-workload: off\nbudget: 10%\ntables: {own: {budget: 20%}}"
	for _, test := range []struct {
		name, text, table string
		variables, flags  bool
		format, budget    string
		logWorkload       bool
	}{
		{"default", "", "own", false, false, "table", "", true},
		{"top of the file", text, "other", false, false, "csv", "10%", false},
		{"table in the file", text, "OWN", false, false, "csv", "20%", false},
		{"variable", text, "own", true, false, "json", "30%", true},
		{"flag set to the default", text, "own", true, true, "table", "1GB", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			var args []string
			if test.variables {
				t.Setenv("GLIMPSE_FORMAT", "json")
				t.Setenv("GLIMPSE_BUDGET", "30%")
				t.Setenv("GLIMPSE_LOG_WORKLOAD", "1")
			}
			if test.flags {
				args = []string{"--format", "table", "--budget", "1GB", "--log-workload=false"}
			}
			c, table := mustTable(t, test.table, test.text, args...)
			if c.Format != test.format || table.Budget != test.budget || c.LogWorkload != test.logWorkload {
				t.Errorf("got %s, %s, %v; want %s, %s, %v", c.Format, table.Budget, c.LogWorkload, test.format, test.budget, test.logWorkload)
			}
		})
	}
}

func TestTableKeepsNamesAndResolvesPaths(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "nightly.yaml")
	if err := os.WriteFile(path, []byte(`
store: samples
tables:
  Zeta: {sources: z.csv, strata: &sets [Country, [origin, Dest], "date_trunc('day', ts)"]}
  Web.Logs:
    sources: [logs/*.csv, "s3://bucket/x", "-"]
    strata: *sets
    types: {Zip.Code: text, N: int}
    seed: 18446744073709551615
    keep: samples
    append: yes
    retention: 2w
    delimiter: ";"
    rejects: bad.txt
`), 0o666); err != nil {
		t.Fatal(err)
	}
	c, got := mustTable(t, "web.logs", "", "--config", path, "--type", "n=float", "--type", "a=b=date")
	want := &Table{
		Name: "Web.Logs", Sources: []string{filepath.Join(folder, "logs", "*.csv"), "s3://bucket/x", "-"},
		ColumnSets: []string{"Country", "origin,Dest", "date_trunc('day', ts)"},
		Types:      map[string]column.Type{"Zip.Code": column.String, "n": column.Float, "a=b": column.Date},
		Seed:       new(uint64(1<<64 - 1)), Keep: "samples", Append: true, Retention: 14 * 24 * time.Hour,
		Delimiter: ";", Rejects: filepath.Join(folder, "bad.txt"),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if names := c.Tables(); !reflect.DeepEqual(names, []string{"Zeta", "Web.Logs"}) || c.Store != filepath.Join(folder, "samples") {
		t.Errorf("tables %v in store %s", names, c.Store)
	}
}

func TestUnsaidColumnSetsDifferFromNone(t *testing.T) {
	for _, test := range []struct {
		text string
		args []string
		want []string
	}{
		{"", nil, nil},
		{"", []string{"--strata", ""}, []string{}},
		{"tables: {t: }", nil, []string{}},
		{"tables: {t: {strata: a}}", []string{"--strata", "b,c", "--strata", "d"}, []string{"b,c", "d"}},
	} {
		if _, table := mustTable(t, "t", test.text, test.args...); !reflect.DeepEqual(table.ColumnSets, test.want) {
			t.Errorf("%q %q: got %#v, want %#v", test.text, test.args, table.ColumnSets, test.want)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"stoer: x":                          `glimpse.yaml:1: unknown key "stoer"`,
		"tables:\n  t:\n    budgte: 5%":     `glimpse.yaml:3: unknown key "budgte"`,
		"tables: {t: {date_format: x}}":     `did you mean "date-format"?`,
		"tables: {t: {store: x}}":           `unknown key "store"`,
		"tables: {t: , T: }":                `"T" appears twice`,
		"tables: [a]":                       "tables must consist of",
		"tables: {t: {types: {a: money}}}":  `column "a": unknown type "money"`,
		"tables: {t: {sources: [{a: b}]}}":  "a source must be",
		"tables: {t: {retention: 999999w}}": "retention: use a period",
		"memory: 2":                         "memory: use a size",
		"workers: -1":                       "workers: use a whole number",
		"format: [csv]":                     "format takes a single value",
		"strict: maybe":                     "strict: use true or false",
		"config: other.yaml":                "cannot name another",
		"a: [":                              "glimpse.yaml: yaml: line 1",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestBadVariableIsNamed(t *testing.T) {
	t.Setenv("GLIMPSE_LOG_FORMAT", "xml")
	if _, err := load(t, ""); err == nil || err.Error() != "GLIMPSE_LOG_FORMAT=xml: use text or json" {
		t.Errorf("got %v", err)
	}
}
