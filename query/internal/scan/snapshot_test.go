package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// watchedStore counts what is done with the objects of a folder.
type watchedStore struct {
	blobs.Store
	*testing.T
	delay              time.Duration // of each opening
	opens, open, reads atomic.Int64
}

type watchedObject struct {
	blobs.Object
	store *watchedStore
}

func newWatchedStore(t *testing.T) *watchedStore {
	store, err := blobs.Open(t.Context(), t.TempDir())
	s := &watchedStore{Store: blobs.Unsynced(store), T: t}
	s.check(err)
	return s
}

func (s *watchedStore) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *watchedStore) Open(ctx context.Context, name string) (blobs.Object, error) {
	time.Sleep(s.delay)
	object, err := s.Store.Open(ctx, name)
	s.opens.Add(1)
	s.open.Add(1)
	return watchedObject{object, s}, err
}

func (o watchedObject) ReadAt(ctx context.Context, p []byte, offset int64) error {
	o.store.reads.Add(1)
	return o.Object.ReadAt(ctx, p, offset)
}

func (o watchedObject) Close() error {
	o.store.open.Add(-1)
	return o.Object.Close()
}

// segment stores values as column c of a base file, in blocks of four rows.
func (s *watchedStore) segment(name string, values ...column.Value) *catalog.Segment {
	v := &column.Vector{Type: values[0].Type}
	for _, value := range values {
		v.Append(value)
	}
	s.check(s.Put(s.Context(), name, func(out io.Writer) error {
		w := colfile.NewWriter(out, []column.Field{{Name: "c", Type: v.Type}}, colfile.Options{BlockRows: 4})
		return errors.Join(w.Append([]*column.Vector{v}), w.Close())
	}))
	return &catalog.Segment{Rows: int64(v.Len()), Base: &catalog.File{Name: name, Rows: int64(v.Len())}}
}

func whole(n int64) column.Value { return column.Value{Type: column.Int, Int: n} }

func manifestOf(kind column.Type, segments ...*catalog.Segment) *catalog.Manifest {
	return &catalog.Manifest{Tables: []*catalog.Table{{Name: "t", Columns: []column.Field{{Name: "c", Type: kind}}, Segments: segments}}}
}

// visit reads table t through the cache.
func (s *watchedStore) visit(snapshot *Snapshot, each func(v *column.Vector, row int)) {
	table := snapshot.Table("t")
	pieces, err := table.Base(s.Context())
	loader, vectors := table.NewLoader([]int{0}, 0), make([]*column.Vector, 1)
	for i := 0; i < len(pieces) && err == nil; i++ {
		var rows []int32
		rows, err = loader.Load(s.Context(), &pieces[i], vectors)
		for _, row := range rows {
			each(vectors[0], int(row))
		}
	}
	if err != nil {
		s.Error(err)
	}
}

func (s *watchedStore) wantRows(snapshot *Snapshot, want string) {
	s.Helper()
	var got []string
	s.visit(snapshot, func(v *column.Vector, row int) { got = append(got, v.Value(row).String()) })
	if strings.Join(got, " ") != want {
		s.Errorf("got %.99q, want %.99s", got, want)
	}
}

func (s *watchedStore) commit(old *Snapshot, manifest *catalog.Manifest) *Snapshot {
	next := old.Next(manifest)
	s.check(old.Release())
	return next
}

func TestCommitKeepsWhatIsCachedOfUnchangedFiles(t *testing.T) {
	s := newWatchedStore(t)
	a, b := s.segment("a", whole(1), whole(2)), s.segment("b", whole(3))
	snapshot := NewSnapshot(s, manifestOf(column.Int, a), 1<<20)
	s.wantRows(snapshot, "1 2")
	oneFile, table := s.reads.Load(), snapshot.Table("t")
	if snapshot = s.commit(snapshot, manifestOf(column.Int, a)); snapshot.Table("t") != table {
		t.Error("an unchanged table lost what was derived from it")
	}
	snapshot = s.commit(snapshot, manifestOf(column.Int, b, a)) // which nothing reads
	snapshot = s.commit(snapshot, manifestOf(column.Int, a, b))
	runtime.GC()
	if s.wantRows(snapshot, "1 2 3"); s.opens.Load() != 2 || s.reads.Load() != 2*oneFile {
		t.Errorf("%d openings and %d reads, where one file takes %d", s.opens.Load(), s.reads.Load(), oneFile)
	}

	// The same files under another type, beside a query that still has the old one.
	widened := snapshot.Next(manifestOf(column.Decimal(2), a, b))
	s.wantRows(widened, "1.00 2.00 3.00")
	s.wantRows(snapshot, "1 2 3")
}

func TestColumnOfNullsTakesALaterType(t *testing.T) {
	s := newWatchedStore(t)
	nulls := s.segment("a", column.Value{Type: column.String, Null: true})
	s.wantRows(NewSnapshot(s, manifestOf(column.Int, nulls, s.segment("b", whole(3))), 1<<20), "NULL 3")
}

func TestReplacedFileGoesWithItsLastReader(t *testing.T) {
	s := newWatchedStore(t)
	old := NewSnapshot(s, manifestOf(column.Int, s.segment("a", whole(1))), 1<<20)
	var block weak.Pointer[column.Vector]
	s.visit(old, func(v *column.Vector, _ int) { block = weak.Make(v) })
	old.Retain()
	next := s.commit(old, manifestOf(column.Int, s.segment("b", whole(2))))
	s.wantRows(old, "1")
	if s.check(old.Release()); old.Retain() {
		t.Error("a released snapshot took a user")
	}
	if runtime.GC(); s.open.Load() != 0 || next.shelf.cache.bytes != 0 || block.Value() != nil {
		t.Errorf("%d files are open, and %d bytes cached", s.open.Load(), next.shelf.cache.bytes)
	}
	s.wantRows(next, "2")
}

