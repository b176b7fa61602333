package tally

import (
	"context"
	"fmt"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// File is a decoded Strata file, by column name.
type File map[string]*column.Vector

// Load reads a whole Strata file.
func Load(ctx context.Context, store blobs.Store, name string) (File, error) {
	reader, err := colfile.Open(ctx, store, name)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	file := File{}
	for col, field := range reader.Fields() {
		if file[field.Name], err = reader.ReadAll(ctx, col); err != nil {
			return nil, err
		}
	}
	if file[catalog.StratumSize] == nil || file[catalog.StratumStored] == nil {
		return nil, fmt.Errorf("%s: %w: it holds no strata", name, colfile.ErrCorrupt)
	}
	return file, nil
}

// Merge adds a segment's strata, and returns the number that each has in the
// Tally. The segment may lack columns, or have ints where the table has floats.
func (t *Tally) Merge(file File) []uint32 {
	sizes := file[catalog.StratumSize].Ints
	members := make([]*column.Vector, len(t.keys))
	for m, key := range t.keys {
		members[m] = file[catalog.StratumKey(m)]
		if members[m].Type.Widens(key.Type) {
			members[m].Widen(members[m], key.Type)
		} else if members[m].Type != key.Type { // the column had no value then, and so no type
			members[m].FillNulls(key.Type, len(sizes))
		}
	}
	strata := make([]uint32, len(sizes))
	t.Assign(members, strata)
	t.grow()
	for row, h := range strata {
		t.sizes[h] += sizes[row]
	}
	for col, field := range t.fields {
		t.columns[col].merge(file, field, strata)
		t.columns[col].histograms.merge(file, field.Name, strata)
		if field.Type == column.String {
			t.columns[col].texts.merge(file, field.Name, strata)
		}
	}
	return strata
}

// RollUp adds the strata of a finer column set, in which this one's members stand
// at these places.
func (t *Tally) RollUp(finer *Strata, places []int) {
	file := File{}
	for i, field := range finer.fields {
		file[field.Name] = finer.vectors[i]
	}
	for m, place := range places {
		file[catalog.StratumKey(m)] = finer.vectors[place]
	}
	for _, field := range t.fields {
		delete(file, catalog.Bins.Of(field.Name))
	}
	strata := t.Merge(file)
	for col := range t.fields {
		t.columns[col].histograms.rollUp(finer.histograms[col], strata)
		t.columns[col].texts.rollUp(finer.texts[col], strata)
	}
}

func (s *statistics) merge(file File, field column.Field, strata []uint32) {
	sizes, counts := file[catalog.StratumSize].Ints, file[catalog.Count.Of(field.Name)]
	least, greatest := file[catalog.Min.Of(field.Name)], file[catalog.Max.Of(field.Name)]
	highs, lows := file[catalog.SumHigh.Of(field.Name)], file[catalog.SumLow.Of(field.Name)]
	for row, h := range strata {
		s.nulls[h] += sizes[row]
		if counts == nil || counts.Ints[row] == 0 {
			continue
		}
		s.nulls[h] -= counts.Ints[row]
		switch {
		case least == nil || field.Type == column.String:
		case field.Type != column.Float:
			s.ints[h].cover(least.Ints[row], greatest.Ints[row])
			if highs != nil {
				s.ints[h].add(highs.Ints[row], uint64(lows.Ints[row]))
			}
		case least.Type != column.Float:
			s.floats[h].cover(least.Value(row).Number(), greatest.Value(row).Number())
			s.floats[h].addWide(highs.Ints[row], uint64(lows.Ints[row]), float64(least.Type.One()))
		default:
			s.floats[h].cover(least.Floats[row], greatest.Floats[row])
			s.floats[h].add(highs.Floats[row])
			s.floats[h].add(lows.Floats[row])
		}
	}
}

// Values returns how many values of a column are not NULL.
func (f File) Values(name string) (count int64) {
	if counts := f[catalog.Count.Of(name)]; counts != nil {
		for _, n := range counts.Ints {
			count += n
		}
	}
	return count
}
