package builder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

func exportTo(t *testing.T, store blobs.Store, db *clickhousetest.DB, o ExportOptions) (*ExportSummary, error) {
	o.To = db.URL
	return Export(t.Context(), store, load(t, store), o)
}

// eventStore holds table t with so many rows, and a family on country.
func eventStore(t *testing.T, rows int) *memoryStore {
	store := newStore()
	build(t, store, Options{Sources: sourceOf(t, events(0, rows)), ColumnSets: []string{"country"}, Seed: new(uint64)})
	return store
}

const (
	publicTables  = "SELECT name FROM system.tables WHERE database = '$db' AND NOT startsWith(name, '_glimpse') ORDER BY name"
	privateTables = "SELECT count() FROM system.tables WHERE database = '$db' AND startsWith(name, '_glimpse')"
	weights       = "SELECT toInt64(round(sum(_weight))) FROM $db.t__country"
)

// fetchRows returns a result's rows, without their NULLs.
func fetchRows(t *testing.T, db *clickhousetest.DB, fields []column.Field, from string) []row {
	t.Helper()
	var names []string
	for _, field := range fields {
		names = append(names, clickhouse.QuoteName(field.Name))
	}
	columns := must(db.QueryAll(t.Context(), "SELECT "+strings.Join(names, ", ")+" FROM "+strings.ReplaceAll(from, "$db", db.Name)))(t)
	rows := make([]row, columns[0].Len())
	for i := range rows {
		rows[i] = row{}
		for col, v := range columns {
			if !v.IsNull(i) {
				rows[i][fields[col].Name] = v.Value(i)
			}
		}
	}
	return rows
}

func TestExportHoldsEveryRowInItsPlace(t *testing.T) {
	db, store := clickhousetest.Open(t), eventStore(t, 30_000)
	later := events(30_000, 5000)
	for _, r := range later {
		r["delta"], r["added"] = float(0.5), text("new")
	}
	build(t, store, Options{Sources: sourceOf(t, later), Append: true})
	must(exportTo(t, store, db, ExportOptions{}))(t)
	o := oracle{t, store, load(t, store)}
	fields := append(slices.Clone(o.table.Columns), column.Field{Name: "_stratum"}, column.Field{Name: "_bucket"}, column.Field{Name: "_rank"}, column.Field{Name: "_weight"})
	for f, name := range []string{"t__uniform", "t__country"} {
		got, stratum := fetchRows(t, db, fields, "$db."+name+" ORDER BY _stratum, _rank"), int64(0)
		for _, segment := range o.table.Segments {
			sample := readRows(t, store, segment.Families[f].Sample)
			var sizes, stored []int64
			for _, d := range readRows(t, store, segment.Families[f].Strata) {
				sizes, stored = append(sizes, d["size"].Int), append(stored, d["stored"].Int)
			}
			layout := strata.NewLayout(sizes, stored)
			for h := range sizes {
				rank := int64(0)
				for bucket := range layout.Buckets() {
					from, to := layout.Increment(bucket, h)
					for _, want := range sample[from:to] {
						r := got[0]
						o.sameRow(name, r, want)
						if r["_stratum"].Int != stratum || r["_bucket"].Int != int64(bucket) || r["_rank"].Int != rank || r["_weight"].Float != float64(sizes[h])/float64(stored[h]) {
							t.Fatalf("%s has %v at rank %d of stratum %d, in bucket %d", name, r, rank, stratum, bucket)
						}
						got, rank = got[1:], rank+1
					}
				}
				stratum++
			}
		}
		if len(got) > 0 {
			t.Errorf("%s has %d rows too many", name, len(got))
		}
		db.Expect("SELECT toInt64(round(sum(_weight))) FROM $db."+name, "35000")
		db.Expect("SELECT sum(_size), count() FROM $db."+name+"__strata", fmt.Sprint(35000, stratum))
	}
	lists := 0
	for s, segment := range o.table.Segments {
		for _, list := range segment.Outliers {
			if list.File == nil {
				continue
			}
			lists++
			got := fetchRows(t, db, o.table.Columns, fmt.Sprintf("$db.t__outliers WHERE _segment = %d AND _column = '%s' ORDER BY _rank", s, list.Column))
			for i, want := range readRows(t, store, *list.File) {
				o.sameRow("outliers", got[i], want)
			}
		}
	}
	if lists == 0 {
		t.Error("the table has no outliers to compare")
	}
	db.Expect(privateTables, "0")
}

