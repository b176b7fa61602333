package builder

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// memoryStore spares thousands of builds their fsyncs, and lets a test step in
// before any operation.
type memoryStore struct {
	mu      sync.Mutex
	objects map[string][]byte
	before  func(op, name string) error
}

func newStore() *memoryStore { return &memoryStore{objects: map[string][]byte{}} }

func (s *memoryStore) clone() *memoryStore { return &memoryStore{objects: maps.Clone(s.objects)} }

func (s *memoryStore) String() string { return "the test store" }

func (s *memoryStore) enter(op, name string) error {
	if s.before == nil {
		return nil
	}
	return s.before(op, name)
}

func (s *memoryStore) get(op, name string) ([]byte, error) {
	if err := s.enter(op, name); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if data, ok := s.objects[name]; ok {
		return data, nil
	}
	return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

func (s *memoryStore) Open(_ context.Context, name string) (blobs.Object, error) {
	data, err := s.get("open", name)
	return memoryObject{s, name, data}, err
}

func (s *memoryStore) Stat(_ context.Context, name string) (blobs.Info, error) {
	data, err := s.get("stat", name)
	return blobs.Info{Name: name, Size: int64(len(data))}, err
}

func (s *memoryStore) Put(_ context.Context, name string, write func(io.Writer) error) error {
	var data bytes.Buffer
	if err := write(&interruptible{to: &data, enter: func() error { return s.enter("write", name) }}); err != nil {
		return err
	}
	if err := s.enter("put", name); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.objects[name]; taken {
		return fs.ErrExist
	}
	s.objects[name] = data.Bytes()
	return nil
}

// interruptible may fail once it has taken some bytes, as a disk that fills up does.
type interruptible struct {
	to     io.Writer
	enter  func() error
	writes int
}

func (w *interruptible) Write(p []byte) (int, error) {
	if w.writes++; w.writes == 2 {
		if err := w.enter(); err != nil {
			return 0, err
		}
	}
	return w.to.Write(p)
}

func (s *memoryStore) List(_ context.Context, prefix string) (infos []blobs.Info, _ error) {
	if err := s.enter("list", prefix); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.objects)) {
		if strings.HasPrefix(name, prefix) {
			infos = append(infos, blobs.Info{Name: name, Size: int64(len(s.objects[name]))})
		}
	}
	return infos, nil
}

func (s *memoryStore) Delete(_ context.Context, name string) error {
	if err := s.enter("delete", name); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, name)
	return nil
}

type memoryObject struct {
	store *memoryStore
	name  string
	data  []byte
}

func (o memoryObject) Size() int64  { return int64(len(o.data)) }
func (o memoryObject) Close() error { return nil }

func (o memoryObject) ReadAt(_ context.Context, p []byte, offset int64) error {
	if err := o.store.enter("read", o.name); err != nil || len(p) == 0 {
		return err
	}
	_, err := bytes.NewReader(o.data).ReadAt(p, offset)
	return err
}

// row maps column names to values. A missing one is NULL.
type row map[string]column.Value

func integer(n int64) column.Value { return column.Value{Type: column.Int, Int: n} }
func float(x float64) column.Value { return column.Value{Type: column.Float, Float: x} }
func text(s string) column.Value   { return column.Value{Type: column.String, Text: s} }

func (r row) as(field column.Field) column.Value {
	value, ok := r[field.Name]
	switch {
	case !ok:
		return column.Value{Type: field.Type, Null: true}
	case field.Type == column.Float:
		return float(value.Number())
	}
	return value
}

// events returns skewed rows with every type, NULLs, ties and extreme values.
func events(firstID, n int) []row {
	r := rand.New(rand.NewPCG(uint64(firstID), 7))
	rows := make([]row, n)
	for i := range rows {
		rows[i] = row{
			"id":      integer(int64(firstID + i)),
			"country": text(fmt.Sprint("c", int(math.Pow(20, r.Float64())))),
			"cached":  {Type: column.Bool, Int: r.Int64N(2)},
			"day":     {Type: column.Date, Int: 20_000 + r.Int64N(4)},
			"ts":      {Type: column.Timestamp, Int: 1e6 * (1_700_000_000 + r.Int64N(200_000))},
			"latency": float(math.Round(math.Exp(3*r.NormFloat64())*1000)/1000 + 0.0001),
			"delta":   integer(int64(math.Tan(math.Pi * (r.Float64() - 0.5)))),
			"huge":    integer(math.MaxInt64 - r.Int64N(1<<40)),
			"odd":     float([]float64{0, math.Copysign(0, -1), 1.5, math.NaN(), math.Inf(1)}[r.IntN(5)]),
		}
		for _, name := range []string{"country", "cached", "day", "latency", "odd"} {
			if i > 0 && r.IntN(15) == 0 {
				delete(rows[i], name)
			}
		}
	}
	return rows
}

func writeFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// asCSV takes its columns from the first row.
func asCSV(rows []row) string {
	var out strings.Builder
	names, w := slices.Sorted(maps.Keys(rows[0])), csv.NewWriter(&out)
	w.Write(names)
	for _, r := range rows {
		record := make([]string, len(names))
		for i, name := range names {
			if value, ok := r[name]; ok {
				record[i] = value.String()
			}
		}
		w.Write(record)
	}
	w.Flush()
	return out.String()
}

func sourceOf(t *testing.T, rows []row) []string { return []string{writeFile(t, asCSV(rows))} }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func build(t *testing.T, store blobs.Store, o Options) *Summary {
	t.Helper()
	o.Table = "t"
	return must(Build(t.Context(), store, o))(t)
}

func compact(t *testing.T, store blobs.Store) *Summary {
	t.Helper()
	return must(Compact(t.Context(), store, Options{Table: "t"}))(t)
}

func load(t *testing.T, store blobs.Store) *catalog.Table {
	t.Helper()
	return must(catalog.Load(t.Context(), store))(t).Table("t")
}

// refuse expects a build to fail with these words, and to leave the store as it was.
func refuse(t *testing.T, store *memoryStore, o Options, words ...string) error {
	t.Helper()
	o.Table = "t"
	before := store.clone()
	_, err := Build(t.Context(), store, o)
	wantError(t, err, words...)
	if !maps.EqualFunc(before.objects, store.objects, bytes.Equal) {
		t.Errorf("a build that failed with %q changed the store", err)
	}
	return err
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q lacks %q", err, word)
		}
	}
}

func wantNote(t *testing.T, s *Summary, words string) {
	t.Helper()
	if !strings.Contains(strings.Join(s.Notes, "\n"), words) {
		t.Errorf("notes %q lack %q", s.Notes, words)
	}
}
