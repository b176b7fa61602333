package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/glimpse/glimpse/blobs/column"
)

const smallMemory = 32 << 20

// longCell is 20 kB, and tells its number.
func longCell(i int) string { return strings.Repeat(fmt.Sprintf("%09d ", i), 2000) }

func TestBatchesAreBoundedByBytes(t *testing.T) {
	const rows = 600
	type plainRow struct {
		ID int64
		S  string `parquet:",plain,optional,snappy"`
	}
	type dictionaryRow struct {
		ID int64
		S  string `parquet:",dict"`
	}
	type listRow struct {
		ID int64
		S  []string `parquet:",list,dict"`
	}
	plain, repeated, lists, text := make([]plainRow, rows), make([]dictionaryRow, rows), make([]listRow, rows), []string{"id,s"}
	for i := range rows {
		cell := longCell(i % 3)
		plain[i], repeated[i], lists[i] = plainRow{int64(i), cell}, dictionaryRow{int64(i), cell}, listRow{int64(i), []string{cell}}
		text = append(text, fmt.Sprint(i, ",", cell))
	}
	for name, content := range map[string]string{
		"text": strings.Join(text, "\n"), "one page": parquetOf(t, plain, parquet.PageBufferSize(1<<26)), "small pages": parquetOf(t, plain),
		"a dictionary": parquetOf(t, repeated), "lists": parquetOf(t, lists),
	} {
		in, err := open(t, Options{MemoryBytes: smallMemory}, write(t, t.TempDir(), "t", content))
		must(t, err)
		next := 0
		must(t, in.Read(t.Context(), func(batch []*column.Vector) error {
			if bytes := batch[0].Len() * len(longCell(0)); bytes > smallMemory/16 {
				t.Errorf("%s: a batch has %d bytes of text", name, bytes)
			}
			for row, id := range batch[0].Ints {
				if int(id) != next || strings.Trim(batch[1].Value(row).Text, `["]`) != longCell(next%3) {
					t.Fatalf("%s: row %d is wrong", name, next)
				}
				next++
			}
			return nil
		}))
		if next != rows || in.Rows()[0] != rows {
			t.Errorf("%s: got %d rows", name, next)
		}
	}
}

func TestBatchesOfSparseKeysAreBoundedByCells(t *testing.T) {
	var lines strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&lines, "{\"k%d\":%d}\n", i, i)
	}
	in, err := open(t, Options{MemoryBytes: smallMemory}, write(t, t.TempDir(), "t.jsonl", lines.String()))
	must(t, err)
	must(t, in.Read(t.Context(), func(batch []*column.Vector) error {
		if cells := len(batch) * batch[0].Len(); len(batch) != 1000 || cells > smallMemory/512 {
			t.Fatalf("a batch has %d cells in %d columns", cells, len(batch))
		}
		return nil
	}))
}

func TestWhatMemoryCannotHoldIsRefusedByName(t *testing.T) {
	var windowed strings.Builder
	w, err := zstd.NewWriter(&windowed, zstd.WithWindowSize(64<<20), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	must(t, err)
	_, err = io.WriteString(w, "a\n1\n")
	must(t, errors.Join(err, w.Flush(), w.Close()))
	small := Options{MemoryBytes: smallMemory}
	check(t, []example{
		{name: "a row", content: gzipped(t, "a,b\n"+strings.Repeat("x,1\n", 30)) + strings.Repeat(gzipped(t, strings.Repeat("x", 1<<20)), 40), options: small, fails: "limit of 17 MiB; look for a quote that is never closed, or raise --memory"},
		{name: "a window", content: windowed.String(), options: small, fails: "raise --memory"},
	})
	in, err := open(t, small, write(t, t.TempDir(), "t", oneColumn(t, longCell(0))))
	must(t, err)
	in.pageBytes = 10_000
	_, err = drain(t, in)
	wantError(t, err, `column "V"`, "raise --memory")
}

func TestCancellingStopsReading(t *testing.T) {
	// One read of this file unpacks to 200 MB.
	path := write(t, t.TempDir(), "t.csv", gzipped(t, "a\n")+strings.Repeat(gzipped(t, strings.Repeat("x\n", 1<<19)), 200))
	in, err := open(t, Options{}, path)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	batches := 0
	if err := in.Read(ctx, func([]*column.Vector) error { batches++; cancel(); return nil }); !errors.Is(err, context.Canceled) || batches != 1 {
		t.Errorf("got %v after %d batches", err, batches)
	}
	if _, err := List(ctx, []string{t.TempDir()}); !errors.Is(err, context.Canceled) {
		t.Errorf("listing gave %v", err)
	}
	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	content, err := in.parts[0].open(ctx)
	must(t, err)
	defer content.Close()
	text, err := in.openText(content)
	must(t, err)
	cancel()
	if n, err := io.Copy(io.Discard, text); !errors.Is(err, context.Canceled) || n > 0 {
		t.Errorf("%d more bytes were unpacked, then %v", n, err)
	}
}