func TestViewAndCutExportWeighASmallerBucket(t *testing.T) {
	db, store := clickhousetest.Open(t), eventStore(t, 30_000)
	must(exportTo(t, store, db, ExportOptions{}))(t)
	const summary = "SELECT country, count(), toInt64(round(sum(_weight))), round(sum(latency * _weight), 3) FROM $db.%s GROUP BY country ORDER BY country"
	viewed := db.Text(fmt.Sprintf(summary, "t__country__bucket(bucket = 1)"))
	if viewed == db.Text(fmt.Sprintf(summary, "t__country")) {
		t.Fatal("the second bucket is the largest")
	}
	// A filter outside the view must not change the weights inside it.
	const filtered = "SELECT round(sum(_weight), 3) FROM $db.%s WHERE cached"
	cached := db.Text(fmt.Sprintf(filtered, "t__country__bucket(bucket = 1)"))
	must(exportTo(t, store, db, ExportOptions{Families: []string{"COUNTRY"}, Buckets: 2}))(t)
	db.Expect(fmt.Sprintf(summary, "t__country"), viewed)
	db.Expect(fmt.Sprintf(filtered, "t__country"), cached)
	db.Expect(weights, "30000")
}

func TestExportReplacesOnlyItsOwnTables(t *testing.T) {
	db, store := clickhousetest.Open(t), eventStore(t, 2000)
	db.Run("CREATE TABLE $db.t__country ENGINE = Memory AS SELECT 7 AS mine")
	_, err := exportTo(t, store, db, ExportOptions{})
	wantError(t, err, "t__country", "--force")
	db.Expect(publicTables, "t__country")
	db.Expect("SELECT mine FROM $db.t__country", "7")

	must(exportTo(t, store, db, ExportOptions{Force: true}))(t)
	db.Run("CREATE TABLE $db.copy AS $db.t__country")
	build(t, store, Options{ColumnSets: []string{}})
	summary := must(exportTo(t, store, db, ExportOptions{}))(t)
	db.Expect(publicTables, "copy\nt__export\nt__outliers\nt__uniform\nt__uniform__bucket\nt__uniform__strata")
	if !strings.Contains(strings.Join(summary.Notes, ""), `dropped "t__country"`) {
		t.Errorf("notes: %q", summary.Notes)
	}
}

func TestDryRunPrintsWorkingStatementsAndConnectsToNothing(t *testing.T) {
	db, store := clickhousetest.Open(t), eventStore(t, 2000)
	summary := must(exportTo(t, store, db, ExportOptions{DryRun: true}))(t)
	db.Expect(publicTables, "")
	db.Run(summary.DDL...)
	empty := db.Text(publicTables)
	must(exportTo(t, store, db, ExportOptions{}))(t)
	db.Expect(publicTables, empty)
}

func TestExportRefusesWrongOptions(t *testing.T) {
	store := eventStore(t, 100)
	for words, o := range map[string]ExportOptions{
		"cannot read the ClickHouse address": {To: "localhost"},
		"give only the database":             {To: "clickhouse://127.0.0.1/d/t"},
		"it has: uniform; country":           {To: "clickhouse://127.0.0.1/d", Families: []string{"day"}},
	} {
		o.DryRun = true
		_, err := Export(t.Context(), store, load(t, store), o)
		if wantError(t, err, words); !errors.Is(err, ErrOptions) {
			t.Errorf("%v is not a wrong option", err)
		}
	}
	build(t, store, Options{Sources: []string{writeFile(t, "_weight\n1\n")}})
	_, err := Export(t.Context(), store, load(t, store), ExportOptions{To: "clickhouse://127.0.0.1/d", DryRun: true})
	wantError(t, err, `reserves the name "_weight"`)
}

