package cover

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
)

// OfHeaviest returns the cover of a key's heaviest values. It leaves out the rows of the values that a segment does not list.
func OfHeaviest(ctx context.Context, p *join.Plan, key int) (*Cover, error) {
	col := column.Find(p.Driver.Columns, p.Driver.Keys[key])
	c, err := load(ctx, p, p.Driver.Heaviest(key), []*expr.Node{expr.NewSlot(col, p.Driver.Columns[col].Type)}, p.Bounds())
	if err != nil {
		return nil, err
	}
	return c, c.apply(ctx, p)
}
