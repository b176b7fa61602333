package builder

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

func appendRows(t *testing.T, store blobs.Store, rows []row) *Summary {
	t.Helper()
	return build(t, store, Options{Sources: sourceOf(t, rows), Append: true})
}

func TestAppendInheritsSettings(t *testing.T) {
	store, first, second := newStore(), events(0, 4000), events(4000, 3000)
	before := build(t, store, Options{Sources: sourceOf(t, first), Append: true, ColumnSets: allSets, Seed: seed, Budget: "80KB"}).Table
	s := appendRows(t, store, second)
	table := check(t, store, first, second)
	if s.Rows != 3000 || !sameSampling(before, table) || *before.Segments[0].Base != *table.Segments[0].Base {
		t.Errorf("an append gave %+v", table)
	}
	if got := sampleBytes(table); got > 88_000 {
		t.Errorf("samples take %d bytes after an append", got)
	}
	if got := sampleBytes(compact(t, store).Table); got > 80_000 {
		t.Errorf("samples take %d bytes after compaction", got)
	}
}

func TestAppendInheritsReadOptions(t *testing.T) {
	store := newStore()
	build(t, store, Options{Sources: []string{writeFile(t, "d;zip\n01/02/2024;123\n")}, DateFormat: "%d/%m/%Y", Types: map[string]column.Type{"zip": column.String}})
	table := build(t, store, Options{Sources: []string{writeFile(t, "D;ZIP\n03/04/2024;456\n")}, Append: true}).Table
	if got := readRows(t, store, *table.Segments[1].Base)[0]; got["d"].String() != "2024-04-03" || got["zip"] != text("456") {
		t.Errorf("appended %v", got)
	}
}

func TestSameFileAddsOnce(t *testing.T) {
	store, first, second := newStore(), events(0, 50), events(50, 60)
	o := Options{Sources: sourceOf(t, first), Append: true}
	build(t, store, o)
	if !build(t, store, o).Unchanged {
		t.Error("the same file was added again")
	}
	if err := os.Chtimes(o.Sources[0], time.Time{}, time.Unix(1e9, 0)); err != nil {
		t.Fatal(err)
	}
	renamed := appendRows(t, store, first)
	if wantNote(t, renamed, "same content as "+o.Sources[0]); !renamed.Unchanged || !build(t, store, o).Unchanged {
		t.Error("a file was added again under another name or time")
	}
	build(t, store, Options{Sources: slices.Concat(o.Sources, sourceOf(t, second), sourceOf(t, second)), Append: true})
	check(t, store, first, second)
	if compact(t, store); !build(t, store, o).Unchanged {
		t.Error("compaction forgot a file")
	}

	if err := os.WriteFile(o.Sources[0], []byte(asCSV(events(0, 51))), 0o600); err != nil {
		t.Fatal(err)
	}
	refuse(t, store, o, o.Sources[0], "has changed", "--sync")
}

// evolving returns batches in which delta widens, latency arrives as ints, a
// column is new and another is missing.
func evolving() (first, second []row) {
	first, second = events(0, 4000), events(4000, 3000)
	for i, r := range second {
		r["delta"], r["latency"], r["added"] = float(r["delta"].Number()+0.5), integer(int64(i*i%1000)), text("new")
		r["extra"] = integer(int64(3000 / (i + 1)))
		delete(r, "ts")
	}
	return first, second
}

func TestSchemaEvolves(t *testing.T) {
	for _, samplesOnly := range []bool{false, true} {
		store := newStore()
		first, second := evolving()
		old := build(t, store, Options{Sources: sourceOf(t, first), ColumnSets: []string{"country", "delta"}, Budget: "10MB", SamplesOnly: samplesOnly}).Table.Segments[0]
		appendRows(t, store, second)
		table := check(t, store, first, second)
		if table.Columns[column.Find(table.Columns, "delta")].Type != column.Float || len(table.Columns) != 11 || !reflect.DeepEqual(old.Files(), table.Segments[0].Files()) {
			t.Errorf("columns %v, or the old segment was rewritten", table.Columns)
		}
		refuse(t, store, Options{Sources: []string{writeFile(t, "id,day\n1,soon\n")}, Append: true}, `"day"`)
		compact(t, store)
		check(t, store, first, second)
	}
}

