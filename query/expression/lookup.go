package expression

import (
	"cmp"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/sql"
)

type (
	// Lookup is the text of --lookup, parsed.
	Lookup = sql.Lookup
	// ColumnName is a column, with whatever stands before its last dot.
	ColumnName = sql.ColumnName
	// Index finds the one row of a dimension that has a key, as a join would.
	Index = group.Unique
	// Finder uses an Index on one goroutine.
	Finder = group.UniqueFinder
)

// ParseLookup reads TABLE [(COLUMN, …)] [AS NAME] [ON a = b AND … | USING (COLUMN, …)].
func ParseLookup(text string) (Lookup, error) {
	l, err := sql.ParseLookup(text)
	return l, sql.Locate(err, text)
}

// DottedNames returns the columns that some SQL names with a table.
func DottedNames(text string) []ColumnName { return sql.DottedNames(text) }

// NewIndex returns an empty index of keys with these types.
func NewIndex(types []column.Type) *Index { return group.NewUnique(types) }

// Partners makes into the given rows of from, with NULL for a row of -1. With a nil from, the other rows are true.
func Partners(into, from *column.Vector, rows []int32) {
	if from == nil {
		group.Found(into, rows)
	} else {
		group.Partners(into, from, rows)
	}
}

// Written returns a lookup of a table as it would be asked for.
func Written(table *catalog.Table, l catalog.Lookup) Lookup {
	written := Lookup{Table: l.Table, Name: l.Name, Columns: []string{}}
	for _, field := range l.Columns {
		written.Columns = append(written.Columns, field.Name)
	}
	for i, key := range l.Keys {
		written.Equal = append(written.Equal, [2]ColumnName{{Table: cmp.Or(l.Via, table.Name), Name: l.From[i]}, {Table: l.Name, Name: key}})
	}
	return written
}
