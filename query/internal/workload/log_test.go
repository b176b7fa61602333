package workload

import (
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs"
)

func newStore(t *testing.T) blobs.Store {
	store, err := blobs.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func logOne(store blobs.Store, group string) error {
	var tally Tally
	tally.Record(Shape{Table: "t", Groups: []string{group}})
	return tally.Write(store)
}

func counts(t *testing.T, store blobs.Store) map[string]int64 {
	entries, err := Read(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]int64{}
	for _, e := range entries {
		all[e.Groups[0]] += e.Count
	}
	return all
}

func TestLogCountsEveryQueryInFewObjects(t *testing.T) {
	store := newStore(t)
	for i := range 300 {
		if err := logOne(store, fmt.Sprint(i%3)); err != nil {
			t.Fatal(err)
		}
		if infos, err := store.List(t.Context(), folder); err != nil || len(infos) > mostParts+4 {
			t.Fatalf("%d objects after %d writes: %v", len(infos), i+1, err)
		}
	}
	if got := fmt.Sprint(counts(t, store)); got != "map[0:100 1:100 2:100]" {
		t.Errorf("got %s", got)
	}
}

func TestConcurrentWritersCountNoQueryTwice(t *testing.T) {
	store := newStore(t)
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			for i := range 50 {
				_ = logOne(store, fmt.Sprint(w, i)) // a fold may lose its race
			}
		})
	}
	writers.Wait()
	got := counts(t, store)
	for group, count := range got {
		if count != 1 {
			t.Errorf("query %s counts %d times", group, count)
		}
	}
	if len(got) != 200 {
		t.Errorf("%d of 200 queries are in the log", len(got))
	}
}

func TestLogForgetsAndPassesOver(t *testing.T) {
	store := newStore(t)
	var tally Tally
	tally.Add(Entry{Shape: Shape{Groups: []string{"old"}}, Count: 9, Last: time.Now().Add(-lifetime - time.Hour)})
	tally.Add(Entry{Shape: Shape{Groups: []string{"usual"}}, Count: 5, Last: time.Now()})
	for i := range 3 * mostShapes {
		tally.Record(Shape{Groups: []string{fmt.Sprint(i)}})
	}
	if err := tally.Write(store); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{partPrefix + "torn.json", folder + "notes.txt"} {
		if err := store.Put(t.Context(), name, func(w io.Writer) error { _, err := io.WriteString(w, `{"entr`); return err }); err != nil {
			t.Fatal(err)
		}
	}
	for range mostParts {
		if err := logOne(store, "usual"); err != nil {
			t.Fatal(err)
		}
	}
	if got := counts(t, store); got["old"] != 0 || got["usual"] != 5+mostParts || len(got) > mostShapes {
		t.Errorf("%d shapes, with old %d and usual %d", len(got), got["old"], got["usual"])
	}
	if _, err := store.Stat(t.Context(), folder+"notes.txt"); err != nil {
		t.Errorf("a file that is not the log's: %v", err)
	}
}
