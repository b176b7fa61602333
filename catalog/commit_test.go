package catalog

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
)

func TestPutAndDropIgnoreCase(t *testing.T) {
	var m Manifest
	for _, name := range []string{"b", "C", "a", "B"} {
		m.Put(&Table{Name: name})
	}
	if !m.Drop("c") || m.Drop("c") || len(m.Tables) != 2 || m.Tables[0].Name != "a" || m.Tables[1].Name != "B" {
		t.Errorf("got %v", m.Tables)
	}
}

func TestRefresh(t *testing.T) {
	f := newFixture(t)
	var known *Manifest
	refresh := func(want int64) {
		t.Helper()
		m, err := Refresh(t.Context(), f.store, known)
		if must(t, err); m.Version != want || m == known {
			t.Fatalf("version %d, want a new manifest of version %d", m.Version, want)
		}
		known = m
	}
	refresh(0)
	f.build("a")
	refresh(1)
	var ops []string
	same, err := Refresh(t.Context(), hooked{f.store, func(op, _ string, do func() error) error {
		ops = append(ops, op)
		return do()
	}}, known)
	if must(t, err); same != known || !slices.Equal(ops, []string{"stat", "stat"}) {
		t.Errorf("an unchanged store took %v", ops)
	}
	must(t, os.RemoveAll(f.store.String()))
	f.build("anew")
	refresh(1)
	f.build("b")
	f.build("c")
	f.collect(CollectOptions{}) // takes the successor of known too
	refresh(3)
}

func TestDamagedManifestNeverFallsBack(t *testing.T) {
	f, name := newFixture(t), manifestName(2)
	f.build("a")
	f.build("b")
	sound, err := os.ReadFile(f.path(name))
	must(t, err)
	for at := range sound {
		for bit := range 8 {
			flipped := slices.Clone(sound)
			flipped[at] ^= 1 << bit
			if _, err := decode(flipped, 2); err == nil {
				t.Fatalf("bit %d of byte %d went unnoticed", bit, at)
			}
		}
		if _, err := decode(sound[:at], 2); err == nil {
			t.Fatalf("a cut at %d went unnoticed", at)
		}
	}
	edited := func(old, new string) []byte {
		return withChecksum(bytes.Replace(sound[openingBytes:], []byte(old), []byte(new), 1))
	}
	for want, data := range map[string][]byte{
		"checksum":           sound[:len(sound)/2],
		"has format 3":       edited(`"format":2,"commits":[`, `"format":3,"tables":7,"commits":[`),
		"holds version 1":    edited(`"version":2`, `"version":1`),
		"inside the store":   edited(`"data/`, `"../`),
		"0 families for 1":   edited(`"column_sets":null`, `"column_sets":[[]]`),
		"first column set":   edited(`"column_sets":null`, `"column_sets":[["n"]]`),
		"table is null":      edited(`"tables":[`, `"tables":[null,`),
		"segment is null":    edited(`"segments":[`, `"segments":[null,`),
		"used twice":         edited(`"name":"b"`, `"name":"A"`),
		"unknown type":       edited(`"int"`, `"blob"`),
		"but 3 base rows":    edited(`"rows":3`, `"rows":4`),
		`outliers of "n" do`: edited(`"families":null`, `"outliers":[{"column":"n","levels":[{},{"rows":2}]}]`),
	} {
		f.write(name, data)
		_, err := Load(t.Context(), f.store)
		if wantMessage(t, err, name, want); errors.Is(err, colfile.ErrCorrupt) == (want == "has format 3") {
			t.Errorf("%v: only a newer format is not corruption", err)
		}
		wantMessage(t, build(t.Context(), f.store, "c"), name)
		before := f.names("")
		_, err = Collect(t.Context(), f.store, CollectOptions{})
		if wantMessage(t, err, name); !slices.Equal(f.names(""), before) {
			t.Fatal("gc removed objects from a store that it cannot read")
		}
	}
}

