package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Member binds a member of a column set, with a slot for each field, and returns
// its canonical spelling. Text that is a field's name is that column, even if SQL
// would need quotes around it.
func Member(text string, fields []column.Field) (node *Node, canonical string, err error) {
	i := column.Find(fields, text)
	if i < 0 {
		i = column.Find(fields, strings.TrimSpace(text))
	}
	if i >= 0 {
		return NewSlot(i, fields[i].Type), fields[i].Name, nil
	}
	tree, err := sql.ParseExpr(text)
	if err != nil {
		if hint := sql.Suggest(text, fieldNames(fields)); hint != "" {
			return nil, "", fmt.Errorf("unknown column %q%s", text, hint)
		}
		return nil, "", err
	}
	if node, err = Bind(tree, func(e *sql.Expr) (*Node, error) { return resolveField(e, fields) }); err != nil {
		return nil, "", sql.Locate(err, text)
	}
	if !slices.ContainsFunc(node.Slots(nil), func(slot int) bool { return fields[slot].Type.IsDecimal() }) {
		node = AsFloats(node) // stores of format 1 hold a cast to DECIMAL as a float
	}
	if tree.Kind == sql.Column {
		return node, tree.Name, nil
	}
	return node, tree.String(), nil
}

// resolveField finds a column, and gives it the field's spelling in the tree.
func resolveField(e *sql.Expr, fields []column.Field) (*Node, error) {
	switch {
	case e.Kind == sql.Call && e.Value.Type == column.Timestamp:
		return nil, sql.Errorf(e.Span, "%s changes with time, so rows cannot be stored by it", e.Name)
	case e.Kind != sql.Column:
		return nil, nil
	}
	name := e.Name
	if e.Table != "" {
		name = e.Table + "." + name
	}
	i := column.Find(fields, name)
	if i < 0 {
		return nil, sql.Errorf(e.Span, "unknown column %q%s", name, sql.Suggest(name, fieldNames(fields)))
	}
	e.Table, e.Name = "", fields[i].Name
	return NewSlot(i, fields[i].Type), nil
}

func fieldNames(fields []column.Field) []string {
	all := make([]string, len(fields))
	for i, field := range fields {
		all[i] = field.Name
	}
	return all
}
