//go:build unix

package main

import (
	"bufio"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// tutorialStep matches a block of commands, and the output that the page shows for it, if any.
var tutorialStep = regexp.MustCompile("(?s)```sh\n(.*?)\n```(?:\n\n```text\n(.*?)\n```)?")

// TestTutorialRuns gives the tutorial's commands to a shell, in order.
func TestTutorialRuns(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(root, "docs", "tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	folder, steps := filepath.Join(t.TempDir(), "shop"), tutorialStep.FindAllStringSubmatch(string(page), -1)
	if len(steps) < 10 {
		t.Fatalf("the tutorial has only %d blocks of commands", len(steps))
	}
	// The test binary stands in for the installed one.
	adapt := strings.NewReplacer("go install ./cmd/glimpse\n", "", " shop\n", " '"+folder+"'\n")
	from := root
	for _, step := range steps {
		commands, shown := adapt.Replace(step[1]), step[2]
		program := strings.Fields(commands)[0]
		if strings.HasPrefix(commands, "glimpse serve") {
			adapt = serveOnFreePorts(t, folder, commands)
			continue
		}
		passed := t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip(err)
			}
			shell := exec.CommandContext(t.Context(), "sh", "-ec", commands)
			shell.Dir, shell.Env = from, append(os.Environ(), "no_proxy=*")
			output, err := shell.CombinedOutput()
			if err != nil || shown != "" && outline(string(output)) != outline(shown) {
				t.Errorf("%s\n%v\n%s\nThe page shows:\n%s", commands, err, output, shown)
			}
		})
		if from = folder; !passed {
			return
		}
	}
}

// outline keeps what the page's text relies on, and no figure that other samples would change:
// the first word, and where the answer came from.
func outline(output string) string {
	words := strings.Fields(output)
	sources := regexp.MustCompile(`· family |exact, from \w+|note: computed exactly|holds: 1`).FindAllString(output, -1)
	return strings.Join(append(words[:min(1, len(words))], sources...), "|")
}

// serveOnFreePorts starts a server, and returns what points the page's clients at it.
func serveOnFreePorts(t *testing.T, folder, command string) *strings.Replacer {
	server := exec.CommandContext(t.Context(), "sh", "-c", "exec "+command+" --http 127.0.0.1:0 --postgres 127.0.0.1:0")
	server.Dir = folder
	output, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it by then
	ports := map[string]string{}
	for lines := bufio.NewScanner(output); len(ports) < 2 && lines.Scan(); {
		words := strings.Fields(lines.Text())
		if address, err := url.Parse(words[len(words)-1]); err == nil {
			ports[address.Scheme] = address.Port()
		}
	}
	if ports["http"] == "" || ports["postgresql"] == "" {
		t.Fatalf("the server printed the addresses %v", ports)
	}
	return strings.NewReplacer(":8080", ":"+ports["http"], "-p 5433", "-p "+ports["postgresql"])
}
