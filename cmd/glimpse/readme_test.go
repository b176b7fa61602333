package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
		if command == "go install ./cmd/glimpse" { // the test binary stands in for the installed one
			continue
		}
		command = strings.NewReplacer(" testdata/", " $ROOT/testdata/", `"`, "'").Replace(command)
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
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !slices.Contains(anchors(t, target), link[2]) {
				t.Errorf("%s: %s has no heading #%s", page, target, link[2])
			}
		}
	}
}

// anchors returns the names by which links lead to a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(strings.ToLower(string(text)), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(heading[1], ""), " ", "-"))
	}
	return names
}
