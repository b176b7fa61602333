// Package lookup joins a table's rows to its dimensions on their way to being sampled.
// It knows nothing of samples.
package lookup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// WithNamed adds the columns that column sets name to the lookups asked for, and a lookup for any other table that they name.
func WithNamed(m *catalog.Manifest, table *catalog.Table, asked []expression.Lookup, columnSets []string) []expression.Lookup {
	for _, name := range expression.DottedNames(strings.Join(columnSets, ", ")) {
		at := slices.IndexFunc(asked, func(l expression.Lookup) bool { return strings.EqualFold(l.Name, name.Table) })
		switch {
		case column.Find(table.Columns, name.Table+"."+name.Name) >= 0:
		case at >= 0 && asked[at].Columns != nil:
			asked[at].Columns = append(slices.Clip(asked[at].Columns), name.Name)
		case at < 0 && m.Table(name.Table) != nil && !strings.EqualFold(name.Table, table.Name):
			asked = append(asked, expression.Lookup{Table: name.Table, Name: m.Table(name.Table).Name})
		}
	}
	return asked
}

// Resolver holds the lookups that are asked for against the tables of a store.
type Resolver struct {
	Manifest *catalog.Manifest
	Table    *catalog.Table
	// Lookups has those added so far.
	Lookups []catalog.Lookup
}

// source is a table whose columns a lookup may start from.
type source struct {
	name, via string
	columns   []column.Field
}

func (r *Resolver) sources() []source {
	all := []source{{name: r.Table.Name, columns: r.Table.Columns}}
	for _, l := range r.Lookups {
		all = append(all, source{l.Name, l.Name, r.Manifest.Table(l.Table).Columns})
	}
	return all
}

// find returns the field that a name stands for, or nil.
func (s source) find(name expression.ColumnName) *column.Field {
	col := column.Find(s.columns, name.Table+"."+name.Name)
	if name.Table == "" || strings.EqualFold(name.Table, s.name) {
		col = column.Find(s.columns, name.Name)
	}
	if col < 0 {
		return nil
	}
	return &s.columns[col]
}

// Add resolves one more lookup.
func (r *Resolver) Add(asked expression.Lookup) (err error) {
	dimension := r.Manifest.Table(asked.Table)
	switch {
	case strings.EqualFold(asked.Table, r.Table.Name):
		return errors.New("a table cannot look up its own rows")
	case dimension == nil:
		return fmt.Errorf("the store has no table %s: build that first", asked.Table)
	case dimension.SamplesOnly:
		return fmt.Errorf("table %s keeps only samples, and every row of it is needed: build it again without --keep samples", dimension.Name)
	case catalog.FindLookup(r.Lookups, asked.Name) >= 0 || strings.EqualFold(asked.Name, r.Table.Name):
		return fmt.Errorf("the name %s is taken: give it another with AS", asked.Name)
	}
	l := catalog.Lookup{Name: asked.Name, Table: dimension.Name, Read: dimension.Contents()}
	if len(asked.Equal) == 0 {
		if asked.Equal, err = r.sharedColumn(l, dimension); err != nil {
			return err
		}
	}
	for _, sides := range asked.Equal {
		if err := r.addKey(&l, source{name: l.Name, columns: dimension.Columns}, sides); err != nil {
			return err
		}
	}
	if l.Columns, err = heldColumns(dimension, asked.Columns, l.Keys); err != nil {
		return err
	}
	taken := (&catalog.Table{Columns: r.Table.Columns, Lookups: r.Lookups}).SampledColumns()
	for _, field := range l.Fields() {
		if column.Find(taken, field.Name) >= 0 {
			return fmt.Errorf("table %s has a column %q already: give the lookup another name with AS", r.Table.Name, field.Name)
		}
		taken = append(taken, field)
	}
	r.Lookups = append(r.Lookups, l)
	return nil
}

// sharedColumn returns the join on the one column name that a dimension shares with the first source to share any.
func (r *Resolver) sharedColumn(l catalog.Lookup, dimension *catalog.Table) (shared [][2]expression.ColumnName, _ error) {
	for _, s := range r.sources() {
		for _, field := range dimension.Columns {
			// Each table's id is its own.
			if column.Find(s.columns, field.Name) >= 0 && !strings.EqualFold(field.Name, "id") {
				shared = append(shared, [2]expression.ColumnName{{Table: s.name, Name: field.Name}, {Table: l.Name, Name: field.Name}})
			}
		}
		if len(shared) > 0 {
			break
		}
	}
	if len(shared) != 1 {
		return nil, fmt.Errorf("the names of the columns do not tell how it joins %s: say so with --lookup '%s ON COLUMN = %[2]s.KEY'", r.Table.Name, l.Table)
	}
	return shared, nil
}

// addKey takes an equality whose sides may come in either order.
func (r *Resolver) addKey(l *catalog.Lookup, dimension source, sides [2]expression.ColumnName) error {
	for i, side := range sides {
		key := dimension.find(sides[1-i])
		holders := slices.DeleteFunc(r.sources(), func(s source) bool { return s.find(side) == nil })
		if key == nil || len(holders) == 0 {
			continue
		}
		from := holders[0].find(side)
		switch {
		case len(holders) > 1 && holders[0].via != "":
			return fmt.Errorf("both %s and %s have a column %s: say which is meant", holders[0].name, holders[1].name, side)
		case len(l.Keys) > 0 && holders[0].via != l.Via:
			return errors.New("the columns that it starts from must all be of one table")
		case from.Type != key.Type:
			return fmt.Errorf("column %q is %s and the key %q is %s: build them with the same --type", from.Name, from.Type, key.Name, key.Type)
		}
		l.Via, l.From, l.Keys = holders[0].via, append(l.From, from.Name), append(l.Keys, key.Name)
		return nil
	}
	return fmt.Errorf("in %s = %s, one side must be a column of %s, and the other one of %s or of an earlier lookup", sides[0], sides[1], l.Name, r.Table.Name)
}

// heldColumns returns the named columns in the dimension's order and then the conditions or, for nil, all columns but the keys.
func heldColumns(dimension *catalog.Table, texts, keys []string) ([]column.Field, error) {
	var names []string
	for _, text := range texts {
		member, err := expression.Compile(text, dimension.Columns)
		switch {
		case err != nil:
			return nil, fmt.Errorf("in table %s: %w", dimension.Name, err)
		case column.Find(dimension.Columns, member.String()) < 0 && (member.Type() != column.Bool || len(member.Columns()) == 0):
			return nil, fmt.Errorf("%s is neither a column of %s nor a condition on those", text, dimension.Name)
		}
		names = append(names, member.String())
	}
	fields := slices.DeleteFunc(slices.Clone(dimension.Columns), func(field column.Field) bool {
		return texts == nil && slices.Contains(keys, field.Name) || texts != nil && !slices.Contains(names, field.Name)
	})
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if column.Find(dimension.Columns, name) < 0 {
			fields = append(fields, column.Field{Name: name, Type: column.Bool})
		}
	}
	return fields, nil
}
