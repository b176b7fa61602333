package segment

import (
	"context"
	"strings"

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
	// One value takes at most this part of a key sample, and at most so many rows.
	valuePart, mostValueRows = 32, 1000
	// The list of the heaviest values has an entry for this many bytes of budget, within limits.
	bytesPerHeavyValue, leastHeavyValues, mostHeavyValues = 256, 32, 1000
)

// DrawKey samples rows by one key column, in about so many bytes, and returns the nominal
// size of the files. The rows themselves take baseBytes.
func (w *Writer) DrawKey(ctx context.Context, seed uint64, key string, rows *rowset.Set, baseBytes, budget int64) (s catalog.KeySample, bytes int64, _ error) {
	census, err := keyed.Count(ctx, rows, column.Find(rows.Fields, key), strata.Seed(seed, "key", strings.ToLower(key)))
	if err != nil {
		return s, 0, err
	}
	heaviest, err := census.Heaviest(ctx, int(min(max(budget/bytesPerHeavyValue, leastHeavyValues), mostHeavyValues)))
	if err != nil {
		return s, 0, err
	}
	list, err := w.putCounts(ctx, "heaviest", "value", heaviest.Values, heaviest.Counts)
	if err != nil {
		return s, 0, err
	}
	s.Heaviest, s.Unlisted, s.Nulls, budget = list.File, heaviest.Unlisted, census.Nulls, budget-list.Nominal
	// Rows out of order compress less well, and each may bring a hash. Where that guess proves low, they are drawn again.
	const disorder, hashBytes, margin = 1.2, 8, 1.05
	for rowBytes := disorder*float64(baseBytes)/float64(rows.Rows) + hashBytes; ; {
		wanted := min(max(int64(float64(budget)/rowBytes), leastKeyRows), mostKeyRows)
		if bytes, err = w.putKeySample(ctx, rows, census, wanted, &s); err != nil || bytes <= budget || wanted == leastKeyRows {
			return s, bytes + list.Nominal, err
		}
		rowBytes = margin * float64(bytes) / float64(max(s.Sample.Rows, 1))
	}
}

// putKeySample stores a sample of at most so many rows with its index, and returns their nominal size.
func (w *Writer) putKeySample(ctx context.Context, rows *rowset.Set, census *keyed.Census, wanted int64, into *catalog.KeySample) (int64, error) {
	if into.Cap = min(wanted/valuePart, mostValueRows); rows.Rows <= wanted {
		into.Cap = rows.Rows
	}
	drawn, err := census.Sample(ctx, wanted, into.Cap)
	if err != nil {
		return 0, err
	}
	index, err := w.putCounts(ctx, "keys", "hash", &column.Vector{Type: column.Int, Ints: drawn.Hashes}, drawn.Counts)
	if err != nil {
		return 0, err
	}
	out := shuffle.NewOutput(rows, drawn.Positions)
	routed, err := shuffle.Route(ctx, rows, []*shuffle.Output{out}, shuffle.Options{
		MemoryBytes: w.MemoryBytes, Workers: w.Workers, TempDir: w.TempDir,
		TextBytes: int(rows.BlockBytes) / rows.Blocks[0].Rows, Progress: func(int) {},
	})
	if err != nil {
		return 0, err
	}
	defer routed.Close()
	sample, err := w.Put(ctx, "keyed", rows.Fields, func(emit func([]*column.Vector) error) error { return routed.Drain(ctx, out, emit) })
	into.Sample, into.Index, into.Through = sample.File, index.File, drawn.Through
	return sample.Nominal + index.Nominal, err
}

// putCounts stores some values beside their numbers of rows.
func (w *Writer) putCounts(ctx context.Context, label, name string, values *column.Vector, counts []int64) (Written, error) {
	fields := []column.Field{{Name: name, Type: values.Type}, {Name: "rows", Type: column.Int}}
	return w.Put(ctx, label, fields, whole([]*column.Vector{values, {Type: column.Int, Ints: counts}}))
}
