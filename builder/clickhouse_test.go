package builder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

// createEvents makes the table src, with the columns of events.
func createEvents(db *clickhousetest.DB, partitioning string) []string {
	db.Run(`CREATE TABLE $db.src (id Int64, country LowCardinality(Nullable(String)), cached Nullable(Bool), day Nullable(Date32),
		ts DateTime64(6, 'UTC'), latency Nullable(Float64), delta Int64, huge Int64, odd Nullable(Float64))
		ENGINE = MergeTree ORDER BY id ` + partitioning)
	return []string{db.URL + "/src"}
}

func insertEvents(t *testing.T, db *clickhousetest.DB, rows []row) []row {
	t.Helper()
	batch := clickhouse.Rows{Name: "src"}
	for name, value := range events(0, 1)[0] {
		batch.Fields = append(batch.Fields, column.Field{Name: name, Type: value.Type})
	}
	batch.Columns = rowset.Vectors(batch.Fields)
	for _, r := range rows {
		for col, field := range batch.Fields {
			batch.Columns[col].Append(r.as(field))
		}
	}
	batch.Name = "staged"
	var columns []string
	for _, field := range batch.Fields {
		columns = append(columns, fmt.Sprintf("%s Nullable(%s)", field.Name, clickhouse.TypeName(field.Type)))
	}
	db.Run("CREATE OR REPLACE TABLE $db.staged (" + strings.Join(columns, ", ") + ") ENGINE = Memory")
	if err := db.Insert(t.Context(), batch); err != nil {
		t.Fatal(err)
	}
	db.Run("INSERT INTO $db.src SELECT id, country, cached, day, ts, latency, delta, huge, odd FROM $db.staged")
	return rows
}

// shardedEvents spreads so many rows over two shards, behind a Distributed table.
func shardedEvents(t *testing.T, n int) (*clickhousetest.DB, []string, []row) {
	cluster, first, second := clickhousetest.OpenCluster(t)
	createEvents(first, "")
	createEvents(second, "")
	first.Run("CREATE TABLE $db.everywhere AS $db.src ENGINE = Distributed(" + cluster + ", $db, src)")
	return first, []string{first.URL + "/everywhere"}, append(insertEvents(t, first, events(0, n/3)), insertEvents(t, second, events(n/3, n-n/3))...)
}

// checkRemote holds segments that a server sampled against brute force over their
// rows. Which rows were drawn is the one thing that it cannot know.
func checkRemote(t *testing.T, store blobs.Store, segments ...[]row) *catalog.Table {
	t.Helper()
	o := oracle{t, store, load(t, store)}
	if len(o.table.Segments) != len(segments) {
		t.Fatalf("the table has %d segments, want %d", len(o.table.Segments), len(segments))
	}
	for s, segment := range o.table.Segments {
		var rows []placed
		for _, r := range segments[s] {
			rows = append(rows, placed{row: r})
		}
		if segment.Base != nil || segment.Rows != int64(len(rows)) {
			t.Fatalf("segment %d has %d rows, want %d, and the base %v", s, segment.Rows, len(rows), segment.Base)
		}
		for f, set := range o.table.ColumnSets {
			o.remoteFamily(set, segment.Families[f], rows)
		}
		for _, field := range o.table.Columns {
			o.outliers(field, segment.Outliers, rows)
		}
	}
	return o.table
}

