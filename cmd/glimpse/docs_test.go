package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/glimpse/glimpse/config"
)

func manual(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", "commands.md"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Each key of glimpse.yaml is a flag's name, or is in the example.
func TestManualHasEveryCommandAndFlag(t *testing.T) {
	text, root := manual(t), rootCommand(new(app))
	flags := map[string]bool{}
	for _, command := range append(root.Commands(), root) {
		if command != root && !command.Hidden && !strings.Contains(text, "`glimpse "+command.Name()) {
			t.Errorf("the command %s is not documented", command.Name())
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) { flags["--"+flag.Name] = true })
	}
	documented := map[string]bool{}
	for _, name := range regexp.MustCompile(`--[a-z][a-z-]*`).FindAllString(text, -1) {
		if documented[name] = true; !flags[name] {
			t.Errorf("%s is documented, but no command has it", name)
		}
	}
	for name := range flags {
		if !documented[name] {
			t.Errorf("%s is not documented", name)
		}
	}
}

func TestManualsSettingsFileLoads(t *testing.T) {
	_, example, _ := strings.Cut(manual(t), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	t.Chdir(t.TempDir())
	if err := os.WriteFile("glimpse.yaml", []byte(example), 0o666); err != nil {
		t.Fatal(err)
	}
	settings, err := config.Load(new(pflag.FlagSet))
	if err != nil {
		t.Fatal(err)
	}
	table, err := settings.Table("requests")
	if err != nil || len(table.Sources) != 1 || len(table.ColumnSets) != 2 || len(table.Types) != 1 || table.Budget == "" {
		t.Errorf("the example lacks sources, strata, types or a shared setting: %+v, %v", table, err)
	}
}