func TestClusterExportSpreadsRowsOverShards(t *testing.T) {
	cluster, first, second := clickhousetest.OpenCluster(t)
	for _, rows := range []int{3000, 20_000} {
		store := eventStore(t, rows)
		must(exportTo(t, store, first, ExportOptions{Cluster: cluster}))(t)
		sampled := load(t, store).Segments[0].Families[1].Sample.Rows
		for _, db := range []*clickhousetest.DB{first, second} {
			db.Expect(weights, fmt.Sprint(rows))
			db.Expect("SELECT toInt64(round(sum(_weight))) FROM $db.t__country__bucket(bucket = 0)", fmt.Sprint(rows))
			db.Expect("SELECT count() FROM $db.t__country GROUP BY _shard_num ORDER BY _shard_num", fmt.Sprintf("%d\n%d", (sampled+1)/2, sampled/2))
			db.Expect(privateTables, "6") // one under each Distributed table
		}
	}
	_, err := exportTo(t, eventStore(t, 100), first, ExportOptions{Cluster: "none"})
	wantError(t, err, `no cluster "none"`)
}

func TestReadersConcurrentWithExportsSeeOldOrNewRows(t *testing.T) {
	cluster, db, _ := clickhousetest.OpenCluster(t)
	stores := []*memoryStore{eventStore(t, 3000), eventStore(t, 5000)}
	must(exportTo(t, stores[1], db, ExportOptions{}))(t)
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	seen := map[int64]bool{}
	reader.Go(func() {
		for ctx.Err() == nil {
			if total, err := db.QueryAll(ctx, strings.ReplaceAll(weights, "$db", db.Name)); err == nil {
				seen[total[0].Ints[0]] = true
			} else if ctx.Err() == nil {
				t.Error(err)
			}
		}
	})
	for i, cluster := range []string{"", cluster, cluster} {
		if _, err := exportTo(t, stores[i%2], db, ExportOptions{Cluster: cluster}); err != nil {
			t.Error(err)
		}
	}
	stop()
	reader.Wait()
	if len(seen) != 2 || !seen[3000] || !seen[5000] {
		t.Errorf("readers saw the totals %v", seen)
	}
}