func (o oracle) remoteFamily(set []string, family catalog.Family, rows []placed) {
	groups, described, sample := o.group(set, rows), readRows(o.T, o.store, family.Strata), readRows(o.T, o.store, family.Sample)
	var sizes, stored []int64
	for _, d := range described {
		sizes, stored = append(sizes, d[catalog.StratumSize].Int), append(stored, d[catalog.StratumStored].Int)
	}
	if !slices.EqualFunc(groups, sizes, func(group []placed, size int64) bool { return int64(len(group)) == size }) {
		o.Fatalf("%v has strata of the wrong sizes: %v", set, sizes)
	}
	layout := strata.NewLayout(sizes, stored)
	for h, group := range groups {
		where, left := fmt.Sprintf("stratum %d of %v", h, set), map[int64]row{}
		for _, r := range group {
			left[r.row["id"].Int] = r.row
		}
		for _, field := range o.table.Columns {
			o.statistics(where, field, described[h], group, 0x1p-51) // the server's Kahan sum is one float
		}
		var keys []uint64
		for bucket := range family.Buckets {
			from, to := layout.Increment(bucket, h)
			for _, got := range sample[from:to] {
				o.sameRow(where, got, left[got["id"].Int])
				delete(left, got["id"].Int)
				keys = append(keys, uint64(got[catalog.SampleKey].Int))
			}
		}
		tau, cut := described[h][catalog.StratumTau]
		if cut != (len(left) > 0) || stored[h] < min(2, sizes[h]) || !slices.IsSorted(keys) || cut && uint64(tau.Int) <= keys[len(keys)-1] {
			o.Fatalf("%s leaves out %d rows, with τ %v above the keys %v", where, len(left), tau, keys)
		}
		// τ is a Beta(n+1, N-n) variable, with a deviation under sqrt(n+1)/N.
		if n := float64(stored[h] + 1); cut && math.Abs(float64(uint64(tau.Int))/(1<<64)*float64(sizes[h]+1)-n) > 6*math.Sqrt(n)+6 {
			o.Fatalf("%s has τ %v for %d of %d rows", where, tau, stored[h], sizes[h])
		}
	}
}

func sampleIDs(t *testing.T, store blobs.Store) (ids []int64) {
	for _, family := range load(t, store).Segments[0].Families {
		for _, r := range readRows(t, store, family.Sample) {
			ids = append(ids, r["id"].Int)
		}
	}
	return ids
}

func TestStreamedImportEqualsABuildFromTheSameRows(t *testing.T) {
	_, sources, rows := shardedEvents(t, 20_000)
	store, o := newStore(), Options{Sources: sources, ColumnSets: []string{"country"}}
	build(t, store, o)
	check(t, store, rows)
	if !build(t, store, o).Unchanged {
		t.Error("the same rows were imported again")
	}
	delete(store.objects, load(t, store).Segments[0].Base.Name)
	build(t, store, o)
	check(t, store, rows)
}

func TestClusterSamplesItsOwnRows(t *testing.T) {
	_, sources, rows := shardedEvents(t, 45_000)
	o := Options{Sources: sources, SamplesOnly: true, Seed: new(uint64), Budget: "200KB", ColumnSets: []string{"country", "odd, cached", "date_trunc('day', ts), day"}}
	store, again := newStore(), newStore()
	sampled := build(t, store, o)
	table := checkRemote(t, store, rows)
	if !slices.ContainsFunc(table.Segments[0].Outliers, func(list catalog.Outliers) bool { return list.File != nil }) || sampleBytes(table) > 200_000 || sampleBytes(table) < 150_000 {
		t.Errorf("the samples take %d bytes, with the outliers %v", sampleBytes(table), table.Segments[0].Outliers)
	}
	if build(t, again, o); !slices.Equal(sampleIDs(t, store), sampleIDs(t, again)) {
		t.Error("the same seed drew other rows")
	}
	*o.Seed = 1
	if build(t, again, o); slices.Equal(sampleIDs(t, store)[:10], sampleIDs(t, again)[:10]) {
		t.Error("another seed drew the same rows")
	}
	if streamed := build(t, newStore(), Options{Sources: sources}); sampled.Received > streamed.Received/2 {
		t.Errorf("sampling received %d bytes, and streaming %d", sampled.Received, streamed.Received)
	}
}

