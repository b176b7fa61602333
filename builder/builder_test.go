package builder

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

var (
	seed    = new(uint64(7))
	allSets = []string{"country", "cached, day, odd", "date_trunc('day', ts)"}
)

// contents spells out the samples, strata and outliers of table t.
func contents(t *testing.T, store blobs.Store) (parts []string) {
	for _, segment := range load(t, store).Segments {
		for _, family := range segment.Families {
			parts = append(parts, fmt.Sprint(readRows(t, store, family.Strata)))
			for _, r := range readRows(t, store, family.Sample) {
				parts = append(parts, r["id"].String())
			}
		}
		for _, list := range segment.Outliers {
			parts = append(parts, fmt.Sprint(list.Column, list.Levels))
		}
	}
	return parts
}

func TestBuildMatchesBruteForce(t *testing.T) {
	rows := events(0, 12_000)
	for _, samplesOnly := range []bool{false, true} {
		store, temp := must(blobs.Open(t.Context(), t.TempDir()))(t), t.TempDir()
		var stages []string
		s := build(t, store, Options{
			Sources: sourceOf(t, rows), ColumnSets: allSets, Seed: seed, SamplesOnly: samplesOnly, TempDir: temp,
			Progress: func(p Progress) {
				if stages = append(stages, p.Stage); !(p.Done >= 0 && p.Done <= 1) {
					t.Errorf("progress %+v", p)
				}
			},
		})
		table := check(t, store, rows)
		if s.Rows != 12_000 || s.Unchanged || !sameTable(s.Table, table) {
			t.Errorf("summary %+v", s)
		}
		if want := []string{"reading", "counting", "drawing", "sampling", "writing"}; !slices.Equal(slices.Compact(stages), want) {
			t.Errorf("stages %v, want %v", slices.Compact(stages), want)
		}
		var listed []string
		for _, list := range table.Segments[0].Outliers {
			if list.File != nil {
				listed = append(listed, list.Column)
			}
		}
		if want := []string{"delta", "latency"}; !slices.Equal(listed, want) {
			t.Errorf("outlier lists for %v, want %v", listed, want)
		}
		if left := must(os.ReadDir(temp))(t); len(left) > 0 {
			t.Errorf("left %v in the temporary folder", left)
		}
	}
}

func TestWorkersMemoryAndBlockSizeDoNotChangeSamples(t *testing.T) {
	sources := sourceOf(t, events(0, 20_000))
	draw := func(o Options) []string {
		store := newStore()
		o.Sources, o.ColumnSets, o.Budget = sources, allSets, "90%"
		build(t, store, o)
		return contents(t, store)
	}
	want := draw(Options{Seed: seed})
	for _, o := range []Options{
		{Seed: seed, Workers: 1, BlockRows: 100},
		{Seed: seed, Workers: 5, BlockRows: 1000, MemoryBytes: 1},
		{Seed: seed, Workers: 3, BlockRows: 65_536, MemoryBytes: 200_000},
	} {
		if !slices.Equal(draw(o), want) {
			t.Errorf("%+v changed the samples", o)
		}
	}
	if slices.Equal(draw(Options{Seed: new(uint64(8))}), want) || slices.Equal(draw(Options{}), draw(Options{})) {
		t.Error("another seed gave the same samples")
	}
}

func TestBudgetCapsRealBytes(t *testing.T) {
	// Rare strata have long texts, so that the pilot underestimates their family.
	r, rows := rand.New(rand.NewPCG(1, 1)), events(0, 10_000)
	for i, event := range rows {
		event["kind"], event["note"] = integer(0), text("none")
		if i%25 == 0 {
			event["kind"], event["note"] = integer(1+r.Int64N(10)), text(fmt.Sprintf("n%x", r.Perm(150)))
		}
	}
	store := newStore()
	build(t, store, Options{Sources: sourceOf(t, rows), ColumnSets: []string{"kind"}, Seed: seed})
	for _, limit := range []int64{30_000, 100_000, 400_000} {
		table := build(t, store, Options{Budget: fmt.Sprint(limit)}).Table
		var lists int64
		for _, list := range table.Segments[0].Outliers {
			if list.File != nil {
				lists += list.File.Bytes
			}
		}
		if got := sampleBytes(table); got > limit || got < limit*6/10 || lists > limit/5 {
			t.Errorf("samples take %d bytes and outliers %d of a budget of %d", got, lists, limit)
		}
	}
	check(t, store, rows)
}

func TestDefaultBudgetFavoursSmallTables(t *testing.T) {
	for base, want := range map[int64]int64{6e6: 6e6, 32e6: 16e6, 1e9: 25e7} {
		half := &catalog.Segment{Rows: 1000, NominalBytes: base / 2}
		table := &catalog.Table{Budget: defaultBudget, Segments: []*catalog.Segment{half, half}}
		if got := must(BudgetBytes(table, ""))(t); got != want {
			t.Errorf("a table of %d bytes gets %d, want %d", base, got, want)
		}
	}
}

