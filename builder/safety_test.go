package builder

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
)

type operation func(context.Context, blobs.Store, Options) (*Summary, error)

func TestFailingEachOperationLeavesOldOrNewState(t *testing.T) {
	more := sourceOf(t, events(40, 20))
	for name, c := range map[string]struct {
		run         operation
		o           Options
		samplesOnly bool
	}{
		"replace":       {run: Build, o: Options{Sources: more}},
		"append":        {run: Build, o: Options{Sources: more, Append: true}},
		"redraw":        {run: Build, o: Options{Seed: new(uint64(1))}},
		"compact":       {run: Compact},
		"merge samples": {run: Compact, samplesOnly: true},
	} {
		t.Run(name, func(t *testing.T) {
			start := newStore()
			build(t, start, Options{Sources: sourceOf(t, events(0, 20)), ColumnSets: []string{"cached"}, Seed: seed, SamplesOnly: c.samplesOnly})
			appendRows(t, start, events(20, 20))
			failEachOperation(t, start, c.run, c.o)
		})
	}
}

// failEachOperation requires table t to be in its old or its new state, whichever call of the store fails.
func failEachOperation(t *testing.T, start *memoryStore, run operation, o Options) {
	o.Table = "t"
	done := start.clone()
	must(run(t.Context(), done, o))(t)
	states := [][]string{contents(t, start), contents(t, done)}

	// A store that stays down is what a kill leaves behind.
	for _, staysDown := range []bool{false, true} {
		for n, reached := int64(1), true; reached; n++ {
			store := start.clone()
			var calls atomic.Int64
			store.before = func(string, string) error {
				if call := calls.Add(1); call == n || call > n && staysDown {
					return errors.New("no space left")
				}
				return nil
			}
			_, err := run(t.Context(), store, o)
			store.before, reached = nil, calls.Load() >= n
			if err != nil && maps.EqualFunc(store.objects, start.objects, bytes.Equal) {
				continue
			}
			got := contents(t, store)
			if !slices.Equal(got, states[1]) && (err == nil || !slices.Equal(got, states[0])) {
				t.Fatalf("failing operation %d gave %v and a state that is wrong for it", n, err)
			}
			must(catalog.Verify(t.Context(), store, must(catalog.Load(t.Context(), store))(t)))(t)
			if n%8 == 0 {
				if must(run(t.Context(), store, o))(t); !slices.Equal(contents(t, store), states[1]) {
					t.Fatalf("running again after failing operation %d gave another state", n)
				}
			}
		}
	}
}

// interrupted runs an operation, and another whole one while it is writing its samples.
func interrupted(t *testing.T, store blobs.Store, run operation, o Options, other func()) (*Summary, error) {
	var once sync.Once
	o.Table, o.Progress = "t", func(p Progress) {
		if p.Stage == "drawing" {
			once.Do(other)
		}
	}
	return run(t.Context(), store, o)
}

func TestConcurrentAppendIsNeverLost(t *testing.T) {
	first, second, late, last := events(0, 300), events(300, 200), events(500, 100), events(600, 50)
	for _, r := range late {
		r["delta"], r["added"] = float(0.5), text("new")
	}
	for name, c := range map[string]struct {
		run         operation
		o           Options
		samplesOnly bool
		added       []row
		segments    int
	}{
		"append":              {run: Build, o: Options{Sources: sourceOf(t, last), Append: true}, added: last, segments: 4},
		"append samples only": {run: Build, o: Options{Sources: sourceOf(t, last), Append: true}, added: last, segments: 4, samplesOnly: true},
		"append the same":     {run: Build, o: Options{Sources: sourceOf(t, late), Append: true}, segments: 3},
		"redraw":              {run: Build, o: Options{ColumnSets: allSets}, segments: 3},
		"compact":             {run: Compact, segments: 2},
		"merge samples":       {run: Compact, samplesOnly: true, segments: 2},
	} {
		t.Run(name, func(t *testing.T) {
			store := newStore()
			build(t, store, Options{Sources: sourceOf(t, first), ColumnSets: []string{"country"}, SamplesOnly: c.samplesOnly})
			appendRows(t, store, second)
			must(interrupted(t, store, c.run, c.o, func() { appendRows(t, store, late) }))(t)
			if table := check(t, store, first, second, late, c.added); len(table.Segments) != c.segments {
				t.Errorf("%d segments, want %d", len(table.Segments), c.segments)
			}
		})
	}
}

