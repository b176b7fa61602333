package cover

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// member binds a member of a column set. One that reads a looked-up column equals
// no expression over the table's own, so the family serves by its other members.
func member(text string, table *scan.Table) (*expr.Node, error) {
	node, _, err := expr.Member(text, table.Synopsis().Columns)
	if err == nil && slices.ContainsFunc(node.Slots(nil), func(col int) bool { return col >= len(table.Columns) }) {
		return &expr.Node{Op: "looked up", Type: node.Type}, nil
	}
	return node, err
}

// filterByPresence drops the strata that have no value for an IS NOT NULL of Filter, as those of rows without
// a partner may, and takes the condition out if the others have no NULL.
func (c *Cover) filterByPresence(ctx context.Context, p *join.Plan) error {
	var undecided []*expr.Node
	for _, condition := range c.Filter {
		if condition.Op != expr.Not || condition.Args[0].Op != expr.IsNull || condition.Args[0].Args[0].Op != expr.Slot {
			undecided = append(undecided, condition)
			continue
		}
		name := p.Driver.Columns[condition.Args[0].Args[0].Slot-p.Driver.Offset].Name
		present, err := c.Family.Column(ctx, catalog.Count.Of(name), column.Int)
		if err != nil {
			return err
		}
		c.Rows = slices.DeleteFunc(slices.Clone(c.Rows), func(h int32) bool { return present.Value(int(h)).Int == 0 })
		if slices.ContainsFunc(c.Rows, func(h int32) bool { return present.Ints[h] < c.Family.Sizes[h] }) {
			undecided = append(undecided, condition)
		}
	}
	c.Filter = undecided
	return nil
}

// WholeStrata returns the way to all rows of Strata, in any order, or nil. Those of a synopsis must go through Rest.
func (c *Cover) WholeStrata(p *join.Plan) *scan.Whole { return c.wholeOf(p, c.Strata) }

func (c *Cover) wholeOf(p *join.Plan, strata []int32) *scan.Whole {
	needs := p.Query.Needs()
	return c.Family.WholeOf(strata, c.Rest(p, needs).DriverColumns(needs))
}
