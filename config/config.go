// Package config turns flags, GLIMPSE_* variables and glimpse.yaml, in that order
// of precedence, into plain structs. It knows nothing of what the settings do.
package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// Config is the settings of one call.
type Config struct {
	Settings
	// Path names the file that was read. It is empty where there is none.
	Path string

	flags *pflag.FlagSet
	file  *file
}

// AddFlags offers the named settings as flags of a command.
func AddFlags(flags *pflag.FlagSet, names ...string) {
	all := new(Settings).flags()
	for _, name := range names {
		if all.Lookup(name) == nil {
			all.AddFlagSet(new(Table).flags())
		}
		flags.AddFlag(all.Lookup(name))
	}
}

// Load resolves the settings of a command, given its parsed flags. With an error
// come the settings resolved so far, which say how to report it.
func Load(flags *pflag.FlagSet) (*Config, error) {
	c := &Config{flags: flags}
	// The first pass only finds the file.
	if err := c.resolve(c.Settings.flags(), nil); err != nil {
		return c, err
	}
	var err error
	if c.file, err = readFile(c.configFile); err != nil {
		return c, err
	}
	c.Path = c.file.path
	return c, c.resolve(c.Settings.flags(), c.file.settings)
}

// Views returns the SELECT behind each view of the file, by name.
func (c *Config) Views() map[string]string { return c.file.views }

// Tables returns the names of the file's tables, in its order.
func (c *Config) Tables() []string {
	names := make([]string, len(c.file.tables))
	for i, table := range c.file.tables {
		names[i] = table.name
	}
	return names
}

// Table resolves the settings of one table, which the file need not declare.
func (c *Config) Table(name string) (*Table, error) {
	table := &Table{Name: name, Types: types{}}
	settings := maps.Clone(c.file.settings)
	if declared := c.file.table(name); declared != nil {
		table.Name, table.Sources, table.ColumnSets, table.Keys = declared.name, declared.sources, declared.columnSets, declared.keys
		table.Lookups = declared.lookups
		maps.Copy(table.Types, declared.types)
		maps.Copy(settings, declared.settings)
	}
	if flag := c.flags.Lookup("strata"); flag != nil && flag.Changed {
		sets := slices.Clone(flag.Value.(pflag.SliceValue).GetSlice())
		table.ColumnSets = slices.DeleteFunc(sets, func(set string) bool { return strings.TrimSpace(set) == "" })
	}
	if flag := c.flags.Lookup("key"); flag != nil && flag.Changed {
		table.Keys = append([]string{}, flag.Value.(pflag.SliceValue).GetSlice()...)
	}
	if flag := c.flags.Lookup("lookup"); flag != nil && flag.Changed {
		table.Lookups = append([]string{}, flag.Value.(pflag.SliceValue).GetSlice()...)
	}
	if flag := c.flags.Lookup("force"); flag != nil {
		table.Force = flag.Value.String() == "true"
	}
	if flag := c.flags.Lookup("type"); flag != nil {
		for column, t := range *flag.Value.(*types) {
			(*types)(&table.Types).put(column, t)
		}
	}
	return table, c.resolve(table.scalars(), settings)
}

// resolve fills the fields behind targets. Viper settles which layer wins; each
// field's own flag parses the text, so that all layers take the same spellings.
func (c *Config) resolve(targets *pflag.FlagSet, fromFile map[string]string) error {
	layers := viper.New()
	layers.SetEnvPrefix("GLIMPSE")
	layers.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	layers.AutomaticEnv()
	for name, text := range fromFile {
		layers.SetDefault(name, text)
	}
	if err := layers.BindPFlags(c.flags); err != nil {
		return err
	}
	for _, name := range flagNames(targets) {
		if !layers.IsSet(name) {
			continue
		}
		text := layers.GetString(name)
		if err := targets.Lookup(name).Value.Set(text); err != nil {
			// Flags and the file have been checked by now.
			variable := "GLIMPSE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
			return fmt.Errorf("%s=%s: %w", variable, os.Getenv(variable), err)
		}
	}
	return nil
}

func flagNames(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}