func TestCacheCountsDictionaries(t *testing.T) {
	const files, cellBytes, limit = 20, 10_000, 500_000
	s := newWatchedStore(t)
	var segments []*catalog.Segment
	for file := range files {
		var values []column.Value
		for row := range 10 { // three blocks share each dictionary
			values = append(values, column.Value{Type: column.String, Text: fmt.Sprintf("%*d", cellBytes, row)})
		}
		segments = append(segments, s.segment(fmt.Sprint(file), values...))
	}
	snapshot := NewSnapshot(s, manifestOf(column.String, segments...), limit)
	dicts := map[weak.Pointer[column.Dict]]bool{}
	s.visit(snapshot, func(v *column.Vector, _ int) { dicts[weak.Make(v.Dict)] = true })
	runtime.GC()
	var held int64
	for pointer := range dicts {
		if dict := pointer.Value(); dict != nil {
			held += dict.Bytes()
		}
	}
	if s.check(snapshot.Release()); held > limit || held < limit/2 {
		t.Errorf("dictionaries take %d bytes of a cache of %d", held, limit)
	}
}

func TestRememberedKeysLeaveWithTheirValues(t *testing.T) {
	table, keys := NewSnapshot(nil, manifestOf(column.Int), 10_000).Table("t"), 0
	for key := range 1000 {
		Remember(table, key, func() (*int, int64, error) { return &key, 8, nil })
	}
	for range table.derived.Range {
		keys++
	}
	if keys == 0 || keys > 10_000/residentBytes {
		t.Errorf("%d keys are held", keys)
	}
}

func TestPiecesFollowBlocksOfLongText(t *testing.T) {
	s, long := newWatchedStore(t), strings.Repeat("x", 5<<20)
	texts := []string{"a", long, "b", "c", "d", "e", "f"}
	var values []column.Value
	for _, text := range texts {
		values = append(values, column.Value{Type: column.String, Text: text})
	}
	s.wantRows(NewSnapshot(s, manifestOf(column.String, s.segment("a", values...)), 1<<20), strings.Join(texts, " "))
}

func TestFilesOpenInParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newWatchedStore(t)
		var entries []*catalog.File
		for file := range filesOpenedAtOnce {
			entries = append(entries, s.segment(fmt.Sprint(file), whole(1)).Base)
		}
		s.delay = time.Second
		snapshot, start := NewSnapshot(s, manifestOf(column.Int), 1<<20), time.Now()
		var queries sync.WaitGroup
		for range 3 {
			queries.Go(func() {
				if _, err := snapshot.Table("t").openAll(t.Context(), entries); err != nil {
					t.Error(err)
				}
			})
		}
		queries.Wait()
		if s.check(snapshot.Release()); time.Since(start) != s.delay || s.open.Load() != 0 {
			t.Errorf("opening took %s, and left %d files open", time.Since(start), s.open.Load())
		}
	})
}

func TestConcurrentReadersAcrossCommits(t *testing.T) {
	s := newWatchedStore(t)
	segments := []*catalog.Segment{s.segment("a", whole(1)), s.segment("b", whole(1)), s.segment("c", whole(1))}
	var latest atomic.Pointer[Snapshot]
	latest.Store(NewSnapshot(s, manifestOf(column.Int, segments[:2]...), 4*residentBytes))
	var readers sync.WaitGroup
	var reading atomic.Int64
	for range 4 {
		readers.Go(func() {
			for reading.Add(1) < 2000 {
				if snapshot := latest.Load(); snapshot.Retain() {
					s.wantRows(snapshot, "1 1")
					snapshot.Release()
				}
			}
		})
	}
	for n := 0; reading.Load() < 2000; n++ {
		next := latest.Load().Next(manifestOf(column.Int, segments[n/2%3], segments[(n/2+1)%3]))
		s.check(latest.Swap(next).Release())
	}
	readers.Wait()
	if s.check(latest.Load().Release()); s.open.Load() != 0 {
		t.Errorf("%d files are open", s.open.Load())
	}
}

func TestABlockIsCachedOnceASecondStatementWantsIt(t *testing.T) {
	s := newWatchedStore(t)
	table := NewSnapshot(s, manifestOf(column.Int, s.segment("a", whole(7))), 1<<30).Table("t")
	pieces, err := table.Base(t.Context())
	s.check(err)
	for statement, want := range []int{2, 1, 0} {
		budget, decoded := memory.ForStatement(1<<30, nil), 0
		for range 2 {
			loader, vectors, before := table.NewLoader([]int{0}, 1), make([]*column.Vector, 1), s.reads.Load()
			loader.Budget = budget
			_, err := loader.Load(t.Context(), &pieces[0], vectors)
			if s.check(err); vectors[0].Ints[0] != 7 {
				t.Fatalf("statement %d read %d", statement, vectors[0].Ints[0])
			}
			if s.reads.Load() > before {
				decoded++
			}
		}
		if budget.Close(); decoded != want {
			t.Errorf("two loaders of statement %d decoded a block %d times, want %d", statement, decoded, want)
		}
	}
}