func TestSourceWithoutPartsIsSampledAtRandom(t *testing.T) {
	db, _, rows := shardedEvents(t, 20_000)
	db.Run("CREATE VIEW $db.v AS SELECT * FROM $db.everywhere")
	store := newStore()
	summary := build(t, store, Options{Sources: []string{db.URL + "/v"}, SamplesOnly: true, ColumnSets: []string{"country"}, Where: "id >= 5000 -- recent"})
	wantNote(t, summary, "no fixed order")
	checkRemote(t, store, rows[5000:])
}

func TestServerTruncatesDatesAsQueriesDo(t *testing.T) {
	db := clickhousetest.Open(t)
	db.Run(`CREATE TABLE $db.src ENGINE = MergeTree ORDER BY () AS SELECT toDate32('1968-11-01') + number * 3 AS d,
		if(number % 9 = 0, NULL, toDateTime64('1968-11-01 00:00:00.5', 3, 'Asia/Kathmandu') + number * 270001) AS ts FROM numbers(300)`)
	o := Options{Sources: []string{db.URL + "/src"}, Budget: "10MB"}
	for _, unit := range []string{"second", "minute", "hour", "day", "week", "month", "quarter", "year"} {
		o.ColumnSets = append(o.ColumnSets, fmt.Sprintf("date_trunc('%s', ts), date_trunc('%[1]s', d)", unit))
	}
	local, sampled := newStore(), newStore()
	want := build(t, local, o).Table.Segments[0]
	o.SamplesOnly = true
	got := build(t, sampled, o)
	if len(got.Notes) > 0 {
		t.Errorf("notes: %q", got.Notes)
	}
	for f, family := range got.Table.Segments[0].Families {
		if a, b := fmt.Sprint(readRows(t, sampled, family.Strata)), fmt.Sprint(readRows(t, local, want.Families[f].Strata)); a != b {
			t.Errorf("%v has the strata\n%s\nwant\n%s", got.Table.ColumnSets[f], a, b)
		}
	}
	o.ColumnSets = []string{"year(d) % 2"}
	wantNote(t, build(t, sampled, o), "every row crosses the network")
}

func TestStrataOutnumberWhatAStatementCouldList(t *testing.T) {
	cluster, first, second := clickhousetest.OpenCluster(t)
	for _, db := range []*clickhousetest.DB{first, second} {
		db.Run("CREATE TABLE $db.src ENGINE = MergeTree ORDER BY () AS SELECT number % 30000 AS k FROM numbers(300000)")
	}
	first.Run("CREATE TABLE $db.everywhere AS $db.src ENGINE = Distributed(" + cluster + ", $db, src)")
	summary := build(t, newStore(), Options{Sources: []string{first.URL + "/everywhere"}, SamplesOnly: true, ColumnSets: []string{"k"}, Budget: "3MB"})
	if family := summary.Table.Segments[0].Families[1]; family.Strata.Rows != 30_000 || family.Sample.Rows < 60_000 || family.Sample.Rows == 600_000 {
		t.Errorf("the family is %+v", family)
	}
}

func TestImportKeepsAwkwardNamesAndValues(t *testing.T) {
	db := clickhousetest.Open(t)
	const name = "a'b`c\\d\" é日本.{x:Int}"
	db.Run(fmt.Sprintf(`CREATE TABLE %s ENGINE = MergeTree ORDER BY () AS SELECT %s AS %s, number + 18446744073709551610 AS big,
		number AS small, number AS Small, [1] AS list FROM numbers(3)`, clickhouse.QuoteName(db.Name, name), clickhouse.QuoteText(name), clickhouse.QuoteName(name)))
	for _, samplesOnly := range []bool{false, true} {
		store := newStore()
		summary := build(t, store, Options{Sources: []string{db.URL + "/" + url.PathEscape(name)}, ColumnSets: []string{name}, SamplesOnly: samplesOnly})
		for _, words := range []string{`left out column "list"`, `"big" has values beyond`, `named "Small_2"`} {
			wantNote(t, summary, words)
		}
		must(exportTo(t, store, db, ExportOptions{}))(t)
		db.Expect("SELECT * EXCEPT (_stratum, _bucket, _rank, _size) FROM "+clickhouse.QuoteName(db.Name, "t__"+name)+" WHERE small = 2", name+" 18446744073709551612 2 2 1.0")
	}
}

