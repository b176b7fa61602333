package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// Lookup is a join that is made when a table is sampled. Each sampled row then carries
// some columns of its partner in another table, the dimension, or NULLs where it has none.
type Lookup struct {
	// Name and a dot stand before the names of the looked-up columns.
	Name  string `json:"name"`
	Table string `json:"table"`
	// From are the columns that must equal the dimension's Keys, which are unique. They
	// are the table's own or, where Via names an earlier lookup, those of its dimension.
	Via  string   `json:"via,omitempty"`
	From []string `json:"from"`
	Keys []string `json:"keys"`
	// Columns are the dimension's, or conditions on those, which are named by their SQL.
	Columns []column.Field `json:"columns"`
	// Read is the state of the dimension that the samples hold.
	Read Contents `json:"read,omitzero"`
}

// Contents changes whenever a table's rows do, and outlasts a redraw or a compaction.
type Contents struct {
	Lineage string `json:"lineage"`
	Batches int64  `json:"batches"`
	Rows    int64  `json:"rows"`
}

// Contents returns the state of the table's rows.
func (t *Table) Contents() Contents { return Contents{t.Lineage, t.Batches, t.Rows()} }

// Column returns the name under which samples hold a column of the dimension.
func (l Lookup) Column(name string) string { return l.Name + "." + name }

// Found names a column that is true for a row with a partner, and otherwise NULL.
func (l Lookup) Found() string { return l.Column("*") }

// Fields returns what the lookup adds to a sampled row: Found, and then its columns.
func (l Lookup) Fields() []column.Field {
	fields := []column.Field{{Name: l.Found(), Type: column.Bool}}
	for _, field := range l.Columns {
		fields = append(fields, column.Field{Name: l.Column(field.Name), Type: field.Type})
	}
	return fields
}

// Hold adds those of some columns that the lookup lacks.
func (l *Lookup) Hold(columns ...column.Field) {
	for _, field := range columns {
		if column.Find(l.Columns, field.Name) < 0 {
			l.Columns = append(slices.Clip(l.Columns), field)
		}
	}
}

// Stale reports whether the dimension has changed, or gone, since it was read.
func (l Lookup) Stale(m *Manifest) bool {
	dimension := m.Table(l.Table)
	return dimension == nil || dimension.Contents() != l.Read
}

// FindLookup returns the index of the lookup with this name in any letter case, or -1.
func FindLookup(lookups []Lookup, name string) int {
	return slices.IndexFunc(lookups, func(l Lookup) bool { return strings.EqualFold(l.Name, name) })
}

// SampledColumns returns the columns of the table's samples: its own, and then the looked-up ones.
func (t *Table) SampledColumns() []column.Field {
	fields := slices.Clip(t.Columns)
	for _, l := range t.Lookups {
		fields = append(fields, l.Fields()...)
	}
	return fields
}

// Synopsis returns the table as its samples have it, with SampledColumns. Its segments have
// no base rows or keys, which lack the looked-up columns. A table without lookups is its own synopsis.
func (t *Table) Synopsis() *Table {
	if len(t.Lookups) == 0 {
		return t
	}
	wide := *t
	wide.Columns, wide.Lookups, wide.SamplesOnly, wide.Segments = t.SampledColumns(), nil, true, nil
	wide.Keys = nil
	for _, segment := range t.Segments {
		sampled := *segment
		sampled.Base, sampled.Keys = nil, nil
		wide.Segments = append(wide.Segments, &sampled)
	}
	return &wide
}

// Dependents returns the tables whose samples hold columns of a table.
func (m *Manifest) Dependents(name string) (tables []*Table) {
	for _, table := range m.Tables {
		if slices.ContainsFunc(table.Lookups, func(l Lookup) bool { return strings.EqualFold(l.Table, name) }) {
			tables = append(tables, table)
		}
	}
	return tables
}

func (t *Table) validateLookups() error {
	for i, l := range t.Lookups {
		if len(l.Keys) == 0 || len(l.Keys) != len(l.From) || FindLookup(t.Lookups, l.Name) != i || l.Via != "" && FindLookup(t.Lookups[:i], l.Via) < 0 {
			return fmt.Errorf("its lookup %q has no keys, appears twice or follows no other", l.Name)
		}
	}
	return nil
}

// Asked is the settings of a build that a workload adds to, as they were given.
type Asked struct {
	ColumnSets []string `json:"column_sets,omitempty"`
	Keys       []string `json:"keys,omitempty"`
	Lookups    []string `json:"lookups,omitempty"`
}
