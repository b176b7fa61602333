package cover

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// span returns the family's strata in a segment.
func (c *Cover) span(segment int) (from, to int) {
	from, _ = slices.BinarySearch(c.Family.Segments, int32(segment))
	to, _ = slices.BinarySearch(c.Family.Segments, int32(segment+1))
	return from, to
}

// keysOf numbers the values of the column set in a segment's strata, in their order.
func (c *Cover) keysOf(ctx context.Context, segment int) (*group.Table, error) {
	type keysKey struct{ family, segment int }
	return scan.Remember(c.Family.Table, keysKey{c.Family.Index, segment}, func() (*group.Table, int64, error) {
		from, to := c.span(segment)
		keys := make([]*column.Vector, len(c.members))
		for i, member := range c.members {
			all, err := c.Family.Column(ctx, catalog.StratumKey(i), member.Type)
			if err != nil {
				return nil, 0, err
			}
			keys[i] = new(all.Slice(from, to))
		}
		table := group.NewTable(expr.Types(c.members))
		table.Assign(keys, to-from)
		return table, table.Bytes(), nil
	})
}

// CanLocate reports whether a row's values tell its stratum in a segment. They
// do not where a column has widened to floats, and two large keys have become one.
func (c *Cover) CanLocate(ctx context.Context, segment int) (bool, error) {
	if !slices.ContainsFunc(c.members, func(member *expr.Node) bool { return member.Type == column.Float }) {
		return true, nil
	}
	from, to := c.span(segment)
	keys, err := c.keysOf(ctx, segment)
	return err == nil && keys.Len() == to-from, err
}

// Locate returns the stratum of each row in a block of a column's outliers, counted from the first
// stratum of their segment, or -1. The segment must be one that CanLocate.
func (c *Cover) Locate(ctx context.Context, segment, col, block int) (first int32, strata []int32, _ error) {
	type blockKey struct{ family, segment, col, block int }
	from, _ := c.span(segment)
	found, err := scan.Remember(c.Family.Table, blockKey{c.Family.Index, segment, col, block}, func() (*[]int32, int64, error) {
		strata, err := c.locate(ctx, segment, col, block)
		return &strata, 4 * int64(len(strata)), err
	})
	if err != nil {
		return 0, nil, err
	}
	return int32(from), *found, nil
}

func (c *Cover) locate(ctx context.Context, segment, col, block int) ([]int32, error) {
	table := c.Family.Table.Synopsis() // a member may read a looked-up column
	lists := table.Segments[segment].Outliers
	list := slices.IndexFunc(lists, func(o catalog.Outliers) bool { return o.Column == table.Columns[col].Name })
	pieces, err := table.OutlierRows(ctx, segment, list, lists[list].File.Rows)
	if err != nil {
		return nil, err
	}
	set, err := membersOf(table, c.Family)
	if err != nil {
		return nil, err
	}
	keys, err := c.keysOf(ctx, segment)
	if err != nil {
		return nil, err
	}
	columns := make([]*column.Vector, len(table.Columns))
	rows, err := table.NewLoader(expr.Slots(nil, set), 0).Load(ctx, &pieces[block], columns)
	if err != nil {
		return nil, err
	}
	values, err := expr.NewEvaluators(set).Eval(columns, rows)
	if err != nil {
		return nil, err
	}
	finder := keys.Finder()
	return slices.Clone(finder.Find(values, len(rows))), nil
}
