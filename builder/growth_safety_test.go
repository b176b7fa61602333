package builder

import (
	"context"
	"fmt"
	"testing"

	"github.com/glimpse/glimpse/blobs"
)

func deleting(where string) operation {
	return func(ctx context.Context, store blobs.Store, o Options) (*Summary, error) {
		return Delete(ctx, store, o, Deletion{Where: where})
	}
}

// dailyTable appends a file for each of the first days of March.
func dailyTable(l *logs, days int64, o Options) *memoryStore {
	store := newStore()
	o.Append, o.Seed = true, seed
	for day := range days {
		o.Sources = l.put(fmt.Sprint(100+day), l.rows(4, march+day))
		build(l.T, store, o)
	}
	return store
}

func TestFailingEachOperationOfAMergeSyncOrDelete(t *testing.T) {
	t.Run("merge", func(t *testing.T) {
		l := newLogs(t)
		store := dailyTable(l, 7, Options{})
		failEachOperation(t, store, Build, Options{Sources: l.put("107", l.rows(4, march+7)), Append: true, Workers: 1})
	})
	for _, samplesOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("samplesOnly=", samplesOnly), func(t *testing.T) {
			l := newLogs(t)
			store := dailyTable(l, 3, Options{Time: "ts", SamplesOnly: samplesOnly})
			compact(t, store)
			failEachOperation(t, store, deleting("day(ts) = 2"), Options{Workers: 1})
			l.put("101", l.rows(5, march+1))
			l.remove("102")
			failEachOperation(t, store, Build, Options{Sources: []string{l.folder}, Sync: true, Workers: 1})
		})
	}
}

func TestConcurrentChangesOfAGrowingTableAllCommit(t *testing.T) {
	for _, clock := range []string{"", "ts"} {
		changes := map[string]func(*logs) (operation, Options){
			"merging append": func(l *logs) (operation, Options) {
				return Build, Options{Sources: l.put(fmt.Sprint(200+l.ids), l.rows(4, march+7)), Append: true}
			},
			"sync": func(l *logs) (operation, Options) {
				l.put("101", l.rows(5, march+1))
				return Build, Options{Sources: []string{l.folder}, Sync: true}
			},
			"delete": func(l *logs) (operation, Options) {
				id := l.files["100"][0]["id"]
				l.forget(func(r row) bool { return r["id"] == id })
				return deleting("id = " + id.String()), Options{}
			},
			"compact": func(*logs) (operation, Options) { return Compact, Options{} },
		}
		for slowName, slow := range changes {
			for quickName, quick := range changes {
				t.Run(fmt.Sprintf("time=%s,%s during %s", clock, quickName, slowName), func(t *testing.T) {
					l, ran := newLogs(t), false
					store := dailyTable(l, 7, Options{Time: clock})
					run, o := slow(l)
					must(interrupted(t, store, run, o, func() {
						run, o := quick(l)
						o.Table, ran = "t", true
						must(run(t.Context(), store, o))(t)
					}))(t)
					if l.verify(store); !ran {
						t.Error("the changes did not overlap")
					}
				})
			}
		}
	}
}
