package builder

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query"
)

// traces names the objects that hold a text, as bytes, as a value or as an unused entry of a dictionary.
func traces(t *testing.T, store *memoryStore, secret string) (names []string) {
	for name, data := range store.objects {
		found := bytes.Contains(data, []byte(secret))
		if strings.HasSuffix(name, ".col") {
			reader := must(colfile.Open(t.Context(), store, name))(t)
			for col := range reader.Fields() {
				values := must(reader.ReadAll(t.Context(), col))(t)
				for row := range values.Len() {
					found = found || strings.Contains(values.Value(row).String(), secret)
				}
				for code := 0; values.Dict != nil && code < values.Dict.Len(); code++ {
					found = found || values.Dict.At(uint32(code)) == secret
				}
			}
		}
		if found {
			names = append(names, name)
		}
	}
	return names
}

func TestDeleteLeavesNoTraceAndNothingBringsRowsBack(t *testing.T) {
	const name, extreme = "zz-private", "987654.5"
	for _, clock := range []string{"", "ts"} {
		l, store := newLogs(t), newStore()
		rows := l.rows(1100, march, march+1)
		for i := 0; i < len(rows); i += 50 {
			rows[i]["country"] = text(name)
		}
		rows[0]["latency"] = float(987654.5)
		l.put("a", rows)
		l.put("b", []row{{"id": integer(9000), "country": text(name), "latency": float(1.5), "ts": rows[0]["ts"]}})
		o := Options{Sources: []string{l.folder}, ColumnSets: []string{"country"}, Time: clock, fewRows: 1}
		build(t, store, o)
		db := must(query.Open(t.Context(), store, query.Options{}))(t)
		must(db.Query(t.Context(), "ANALYZE TABLE t COMPUTE STATISTICS FOR ALL COLUMNS"))(t)
		if err := db.Close(); err != nil || len(traces(t, store, name)) < 4 || len(traces(t, store, extreme)) < 4 {
			t.Fatalf("%v; the rows are only in %q", err, traces(t, store, extreme))
		}

		where, before := fmt.Sprintf("country = '%s'", name), store.clone()
		want := l.forget(func(r row) bool { return r["country"].Text == name })
		dry := must(Delete(t.Context(), store, Options{Table: "t"}, Deletion{Where: where, DryRun: true}))(t)
		if dry.Removed != want || !maps.EqualFunc(before.objects, store.objects, bytes.Equal) {
			t.Errorf("a dry run counted %d rows of %d, or wrote to the store", dry.Removed, want)
		}
		if got := remove(t, store, where).Removed; got != want || !remove(t, store, where).Unchanged {
			t.Errorf("deleted %d rows of %d, or more the second time", got, want)
		}
		must(catalog.Collect(t.Context(), store, catalog.CollectOptions{}))(t)
		if left := append(traces(t, store, name), traces(t, store, extreme)...); len(left) > 0 {
			t.Errorf("the rows have left traces in %q", left)
		}

		l.put("c", l.rows(5, march+1))
		for _, again := range []Options{{Sources: o.Sources, Append: true}, {Sources: o.Sources, Sync: true}, {Seed: seed}, o, {Sources: o.Sources, Time: clock}} {
			build(t, store, again)
			l.verify(store)
		}
		l.put("d", l.rows(5, march+1))
		wantNote(t, build(t, store, o), "the rows that were deleted")
	}
}

func TestDeleteKeepsRowsWhoseConditionIsNull(t *testing.T) {
	store := newStore()
	build(t, store, Options{Sources: []string{writeFile(t, "id,x\n1,5\n2,\n3,7\n")}})
	if s := remove(t, store, "NOT x = 5"); s.Removed != 1 || s.Table.Rows() != 2 {
		t.Errorf("deleted %d rows, leaving %d", s.Removed, s.Table.Rows())
	}
	for where, words := range map[string]string{"x": "takes a condition", "y = 1": `unknown column "y"`, "x = 1; DROP": "--where"} {
		_, err := Delete(t.Context(), store, Options{Table: "t"}, Deletion{Where: where})
		if wantError(t, err, words); !errors.Is(err, ErrOptions) {
			t.Errorf("%v does not match ErrOptions", err)
		}
	}
	if table := remove(t, store, "true").Table; len(table.Segments) != 0 || len(table.Retired) != 1 {
		t.Errorf("deleting every row left %+v", table)
	}
}

func TestDeleteWithoutBaseRowsTakesOnlyWholeDays(t *testing.T) {
	l, store := newLogs(t), newStore()
	refused := func(where string, words ...string) {
		t.Helper()
		for _, dry := range []bool{false, true} {
			_, err := Delete(t.Context(), store, Options{Table: "t"}, Deletion{Where: where, DryRun: dry})
			wantError(t, err, words...)
		}
	}
	o := Options{Sources: l.put("a", l.rows(30, dayRange(march, 4)...)), SamplesOnly: true, ColumnSets: []string{"country"}}
	build(t, store, o)
	refused("ts < '2025-03-02'", "without --time")
	o.Time, o.Append = "ts", false
	build(t, store, o)
	o.Sources, o.Append = l.put("b", l.rows(30, march+4)), true
	build(t, store, o)
	refused("id = 3", "only whole days", "on ts alone")
	refused("ts < '2025-03-02 12:00'", "only whole days", "2025-03-02")

	l.forget(func(r row) bool { return dayOfRow(r) == march+1 })
	remove(t, store, "ts >= '2025-03-02' AND ts < '2025-03-03'")
	l.verify(store)

	// Without their sources, only the days of whole segments can go.
	l.remove("a")
	l.remove("b")
	_, err := Delete(t.Context(), store, Options{Table: "t"}, Deletion{Where: "day(ts) = 1"})
	wantError(t, err, "from 2025-03-01 to 2025-03-04")
	if s := remove(t, store, "day(ts) = 5"); s.Removed != 30 || s.Table.Rows() != 90 {
		t.Errorf("deleted %d rows, leaving %d", s.Removed, s.Table.Rows())
	}
}
