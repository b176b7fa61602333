package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/glimpse/glimpse/blobs/column"
)

// file is a checked glimpse.yaml. It is read as a YAML tree and not by viper,
// which would lower the case of table and column names, split them at dots, and
// forget their order and lines.
type file struct {
	path     string
	settings map[string]string
	tables   []*declaration
	views    map[string]string
}

type declaration struct {
	name       string
	sources    []string
	columnSets []string
	keys       []string
	lookups    []string
	types      types
	settings   map[string]string
}

// readFile reads the named file, or else ./glimpse.yaml if there is one.
func readFile(named string) (*file, error) {
	f := &file{settings: map[string]string{}, views: map[string]string{}}
	path := cmp.Or(named, "glimpse.yaml")
	text, err := os.ReadFile(path)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	f.path = path
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for _, node := range []*yaml.Node{&document, &second} {
		if err := decoder.Decode(node); err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if len(second.Content) > 0 && !isNull(second.Content[0]) {
		return nil, f.errorf(&second, "a second document would be ignored: remove the line ---")
	}
	if len(document.Content) == 0 {
		return f, nil
	}
	known := new(Settings).flags()
	known.AddFlagSet(new(Table).scalars())
	return f, f.eachPair(document.Content[0], "the file", func(key, value *yaml.Node) error {
		switch key.Value {
		case "tables":
			return f.eachPair(value, "tables", f.readTable)
		case "views":
			return f.eachPair(value, "views", f.readView)
		case "config":
			return f.errorf(key, "a settings file cannot name another: remove the key \"config\"")
		}
		return f.readSetting(key, value, f.settings, known, "tables", "views")
	})
}

func (f *file) table(name string) *declaration {
	for _, table := range f.tables {
		if strings.EqualFold(table.name, name) {
			return table
		}
	}
	return nil
}

func (f *file) readTable(name, body *yaml.Node) error {
	table := &declaration{name: name.Value, columnSets: []string{}, types: types{}, settings: map[string]string{}}
	f.tables = append(f.tables, table)
	known := new(Table).scalars()
	return f.eachPair(body, fmt.Sprintf("table %q", name.Value), func(key, value *yaml.Node) error {
		switch key.Value {
		case "sources":
			sources, err := f.texts(value, "a source")
			for _, source := range sources {
				table.sources = append(table.sources, f.locate(source))
			}
			return err
		case "strata":
			for _, set := range items(value) {
				members, err := f.texts(set, "a member of a column set")
				if err != nil {
					return err
				}
				table.columnSets = append(table.columnSets, strings.Join(members, ","))
			}
			return nil
		case "keys":
			keys, err := f.texts(value, "a key")
			table.keys = append([]string{}, keys...)
			return err
		case "lookups":
			lookups, err := f.texts(value, "a lookup")
			table.lookups = append([]string{}, lookups...)
			return err
		case "types":
			return f.eachPair(value, "types", func(name, value *yaml.Node) (err error) {
				if table.types[name.Value], err = column.ParseType(value.Value); err != nil {
					return f.errorf(value, "column %q: %w", name.Value, err)
				}
				return nil
			})
		}
		return f.readSetting(key, value, table.settings, known, "sources", "strata", "keys", "lookups", "types")
	})
}

func (f *file) readView(name, body *yaml.Node) error {
	if body.Kind != yaml.ScalarNode || isNull(body) || strings.TrimSpace(body.Value) == "" {
		return f.errorf(body, "view %q must be the text of a SELECT", name.Value)
	}
	f.views[name.Value] = body.Value
	return nil
}

func (f *file) readSetting(key, value *yaml.Node, into map[string]string, known *pflag.FlagSet, otherKeys ...string) error {
	flag := known.Lookup(key.Value)
	switch {
	case flag == nil:
		keys := slices.DeleteFunc(append(otherKeys, flagNames(known)...), func(name string) bool { return name == "config" })
		if dashed := strings.ToLower(strings.ReplaceAll(key.Value, "_", "-")); slices.Contains(keys, dashed) {
			return f.errorf(key, "unknown key %q; did you mean %q?", key.Value, dashed)
		}
		return f.errorf(key, "unknown key %q; the keys here are %s", key.Value, strings.Join(keys, ", "))
	case value.Kind != yaml.ScalarNode:
		return f.errorf(value, "%s takes a single value", key.Value)
	case isNull(value) && (key.Value != "null" || value.Value == ""): // in `null: NULL`, the word is meant
		return nil
	}
	text := value.Value
	var truth bool
	if flag.Value.Type() == "bool" {
		if value.Decode(&truth) != nil { // also takes yes, no, on and off
			return f.errorf(value, "%s: use true or false", key.Value)
		}
		text = fmt.Sprint(truth)
	}
	if err := flag.Value.Set(text); err != nil {
		return f.errorf(value, "%s: %w", key.Value, err)
	}
	if slices.Contains([]string{"store", "temp-dir", "rejects"}, key.Value) || key.Value == "history" && text != "off" {
		text = f.locate(text)
	}
	into[key.Value] = text
	return nil
}

// locate makes a path mean the same from any working folder.
func (f *file) locate(path string) string {
	if path == "" || path == "-" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return filepath.Join(filepath.Dir(f.path), path)
}

func (f *file) eachPair(node *yaml.Node, what string, visit func(key, value *yaml.Node) error) error {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return f.errorf(node, "%s must consist of `key: value` lines", what)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := strings.ToLower(pair[0].Value)
		if seen[name] {
			return f.errorf(pair[0], "%q appears twice in %s", pair[0].Value, what)
		}
		seen[name] = true
		if err := visit(pair[0], follow(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) texts(node *yaml.Node, what string) (texts []string, err error) {
	for _, item := range items(node) {
		if item.Kind != yaml.ScalarNode || item.Value == "" {
			return nil, f.errorf(item, "%s must be a piece of text", what)
		}
		texts = append(texts, item.Value)
	}
	return texts, nil
}

func (f *file) errorf(at *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", f.path, at.Line, fmt.Errorf(format, args...))
}

// items reads a list, where a single value stands for a list of one.
func items(node *yaml.Node) (list []*yaml.Node) {
	if node.Kind != yaml.SequenceNode && !isNull(node) {
		return []*yaml.Node{node}
	}
	for _, item := range node.Content {
		list = append(list, follow(item))
	}
	return list
}

func follow(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