func TestSmallTablesAreHeldWhole(t *testing.T) {
	for _, n := range []int{1, 2, 500} {
		store, rows := newStore(), events(0, n)
		build(t, store, Options{Sources: sourceOf(t, rows), ColumnSets: []string{"country", "id"}})
		families := check(t, store, rows).Segments[0].Families
		if len(families) != 3 {
			t.Errorf("%d rows have %d families", n, len(families))
		}
		for _, family := range families {
			if family.Sample.Rows != int64(n) {
				t.Errorf("a family has %d of %d rows", family.Sample.Rows, n)
			}
		}
	}
}

func TestTooManyStrata(t *testing.T) {
	store, sources := newStore(), sourceOf(t, events(0, 10_000))
	refuse(t, store, Options{Sources: sources, ColumnSets: []string{"country", "id"}}, "(id)", "10000 strata", "--budget")
	refuse(t, store, Options{Sources: sources, Budget: "200B"}, "too small")
	wantNote(t, build(t, store, Options{Sources: sources, ColumnSets: []string{"id % 500"}}), "too few for most error bounds")

	var ids strings.Builder
	ids.WriteString("id\n")
	for id := range 1_000_001 {
		fmt.Fprintln(&ids, id)
	}
	refuse(t, store, Options{Sources: []string{writeFile(t, ids.String())}, ColumnSets: []string{"id"}, Budget: "1GB"}, "(id)", "limit is 1000000")
}

func TestColumnSetsAreCanonical(t *testing.T) {
	table := build(t, newStore(), Options{
		Sources:    []string{writeFile(t, "Origin,dest,\"a, b\"\nx,y,z\n")},
		ColumnSets: []string{"origin,DEST", "dest, origin", "dest,dest", "a, b", "LOWER( origin )"},
	}).Table
	if want := [][]string{{}, {"Origin", "dest"}, {"dest"}, {"a, b"}, {"lower(Origin)"}}; !reflect.DeepEqual(table.ColumnSets, want) {
		t.Errorf("column sets %q, want %q", table.ColumnSets, want)
	}
}

func TestWrongOptions(t *testing.T) {
	sources := []string{writeFile(t, "country\nx\n")}
	for words, o := range map[string]Options{
		`did you mean "country"`: {Sources: sources, ColumnSets: []string{"contry"}},
		"same for every row":     {Sources: sources, ColumnSets: []string{"1"}},
		"at most 100%":           {Sources: sources, Budget: "101%"},
		"above 0%":               {Sources: sources, Budget: "NaN%"},
		"such as 25%":            {Sources: sources, Budget: "25"},
		"such as 2GB":            {Sources: sources, Budget: "lots"},
		"negative":               {Sources: sources, Workers: -1},
		"a block cannot":         {Sources: sources, BlockRows: 1 << 30},
		"too many":               {Sources: sources, ColumnSets: slices.Repeat([]string{"country"}, 65)},
		"needs a source":         {Append: true},
		"clickhouse://":          {Sources: sources, Where: "x > 1"},
	} {
		if err := refuse(t, newStore(), o, words); !errors.Is(err, ErrOptions) {
			t.Errorf("%q does not match ErrOptions", err)
		}
	}
	for _, name := range []string{"", "a b", "../t", "1st", "a\x1b", strings.Repeat("x", 129)} {
		if _, err := Build(t.Context(), newStore(), Options{Table: name, Sources: sources}); !errors.Is(err, ErrOptions) {
			t.Errorf("table name %q gave %v", name, err)
		}
	}
	must(Build(t.Context(), newStore(), Options{Table: "Größe_2", Sources: sources}))(t)
	refuse(t, newStore(), Options{}, "no table t")
}

func TestUnchangedBuildDoesNothing(t *testing.T) {
	for _, samplesOnly := range []bool{false, true} {
		store := newStore()
		o := Options{Sources: sourceOf(t, events(0, 100)), ColumnSets: allSets, SamplesOnly: samplesOnly}
		build(t, store, o)
		objects := len(store.objects)
		if !build(t, store, o).Unchanged || !build(t, store, Options{}).Unchanged || !compact(t, store).Unchanged || len(store.objects) != objects {
			t.Error("the same build changed the store")
		}
		rows := events(100, 120)
		if err := os.WriteFile(o.Sources[0], []byte(asCSV(rows)), 0o600); err != nil {
			t.Fatal(err)
		}
		build(t, store, o)
		o.ColumnSets = []string{"day"}
		build(t, store, o)
		if table := check(t, store, rows); len(table.ColumnSets) != 2 {
			t.Errorf("column sets %v", table.ColumnSets)
		}
	}
}

