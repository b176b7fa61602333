package bind

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

func text(s string) column.Value { return column.Value{Type: column.String, Text: s} }

func textFields(names ...string) (fields []column.Field) {
	for _, name := range names {
		fields = append(fields, column.Field{Name: name, Type: column.String})
	}
	return fields
}

// tableList is the answer to SHOW TABLES.
func (b *binder) tableList() relation {
	var rows [][]column.Value
	for _, name := range b.tableNames() {
		rows = append(rows, []column.Value{text(name)})
	}
	return b.inMemory(textFields("name"), rows)
}

// description is the answer to DESCRIBE, in DuckDB's columns.
func (b *binder) description(r relation) relation {
	null := column.Value{Type: column.String, Null: true}
	var rows [][]column.Value
	for _, c := range r.columns {
		rows = append(rows, []column.Value{text(c.name), text(sql.TypeName(c.value.Type)), text("YES"), null, null, null})
	}
	return b.inMemory(textFields("column_name", "column_type", "null", "key", "default", "extra"), rows)
}
