package segment

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/catalog"
)

// CountStrata returns how many distinct values each column set has in all the segments.
func (w *Writer) CountStrata(ctx context.Context, plan Plan, segments []*catalog.Segment) ([]int64, error) {
	sets, err := compileSets(plan)
	if err != nil {
		return nil, err
	}
	counts := make([]int64, len(sets))
	return counts, parallel.Each(ctx, w.Workers, len(sets), func(_, f int) error {
		var names []string
		for _, segment := range segments {
			names = append(names, segment.Families[f].Strata.Name)
			counts[f] = segment.Families[f].Strata.Rows
		}
		if f == 0 || len(segments) < 2 {
			return nil
		}
		var keys []column.Field
		for m, member := range sets[f].members {
			keys = append(keys, column.Field{Name: catalog.StratumKey(m), Type: member.Type()})
		}
		rows, err := rowset.Open(ctx, w.Store, keys, names...)
		if err != nil {
			return err
		}
		defer rows.Close()
		values := rowset.Vectors(keys)
		for _, block := range rows.Blocks {
			if err := rows.ReadBlock(ctx, block, values); err != nil {
				return err
			}
			sets[f].Assign(values, make([]uint32, block.Rows))
		}
		counts[f] = int64(sets[f].Len())
		return nil
	})
}

// GuessStrata returns how many strata all column sets together have in a part of the rows.
func GuessStrata(ctx context.Context, plan Plan, rows *rowset.Set) (count int64, _ error) {
	const probedRows = 200_000
	sets, err := compileSets(plan)
	if err != nil {
		return 0, err
	}
	columns := rowset.Vectors(rows.Fields)
	for _, set := range sets {
		for _, block := range rows.Blocks {
			if block.Start >= probedRows {
				break
			}
			if err := set.assign(ctx, rows, block, columns, make([]uint32, block.Rows)); err != nil {
				return 0, err
			}
		}
		count += int64(set.Len())
	}
	return count, nil
}