func TestNewColumnSetReachesOldSegments(t *testing.T) {
	store := newStore()
	first, second := evolving()
	build(t, store, Options{Sources: sourceOf(t, first)})
	build(t, store, Options{Sources: sourceOf(t, second), Append: true, ColumnSets: []string{"added, cached"}})
	if table := check(t, store, first, second); len(table.ColumnSets) != 2 {
		t.Errorf("column sets %v", table.ColumnSets)
	}
}

func TestWideningRedrawsExpressionStrata(t *testing.T) {
	o := Options{Sources: []string{writeFile(t, "x\n1\n")}, ColumnSets: []string{"CAST(x AS text)"}}
	wider := Options{Sources: []string{writeFile(t, "x\n1.5\n")}, Append: true}
	store := newStore()
	build(t, store, o)
	old := build(t, store, wider).Table.Segments[0]
	if key := readRows(t, store, old.Families[1].Strata)[0][catalog.StratumKey(0)]; key != text("1.0") {
		t.Errorf("the old segment has stratum %v", key)
	}
	o.SamplesOnly = true
	build(t, store, o)
	refuse(t, store, wider, "widening", "build it again")
}

func TestSmallAppendIsNeverRefusedForItsStrata(t *testing.T) {
	store, first, second := newStore(), events(0, 3000), events(3000, 20)
	build(t, store, Options{Sources: sourceOf(t, first), ColumnSets: allSets, Budget: "100KB"})
	appendRows(t, store, second)
	check(t, store, first, second)

	build(t, store, Options{Sources: sourceOf(t, second), ColumnSets: []string{"id"}, Budget: "20KB"})
	wantNote(t, appendRows(t, store, first), "every stratum keeps two rows")
	check(t, store, second, first)
}

func TestCompactionEqualsOneBuild(t *testing.T) {
	store, whole := newStore(), newStore()
	o := Options{ColumnSets: allSets, Seed: seed, Budget: "150KB", Append: true}
	var all []string
	for day := range 12 {
		o.Sources = sourceOf(t, events(day*500, 500))
		all = append(all, o.Sources...)
		build(t, store, o)
	}
	o.Sources = all
	build(t, whole, o)
	if table := compact(t, store).Table; len(table.Segments) != 1 || !slices.Equal(contents(t, store), contents(t, whole)) {
		t.Errorf("%d segments, or other samples than one build draws", len(table.Segments))
	}
}

func backdate(t *testing.T, store blobs.Store, created ...time.Time) {
	must(catalog.Commit(t.Context(), store, func(m *catalog.Manifest) error {
		for i, when := range created {
			m.Table("t").Segments[i].Created = when
		}
		return nil
	}))(t)
}

func TestRetention(t *testing.T) {
	const day = 24 * time.Hour
	store, o := newStore(), Options{Append: true, Retention: 80 * day}
	var batches [][]row
	for i := range 5 {
		batches = append(batches, events(i*10, 10))
		o.Sources = append(o.Sources, sourceOf(t, batches[i])...)
		build(t, store, o)
		o.Retention = 0
	}
	window := time.Now().Add(-40 * day).Truncate(10 * day)
	backdate(t, store, time.Now().Add(-81*day), window.Add(-day), window.Add(day), window.Add(2*day))
	wantNote(t, build(t, store, o), "dropped 10 rows")
	if !build(t, store, o).Unchanged {
		t.Error("an expired file came back")
	}
	compact(t, store)
	batches[0] = nil
	segments := check(t, store, batches...).Segments
	if len(segments) != 3 || segments[1].Rows != 20 || !segments[1].Created.Equal(window.Add(2*day)) {
		t.Errorf("compaction left %d segments, the second %+v", len(segments), segments[1])
	}

	// Even with no rows left, later batches have keys of their own.
	backdate(t, store, time.Unix(0, 0), time.Unix(0, 0), time.Unix(0, 0))
	last := events(100, 10)
	appendRows(t, store, last)
	check(t, store, nil, nil, nil, nil, nil, last)
}

func TestStandardInput(t *testing.T) {
	store, rows := newStore(), events(0, 30)
	for range 2 {
		build(t, store, Options{Sources: []string{"-"}, Stdin: strings.NewReader(asCSV(rows)), Append: true, SamplesOnly: true})
	}
	table := check(t, store, rows, rows)
	wantError(t, Scan(t.Context(), table, table.Segments[0], nil), "standard input")
}