func TestCommitRefusesWhatLoadOrVerifyWould(t *testing.T) {
	f := newFixture(t)
	wantMessage(t, commitTable(t.Context(), f.store, &Table{}), "invalid manifest")
	_, table := f.start("a")
	must(t, f.store.Delete(t.Context(), table.Segments[0].Base.Name))
	if err := commitTable(t.Context(), f.store, table); !errors.Is(err, fs.ErrNotExist) || len(f.names(manifestPrefix)) > 0 {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestConcurrentBuildsReadersAndCollectors(t *testing.T) {
	run := func(f fixture) {
		var builders, others sync.WaitGroup
		finished := make(chan struct{})
		repeat := func(work func() error) {
			for {
				select {
				case <-finished:
					return
				default:
				}
				if err := work(); err != nil {
					f.Error(err)
					return
				}
			}
		}
		for range 2 {
			others.Go(func() {
				repeat(func() error { _, err := Collect(f.Context(), f.store, CollectOptions{}); return err })
			})
		}
		seen := new(Manifest)
		others.Go(func() {
			repeat(func() error {
				m, err := Refresh(f.Context(), f.store, seen)
				if err == nil && m.Version < seen.Version {
					return fmt.Errorf("version %d followed %d", m.Version, seen.Version)
				}
				seen = m
				return err
			})
		})
		for _, name := range []string{"a", "b", "c"} {
			builders.Go(func() {
				for _, suffix := range []string{"1", "2", "1"} {
					if err := build(f.Context(), f.store, name+suffix); err != nil {
						f.Error(err)
					}
				}
			})
		}
		builders.Wait()
		close(finished)
		others.Wait()
		f.collect(CollectOptions{})
		if got := f.tables(); got != "a1 a2 b1 b2 c1 c2" || len(f.names(dataPrefix)) != 6 {
			f.Errorf("tables %q in files %v", got, f.names(dataPrefix))
		}
	}
	t.Run("folder", func(t *testing.T) { run(newFixture(t)) })
	t.Run("s3", func(t *testing.T) {
		if os.Getenv("GLIMPSE_TEST_S3") == "" {
			t.Skip("no S3 server: source .ci/s3.sh, which sets GLIMPSE_TEST_S3")
		}
		t.Setenv("AWS_ENDPOINT_URL_S3", os.Getenv("GLIMPSE_TEST_S3"))
		store, err := blobs.Open(t.Context(), "s3://glimpse-test/"+rand.Text())
		must(t, err)
		run(fixture{t, store})
	})
}

func TestStaleCommitterDoesNotReviveACollectedNumber(t *testing.T) {
	f := newFixture(t)
	f.build("a")
	store := f.interrupted("put", manifestPrefix, func() {
		f.build("b")
		f.build("c")
		f.collect(CollectOptions{})
	})
	must(t, commitTable(t.Context(), store, &Table{Name: "late"}))
	if got := f.tables(); got != "a b c late" || slices.Contains(f.names(""), manifestName(2)) {
		t.Errorf("tables %q in %v", got, f.names(manifestPrefix))
	}
}

func TestCommitThatMeetsItsOwnFirstTryCountsOnce(t *testing.T) {
	f := newFixture(t)
	m, err := Commit(t.Context(), hooked{f.store, func(op, _ string, do func() error) error {
		if op == "put" {
			must(t, do())
		}
		return do()
	}}, func(*Manifest) error { return nil })
	if must(t, err); m.Version != 1 {
		t.Errorf("version %d", m.Version)
	}
}

func TestLoadOutrunsCollection(t *testing.T) {
	f := newFixture(t)
	f.build("a")
	m, err := Load(t.Context(), f.interrupted("open", manifestPrefix, func() {
		f.build("b")
		f.collect(CollectOptions{})
	}))
	if must(t, err); m.Version != 2 {
		t.Errorf("version %d", m.Version)
	}
}

var errInjected = errors.New("injected")

// eachFault fails each operation in turn: before or after it takes effect, and
// alone or with all that follow, as after a kill.
func eachFault(t *testing.T, scenario func(fixture, blobs.Store)) {
	for _, lands := range []bool{false, true} {
		for _, sticky := range []bool{false, true} {
			t.Run(fmt.Sprintf("lands=%t,sticky=%t", lands, sticky), func(t *testing.T) {
				t.Parallel()
				eachStep(t, sticky, func(_ fixture, do func() error) error {
					if lands {
						_ = do()
					}
					return errInjected
				}, scenario)
			})
		}
	}
}

func TestFailedBuildLeavesTheOldOrTheNewState(t *testing.T) {
	eachFault(t, func(f fixture, store blobs.Store) {
		f.build("old")
		err := build(f.Context(), store, "new")
		got := f.tables()
		if got != "new old" && (got != "old" || !errors.Is(err, errInjected)) {
			f.Fatalf("tables %q after %v", got, err)
		}
		f.age("")
		f.collect(CollectOptions{})
		if f.tables() != got || len(f.names(dataPrefix)) != len(strings.Fields(got)) || len(f.names(leasePrefix)) > 0 {
			f.Fatalf("gc left %v for tables %q", f.names(""), got)
		}
	})
}

func TestCloseKeepsFilesOfACommitOnItsWay(t *testing.T) {
	f := newFixture(t)
	var arrive func() error
	err := build(t.Context(), hooked{f.store, func(op, name string, do func() error) error {
		if op == "put" && strings.HasPrefix(name, manifestPrefix) {
			arrive = do
			return blobs.ErrUnconfirmed
		}
		return do()
	}}, "a")
	wantMessage(t, err, "did not confirm")
	if must(t, arrive()); f.tables() != "a" {
		t.Error("the late commit is lost")
	}
}

func TestVerifyNamesEachBadFile(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		f.build(name)
	}
	m, err := Load(t.Context(), f.store)
	must(t, err)
	files := m.files()
	data, err := os.ReadFile(f.path(files[0].Name))
	must(t, err)
	data[0]++
	f.write(files[0].Name, data)
	must(t, f.store.Delete(t.Context(), files[1].Name))
	m.Tables[2].Segments[0].Base.Rows++
	m.Tables[3].Segments[0].Base.Bytes++
	sound, err := Verify(t.Context(), f.store, m)
	wantMessage(t, err, files[0].Name, strings.TrimPrefix(files[1].Name, dataPrefix), files[2].Name, files[3].Name)
	if sound != (Verified{Tables: 5, Files: 1, Bytes: files[4].Bytes}) {
		t.Errorf("got %v", sound)
	}
}
