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
	if !reflect.DeepEqual(done, planned) || done.Manifests != 1 || done.Files != 1 || done.Names[0] != manifestName(1) {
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
