package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImportGraph(t *testing.T) {
	const module = "github.com/glimpse/glimpse/"
	// What each top-level folder may import besides itself.
	allowed := map[string][]string{
		"blobs":    {"github.com/ClickHouse/ch-go"},
		"strata":   {"blobs/column"},
		"catalog":  {"blobs", "strata"},
		"selector": {"strata/estimate"},
		"builder":  {"blobs", "strata", "catalog", "query/expression"},
		"query":    {"blobs", "strata", "catalog", "selector"},
		"config":   {"blobs/column", "github.com/spf13/viper"},
	}
	confined := []string{module, "github.com/ClickHouse/ch-go", "github.com/spf13/viper"}
	withoutIO := []string{"strata", "selector"}

	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		folder, _, _ := strings.Cut(strings.TrimPrefix(paths[0], module), "/")
		if seen[folder] = true; folder == "cmd" {
			continue
		}
		for _, path := range paths[1:] {
			under := func(prefix string) bool { return strings.HasPrefix(strings.TrimPrefix(path, module)+"/", prefix+"/") }
			watched := slices.ContainsFunc(confined, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
			if watched && !under(folder) && !slices.ContainsFunc(allowed[folder], under) ||
				slices.Contains(withoutIO, folder) && slices.ContainsFunc([]string{"os", "io", "net"}, under) {
				t.Errorf("%s must not import %s", paths[0], path)
			}
		}
	}
	if len(seen) != len(allowed)+1 {
		t.Errorf("the top-level folders with code are %v", seen)
	}
}

func TestQueryLayers(t *testing.T) {
	const internal = "github.com/glimpse/glimpse/query/internal/"
	// A package may import only those on earlier lines.
	layers := []string{
		"sql memory keep sums order",
		"expr group",
		"aggregate period",
		"plan",
		"bind rewrite window", // the last that do no I/O
		"scan",
		"join analyze",
		"cover selectivity moments synopsis",
		"control",
		"statistics intervals workload",
		"sampler advise",
		"pushdown flow",
		"operator approx",
		"execute",
	}
	layerOf := func(path string) int {
		return slices.IndexFunc(layers, func(names string) bool {
			return slices.Contains(strings.Fields(names), strings.TrimPrefix(path, internal))
		})
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, internal+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := 0
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if packages++; layerOf(paths[0]) < 0 {
			t.Errorf("%s has no layer", paths[0])
		}
		for _, path := range paths[1:] {
			if strings.HasPrefix(path, internal) && layerOf(path) >= layerOf(paths[0]) {
				t.Errorf("%s must not import %s", paths[0], path)
			}
		}
	}
	if want := len(strings.Fields(strings.Join(layers, " "))); packages != want {
		t.Errorf("there are %d packages, and the layers name %d", packages, want)
	}
}
