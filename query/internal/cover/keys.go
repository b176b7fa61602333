package cover

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// OfHeaviest returns the cover of a key's heaviest values. It leaves out the rows of the values that a segment does not list.
func OfHeaviest(ctx context.Context, p *join.Plan, key int) (*Cover, error) {
	c, err := load(ctx, p, p.Driver.Heaviest(key), keyMember(p.Driver.Table, p.Driver.Keys[key]), p.Bounds())
	if err != nil {
		return nil, err
	}
	return c, c.apply(ctx, p)
}

func keyMember(table *scan.Table, name string) []*expr.Node {
	col := column.Find(table.Columns, name)
	return []*expr.Node{expr.NewSlot(col, table.Columns[col].Type)}
}

// membersOf returns what a family is stratified by, as expressions over a table's columns.
func membersOf(table *scan.Table, family *scan.Family) ([]*expr.Node, error) {
	if family.Partial() {
		return keyMember(table, family.ColumnSet()[0]), nil
	}
	sets, err := members(table)
	if err != nil {
		return nil, err
	}
	return sets[family.Index], nil
}
