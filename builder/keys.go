package builder

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/segment"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

const (
	// A table's keys share this part of its budget.
	keyShare = 0.3
	maxKeys  = 8
)

// adoptKeys gives a table the options' keys, as its columns spell them.
func (j *job) adoptKeys(table *catalog.Table) error {
	if j.Keys != nil {
		table.Keys = nil
	}
	for _, name := range j.Keys {
		col := column.Find(table.Columns, name)
		if col < 0 {
			col = column.Find(table.Columns, strings.Trim(strings.TrimSpace(name), `"`))
		}
		switch {
		case name == "":
		case col < 0:
			return wrongOption("--key %s: table %s has no such column; give each key a --key of its own", name, table.Name)
		case !slices.Contains(table.Keys, table.Columns[col].Name):
			table.Keys = append(table.Keys, table.Columns[col].Name)
		}
	}
	switch {
	case len(table.Keys) > maxKeys:
		return wrongOption("%d keys are too many: the limit is %d", len(table.Keys), maxKeys)
	case len(table.Keys) > 0 && table.SamplesOnly:
		return keysNeedBase(table.Name)
	}
	table.KeySeed = j.keySeed(table)
	return nil
}

// keySeed returns the seed of a table's hashes. Unless the options name a seed, it is
// that of the store's other keys, so that their tables join sample to sample.
func (j *job) keySeed(table *catalog.Table) uint64 {
	switch {
	case len(table.Keys) == 0:
		return 0
	case j.Seed != nil:
		return *j.Seed
	case j.first != nil && len(j.first.Keys) > 0:
		return j.first.KeySeed
	}
	for _, other := range j.dimensions.manifest.Tables {
		if len(other.Keys) > 0 {
			return other.KeySeed
		}
	}
	return table.Seed
}

func sameKeys(a, b *catalog.Table) bool {
	return slices.Equal(a.Keys, b.Keys) && a.KeySeed == b.KeySeed
}

func keysNeedBase(table string) error {
	return wrongOption("--key needs base rows, and table %s keeps only samples: leave out --key, or build it from its sources with --keep all", table)
}

// keysRetyped reports whether a key's column was widened, which changes the hashes of its values.
func keysRetyped(current, next *catalog.Table) bool {
	return slices.ContainsFunc(current.Keys, func(key string) bool {
		col := column.Find(current.Columns, key)
		return current.Columns[col].Type != next.Columns[col].Type
	})
}

// drawKeys gives a segment its key samples, and returns what they leave of its part of the budget.
func (w *writing) drawKeys(ctx context.Context, s *catalog.Segment, part int64) (left int64, _ error) {
	if s.Keys = nil; len(w.table.Keys) == 0 {
		return part, nil
	}
	if s.Base == nil {
		return 0, keysNeedBase(w.table.Name)
	}
	rows, err := rowset.Open(ctx, w.store, w.table.Columns, s.Base.Name)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	left = part
	for _, key := range w.table.Keys {
		sample, bytes, err := w.writer.DrawKey(ctx, rows, segment.KeyPlan{
			Column: column.Find(rows.Fields, key), HashSeed: strata.Seed(w.table.KeySeed, "key"),
			RowSeed:   strata.Seed(w.table.Seed, strings.ToLower(w.table.Name), strconv.FormatInt(s.Batch, 10), "key", key),
			BaseBytes: s.NominalBytes, Budget: int64(keyShare*float64(part)) / int64(len(w.table.Keys)),
		})
		if err != nil {
			return 0, err
		}
		s.Keys, left = append(s.Keys, sample), left-bytes
	}
	return max(left, part/2), nil
}
