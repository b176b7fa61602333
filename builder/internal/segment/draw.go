package segment

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/outlier"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/strata"
)

// Draw samples rows, of which there must be some. batch is the segment's number
// in its table.
func (w *Writer) Draw(ctx context.Context, plan Plan, rows *rowset.Set, batch int64) (*Samples, error) {
	sets, err := compileSets(plan)
	if err != nil {
		return nil, err
	}
	found, err := w.survey(ctx, rows, sets)
	if err != nil {
		return nil, err
	}
	p := parts{rows: rows, pilot: found.pilot, strata: found.strata(), rankings: make([]*outlier.Ranking, len(plan.Fields))}
	for col, finder := range found.finders {
		if finder != nil {
			p.rankings[col] = finder.Ranking()
		}
	}
	p.lowest = func(ctx context.Context, f int, stored []int64, indexed int64) (lowest, error) {
		seed := strata.Seed(plan.Seed, strings.ToLower(plan.Table), strconv.FormatInt(batch, 10), plan.setName(f))
		return findLowest(ctx, rows, sets[f], p.strata[f], seed, stored, indexed)
	}
	return w.write(ctx, plan, p)
}

// findLowest finds each stratum's lowest keys, and indexes those of up to so many rows. It reads only the column set's columns.
func findLowest(ctx context.Context, rows *rowset.Set, set *columnSet, found *tally.Strata, seed uint64, stored []int64, indexed int64) (lowest, error) {
	// One key more than is stored gives τ.
	wants := make([]int64, len(stored))
	for h, place := range found.Place {
		wants[h] = min(stored[place]+1, found.Sizes[place])
	}
	columns := rowset.Vectors(rows.Fields)
	var numbers []uint32
	// Doubling the margin makes good the rare draw with too few keys under a threshold.
	for margin := 4.0; ; margin *= 2 {
		sieves := make([]sieve, len(wants))
		for h, place := range found.Place {
			sieves[h] = newSieve(wants[h], found.Sizes[place], margin+math.Log10(float64(len(wants)))/2)
		}
		index := strata.NewIndex(found.Sizes, indexed).NewWriter(found.Place)
		for _, block := range rows.Blocks {
			numbers = column.Resize(numbers, block.Rows)
			if err := set.assign(ctx, rows, block, columns, numbers); err != nil {
				return lowest{}, err
			}
			sift(sieves, numbers, seed, block.Start)
			if indexed > 0 {
				index.Add(block.Start, numbers)
			}
		}
		if slices.ContainsFunc(sieves, sieve.short) {
			continue
		}
		result := lowest{keys: make([][]uint64, len(wants)), whole: make([]bool, len(wants)), index: index.Words}
		result.position = func(h, rank int) int64 { return positionOf(seed, result.keys[h][rank]) }
		var scratch []uint64
		for h, place := range found.Place {
			scratch = column.Resize(scratch, len(sieves[h].keys))
			sortKeys(sieves[h].keys, scratch, sieves[h].threshold)
			result.keys[place], result.whole[place] = sieves[h].keys[:wants[h]], stored[place] == found.Sizes[place]
		}
		return result, nil
	}
}

// assign numbers the strata of a block's rows. It reads only the members' columns.
func (s *columnSet) assign(ctx context.Context, rows *rowset.Set, block rowset.Block, columns []*column.Vector, numbers []uint32) error {
	for _, col := range s.columns {
		if err := rows.Read(ctx, block, col, columns[col]); err != nil {
			return err
		}
	}
	members, err := s.evaluate(columns, block.Rows)
	if err != nil {
		return err
	}
	s.Assign(members, numbers)
	return ctx.Err()
}
