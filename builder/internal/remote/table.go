// Package remote reads a ClickHouse table as a source: all its rows, or only the
// counts, statistics, samples and outliers that the server computes from them.
// It knows nothing of budgets or stores.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
)

// An alias shadows a column of its name, even in WHERE, so all have this prefix.
const aliasPrefix = "_glimpse_"

// Table is a table, view or Distributed table on a server.
type Table struct {
	*clickhouse.Client
	Address clickhouse.Address

	columns []sourceColumn
}

type sourceColumn struct {
	clickhouse.Mapping
	name, typeName string
	field          string // name, made to differ from the others in more than case
}

// Open reads a table's columns. The caller must close it.
func Open(ctx context.Context, address clickhouse.Address) (*Table, error) {
	t := &Table{Client: clickhouse.NewClient(address), Address: address}
	if err := t.describe(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Table) name() string { return clickhouse.QuoteName(t.Address.Database, t.Address.Table) }

func (t *Table) describe(ctx context.Context) error {
	rows, err := t.QueryAll(ctx, "DESCRIBE TABLE "+t.name())
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for row := range rows[0].Len() {
		c := sourceColumn{name: rows[0].Value(row).Text, typeName: rows[1].Value(row).Text}
		if strings.HasPrefix(c.name, aliasPrefix) {
			return fmt.Errorf("%s has a column %q, and names that start with %s are reserved: import a view without it", t.Address, c.name, aliasPrefix)
		}
		if rows[2].Value(row).Text == "EPHEMERAL" {
			continue
		}
		c.Mapping, c.field = clickhouse.Map(c.name, c.typeName), c.name
		for n := 2; taken[strings.ToLower(c.field)]; n++ {
			c.field = c.name + "_" + strconv.Itoa(n)
		}
		taken[strings.ToLower(c.field)] = true
		t.columns = append(t.columns, c)
	}
	return nil
}

// hasVirtuals reports whether the table's engine has these hidden columns. A
// Distributed table claims those of a MergeTree whatever lies under it, so the
// only test is to read them.
func (t *Table) hasVirtuals(ctx context.Context, names ...string) (bool, error) {
	if slices.ContainsFunc(t.columns, func(c sourceColumn) bool { return slices.Contains(names, c.name) }) {
		return false, nil
	}
	_, err := t.QueryAll(ctx, fmt.Sprintf("SELECT cityHash64(%s) = 0 FROM %s LIMIT 1", strings.Join(names, ", "), t.name()))
	if errors.Is(err, clickhouse.ErrNoColumn) {
		return false, nil
	}
	return err == nil, err
}

func (t *Table) column(field string) (sourceColumn, error) {
	var known []string
	for _, c := range t.columns {
		if strings.EqualFold(c.field, field) && c.Type != 0 {
			return c, nil
		} else if c.Type != 0 {
			known = append(known, c.field)
		}
	}
	return sourceColumn{}, fmt.Errorf("%s has no column %q that can be read; it has: %s", t.Address, field, strings.Join(known, ", "))
}

// Fields settles how the rows that meet a condition are read, and says what is
// lost. types overrides the mapping; prior is the columns of earlier imports.
func (t *Table) Fields(ctx context.Context, condition string, types map[string]column.Type, prior []column.Field) (fields []column.Field, notes []string, _ error) {
	chosen := map[string]column.Type{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		c, err := t.column(name)
		if err != nil {
			return nil, nil, fmt.Errorf("--type: %w", err)
		}
		chosen[c.field] = types[name]
	}
	for _, c := range t.columns {
		if c.Type == 0 {
			notes = append(notes, fmt.Sprintf("left out column %q: its type, %s, is not supported", c.name, c.typeName))
			continue
		}
		if c.field != c.name {
			notes = append(notes, fmt.Sprintf("column %q is named %q, since another differs from it only in letter case", c.name, c.field))
		}
		field := column.Field{Name: c.field, Type: cmp.Or(chosen[c.field], c.Type)}
		earlier := column.Find(prior, c.field)
		switch {
		case chosen[c.field] != 0:
		case c.Wide && earlier >= 0 && prior[earlier].Type == column.String:
			field.Type = column.String
		case c.Wide:
			fits, err := t.fitsInt(ctx, c, condition)
			if err != nil {
				return nil, nil, err
			}
			if !fits {
				field.Type = column.String
				notes = append(notes, fmt.Sprintf("column %q has values beyond a signed 64-bit integer and is read as text; --type %s=float rounds them instead", c.name, c.field))
			}
		case c.Loss != "":
			notes = append(notes, fmt.Sprintf("column %q is %s and loses %s; --type %s=string keeps them", c.name, c.typeName, c.Loss, c.field))
		}
		fields = append(fields, field)
	}
	if len(fields) == 0 {
		return nil, nil, fmt.Errorf("%s has no column of a supported type", t.Address)
	}
	return fields, notes, nil
}

func (t *Table) fitsInt(ctx context.Context, c sourceColumn, condition string) (bool, error) {
	beyond, err := t.QueryAll(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE %s AND (%[3]s > 9223372036854775807 OR %[3]s < -9223372036854775808) LIMIT 1",
		t.name(), condition, clickhouse.QuoteName(c.name)))
	return err == nil && beyond[0].Len() == 0, err
}
