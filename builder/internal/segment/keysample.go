package segment

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/keyed"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/shuffle"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

const (
	// A query reads all segments at the rate of the thinnest, so a small one keeps some
	// rows whatever its budget. The most rows bound the memory of drawing them.
	leastKeyRows, mostKeyRows = 256, 4 << 20
	// One value takes at most this part of a sample by hash, and at most so many rows.
	valuePart, mostValueRows = 32, 1000
	// The heaviest values take at most this share of a key's budget. Their list has an
	// entry for this many bytes of it and each column, within limits.
	heavyShare, bytesPerHeavyColumn   = 0.5, 160
	leastHeavyValues, mostHeavyValues = 16, 1000
	// Rows out of order compress less well. Where that guess proves low, fewer are stored.
	disorder = 1.2
)

// KeyPlan is what decides a segment's samples for one key.
type KeyPlan struct {
	Column int
	// HashSeed chooses the values, and RowSeed the rows of the heaviest.
	HashSeed, RowSeed uint64
	// BaseBytes is the nominal size of all rows, and Budget about that of the files to write.
	BaseBytes, Budget int64
}

// keyWriter writes the files of one key.
type keyWriter struct {
	*Writer
	KeyPlan
	rows   *rowset.Set
	census *keyed.Census
	sample catalog.KeySample
}

// DrawKey samples rows by one key column, and returns the nominal size of the files.
func (w *Writer) DrawKey(ctx context.Context, rows *rowset.Set, plan KeyPlan) (_ catalog.KeySample, bytes int64, err error) {
	k := &keyWriter{Writer: w, KeyPlan: plan, rows: rows}
	w.Progress("keys", 0, 0)
	if k.census, err = keyed.Count(ctx, rows, plan.Column, plan.HashSeed); err != nil {
		return k.sample, 0, err
	}
	k.sample.Nulls = k.census.Nulls
	heavy, err := k.putHeaviest(ctx, int64(heavyShare*float64(plan.Budget)))
	if err != nil {
		return k.sample, 0, err
	}
	const hashBytes = 8
	budget := plan.Budget - heavy
	for wanted := k.rowsIn(budget, hashBytes); ; wanted = max(shrink(k.sample.Sample.Rows, budget, bytes), leastKeyRows) {
		if bytes, err = k.putByHash(ctx, wanted); err != nil || bytes <= budget || wanted == leastKeyRows {
			return k.sample, heavy + bytes, err
		}
	}
}

// rowsIn predicts how many rows fit a budget, where each brings some bytes more.
func (k *keyWriter) rowsIn(budget int64, extra float64) int64 {
	rowBytes := disorder*float64(k.BaseBytes)/float64(k.rows.Rows) + extra
	return min(max(int64(float64(budget)/rowBytes), leastKeyRows), mostKeyRows)
}

// putHeaviest stores the heaviest values as a family, and returns its nominal size.
func (k *keyWriter) putHeaviest(ctx context.Context, budget int64) (int64, error) {
	most := min(max(budget/int64(bytesPerHeavyColumn*len(k.rows.Fields)), leastHeavyValues), mostHeavyValues)
	list, err := k.census.Heaviest(ctx, int(most))
	if err != nil {
		return 0, err
	}
	wanted := k.rowsIn(budget, 0)
	listed, err := list.Survey(ctx, list.Allocate(wanted), k.RowSeed)
	if err != nil {
		return 0, err
	}
	k.sample.Unlisted, k.sample.Most = list.Unlisted, list.Most
	for _, rows := range list.Counts {
		k.sample.Listed += rows
	}
	strataBytes, err := k.measure(k.heavyStrata(listed, listed.Sizes))
	if err != nil {
		return 0, err
	}
	budget -= strataBytes
	for wanted = k.rowsIn(budget, 0); ; {
		byRank, stored := list.Allocate(wanted), make([]int64, len(listed.Sizes))
		for h, rank := range listed.Ranks {
			stored[h] = min(byRank[rank], int64(len(listed.Positions[h])))
		}
		layout := strata.NewLayout(listed.Sizes, stored)
		sample, err := k.putRows(ctx, "heaviest", inLayout(layout, listed.Positions))
		if err != nil {
			return 0, err
		}
		if sample.Nominal > budget && wanted > leastKeyRows {
			wanted = max(shrink(min(wanted, sample.Rows), budget, sample.Nominal), leastKeyRows)
			continue
		}
		fields, columns := k.heavyStrata(listed, stored)
		file, err := k.Put(ctx, "strata", fields, whole(columns))
		k.sample.Heaviest = catalog.Family{Strata: file.File, Sample: sample.File, Buckets: layout.Buckets()}
		return sample.Nominal + file.Nominal, err
	}
}

// inLayout returns the first rows of each stratum in the order of a sample file.
func inLayout(layout *strata.Layout, drawn [][]int64) (positions []int64) {
	taken := make([]int64, len(drawn))
	for bucket := range layout.Buckets() {
		for h, own := range drawn {
			from, to := layout.Increment(bucket, h)
			positions, taken[h] = append(positions, own[taken[h]:][:to-from]...), taken[h]+to-from
		}
	}
	return positions
}

// heavyStrata returns the contents of the heaviest values' Strata file.
func (k *keyWriter) heavyStrata(listed *keyed.Listed, stored []int64) ([]column.Field, []*column.Vector) {
	fields, columns := listed.Columns(stored, nil)
	for col, gains := range listed.Gains {
		if gains == nil {
			continue
		}
		name, unlisted := k.rows.Fields[col].Name, make([]float64, len(gains))
		for h := range unlisted {
			unlisted[h] = listed.UnlistedGains[col]
		}
		fields = append(fields, column.Field{Name: catalog.Gain.Of(name), Type: column.Float}, column.Field{Name: catalog.UnlistedGain.Of(name), Type: column.Float})
		columns = append(columns, &column.Vector{Type: column.Float, Floats: gains}, &column.Vector{Type: column.Float, Floats: unlisted})
	}
	return fields, columns
}

// putByHash stores a sample of at most so many rows with its index, and returns their nominal size.
func (k *keyWriter) putByHash(ctx context.Context, wanted int64) (int64, error) {
	if k.sample.Cap = min(wanted/valuePart, mostValueRows); k.rows.Rows <= wanted {
		k.sample.Cap = k.rows.Rows
	}
	drawn, err := k.census.Sample(ctx, wanted, k.sample.Cap)
	if err != nil {
		return 0, err
	}
	fields := []column.Field{{Name: "hash", Type: column.Int}, {Name: "rows", Type: column.Int}}
	index, err := k.Put(ctx, "keys", fields, whole([]*column.Vector{{Type: column.Int, Ints: drawn.Hashes}, {Type: column.Int, Ints: drawn.Counts}}))
	if err != nil {
		return 0, err
	}
	sample, err := k.putRows(ctx, "keyed", drawn.Positions)
	k.sample.Sample, k.sample.Index, k.sample.Through = sample.File, index.File, drawn.Through
	return sample.Nominal + index.Nominal, err
}

// putRows stores the rows at some positions, in that order.
func (k *keyWriter) putRows(ctx context.Context, label string, positions []int64) (Written, error) {
	file := &rowFile{Output: shuffle.NewOutput(k.rows, positions), label: label}
	err := k.copyRows(ctx, parts{rows: k.rows}, []*rowFile{file}, int(k.rows.BlockBytes)/k.rows.Blocks[0].Rows)
	return file.written, err
}