func TestInterruptedExportLeavesTheOldRows(t *testing.T) {
	server, old, next := clickhousetest.Launch(t), eventStore(t, 3000), eventStore(t, 5000)
	must(exportTo(t, old, server.DB, ExportOptions{}))(t)
	// By the last rows, most tables are staged.
	late := func(interrupt func()) func(Progress) {
		return func(p Progress) {
			if p.Done > 0.9 {
				interrupt()
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Export(ctx, next, load(t, next), ExportOptions{To: server.URL, Progress: late(cancel)}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled export gave %v", err)
	}
	server.Expect(weights, "3000")
	server.Expect(privateTables, "0")

	_, err := exportTo(t, next, server.DB, ExportOptions{Progress: late(server.Kill)})
	wantError(t, err, "as it was", server.Host)
	server.Start(t)
	server.Expect(weights, "3000")
	if server.Text(privateTables) == "0" {
		t.Error("the server died before anything was staged")
	}
	must(exportTo(t, next, server.DB, ExportOptions{}))(t)
	server.Expect(weights, "5000")
	server.Expect(privateTables, "0")
}

// reexport exports table t over an earlier export, checks that the outcome equals
// that of a first export, and returns the sampled rows that it sent.
func reexport(t *testing.T, store blobs.Store, db *clickhousetest.DB, o ExportOptions) (sent int64) {
	t.Helper()
	fresh := clickhousetest.Open(t)
	must(exportTo(t, store, fresh, ExportOptions{}))(t)
	for _, table := range must(exportTo(t, store, db, o))(t).Tables {
		if table.View {
			continue
		}
		digest := "SELECT count(), toString(sum(cityHash64(formatRow('TSV', *)))) FROM $db." + table.Name
		db.Expect(digest, fresh.Text(digest))
		if table.Name == "t__uniform" {
			sent = table.Sent
		}
	}
	return sent
}

func TestExportSendsOnlyWhatChanged(t *testing.T) {
	cluster, sharded, _ := clickhousetest.OpenCluster(t)
	for cluster, db := range map[string]*clickhousetest.DB{"": clickhousetest.Open(t), cluster: sharded} {
		store, o := newStore(), ExportOptions{Cluster: cluster}
		build(t, store, Options{Sources: sourceOf(t, events(0, 2000)), Budget: "10MB"})
		want := func(step string, segments ...int) {
			t.Helper()
			var rows int64
			for _, s := range segments {
				rows += load(t, store).Segments[s].Families[0].Sample.Rows
			}
			if sent := reexport(t, store, db, o); sent != rows {
				t.Errorf("%s, cluster %q: sent %d rows, want %d", step, cluster, sent, rows)
			}
		}
		want("at first", 0)
		const identity = "SELECT toString(uuid) FROM system.tables WHERE database = '$db' AND name = 't__uniform'"
		before := db.Text(identity)
		want("with no change")
		db.Expect(identity, before)
		build(t, store, Options{Sources: sourceOf(t, events(2000, 1000)), Append: true})
		want("after an append", 1)
		if cluster == "" {
			db.Run("DELETE FROM $db.t__uniform WHERE _rank = 3")
			want("after rows were lost", 0, 1)
			o.Force = true
			want("by force", 0, 1)
			o.Force = false
		}
		must(catalog.Commit(t.Context(), store, func(m *catalog.Manifest) error {
			expired := *m.Table("t")
			expired.Segments = expired.Segments[1:]
			m.Put(&expired)
			return nil
		}))(t)
		want("without the first segment")
	}
}

func TestExportNamesTheFamiliesThatItLeavesStale(t *testing.T) {
	db, store := clickhousetest.Open(t), eventStore(t, 200)
	must(exportTo(t, store, db, ExportOptions{}))(t)
	build(t, store, Options{Sources: sourceOf(t, events(200, 10)), Append: true})
	if notes := must(exportTo(t, store, db, ExportOptions{Families: []string{"uniform"}}))(t).Notes; len(notes) != 1 || !strings.Contains(notes[0], `"t__country" stays`) {
		t.Errorf("notes: %q", notes)
	}
}

func TestExportedFarDatesEqualThemselves(t *testing.T) {
	db, store := clickhousetest.Open(t), newStore()
	build(t, store, Options{Sources: []string{writeFile(t, "since,until\n2020-01-01,9999-12-31\n2020-01-01,0001-01-01\n2020-01-01,\n")}, ColumnSets: []string{"until"}})
	if notes := must(exportTo(t, store, db, ExportOptions{}))(t).Notes; len(notes) != 1 || !strings.Contains(notes[0], `"until"`) {
		t.Errorf("notes: %q", notes)
	}
	for _, table := range []string{"t__until", "t__until__strata"} {
		db.Expect("SELECT countIf(until = '9999-12-31'), countIf(until = '0001-01-01'), count(until) FROM $db."+table, "1 1 2")
	}
	db.Expect("SELECT any(since), max("+clickhouse.AsNumber("until", column.Date)+"), min("+clickhouse.AsNumber("until", column.Date)+") FROM $db.t__uniform", "2020-01-01 2932896 -719162")
}