func TestAppendFollowsPartitions(t *testing.T) {
	db, store := clickhousetest.Open(t), newStore()
	o := Options{Sources: createEvents(db, "PARTITION BY intDiv(id, 10000)"), Append: true, SamplesOnly: true, ColumnSets: []string{"country"}}
	wantNote(t, build(t, store, o), "no rows")
	first := insertEvents(t, db, events(0, 20_000))
	build(t, store, o)
	if !build(t, store, o).Unchanged {
		t.Error("an append without new partitions changed the table")
	}
	second := insertEvents(t, db, events(20_000, 5000))
	build(t, store, o)
	checkRemote(t, store, first, second)
	compact(t, store)
	checkRemote(t, store, append(first, second...))

	insertEvents(t, db, events(25_000, 7))
	db.Run("ALTER TABLE $db.src DROP PARTITION 0")
	summary := build(t, store, o)
	wantNote(t, summary, "gained 7 rows")
	wantNote(t, summary, "lost 10,000")
}

func TestAppendFollowsAWatermark(t *testing.T) {
	db, store := clickhousetest.Open(t), newStore()
	db.Run("CREATE TABLE $db.src (id Int8, ts Nullable(DateTime64(9, 'America/New_York'))) ENGINE = MergeTree ORDER BY id")
	o := Options{Sources: []string{db.URL + "/src"}, Watermark: "TS", Where: "id > 0"}
	// The times differ by a nanosecond, in the hour that the clocks repeat.
	const at = "toDateTime64('2024-11-03 06:30:00.00000000%d', 9, 'UTC')"
	for i, values := range []string{"(1, NULL), (2, " + at + ")", "(3, " + at + ")", "(-4, " + at + ")"} {
		db.Run(fmt.Sprintf("INSERT INTO $db.src VALUES "+values, i))
		if got, want := build(t, store, o).Rows, int64(2-i); got != want {
			t.Errorf("build %d added %d rows, want %d", i, got, want)
		}
		o = Options{Sources: o.Sources, Append: true}
	}
	o.Where = "id < 3"
	refuse(t, store, o, "already has 2 of these rows")
	o.Where = "id < 0"
	if rows := build(t, store, o).Table.Rows(); rows != 4 {
		t.Errorf("the table has %d rows", rows)
	}
}

func TestScanReadsTheImportedRowsAgain(t *testing.T) {
	db, store := clickhousetest.Open(t), newStore()
	sources := createEvents(db, "")
	rows := insertEvents(t, db, events(0, 3000))
	build(t, store, Options{Sources: sources, SamplesOnly: true, Watermark: "id"})
	rows = append(rows, events(9000, 10)...)
	build(t, store, Options{Sources: sourceOf(t, rows[3000:]), Append: true})
	table := compact(t, store).Table
	insertEvents(t, db, events(3000, 100))
	o := oracle{t, store, table}
	scan := func() error {
		left := rows
		return Scan(t.Context(), table, table.Segments[0], func(columns []*column.Vector) error {
			for i := range columns[0].Len() {
				got := row{}
				for col, v := range columns {
					if !v.IsNull(i) {
						got[table.Columns[col].Name] = v.Value(i)
					}
				}
				o.sameRow("the scan", got, left[0])
				left = left[1:]
			}
			return nil
		})
	}
	if err := scan(); err != nil {
		t.Fatal(err)
	}
	db.Run("ALTER TABLE $db.src UPDATE delta = delta + 1 WHERE id = 5 SETTINGS mutations_sync = 1")
	wantError(t, scan(), "have changed")
}