func TestConcurrentCollectionTakesNothingFromABuild(t *testing.T) {
	store, first, second := must(blobs.Open(t.Context(), t.TempDir()))(t), events(0, 300), events(300, 200)
	build(t, store, Options{Sources: sourceOf(t, first)})
	// The compaction has read segments that a redraw then replaces.
	appendRows(t, store, second)
	must(interrupted(t, store, Compact, Options{}, func() {
		build(t, store, Options{ColumnSets: allSets})
		if done := must(catalog.Collect(t.Context(), store, catalog.CollectOptions{}))(t); done.Builds != 1 || done.Files != 0 {
			t.Errorf("gc saw %d builds and removed %v", done.Builds, done.Names)
		}
	}))(t)
	must(catalog.Collect(t.Context(), store, catalog.CollectOptions{}))(t)
	table := check(t, store, first, second)
	if left := must(store.List(t.Context(), ""))(t); len(table.Segments) != 1 || len(left) != len(table.Segments[0].Files())+1 {
		t.Errorf("%d segments, and gc left %v", len(table.Segments), left)
	}
}

func TestAppendAdoptsConcurrentColumnSets(t *testing.T) {
	store, first, second := newStore(), events(0, 300), events(300, 200)
	build(t, store, Options{Sources: sourceOf(t, first)})
	must(interrupted(t, store, Build, Options{Sources: sourceOf(t, second), Append: true}, func() { build(t, store, Options{ColumnSets: allSets}) }))(t)
	if table := check(t, store, first, second); len(table.ColumnSets) != 4 {
		t.Errorf("column sets %v", table.ColumnSets)
	}
}

func TestConcurrentConflictsFailClearly(t *testing.T) {
	store, first, second := newStore(), events(0, 30), events(30, 20)
	build(t, store, Options{Sources: sourceOf(t, first)})
	o := Options{Sources: sourceOf(t, events(50, 10))}
	if _, err := interrupted(t, store, Build, o, func() { appendRows(t, store, second) }); !errors.Is(err, ErrConflict) {
		t.Errorf("replacing a table during an append gave %v", err)
	}
	check(t, store, first, second)

	o.Append = true
	_, err := interrupted(t, store, Build, o, func() {
		must(catalog.Commit(t.Context(), store, func(m *catalog.Manifest) error { m.Drop("t"); return nil }))(t)
	})
	if !errors.Is(err, ErrConflict) || load(t, store) != nil {
		t.Errorf("appending to a table that was dropped gave %v", err)
	}
}

func TestManyConcurrentAppends(t *testing.T) {
	appendAtOnce(t, must(blobs.Open(t.Context(), t.TempDir()))(t), 6)
}

func appendAtOnce(t *testing.T, store blobs.Store, builders int) {
	batches := map[string][]row{}
	var group sync.WaitGroup
	for i := range builders {
		rows := events(i*100, 100)
		sources := sourceOf(t, rows)
		batches[sources[0]] = rows
		group.Go(func() {
			if _, err := Build(t.Context(), store, Options{Table: "t", Sources: sources, Append: true, ColumnSets: allSets}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	var order [][]row
	for _, s := range liveSources(load(t, store)) {
		order = append(order, batches[s.Location])
	}
	if check(t, store, order...); len(order) != len(batches) {
		t.Errorf("%d of %d appends are in the table", len(order), len(batches))
	}
}
