package catalog

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
)

var fields = []column.Field{{Name: "n", Type: column.Int}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want %q", err, part)
		}
	}
}

// fixture is a store in a folder.
type fixture struct {
	*testing.T
	store blobs.Store
}

func newFixture(t *testing.T) fixture {
	store, err := blobs.Open(t.Context(), filepath.Join(t.TempDir(), "store"))
	must(t, err)
	return fixture{t, blobs.Unsynced(store)}
}

func (f fixture) path(name string) string { return filepath.Join(f.store.String(), name) }

func (f fixture) write(name string, data []byte) {
	must(f.T, os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	must(f.T, os.WriteFile(f.path(name), data, 0o666))
}

func (f fixture) names(prefix string) (names []string) {
	infos, err := f.store.List(f.Context(), prefix)
	must(f.T, err)
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return names
}

// age makes the objects under a prefix a day old.
func (f fixture) age(prefix string) {
	then := time.Now().Add(-24 * time.Hour)
	for _, name := range f.names(prefix) {
		must(f.T, os.Chtimes(f.path(name), then, then))
	}
}

func (f fixture) build(name string) {
	f.Helper()
	must(f.T, build(f.Context(), f.store, name))
}

func (f fixture) collect(o CollectOptions) Collected {
	f.Helper()
	done, err := Collect(f.Context(), f.store, o)
	must(f.T, err)
	return done
}

// tables verifies the newest manifest, and returns its tables' names.
func (f fixture) tables() string {
	f.Helper()
	m, err := Load(f.Context(), f.store)
	must(f.T, err)
	_, err = Verify(f.Context(), f.store, m)
	must(f.T, err)
	var names []string
	for _, table := range m.Tables {
		names = append(names, table.Name)
	}
	return strings.Join(names, " ")
}

// start begins a build and writes its file.
func (f fixture) start(name string) (*Lease, *Table) {
	lease, err := Begin(f.Context(), f.store)
	must(f.T, err)
	f.Cleanup(lease.stopBeating)
	table, err := writeTable(f.Context(), lease, name)
	must(f.T, err)
	return lease, table
}

func writeTable(ctx context.Context, lease *Lease, name string) (*Table, error) {
	base := &File{Name: lease.FileName("base"), Rows: 3}
	return &Table{Name: name, Columns: fields, Segments: []*Segment{{ID: "s", Rows: 3, Base: base}}},
		lease.store.Put(ctx, base.Name, func(out io.Writer) error {
			w := colfile.NewWriter(out, fields, colfile.Options{})
			err := errors.Join(w.Append([]*column.Vector{{Type: column.Int, Ints: []int64{1, 2, 3}}}), w.Close())
			base.Bytes = w.Bytes()
			return err
		})
}

func commitTable(ctx context.Context, store blobs.Store, table *Table) error {
	_, err := Commit(ctx, store, func(m *Manifest) error {
		m.Put(table)
		return nil
	})
	return err
}

func build(ctx context.Context, store blobs.Store, name string) error {
	lease, err := Begin(ctx, store)
	if err != nil {
		return err
	}
	defer lease.Close(ctx)
	table, err := writeTable(ctx, lease, name)
	if err != nil {
		return err
	}
	return commitTable(ctx, store, table)
}

// hooked passes every operation to around, which decides whether to do it.
type hooked struct {
	blobs.Store
	around func(op, name string, do func() error) error
}

func (h hooked) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	return h.around("put", name, func() error { return h.Store.Put(ctx, name, write) })
}

func (h hooked) Delete(ctx context.Context, name string) error {
	return h.around("delete", name, func() error { return h.Store.Delete(ctx, name) })
}

func (h hooked) Open(ctx context.Context, name string) (object blobs.Object, err error) {
	err = h.around("open", name, func() error { object, err = h.Store.Open(ctx, name); return err })
	return object, err
}

func (h hooked) Stat(ctx context.Context, name string) (info blobs.Info, err error) {
	err = h.around("stat", name, func() error { info, err = h.Store.Stat(ctx, name); return err })
	return info, err
}

func (h hooked) List(ctx context.Context, prefix string) (infos []blobs.Info, err error) {
	if err := h.around("list", prefix, func() error { infos, err = h.Store.List(ctx, prefix); return err }); err != nil {
		return nil, err
	}
	return infos, nil
}

// interrupted returns the store, with meanwhile run before the first such operation.
func (f fixture) interrupted(op, prefix string, meanwhile func()) blobs.Store {
	done := false
	return hooked{f.store, func(thisOp, name string, do func() error) error {
		if !done && thisOp == op && strings.HasPrefix(name, prefix) {
			done = true
			meanwhile()
		}
		return do()
	}}
}

// eachStep repeats a scenario on fresh stores, with its first operation given
// to at, then its second, and so on. A sticky fault takes the later ones too.
func eachStep(t *testing.T, sticky bool, at func(f fixture, do func() error) error, scenario func(f fixture, store blobs.Store)) {
	for step, reached := 1, true; reached; step++ {
		f, calls := newFixture(t), 0
		scenario(f, hooked{f.store, func(_, _ string, do func() error) error {
			if calls++; calls == step || sticky && calls > step {
				return at(f, do)
			}
			return do()
		}})
		reached = calls >= step
	}
}
