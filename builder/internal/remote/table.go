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
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
)

const aliasPrefix = clickhouse.AliasPrefix

// Table is a table, view or Distributed table on a server.
type Table struct {
	*clickhouse.Client
	Address clickhouse.Address

	columns []clickhouse.Column
}

// Open reads a table's columns. The caller must close it.
func Open(ctx context.Context, address clickhouse.Address) (*Table, error) {
	t := &Table{Client: clickhouse.NewClient(address), Address: address}
	var err error
	if t.columns, err = t.Describe(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Table) name() string { return t.Qualify(t.Address.Table) }

// hasVirtuals reports whether the table's engine has these hidden columns. A
// Distributed table claims those of a MergeTree whatever lies under it, so the
// only test is to read them.
func (t *Table) hasVirtuals(ctx context.Context, names ...string) (bool, error) {
	if slices.ContainsFunc(t.columns, func(c clickhouse.Column) bool { return slices.Contains(names, c.Name) }) {
		return false, nil
	}
	_, err := t.QueryAll(ctx, fmt.Sprintf("SELECT CAST(cityHash64(%s) = 0, 'UInt8') FROM %s LIMIT 1", strings.Join(names, ", "), t.name()))
	if errors.Is(err, clickhouse.ErrNoColumn) {
		return false, nil
	}
	return err == nil, err
}

func (t *Table) column(field string) (clickhouse.Column, error) {
	var known []string
	for _, c := range t.columns {
		if strings.EqualFold(c.Field, field) && c.Type != 0 {
			return c, nil
		} else if c.Type != 0 {
			known = append(known, c.Field)
		}
	}
	return clickhouse.Column{}, fmt.Errorf("%s has no column %q that can be read; it has: %s", t.Address, field, strings.Join(known, ", "))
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
		chosen[c.Field] = types[name]
	}
	for _, c := range t.columns {
		if c.Type == 0 {
			notes = append(notes, fmt.Sprintf("left out column %q: its type, %s, is not supported", c.Name, c.TypeName))
			continue
		}
		if c.Field != c.Name {
			notes = append(notes, fmt.Sprintf("column %q is named %q, since another differs from it only in letter case", c.Name, c.Field))
		}
		field := column.Field{Name: c.Field, Type: cmp.Or(chosen[c.Field], c.Type)}
		earlier := column.Find(prior, c.Field)
		switch {
		case chosen[c.Field] != 0:
		case c.Wide && earlier >= 0 && prior[earlier].Type == column.String:
			field.Type = column.String
		case c.Wide:
			fits, err := t.fitsInt(ctx, c, condition)
			if err != nil {
				return nil, nil, err
			}
			if !fits {
				field.Type = column.String
				notes = append(notes, fmt.Sprintf("column %q has values beyond a signed 64-bit integer and is read as text; --type %s=float rounds them instead", c.Name, c.Field))
			}
		case c.Loss != "":
			notes = append(notes, fmt.Sprintf("column %q is %s and loses %s; --type %s=string keeps them", c.Name, c.TypeName, c.Loss, c.Field))
		}
		fields = append(fields, field)
	}
	if len(fields) == 0 {
		return nil, nil, fmt.Errorf("%s has no column of a supported type", t.Address)
	}
	return fields, notes, nil
}

func (t *Table) fitsInt(ctx context.Context, c clickhouse.Column, condition string) (bool, error) {
	beyond, err := t.QueryAll(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE %s AND (%[3]s > 9223372036854775807 OR %[3]s < -9223372036854775808) LIMIT 1",
		t.name(), condition, clickhouse.QuoteName(c.Name)))
	return err == nil && beyond[0].Len() == 0, err
}