func TestReadOnlyUserImportsAndLeavesNoPassword(t *testing.T) {
	db, _, rows := shardedEvents(t, 3000)
	source := db.ReaderURL() + "/everywhere"
	for _, samplesOnly := range []bool{false, true} {
		store := newStore()
		if got := build(t, store, Options{Sources: []string{source}, SamplesOnly: samplesOnly, ColumnSets: []string{"country"}}).Rows; got != int64(len(rows)) {
			t.Errorf("imported %d rows", got)
		}
		for name, data := range store.objects {
			if bytes.Contains(data, []byte("s3cr")) {
				t.Errorf("%s holds the password", name)
			}
		}
	}
}

func TestImportRefusesWhatItCannotRead(t *testing.T) {
	db := clickhousetest.Open(t)
	sources := createEvents(db, "")
	for words, o := range map[string]Options{
		"add /TABLE":           {Sources: []string{db.URL}},
		"the only one":         {Sources: append(sources, "rows.csv")},
		"UNKNOWN_TABLE":        {Sources: []string{db.URL + "/none"}},
		"nothing":              {Sources: sources, Where: "nothing = 1"},
		"--where must be":      {Sources: sources, Where: "1) OR (1"},
		"--watermark: column":  {Sources: sources, Watermark: "latency"},
		`no column "when"`:     {Sources: sources, Watermark: "when"},
		`column "countyr"`:     {Sources: sources, ColumnSets: []string{"countyr"}},
		"cannot be read as in": {Sources: sources, Types: map[string]column.Type{"country": column.Int}},
	} {
		refuse(t, newStore(), o, words)
	}
}

// atStage interrupts a build once, when a stage first reports.
func atStage(stage string, interrupt func()) func(Progress) {
	return func(p Progress) {
		if p.Stage == stage {
			stage = ""
			interrupt()
		}
	}
}

func TestRowsThatChangeBetweenPassesAreRefused(t *testing.T) {
	db := clickhousetest.Open(t)
	o := Options{Sources: createEvents(db, ""), SamplesOnly: true, ColumnSets: []string{"country"}}
	insertEvents(t, db, events(0, 3000))
	for _, change := range []string{
		"INSERT INTO $db.src (id, country) VALUES (3000, 'new')",
		"ALTER TABLE $db.src UPDATE delta = delta + 1 WHERE id = 5 SETTINGS mutations_sync = 1",
		"ALTER TABLE $db.src DELETE WHERE id = 6 SETTINGS mutations_sync = 1",
	} {
		o.Progress = atStage("ranking", func() { db.Run(change) })
		refuse(t, newStore(), o, "changed while they were read")
	}
	o.Watermark, o.Progress = "id", atStage("ranking", func() { db.Run("INSERT INTO $db.src (id, country) VALUES (3001, 'newer')") })
	if rows := build(t, newStore(), o).Rows; rows != 3000 {
		t.Errorf("imported %d rows under a watermark", rows)
	}
}

func TestInterruptedImportLeavesTheStoreAsItWas(t *testing.T) {
	server, store := clickhousetest.Launch(t), eventStore(t, 100)
	// More than the sockets can buffer.
	server.Run("CREATE TABLE $db.src ENGINE = MergeTree ORDER BY () AS SELECT toInt64(rand64()) AS x, number % 5 AS k FROM numbers(4000000)")
	o := Options{Table: "t", Sources: []string{server.URL + "/src"}, ColumnSets: []string{"k"}, Budget: "100KB"}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Progress = atStage("reading", cancel)
	if _, err := Build(ctx, store, o); !errors.Is(err, context.Canceled) || load(t, store).Rows() != 100 {
		t.Errorf("a cancelled import gave %v", err)
	}
	for _, stage := range []string{"reading", "fetching"} {
		o.SamplesOnly, o.Progress = stage == "fetching", atStage(stage, server.Kill)
		refuse(t, store, o, server.Host)
		server.Start(t)
	}
	o.Progress = nil
	if rows := build(t, store, o).Rows; rows != 4_000_000 {
		t.Errorf("imported %d rows", rows)
	}
}
