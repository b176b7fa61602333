package builder

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

// Each of these profiles changes an import's rows, by its last setting.
var harmfulProfiles = []string{
	"max_rows_to_read_leaf=500 max_block_size=100 read_overflow_mode_leaf=break",
	"max_rows_in_distinct=2 max_block_size=100 distinct_overflow_mode=break",
	"transform_null_in=1", "offset=1", "additional_table_filters={'shop.src':'id>9'}", "apply_deleted_mask=0",
	"aggregate_functions_null_for_empty=1", "distributed_group_by_no_merge=1", "describe_include_subcolumns=1",
}

// An import works under these profiles even for a user who may change nothing.
var awkwardProfiles = map[string]string{
	"compact": "describe_compact_output=1 extremes=1 join_use_nulls=1 enable_positional_arguments=0 cast_keep_nullable=1",
	"cached":  "use_query_cache=1",
	"old":     "compatibility=22.3 enable_analyzer=0",
}

func TestImportIsTheSameForEveryUser(t *testing.T) {
	users := []clickhousetest.User{
		{Name: "remote", Settings: "prefer_localhost_replica=0"},
		{Name: "threads", Settings: "max_threads=4", Constraints: "<max_threads><min>2</min></max_threads>"},
		{Name: "some_columns", Grants: []string{"SELECT(id, country) ON shop.src"}},
		{Name: "sees_all", Grants: []string{"SELECT(id, country) ON shop.src", "SHOW COLUMNS ON shop.src"}},
		{Name: "nullable", Settings: "data_type_default_nullable=1", Constraints: "<data_type_default_nullable><readonly/></data_type_default_nullable>"},
	}
	everything := strings.Join(harmfulProfiles[2:], " ")
	for i, settings := range harmfulProfiles {
		users = append(users, clickhousetest.User{Name: fmt.Sprint("free", i), Settings: settings},
			clickhousetest.User{Name: fmt.Sprint("bound", i), Settings: settings + " readonly=1"})
	}
	for name, settings := range awkwardProfiles {
		users, everything = append(users, clickhousetest.User{Name: name, Settings: settings + " readonly=1"}), everything+" "+settings
	}
	users = append(users, clickhousetest.User{Name: "everything", Settings: everything})
	server := clickhousetest.Launch(t, users...)
	createEvents(server.DB, "PARTITION BY intDiv(id, 200)")
	rows := insertEvents(t, server.DB, events(0, 1000))
	// The users' settings and grants name a table whose database is known beforehand.
	server.Run("DELETE FROM $db.src WHERE id = 7", "CREATE DATABASE shop", "RENAME TABLE $db.src TO shop.src", "CREATE VIEW shop.v AS SELECT * FROM shop.src",
		fmt.Sprintf("CREATE TABLE shop.far AS remote('%s', shop, src)", server.Host))
	rows = slices.DeleteFunc(rows, func(r row) bool { _, known := r["country"]; return !known || r["id"].Int == 7 })
	options := func(user, table string, samplesOnly bool) Options {
		return Options{
			Sources: []string{"clickhouse://" + user + "@" + server.Host + "/shop/" + table}, SamplesOnly: samplesOnly,
			ColumnSets: []string{"country"}, Where: "country NOT IN ('nowhere')", Budget: "1MB",
		}
	}
	sameRows := func(t *testing.T, user string) (summary *Summary) {
		store := newStore()
		build(t, store, options(user, "far", true))
		checkRemote(t, store, rows)
		if summary = build(t, store, options(user, "src", false)); summary.Rows != int64(len(rows)) {
			t.Errorf("streamed %d rows, want %d", summary.Rows, len(rows))
		}
		return summary
	}
	t.Run("settings are set back", func(t *testing.T) {
		if notes := sameRows(t, "everything").Notes; len(notes) > 0 {
			t.Errorf("notes: %q", notes)
		}
		// The limits themselves are the administrator's.
		refuse(t, newStore(), options("free0", "src", false), "max_rows_to_read_leaf")
		refuse(t, newStore(), options("free1", "src", false), "DISTINCT")
	})
	t.Run("or refused by name", func(t *testing.T) {
		for i, settings := range harmfulProfiles {
			name, _, _ := strings.Cut(settings[strings.LastIndex(settings, " ")+1:], "=")
			refuse(t, newStore(), options(fmt.Sprint("bound", i), "src", false), "sets "+name+",")
		}
	})
	t.Run("or borne", func(t *testing.T) {
		sameRows(t, "cached")
		wantNote(t, sameRows(t, "compact"), "fixes join_use_nulls")
		wantNote(t, sameRows(t, "old"), "fixes compatibility")
	})
	t.Run("max_threads", func(t *testing.T) { wantNote(t, sameRows(t, "threads"), "one thread") })

	t.Run("query cache", func(t *testing.T) {
		o, store := options("cached", "v", true), newStore()
		wantNote(t, build(t, store, o), "every row crosses")
		server.Run("INSERT INTO shop.src (id, country) VALUES (1000, 'new')")
		if got := build(t, store, o).Rows; got != int64(len(rows))+1 {
			t.Errorf("imported %d rows, want %d", got, len(rows)+1)
		}
	})

	t.Run("grants", func(t *testing.T) {
		for user, note := range map[string]string{"some_columns": "no fixed order", "sees_all": `left out column "latency"`} {
			for _, samplesOnly := range []bool{false, true} {
				summary := build(t, newStore(), options(user, "src", samplesOnly))
				if wantNote(t, summary, note); len(summary.Table.Columns) != 2 || summary.Rows < int64(len(rows)) {
					t.Errorf("%s imported %d rows of %v", user, summary.Rows, summary.Table.Columns)
				}
			}
		}
		refuse(t, newStore(), options("some_columns", "v", false), "ACCESS_DENIED")
	})

	t.Run("a shard's profile", func(t *testing.T) {
		server.Run(fmt.Sprintf("CREATE TABLE shop.cut AS remote('%s', shop, src, 'free0')", server.Host))
		refuse(t, newStore(), options("remote", "cut", false), "max_rows_to_read_leaf")
	})

	t.Run("export", func(t *testing.T) {
		store := eventStore(t, 2000)
		must(Export(t.Context(), store, load(t, store), ExportOptions{To: server.As("nullable")}))(t)
		server.Expect(weights, "2000")
	})
}

func TestWideTableIsSampledInTheCluster(t *testing.T) {
	cluster, first, second := clickhousetest.OpenCluster(t)
	var columns []string
	for i := range 220 {
		columns = append(columns, fmt.Sprintf("toNullable(number + %d.5) AS measurement_%[1]d", i))
	}
	for _, db := range []*clickhousetest.DB{first, second} {
		db.Run("CREATE TABLE $db.src ENGINE = MergeTree ORDER BY () AS SELECT number % 3 AS k, " + strings.Join(columns, ", ") + " FROM numbers(6)")
	}
	first.Run("CREATE TABLE $db.everywhere AS $db.src ENGINE = Distributed(" + cluster + ", $db, src)")
	store := newStore()
	table := build(t, store, Options{Sources: []string{first.ReaderURL() + "/everywhere"}, SamplesOnly: true, ColumnSets: []string{"k"}}).Table
	found := readRows(t, store, table.Segments[0].Families[1].Strata)
	if len(found) != 3 {
		t.Errorf("there are %d strata", len(found))
	}
	for _, stratum := range found {
		if got, want := stratum[catalog.Max.Of("measurement_219")].Float, float64(stratum[catalog.StratumKey(0)].Int)+222.5; got != want {
			t.Errorf("a stratum's greatest value is %v, want %v", got, want)
		}
	}
}
