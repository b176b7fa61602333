package builder

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

func TestMergedSamplesAreTheLowestKeys(t *testing.T) {
	store := newStore()
	batches := [][]row{events(0, 6000), events(6000, 40), events(7000, 3000), events(10_000, 2000)}
	build(t, store, Options{Sources: sourceOf(t, batches[0]), ColumnSets: allSets, Seed: seed, Budget: "150KB", SamplesOnly: true})
	appendRows(t, store, batches[1])
	appendRows(t, store, batches[2])
	compact(t, store)
	check(t, store, batches[:3]...)
	appendRows(t, store, batches[3])
	must(Compact(t.Context(), store, Options{Table: "t", Budget: "90KB", MemoryBytes: 1}))(t)
	table := check(t, store, batches...)
	if len(table.Segments) != 1 || sampleBytes(table) > 90_000 || !slices.ContainsFunc(table.Segments[0].Outliers, func(o catalog.Outliers) bool { return o.File != nil }) {
		t.Errorf("%d segments with %d bytes, and outliers %+v", len(table.Segments), sampleBytes(table), table.Segments[0].Outliers)
	}
}

// A large, thinly sampled segment is merged with a small one held whole, under a
// budget with room for both samples. Without the τ rule the small one would be
// a large part of the result.
func TestMergeIsUnbiased(t *testing.T) {
	const large, small, rebuilds = 2000, 200, 300
	write := func(n, x int) []string {
		var out strings.Builder
		out.WriteString("id,x\n")
		for id := range n {
			fmt.Fprintf(&out, "%d,%d\n", id, x)
		}
		return []string{writeFile(t, out.String())}
	}
	zeros, ones := write(large, 0), write(small, 1)
	var sum, squares, pooled float64
	for seed := range uint64(rebuilds) {
		store := newStore()
		build(t, store, Options{Sources: zeros, Seed: &seed, Budget: "2KB", SamplesOnly: true})
		parts := build(t, store, Options{Sources: ones, Budget: "100%", Append: true}).Table.Segments
		pooled += float64(small) / float64(small+parts[0].Families[0].Sample.Rows) / rebuilds
		sample := readRows(t, store, compact(t, store).Table.Segments[0].Families[0].Sample)
		mean := 0.0
		for _, r := range sample {
			mean += r["x"].Number() / float64(len(sample))
		}
		sum, squares = sum+mean, squares+mean*mean
	}
	truth, mean := float64(small)/(large+small), sum/rebuilds
	margin := 4 * math.Sqrt((squares/rebuilds-mean*mean)/rebuilds)
	if math.Abs(mean-truth) > margin || math.Abs(pooled-truth) < 10*margin {
		t.Errorf("merged samples estimate %.4f ± %.4f and plainly pooled ones %.4f; the truth is %.4f", mean, margin, pooled, truth)
	}
}

func TestScan(t *testing.T) {
	store := newStore()
	first, second := evolving()
	source := writeFile(t, asCSV(first)+strings.Repeat("x,", 20)+"\n")
	if s := build(t, store, Options{Sources: []string{source}, SamplesOnly: true, SkipBadRows: 1}); s.Rejected != 1 {
		t.Errorf("rejected %d rows", s.Rejected)
	}
	appendRows(t, store, second)
	table := compact(t, store).Table
	if err := os.Chtimes(source, time.Time{}, time.Unix(1e9, 0)); err != nil {
		t.Fatal(err)
	}
	want := slices.Concat(first, second)
	scan := func() error {
		return Scan(t.Context(), table, table.Segments[0], func(columns []*column.Vector) error {
			for i := range columns[0].Len() {
				for col, field := range table.Columns {
					if got := columns[col].Value(i); got.Type != field.Type || got.Compare(want[0].as(field)) != 0 {
						return fmt.Errorf("%s is %v in row %v", field.Name, got, want[0])
					}
				}
				want = want[1:]
			}
			return nil
		})
	}
	if err := scan(); err != nil || len(want) > 0 {
		t.Fatalf("%v, with %d rows to go", err, len(want))
	}
	if err := os.WriteFile(source, []byte(asCSV(second)), 0o600); err != nil {
		t.Fatal(err)
	}
	wantError(t, scan(), source, "has changed")
	if err := os.Remove(source); err != nil {
		t.Fatal(err)
	}
	wantError(t, scan(), source, "cannot be read")
}

func TestSamplesOnlyTableCanOnlyDropColumnSets(t *testing.T) {
	store, rows := newStore(), events(0, 200)
	build(t, store, Options{Sources: sourceOf(t, rows), ColumnSets: allSets, Seed: seed, SamplesOnly: true})
	refuse(t, store, Options{ColumnSets: []string{"day"}}, "(day)", "needs its sources")
	refuse(t, store, Options{Seed: new(uint64(1))}, "seed", "needs its sources")
	refuse(t, store, Options{Dimension: true}, "needs its base rows")
	build(t, store, Options{ColumnSets: allSets[1:]})
	if table := check(t, store, rows); len(table.ColumnSets) != 3 {
		t.Errorf("column sets %v", table.ColumnSets)
	}

	build(t, store, Options{Sources: sourceOf(t, rows)})
	err := refuse(t, store, Options{Sources: sourceOf(t, events(200, 1)), Append: true, SamplesOnly: true}, "keeps its base rows")
	if !errors.Is(err, ErrOptions) {
		t.Errorf("%q does not match ErrOptions", err)
	}
}
