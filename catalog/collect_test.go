package catalog

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs"
)

func TestGraceCountsFromWhenAManifestWasSuperseded(t *testing.T) {
	f := newFixture(t)
	f.build("a")
	f.build("a")
	running, err := Load(t.Context(), f.store)
	must(t, err)
	f.age("")
	f.build("a")
	before := f.names("")
	planned := f.collect(CollectOptions{Grace: time.Hour, DryRun: true})
	if !slices.Equal(f.names(""), before) {
		t.Error("a dry run changed the store")
	}
	done := f.collect(CollectOptions{Grace: time.Hour})
	if !reflect.DeepEqual(done, planned) || done.Manifests != 1 || done.Files != 1 || done.Names[1] != manifestName(1) {
		t.Errorf("planned %v, did %v", planned, done)
	}
	_, err = Verify(t.Context(), f.store, running)
	must(t, err)
	if f.collect(CollectOptions{}); len(f.names("")) != 2 || f.tables() != "a" {
		t.Errorf("left %v", f.names(""))
	}
}

func TestCollectLeavesWhatIsNotItsOwn(t *testing.T) {
	f := newFixture(t)
	lease, _ := f.start("running")
	foreign := []string{
		"data/notes.col", "data/old/1-0123456789abcdef-1-base.col", "leases/flat.pdf", "manifests/1.json", "notes.txt", "tmp/mine.tmp", "workload/log", "statistics/t",
		blobs.TempPrefix + lease.id + "-2-base.col.X" + blobs.TempSuffix,
	}
	stale, fresh := blobs.TempPrefix+"stale"+blobs.TempSuffix, blobs.TempPrefix+"fresh"+blobs.TempSuffix
	for _, name := range append(foreign, stale) {
		f.write(name, nil)
		f.age(name)
	}
	f.write(fresh, nil)
	if done := f.collect(CollectOptions{}); !slices.Equal(done.Names, []string{stale}) || len(f.names("")) != len(foreign)+3 {
		t.Errorf("removed %v, left %v", done.Names, f.names(""))
	}
}

func TestLeaseKeepsItsFilesAndItsManifest(t *testing.T) {
	f := newFixture(t)
	f.build("a")
	lease, table := f.start("b")
	started, err := Load(t.Context(), f.store)
	must(t, err)
	f.build("a")
	f.age("")
	must(t, lease.beat(t.Context(), 1))
	if done := f.collect(CollectOptions{}); len(done.Names) > 0 || done.Builds != 1 {
		t.Errorf("got %v", done)
	}
	_, err = Verify(t.Context(), f.store, started)
	must(t, err)
	must(t, commitTable(t.Context(), f.store, table))
	must(t, lease.Close(t.Context()))
	if done := f.collect(CollectOptions{}); done.Files != 1 || f.tables() != "a b" {
		t.Errorf("got %v", done)
	}
}

func TestHeartbeatsReplaceEachOther(t *testing.T) {
	f := newFixture(t)
	deleted := make(chan string, 1)
	lease, err := begin(t.Context(), hooked{f.store, func(op, name string, do func() error) error {
		if op == "delete" && len(deleted) == 0 {
			deleted <- name
		}
		return do()
	}}, time.Millisecond)
	must(t, err)
	if name := <-deleted; name != beatName(lease.id, 1) {
		t.Errorf("%s went first", name)
	}
	if must(t, lease.Close(t.Context())); len(f.names("")) > 0 {
		t.Errorf("left %v", f.names(""))
	}
}

func TestCancelledBuildLeavesNothing(t *testing.T) {
	f := newFixture(t)
	f.build("a")
	before := f.names("")
	lease, _ := f.start("b")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if must(t, lease.Close(ctx)); !slices.Equal(f.names(""), before) {
		t.Errorf("left %v", f.names(""))
	}
}

// A build sleeps past its lease, and gc runs before each step of its commit.
func TestExpiredBuildNeverCommitsCollectedFiles(t *testing.T) {
	outcomes := map[string]bool{}
	eachStep(t, false, func(f fixture, do func() error) error {
		f.collect(CollectOptions{})
		return do()
	}, func(f fixture, store blobs.Store) {
		f.build("a")
		_, table := f.start("b")
		f.age("")
		err := commitTable(f.Context(), store, table)
		got := f.tables()
		if outcomes[got] = true; (got == "a b") != (err == nil) {
			f.Errorf("tables %q after %v", got, err)
		}
	})
	if len(outcomes) != 2 {
		t.Errorf("only %v happened", outcomes)
	}
}

// The same build wakes and commits before each step of gc.
func TestCollectNeverTakesFilesCommittedMeanwhile(t *testing.T) {
	var table *Table
	var committed bool
	eachStep(t, false, func(f fixture, do func() error) error {
		committed = commitTable(f.Context(), f.store, table) == nil
		return do()
	}, func(f fixture, store blobs.Store) {
		f.build("a")
		_, table = f.start("b")
		f.age("")
		committed = false
		_, err := Collect(f.Context(), store, CollectOptions{})
		if must(f.T, err); (f.tables() == "a b") != committed {
			f.Errorf("tables %q, committed: %t", f.tables(), committed)
		}
	})
}

