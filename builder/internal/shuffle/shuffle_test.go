package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stored returns a set of so many rows, each made by row.
func stored(t *testing.T, rows int, row func(int) []column.Value) *rowset.Set {
	var fields []column.Field
	for col, value := range row(0) {
		fields = append(fields, column.Field{Name: fmt.Sprint("c", col), Type: value.Type})
	}
	columns := rowset.Vectors(fields)
	for i := range rows {
		for col, value := range row(i) {
			columns[col].Append(value)
		}
	}
	store, err := blobs.Open(t.Context(), t.TempDir())
	must(t, err)
	must(t, blobs.Unsynced(store).Put(t.Context(), "rows", func(out io.Writer) error {
		w := colfile.NewWriter(out, fields, colfile.Options{BlockRows: 500})
		return errors.Join(w.Append(columns), w.Close())
	}))
	set, err := rowset.Open(t.Context(), store, fields, "rows")
	must(t, err)
	t.Cleanup(set.Close)
	return set
}

func shuffled(rows int) (positions []int64) {
	for _, row := range rand.New(rand.NewPCG(1, 2)).Perm(rows) {
		positions = append(positions, int64(row))
	}
	return positions
}

// check shuffles the rows, and returns the most text that one batch had.
func check(t *testing.T, set *rowset.Set, row func(int) []column.Value, positions []int64, memory int64) (mostText int64) {
	out, dir := NewOutput(set, positions), t.TempDir()
	s, err := Route(t.Context(), set, []*Output{out}, Options{MemoryBytes: memory, Workers: 3, TempDir: dir, Progress: func(int) {}})
	must(t, err)
	must(t, s.Drain(t.Context(), out, func(columns []*column.Vector) error {
		for i := range columns[0].Len() {
			for col, want := range row(int(positions[i])) {
				if got := columns[col].Value(i); got.Compare(want) != 0 {
					return fmt.Errorf("row %d has %.40v, want %.40v", positions[i], got, want)
				}
			}
		}
		if positions = positions[columns[0].Len():]; columns[0].Dict != s.format.slots[0].shared {
			mostText = max(mostText, columns[0].Dict.Bytes())
		}
		return nil
	}))
	s.Close()
	if left, _ := os.ReadDir(dir); len(positions) > 0 || len(left) > 0 {
		t.Errorf("%d rows are missing, and %d files left", len(positions), len(left))
	}
	return mostText
}

func everyType(row int) []column.Value {
	n := int64(row)
	return []column.Value{
		{Type: column.String, Text: fmt.Sprint(row % 50), Null: row%9 == 0},
		{Type: column.Bool, Int: n % 2},
		{Type: column.Int, Int: 1<<40 - n*n, Null: row%5 == 0},
		{Type: column.Float, Float: float64(n) / 7},
		{Type: column.Decimal(2), Int: 57 + n%256}, // 0.57 × 100 rounds down
		{Type: column.Decimal(4), Int: -1<<62 + n},
	}
}

func TestWorkersKeepEveryValueAndTheOrder(t *testing.T) {
	set := stored(t, 5000, everyType)
	for _, memory := range []int64{1, 100 << 10, 1 << 30} {
		check(t, set, everyType, shuffled(5000)[:4000], memory)
	}
}

func TestLongRowsThatLandTogetherComeAFewAtATime(t *testing.T) {
	const rows, longRows, longBytes = 3000, 150, 100_000
	row := func(row int) []column.Value {
		if row < rows-longRows {
			return []column.Value{{Type: column.String, Text: "short"}}
		}
		return []column.Value{{Type: column.String, Text: strings.Repeat(fmt.Sprint(row, " "), longBytes/5)}}
	}
	set := stored(t, rows, row)
	for _, memory := range []int64{1 << 20, 64 << 20} {
		if text := check(t, set, row, shuffled(rows), memory); text > 5<<20 {
			t.Errorf("with %d bytes of memory, one batch has %d of text", memory, text)
		}
	}
}

func TestCancellingStopsAtTheNextBatch(t *testing.T) {
	set := stored(t, 5000, everyType)
	ctx, cancel := context.WithCancel(t.Context())
	out, batches := NewOutput(set, shuffled(5000)), 0
	s, err := Route(ctx, set, []*Output{out}, Options{MemoryBytes: 1 << 30, Workers: 1, Progress: func(int) {}})
	must(t, err)
	defer s.Close()
	err = s.Drain(ctx, out, func([]*column.Vector) error {
		batches++
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || batches != 1 {
		t.Errorf("%v after %d batches", err, batches)
	}
	if err := NewOutput(set, shuffled(5000)).index(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("indexing gave %v", err)
	}
}