func TestBuildMendsLostFiles(t *testing.T) {
	store, rows := newStore(), events(0, 100)
	o := Options{Sources: sourceOf(t, rows), ColumnSets: allSets}
	gone := build(t, store, o).Table.Segments[0].Base.Name
	delete(store.objects, gone)
	wantNote(t, build(t, store, o), gone)

	cut := check(t, store, rows).Segments[0].Families[1].Sample.Name
	store.objects[cut] = store.objects[cut][:10]
	wantNote(t, build(t, store, o), cut)
	check(t, store, rows)
}

func TestRedrawNeedsNoSource(t *testing.T) {
	rows := events(0, 8000)
	store, fresh, sources := newStore(), newStore(), sourceOf(t, rows)
	build(t, fresh, Options{Sources: sources, ColumnSets: allSets, Seed: seed, Budget: "100KB"})
	base := *build(t, store, Options{Sources: sources, ColumnSets: []string{"day"}}).Table.Segments[0].Base
	if err := os.Remove(sources[0]); err != nil {
		t.Fatal(err)
	}
	s := build(t, store, Options{ColumnSets: allSets, Seed: seed, Budget: "100KB"})
	if *s.Table.Segments[0].Base != base || s.Rows != 0 || !slices.Equal(contents(t, store), contents(t, fresh)) {
		t.Error("a redraw rewrote the base rows, or differs from a fresh build")
	}
	if table := build(t, store, Options{ColumnSets: []string{}}).Table; len(table.ColumnSets) != 1 || table.Seed != *seed || table.Budget != "100KB" {
		t.Errorf("dropping the column sets gave %+v", table)
	}
}

func TestEmptyTable(t *testing.T) {
	store := newStore()
	o := Options{Sources: []string{writeFile(t, "id,country\n")}, ColumnSets: []string{"country"}}
	if s := build(t, store, o); len(s.Table.Segments) != 0 || len(s.Table.Columns) != 2 {
		t.Fatalf("table %+v", s.Table)
	}
	if !build(t, store, o).Unchanged || !compact(t, store).Unchanged {
		t.Error("an empty table changed")
	}
	rows := events(0, 50)
	build(t, store, Options{Sources: append(sourceOf(t, rows), o.Sources...), Append: true})
	check(t, store, rows)
}

func TestLateValueWidensColumn(t *testing.T) {
	const n = 1_500_000
	store := newStore()
	table := build(t, store, Options{Sources: []string{writeFile(t, "x\n"+strings.Repeat("1234567\n", n)+"0.5\n")}, Budget: "10KB"}).Table
	strata := readRows(t, store, table.Segments[0].Families[0].Strata)
	if table.Columns[0].Type != column.Float || table.Rows() != n+1 || strata[0][catalog.SumHigh.Of("x")].Float != n*1234567+0.5 {
		t.Errorf("columns %v with %v", table.Columns, strata)
	}
}

func TestExtremeValuesKeepTheManifestFinite(t *testing.T) {
	rows := make([]row, 4000)
	for i := range rows {
		rows[i] = row{"id": integer(int64(i)), "x": float(float64(i%10) + 0.5), "same": integer(math.MinInt64)}
	}
	rows[10]["x"], rows[20]["x"] = float(math.MaxFloat64), float(-math.MaxFloat64)
	store := newStore()
	build(t, store, Options{Sources: sourceOf(t, rows), Types: map[string]column.Type{"same": column.Int}})
	lists := check(t, store, rows).Segments[0].Outliers
	if last := lists[2].Levels[1]; last.Rows != 2 || math.Abs(last.Mean-5) > 0.3 || math.Abs(last.Deviation-2.87) > 0.2 {
		t.Errorf("level %+v", last)
	}
}

func TestDimensionKeepsBaseRows(t *testing.T) {
	s := build(t, newStore(), Options{Sources: sourceOf(t, events(0, 10)), Dimension: true, SamplesOnly: true})
	if wantNote(t, s, "keeps its base rows"); !s.Table.Dimension || s.Table.SamplesOnly || s.Table.Segments[0].Base == nil {
		t.Errorf("table %+v", s.Table)
	}
}

func TestBadRowOrCancellationLeavesNothing(t *testing.T) {
	refuse(t, newStore(), Options{Sources: []string{writeFile(t, "a,b\n1,2\n3,4\n5,6,7\n")}}, "rows.csv", "4")
	for _, stage := range []string{"reading", "counting", "drawing", "sampling"} {
		ctx, cancel := context.WithCancel(t.Context())
		store := newStore()
		_, err := Build(ctx, store, Options{Table: "t", Sources: sourceOf(t, events(0, 100)), Progress: func(p Progress) {
			if p.Stage == stage {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) || len(store.objects) > 0 {
			t.Errorf("cancelling while %s gave %v and left %d objects", stage, err, len(store.objects))
		}
	}
}