func TestFailedCollectLosesNothing(t *testing.T) {
	eachFault(t, func(f fixture, store blobs.Store) {
		f.build("a")
		f.build("a")
		f.start("killed")
		f.age("")
		_, _ = Collect(f.Context(), store, CollectOptions{})
		if f.collect(CollectOptions{}); f.tables() != "a" || len(f.names(dataPrefix)) != 1 {
			f.Fatalf("left %v", f.names(""))
		}
	})
}

func (f fixture) unaccounted() (names []string) {
	f.Helper()
	infos, err := Unaccounted(f.Context(), f.store)
	must(f.T, err)
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return names
}

func TestCollectRefusesAStoreWithoutManifests(t *testing.T) {
	f := newFixture(t)
	f.build("a")
	must(t, f.store.Delete(t.Context(), manifestName(1)))
	f.age("")
	before := f.names("")
	for _, grace := range []time.Duration{time.Hour, 0} {
		_, err := Collect(t.Context(), f.store, CollectOptions{Grace: grace})
		wantMessage(t, err, "no manifest", before[0])
	}
	if !slices.Equal(f.names(""), before) {
		t.Errorf("left %v of %v", f.names(""), before)
	}
}

func TestCollectClearsAKilledFirstBuild(t *testing.T) {
	f := newFixture(t)
	f.start("killed")
	f.age("")
	if done := f.collect(CollectOptions{Grace: time.Hour}); done.Files != 1 {
		t.Errorf("got %v", done)
	}
}

func TestFilesOfALostManifestAreNamedAndSpared(t *testing.T) {
	f := newFixture(t)
	f.build("a")
	f.build("b")
	lost := f.names(dataPrefix)[1:]
	must(t, f.store.Delete(t.Context(), manifestName(2)))
	before := f.names("")
	if got := f.unaccounted(); !slices.Equal(got, lost) {
		t.Errorf("%v are unaccounted, want %v", got, lost)
	}
	// Nor may gc commit, which would take the lost manifest's name.
	if done := f.collect(CollectOptions{Grace: time.Hour}); !slices.Equal(done.Spared, lost) || !slices.Equal(f.names(""), before) {
		t.Errorf("spared %v, left %v", done.Spared, f.names(""))
	}
	f.age("")
	if done := f.collect(CollectOptions{Grace: time.Hour}); !slices.Equal(done.Names, lost) || len(f.unaccounted()) > 0 {
		t.Errorf("removed %v", done.Names)
	}
}

func TestCollectRefusesFilesNewerThanEveryManifest(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a", "b", "c"} {
		f.build(name)
	}
	must(t, f.store.Delete(t.Context(), manifestName(3)))
	must(t, f.store.Delete(t.Context(), manifestName(2)))
	f.age("")
	_, err := Collect(t.Context(), f.store, CollectOptions{Grace: time.Hour})
	wantMessage(t, err, manifestName(2), "--grace 0")
	if done := f.collect(CollectOptions{}); done.Files != 2 || f.tables() != "a" {
		t.Errorf("got %v", done)
	}
}

func TestFailedBuildLeavesNothingUnaccounted(t *testing.T) {
	eachFault(t, func(f fixture, store blobs.Store) {
		f.build("a")
		f.build("a")
		_ = build(f.Context(), store, "b")
		if f.age(""); len(f.unaccounted()) > 0 {
			f.Fatalf("%v are unaccounted", f.unaccounted())
		}
	})
}

// One build gives up, another commits and gc runs, before each step of the search.
func TestWorkMeanwhileLeavesNothingUnaccounted(t *testing.T) {
	var failing *Lease
	eachStep(t, false, func(f fixture, do func() error) error {
		must(f.T, failing.Close(f.Context()))
		f.build("a")
		f.collect(CollectOptions{})
		return do()
	}, func(f fixture, store blobs.Store) {
		f.build("a")
		f.build("a")
		failing, _ = f.start("b")
		if infos, err := Unaccounted(f.Context(), store); err != nil || len(infos) > 0 {
			f.Errorf("got %v, %v", infos, err)
		}
	})
}

func TestCollectOfReplacedFilesLeavesAllOthers(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a", "a", "lost"} {
		f.build(name)
	}
	o := CollectOptions{Grace: time.Hour, ReplacedOnly: true}
	_, err := Collect(t.Context(), f.interrupted("open", "", func() { t.Error("young manifests were read") }), o)
	must(t, err)
	must(t, f.store.Delete(t.Context(), manifestName(3)))
	f.start("killed")
	f.age("")
	want := []string{f.names(dataPrefix)[0], manifestName(1)}
	if done := f.collect(o); !slices.Equal(done.Names, want) || len(f.unaccounted()) != 1 {
		t.Errorf("removed %v, want %v", done.Names, want)
	}
}
