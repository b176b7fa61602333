package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var root = filepath.Join("..", "..")

// fenced returns the lines of a page's code blocks in a language.
func fenced(t *testing.T, page, language string) (lines []string) {
	text, err := os.ReadFile(filepath.Join(root, page))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)\n```").FindAllStringSubmatch(string(text), -1) {
		lines = append(lines, strings.Split(block[1], "\n")...)
	}
	if len(lines) == 0 {
		t.Fatalf("%s has no %s", page, language)
	}
	return lines
}

// TestManualRuns runs the README's commands in order, and then the SQL page's examples on the store that they leave.
func TestManualRuns(t *testing.T) {
	t.Parallel()
	script := ""
	for _, command := range fenced(t, "README.md", "sh") {
		// The test binary stands in for the installed one, and is itself what go test runs.
		if command == "go test ./..." || command == "go install ./cmd/glimpse" {
			continue
		}
		command = strings.NewReplacer("go run ./cmd/glimpse", "glimpse", " testdata/", " $ROOT/testdata/", `"`, "'").Replace(command)
		script += "exec " + command + "\nstdout .\n"
	}
	script += "exec glimpse query --strict -f examples.sql\nstdout ±\n-- examples.sql --\n" + strings.Join(fenced(t, "docs/sql.md", "sql"), "\n")
	path := filepath.Join(t.TempDir(), "manual.txtar")
	if err := os.WriteFile(path, []byte(script+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Files: []string{path}, Setup: func(env *testscript.Env) error {
		absolute, err := filepath.Abs(root)
		env.Setenv("ROOT", absolute)
		return err
	}})
}

func TestManualLinksLead(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
