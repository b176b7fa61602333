package builder

import (
	"fmt"
	"testing"
	"time"

	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

// bothWays runs a test with base rows and without, on a source src with a row for
// each minute of five days, and v = 1. same checks the table against the source.
func bothWays(t *testing.T, test func(t *testing.T, db *clickhousetest.DB, store *memoryStore, o Options, same func(step, where string))) {
	for _, samplesOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("samples only ", samplesOnly), func(t *testing.T) {
			db, store := clickhousetest.Open(t), newStore()
			db.Run("CREATE TABLE $db.src (ts DateTime('UTC'), v Int64) ENGINE = MergeTree PARTITION BY toDate(ts) ORDER BY ts",
				"INSERT INTO $db.src SELECT 60 * number, 1 FROM numbers(7200)")
			test(t, db, store, Options{Sources: []string{db.URL + "/src"}, SamplesOnly: samplesOnly}, func(step, where string) {
				t.Helper()
				if got, want := fmt.Sprint(totals(t, store, "v")), db.Text("SELECT count(), sum(v) FROM $db.src WHERE "+where); got != want {
					t.Errorf("%s: the table's rows and sum are %s, and the source's %s", step, got, want)
				}
			})
		})
	}
}

func TestAppendTakesRowsThatJoinedTheLastWatermark(t *testing.T) {
	bothWays(t, func(t *testing.T, db *clickhousetest.DB, store *memoryStore, o Options, same func(step, where string)) {
		o.Watermark, o.Append = "ts", true
		build(t, store, o)
		for second := 60 * 7199; second < 60*7199+5; second++ {
			db.Run(fmt.Sprintf("INSERT INTO $db.src SELECT %d + number %% 2, 1 FROM numbers(40)", second))
			wantNote(t, build(t, store, o), "20 rows came with the greatest ts")
			same("after an append", "1")
		}
	})
}

func TestAppendNeverDropsRowsThatTheSourceHasLost(t *testing.T) {
	bothWays(t, func(t *testing.T, db *clickhousetest.DB, store *memoryStore, o Options, _ func(step, where string)) {
		o.Watermark, o.Append = "ts", true
		build(t, store, o)
		db.Run("DELETE FROM $db.src WHERE ts = 60", "INSERT INTO $db.src SELECT 60 * 7199, 1 FROM numbers(5)")
		summary := build(t, store, o)
		if wantNote(t, summary, "gained 4 rows"); !summary.Unchanged {
			t.Error("the append changed the table")
		}
	})
}

func TestSyncFollowsAClickHouseTable(t *testing.T) {
	for _, watermark := range []string{"", "ts"} {
		bothWays(t, func(t *testing.T, db *clickhousetest.DB, store *memoryStore, o Options, same func(step, where string)) {
			o.Sync, o.Watermark = true, watermark
			build(t, store, o)
			if !build(t, store, o).Unchanged {
				t.Error("a sync with an unchanged source changed the table")
			}
			for day := 5; day < 7; day++ {
				db.Run(fmt.Sprintf("INSERT INTO $db.src SELECT %d * 86400 + 100 - 101 * (number %% 2), 2 FROM numbers(20)", day))
				summary := build(t, store, o)
				if same("after late and new rows", "1"); day == 6 && summary.Rows > 40 {
					t.Errorf("the sync read %d rows", summary.Rows)
				}
			}
			db.Run("ALTER TABLE $db.src UPDATE v = 9 WHERE ts = 60 SETTINGS mutations_sync = 1", "ALTER TABLE $db.src DROP PARTITION '1970-01-02'")
			build(t, store, o)
			same("after an update and a drop", "1")
			if !build(t, store, o).Unchanged {
				t.Error("a second sync changed the table")
			}
			o.Where = "v > 1"
			refuse(t, store, o, "--force")
			o.Force = true
			build(t, store, o)
			same("under another filter", o.Where)
		})
	}
}

func TestDeletedRowsStayOutOfAnImportedTable(t *testing.T) {
	bothWays(t, func(t *testing.T, db *clickhousetest.DB, store *memoryStore, o Options, same func(step, where string)) {
		o.Time, o.Watermark, o.Append = "ts", "ts", true
		build(t, store, o)
		db.Run("INSERT INTO $db.src VALUES (5 * 86400, 1)")
		build(t, store, o)
		exported := clickhousetest.Open(t)
		must(exportTo(t, store, exported, ExportOptions{Families: []string{"uniform"}}))(t)

		const gone = "ts < '1970-01-02' OR ts >= '1970-01-06'"
		must(Delete(t.Context(), store, Options{Table: "t"}, Deletion{Where: gone}))(t)
		build(t, store, o)
		same("after an append", "NOT ("+gone+")")
		reexport(t, store, exported, ExportOptions{})
		exported.Expect("SELECT countIf("+gone+"), toInt64(round(sum(_weight))) FROM $db.t__uniform", "0 5760")

		o.Append, o.Sync = false, true
		build(t, store, o)
		same("after a sync", "NOT ("+gone+")")
		db.Run("INSERT INTO $db.src VALUES (90000, 1)")
		refuse(t, store, o, "bring back any deleted")
	})
}

func TestImportLeavesOutExpiredDays(t *testing.T) {
	bothWays(t, func(t *testing.T, db *clickhousetest.DB, store *memoryStore, o Options, same func(step, where string)) {
		db.Run("INSERT INTO $db.src SELECT now() - 60 * number, 1 FROM numbers(100)")
		o.Time, o.Retention, o.Sync = "ts", 48*time.Hour, true
		build(t, store, o)
		same("at first", "ts > '2000-01-01'")
		if !build(t, store, o).Unchanged {
			t.Error("a sync changed the table")
		}
	})
}
