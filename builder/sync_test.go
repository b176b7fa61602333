package builder

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/catalog"
)

func TestSyncRewritesOnlyThePeriodsTouched(t *testing.T) {
	l, store := newLogs(t), newStore()
	for day := range int64(30) {
		l.put(fmt.Sprint(100+day), l.rows(10, march+day))
	}
	o := Options{Sources: []string{l.folder}, Time: "ts", Sync: true, fewRows: 1}
	before := build(t, store, o).Table
	l.put("105", l.rows(10, march+5))
	s := build(t, store, o)
	var rewritten []string
	for i, segment := range s.Table.Segments {
		if !slices.ContainsFunc(before.Segments, func(old *catalog.Segment) bool { return old.ID == segment.ID }) {
			rewritten = append(rewritten, spans(s.Table)[i])
		}
		if i > 0 && slices.ContainsFunc(s.Table.Segments[:i], func(other *catalog.Segment) bool { return other.Extent().Equal(segment.Extent()) }) {
			t.Errorf("segment %d would take the sketch of another", i)
		}
	}
	if l.verify(store); s.Rows != 10 || s.Removed != 10 || !slices.Equal(rewritten, []string{"4-7"}) {
		t.Errorf("added %d rows, removed %d and rewrote %q", s.Rows, s.Removed, rewritten)
	}
}

func TestSyncRefusesToRemoveMostOfATable(t *testing.T) {
	l, store := newLogs(t), newStore()
	for i := range int64(4) {
		l.put(fmt.Sprint(i), l.rows(10, march+i))
	}
	o := Options{Sources: []string{l.folder}, Sync: true}
	build(t, store, o)
	refuse(t, store, Options{Sources: sourceOf(t, l.rows(40, march)), Sync: true}, "most of its rows", "--force")
	refuse(t, store, Options{Sources: []string{"-"}, Stdin: strings.NewReader("id\n1\n"), Sync: true}, "standard input")
	for i := range 3 {
		l.remove(fmt.Sprint(i))
	}
	refuse(t, store, o, "10 rows of its 40", "--force")
	forced := o
	forced.Force = true
	build(t, store, forced)
	l.verify(store)

	// A log that is still being written has all its rows replaced, and loses none.
	l.put("3", append(l.files["3"], l.rows(5, march+3)...))
	build(t, store, o)
	l.verify(store)

	l.remove("3")
	refuse(t, store, o, "--force")
	build(t, store, forced)
	l.verify(store)
	if err := refuse(t, store, Options{Sources: o.Sources, Append: true, Force: true}, "only to --sync"); !errors.Is(err, ErrOptions) {
		t.Errorf("%v does not match ErrOptions", err)
	}
}

func TestSyncCountsEqualFilesAsABuildDoes(t *testing.T) {
	l, store := newLogs(t), newStore()
	o := Options{Sources: []string{l.folder}, Sync: true}
	l.put("a", l.rows(10, march))
	build(t, store, o)
	l.put("b", l.files["a"])
	if rows := build(t, store, o).Table.Rows(); rows != 20 {
		t.Errorf("two files of 10 rows gave %d", rows)
	}
	l.remove("a")
	if rows := build(t, store, o).Table.Rows(); rows != 10 {
		t.Errorf("one file of 10 rows gave %d", rows)
	}
}

// asFormat1 takes from a table what format 1 did not record.
func asFormat1(t *testing.T, store *memoryStore) {
	must(catalog.Commit(t.Context(), store, func(m *catalog.Manifest) error {
		table := m.Table("t")
		table.Lineage, table.Strata = "", nil
		for _, segment := range table.Segments {
			for i := range segment.Sources {
				segment.Sources[i].Serial, segment.Sources[i].Rows = 0, 0
			}
		}
		return nil
	}))(t)
}

func TestFormat1TableGainsPeriodsAndSyncs(t *testing.T) {
	l, store := newLogs(t), newStore()
	for i := range int64(3) {
		l.put(fmt.Sprint(i), l.rows(5, dayRange(march+5*i, 5)...))
	}
	o := Options{Sources: []string{l.folder}, Sync: true, fewRows: 1}
	build(t, store, o)
	if asFormat1(t, store); !build(t, store, o).Unchanged {
		t.Error("a sync with nothing to do changed the table")
	}
	if table := must(Compact(t.Context(), store, Options{Table: "t", Time: "ts", fewRows: 1}))(t).Table; len(table.Segments) != 9 {
		t.Errorf("segments %q", spans(table))
	}
	l.verify(store)

	// The files were read together, so all are read again, unless that could undo a deletion.
	l.put("1", l.rows(6, dayRange(march+5, 5)...))
	deleted := store.clone()
	remove(t, deleted, "id = 1")
	refuse(t, deleted, o, "deleted rows back")
	build(t, store, o)
	l.verify(store)
	l.put("1", l.rows(4, march+6))
	if s := build(t, store, o); s.Rows != 4 {
		t.Errorf("the second change read %d rows", s.Rows)
	}
	l.verify(store)
}

func TestSyncFollowsARotatedLog(t *testing.T) {
	l, store := newLogs(t), newStore()
	o := Options{Sources: []string{l.folder}, Sync: true}
	l.put("app", l.rows(10, march))
	build(t, store, o)
	l.forget(func(r row) bool { return r["id"].Int == 3 })
	remove(t, store, "id = 3")
	l.rename("app", "app.1")
	l.put("app", l.rows(4, march+1))
	if s := build(t, store, o); s.Rows != 4 || s.Removed != 0 {
		t.Errorf("added %d rows and removed %d", s.Rows, s.Removed)
	}
	l.verify(store)
}
