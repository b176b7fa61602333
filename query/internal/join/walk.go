package join

import (
	"context"
	"slices"
	"strconv"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/strata"
)

// walkIndex lists a family's stored rows by stratum; the side's index lists strata by key.
type walkIndex struct {
	byKey, byStratum *index
	stratumOf        []int32
	keyOf            []int32   // of each stratum
	keyRows          []float64 // in the table
	mostRows         float64
}

// KeyFamily returns a family whose strata determine a step's keys, or nil.
func KeyFamily(ctx context.Context, step *Step) (*scan.Family, error) {
	best := -1
	for i, set := range step.Table.ColumnSets {
		covers := len(step.Build) > 0
		for _, key := range step.Build {
			covers = covers && key.Op == expr.Slot && slices.Contains(set, step.Table.Columns[key.Slot-step.Table.Offset].Name)
		}
		if covers && (best < 0 || len(set) < len(step.Table.ColumnSets[best])) {
			best = i
		}
	}
	if best < 0 {
		return nil, nil
	}
	family, err := step.Table.Family(ctx, best)
	if err != nil || slices.Contains(family.Stored, 0) {
		return nil, err
	}
	return family, nil
}

// Walk makes a step draw its partners from a KeyFamily.
func (l *Loader) Walk(ctx context.Context, p *Plan, step *Step, family *scan.Family) error {
	type walkKey struct {
		family int
		keys   string
	}
	type storedKey int
	pieces, err := scan.Remember(family.Table, storedKey(family.Index), func() (*[]scan.Piece, int64, error) {
		pieces, err := family.Pieces(ctx, stretches(make([]int64, len(family.Stored)), family.Stored))
		return &pieces, int64(24 * len(family.Stored) * family.Buckets), err
	})
	if err != nil {
		return err
	}
	stored, err := l.collect(ctx, p, step, *pieces, "family "+strconv.Itoa(family.Index))
	if err != nil {
		return err
	}
	keys, _ := step.keyName()
	walk, err := scan.Remember(family.Table, walkKey{family.Index, keys}, func() (*walkIndex, int64, error) {
		return newWalkIndex(ctx, step, family, *pieces)
	})
	if err != nil {
		return err
	}
	stored.index, step.sides, l.RowsRead = walk.byKey, []*side{stored}, l.RowsRead+int64(len(walk.stratumOf))
	step.Sample = &Sample{
		StratumOf: walk.stratumOf, family: family, drawn: family.Stored,
		walkIndex: walk, seed: strata.Seed(step.Table.Seed, "walk", step.Table.Alias),
	}
	return nil
}

func newWalkIndex(ctx context.Context, step *Step, family *scan.Family, pieces []scan.Piece) (_ *walkIndex, bytes int64, err error) {
	table := step.Table
	members := make([]*column.Vector, len(table.Columns))
	for _, key := range step.Build {
		col := key.Slot - table.Offset
		name := catalog.StratumKey(slices.Index(table.ColumnSets[family.Index], table.Columns[col].Name))
		if members[col], err = family.Column(ctx, name, key.Type); err != nil {
			return nil, 0, err
		}
	}
	w := &walkIndex{byStratum: new(index), stratumOf: appendStrata(nil, pieces), keyOf: make([]int32, len(family.Sizes))}
	if w.byKey, err = newIndex(ctx, step, members, len(family.Sizes)); err != nil {
		return nil, 0, err
	}
	w.byStratum.fill(w.stratumOf, len(family.Sizes))
	w.keyRows = make([]float64, w.byKey.keys.Len())
	for key := range w.keyRows {
		for _, stratum := range w.byKey.list(int32(key)) {
			w.keyOf[stratum] = int32(key)
			w.keyRows[key] += float64(family.Sizes[stratum])
		}
		w.mostRows = max(w.mostRows, w.keyRows[key])
	}
	return w, w.byKey.bytes() + int64(8*len(w.stratumOf)+16*len(family.Sizes)), nil
}

// step draws a partner for a key: a stratum in proportion to its size, then a stored row of it.
func (s *Sample) step(key int32, candidates []int32) int32 {
	s.seed = strata.Key(s.seed, 0)
	place := int64(s.seed % uint64(s.keyRows[key]))
	for place >= s.family.Sizes[candidates[0]] {
		place, candidates = place-s.family.Sizes[candidates[0]], candidates[1:]
	}
	rows := s.byStratum.list(candidates[0])
	return rows[strata.Key(s.seed, 1)%uint64(len(rows))]
}
