// Package pgcatalog makes a store look like a PostgreSQL database to clients that
// explore it: virtual tables for the engine to query, and a translation of the
// spellings that only such queries use. It knows nothing of the protocol.
package pgcatalog

import (
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/overview"
)

// Catalog is what a server adds to a store's manifest.
type Catalog struct {
	// Views returns the columns of each view. It may be nil.
	Views func() map[string][]column.Field
}

// relation is a table or a view.
type relation struct {
	name        string
	columns     []column.Field
	rows, bytes int64
	view        bool
}

// relations lists what one commit holds.
func (c *Catalog) relations(manifest *catalog.Manifest) (all []relation) {
	for _, table := range manifest.Tables {
		all = append(all, relation{name: table.Name, columns: table.Columns, rows: table.Rows(), bytes: overview.Of(table).Bytes})
	}
	if c.Views != nil {
		views := c.Views()
		for _, name := range slices.Sorted(maps.Keys(views)) {
			all = append(all, relation{name: name, columns: views[name], rows: -1, view: true})
		}
	}
	return all
}

// relationOID depends on the name alone, so that it outlasts commits. It lies between 2^30 and 2^31.
func relationOID(name string) int64 {
	return 1<<30 | int64(crc32.ChecksumIEEE([]byte(strings.ToLower(name)))>>2)
}

// definition describes a virtual table.
type definition struct {
	// columns has a word for each: name=value with the value of rows that give none,
	// which also tells its type. A bare name is NULL text, and name=# a NULL int.
	columns string
	// rows gives the leading values of each row. It is nil for a table that never has any.
	rows func(all []relation) [][]column.Value
}

func findDefinition(schema, name string) (definition, bool) {
	name = strings.ToLower(name)
	switch strings.ToLower(schema) {
	case "information_schema":
		d, ok := informationSchema()[name]
		return d, ok
	case "pg_catalog", "":
		d, ok := systemTables()[name]
		return d, ok
	}
	return definition{}, false
}

// Table is a query.Options.SystemTable.
func (c *Catalog) Table(manifest *catalog.Manifest, schema, name string) (fields []column.Field, rows [][]column.Value) {
	d, ok := findDefinition(schema, name)
	if !ok {
		return nil, nil
	}
	var defaults []column.Value
	for word := range strings.FieldsSeq(d.columns) {
		name, value := parseColumn(word)
		fields, defaults = append(fields, column.Field{Name: name, Type: value.Type}), append(defaults, value)
	}
	if d.rows != nil {
		for _, leading := range d.rows(c.relations(manifest)) {
			rows = append(rows, append(leading, defaults[len(leading):]...))
		}
	}
	return fields, rows
}

func parseColumn(word string) (name string, value column.Value) {
	name, spelled, given := strings.Cut(word, "=")
	number, err := strconv.ParseInt(spelled, 10, 64)
	switch {
	case !given:
		return name, column.Value{Type: column.String, Null: true}
	case spelled == "#":
		return name, noInteger
	case spelled == "true" || spelled == "false":
		return name, column.Value{Type: column.Bool, Int: map[string]int64{"true": 1}[spelled]}
	case err == nil:
		return name, integer(number)
	}
	return name, text(spelled)
}

var noInteger = column.Value{Type: column.Int, Null: true}

func text(s string) column.Value { return column.Value{Type: column.String, Text: s} }

func integer[T int | int16 | int32 | int64 | uint32](n T) column.Value {
	return column.Value{Type: column.Int, Int: int64(n)}
}

// oneRow gives a table a single row, of its columns' own values.
func oneRow([]relation) [][]column.Value { return make([][]column.Value, 1) }

// eachRelation makes a row of each relation, but for those where row returns nil.
func eachRelation(row func(relation) []column.Value) func([]relation) [][]column.Value {
	return func(all []relation) (rows [][]column.Value) {
		for _, r := range all {
			if values := row(r); values != nil {
				rows = append(rows, values)
			}
		}
		return rows
	}
}

// eachColumn makes a row of each column, whose position counts from 1.
func eachColumn(row func(r relation, position int, field column.Field) []column.Value) func([]relation) [][]column.Value {
	return func(all []relation) (rows [][]column.Value) {
		for _, r := range all {
			for i, field := range r.columns {
				rows = append(rows, row(r, i+1, field))
			}
		}
		return rows
	}
}

// byKind chooses the value for a table or for a view.
func (r relation) byKind(table, view string) column.Value {
	if r.view {
		return text(view)
	}
	return text(table)
}
