// Package remote reads a ClickHouse table as a source: all its rows, or only the
// counts, statistics, samples and outliers that the server computes from them.
// It knows nothing of budgets or stores.
package remote

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
)

const aliasPrefix = clickhouse.AliasPrefix

// Table is a table, view or Distributed table on a server.
type Table struct {
	*clickhouse.Client
	*clickhouse.Table
	Address clickhouse.Address

	// shard is the SQL of a row's shard. Unlike shardNum(), the hidden column is
	// open to a user who must use the query cache.
	shard string
	// placed is set where a row is known by its shard, table, part and offset.
	placed bool
}

// Open finds how a table is read. The caller must close it.
func Open(ctx context.Context, address clickhouse.Address) (*Table, error) {
	t := &Table{Client: clickhouse.NewClient(address), Address: address, shard: "toUInt32(0)"}
	var err error
	if t.Table, err = t.Inspect(ctx); err == nil {
		err = t.findPlaces(ctx)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// findPlaces checks on each part's first rows that no two share a place, as they
// do in a Merge table with a member that has no parts, or where shards are nested.
func (t *Table) findPlaces(ctx context.Context) error {
	if parts, err := t.HasHidden(ctx, t.Table, "_table", "_part", "_part_offset"); err != nil || !parts || t.Sums {
		return err
	}
	sharded, err := t.HasHidden(ctx, t.Table, "_shard_num")
	if err != nil {
		return err
	}
	if sharded {
		t.shard = "_shard_num"
	}
	counts, err := t.QueryAll(ctx, fmt.Sprintf("SELECT count(), uniqExact(%s, _table, _part, _part_offset) FROM %s", t.shard, t.Where("_part_offset < 64")))
	t.placed = err == nil && counts[0].Ints[0] == counts[1].Ints[0]
	return err
}

// Repeatable reports whether the same seed draws the same rows again.
func (t *Table) Repeatable() bool { return t.placed }

// CanSample reports whether the server can give each row a random key. It refuses
// rand64() to a user who must use the query cache.
func (t *Table) CanSample() bool { return t.placed || !t.Locked("use_query_cache") }

func (t *Table) column(field string) (clickhouse.Column, error) {
	var known []string
	for _, c := range t.Columns {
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
	notes = slices.Clone(t.Notes)
	chosen := map[string]column.Type{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		c, err := t.column(name)
		if err != nil {
			return nil, nil, fmt.Errorf("--type: %w", err)
		}
		chosen[c.Field] = types[name]
	}
	for _, c := range t.Columns {
		if c.Type == 0 {
			notes = append(notes, fmt.Sprintf("left out column %q: its type, %s, is not supported", c.Name, c.TypeName))
			continue
		}
		if c.Field != c.Name {
			notes = append(notes, fmt.Sprintf("column %q is named %q, since another differs from it only in letter case", c.Name, c.Field))
		}
		var before column.Type
		if earlier := column.Find(prior, c.Field); earlier >= 0 {
			before = prior[earlier].Type
		}
		as, note, err := t.readAs(ctx, c, condition, chosen[c.Field], before)
		if err != nil {
			return nil, nil, err
		}
		if fields = append(fields, column.Field{Name: c.Field, Type: as}); note != "" {
			notes = append(notes, note)
		}
	}
	if len(fields) == 0 {
		return nil, nil, fmt.Errorf("%s has no column of a supported type", t.Address)
	}
	return fields, notes, nil
}

// readAs settles one column's type. chosen and before are zero where there is no
// option for it and no earlier import of it.
func (t *Table) readAs(ctx context.Context, c clickhouse.Column, condition string, chosen, before column.Type) (_ column.Type, note string, err error) {
	name, found := clickhouse.QuoteName(c.Name), false
	switch {
	case chosen.IsDecimal() && !c.Type.Widens(chosen) && c.Type != chosen:
		value, err := c.Select(chosen)
		if err == nil {
			found, err = t.exists(ctx, fmt.Sprintf("%s AND toDecimal256(%s, 38) != toDecimal256(toString(%s), 38)", condition, value, name))
		}
		if found {
			note = fmt.Sprintf("column %q has values with more than %d digits after the point, which are rounded", c.Name, chosen.Scale())
		}
		return chosen, note, err
	case chosen != 0:
		return chosen, "", nil
	case c.Wide && before == column.String, c.Type.IsDecimal() && before == column.Float:
		return before, "", nil
	case c.Wide && c.Type.IsDecimal():
		largest := clickhouse.Literal(column.Value{Type: c.Type, Int: math.MaxInt64})
		if found, err = t.exists(ctx, fmt.Sprintf("%s AND abs(%s) > %s", condition, name, largest)); found {
			return column.Float, fmt.Sprintf("column %q is %s with values of over 18 digits, so it is read as float and keeps the first 15; --type %s=string keeps them all", c.Name, c.TypeName, c.Field), nil
		}
	case c.Wide:
		if found, err = t.exists(ctx, fmt.Sprintf("%s AND (%[2]s > 9223372036854775807 OR %[2]s < -9223372036854775808)", condition, name)); found {
			return column.String, fmt.Sprintf("column %q has values beyond a signed 64-bit integer and is read as text; --type %s=float rounds them instead", c.Name, c.Field), nil
		}
	case c.Loss != "":
		note = fmt.Sprintf("column %q is %s and loses %s; --type %s=string keeps them", c.Name, c.TypeName, c.Loss, c.Field)
	}
	return c.Type, note, err
}

func (t *Table) exists(ctx context.Context, condition string) (bool, error) {
	found, err := t.QueryAll(ctx, "SELECT 1 FROM "+t.Where(condition)+" LIMIT 1")
	return err == nil && found[0].Len() > 0, err
}

func (t *Table) count(ctx context.Context, condition string) (int64, error) {
	count, err := t.QueryAll(ctx, "SELECT count() FROM "+t.Where(condition))
	if err != nil {
		return 0, err
	}
	return count[0].Ints[0], nil
}
