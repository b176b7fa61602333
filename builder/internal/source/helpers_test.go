package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

func expand(ctx context.Context, patterns []string) ([]File, error) {
	listing, err := List(ctx, patterns)
	return listing.Files, err
}

type types = map[string]column.Type

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %.400v, want one with %q", err, part)
		}
	}
}

func write(t testing.TB, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func open(t testing.TB, o Options, patterns ...string) (*Input, error) {
	listing, err := List(t.Context(), patterns)
	if err != nil {
		return nil, err
	}
	in, err := Open(t.Context(), listing.Files, o)
	if err == nil {
		t.Cleanup(func() { must(t, in.Close()) })
	}
	return in, err
}

// table is what an Input gave.
type table struct {
	fields   []column.Field
	columns  []column.Vector
	notes    []string
	rejected int
	widened  bool
}

func read(t testing.TB, o Options, patterns ...string) (*table, error) {
	in, err := open(t, o, patterns...)
	if err != nil {
		return nil, err
	}
	return drain(t, in)
}

func drain(t testing.TB, in *Input) (*table, error) {
	for widened := false; ; widened = true {
		got := &table{fields: in.Fields(), widened: widened}
		for _, field := range got.fields {
			got.columns = append(got.columns, column.Vector{Type: field.Type})
		}
		var rows []int32
		err := in.Read(t.Context(), func(vectors []*column.Vector) error {
			for len(rows) < vectors[0].Len() {
				rows = append(rows, int32(len(rows)))
			}
			for i, v := range vectors {
				if v.Type != got.fields[i].Type || v.Len() != vectors[0].Len() {
					t.Fatalf("%v came as %d rows of %s in a batch of %d", got.fields[i], v.Len(), v.Type, vectors[0].Len())
				}
				got.columns[i].AppendRows(v, rows[:v.Len()])
			}
			return nil
		})
		if widened || !errors.Is(err, ErrWidened) {
			got.notes, got.rejected = in.Notes(), in.Rejected()
			return got, err
		}
	}
}

func (t *table) rows() int { return t.columns[0].Len() }

func (t *table) schema() string {
	var fields []string
	for _, field := range t.fields {
		fields = append(fields, fmt.Sprintf("%s:%s", field.Name, field.Type))
	}
	return strings.Join(fields, "|")
}

// row spells NULL as ∅, to tell it from the text NULL.
func (t *table) row(row int) string {
	values := make([]string, len(t.columns))
	for i := range t.columns {
		if values[i] = "∅"; !t.columns[i].IsNull(row) {
			values[i] = t.columns[i].Value(row).String()
		}
	}
	return strings.Join(values, "|")
}

func (t *table) String() string {
	lines := []string{t.schema()}
	for row := range t.rows() {
		lines = append(lines, t.row(row))
	}
	return strings.Join(lines, " / ")
}

func (t *table) hasNote(part string) bool {
	return slices.ContainsFunc(t.notes, func(note string) bool { return strings.Contains(note, part) })
}

// example is a file and what reading it gives.
type example struct {
	name    string
	file    string // t.csv unless set
	content string
	options Options
	want    string // as table.String has it
	note    string // part of a note; there must be none if it is empty
	fails   string // part of the error, which must also name the file
}

func check(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			e.checkFiles(t, write(t, t.TempDir(), cmp.Or(e.file, "t.csv"), e.content))
		})
	}
}

func (e example) checkFiles(t *testing.T, paths ...string) {
	t.Helper()
	got, err := read(t, e.options, paths...)
	if e.fails != "" {
		wantError(t, err, e.fails, paths[len(paths)-1])
		return
	}
	must(t, err)
	if got.String() != e.want {
		t.Errorf("\n got %s\nwant %s", got, e.want)
	}
	if e.note == "" && len(got.notes) > 0 || e.note != "" && !got.hasNote(e.note) {
		t.Errorf("got the notes %q, want %q", got.notes, e.note)
	}
}
