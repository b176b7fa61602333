package render

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

var writers = map[string]func(*screen.Screen) Writer{
	"json":  func(s *screen.Screen) Writer { return NewJSONWriter(s) },
	"csv":   func(s *screen.Screen) Writer { return NewCSVWriter(s, CSVOptions{}) },
	"table": func(s *screen.Screen) Writer { return NewTableWriter(s) },
}

// prices has exact decimals, and a last cell of some status.
func prices(rows int, last query.Status) *query.Result {
	r := &query.Result{Columns: []query.Column{{Name: "k", Type: column.Int}, {Name: "total", Type: column.Float, Aggregate: true}}, Plan: query.Plan{Confidence: 0.95}}
	for i := range rows {
		r.Rows = append(r.Rows, []query.Cell{
			{Value: column.Value{Type: column.Int, Int: int64(i)}, Status: query.Exact},
			{Value: column.Value{Type: column.Float, Float: 90071992547409.9}, Digits: "90071992547409.90", Status: query.Exact},
		})
	}
	r.Rows[rows-1][1] = query.Cell{Value: column.Value{Type: column.Float, Float: 2}, Low: 1, High: 3, Status: last}
	return r
}

func inBatches(w Writer, r *query.Result, size int) error {
	for rows := range slices.Chunk(r.Rows, size) {
		if err := w.Rows(&query.Result{Columns: r.Columns, Rows: rows, Plan: r.Plan}); err != nil {
			return err
		}
	}
	return w.End(&query.Result{Columns: r.Columns, Plan: r.Plan})
}

func TestBatchesPrintAsTheWholeResultDoes(t *testing.T) {
	starts := map[string]string{
		"json met": `"rows":[[0,{"value":90071992547409.90,`, "json unmet": `"status":"unmet"}]],"plan"`,
		"csv met": "k,total,total_low,total_high\n0,90071992547409.90,", "csv unmet": "total_status\n0,",
		"table met": " 90,071,992,547,409.90\n", "table unmet": "7 rows · 95% confidence · 1 cell unmet",
	}
	for name, writer := range writers {
		for _, last := range []query.Status{query.Met, query.Unmet} {
			var whole, batched strings.Builder
			r := prices(7, last)
			err := errors.Join(writer(screen.Plain(&whole, 0)).End(r), inBatches(writer(screen.Plain(&batched, 0)), r, 2))
			if err != nil || whole.String() != batched.String() || !strings.Contains(whole.String(), starts[name+" "+string(last)]) {
				t.Errorf("%s: %v\nwhole:\n%s\nin batches:\n%s", name, err, &whole, &batched)
			}
		}
	}
}

func TestALongTableHasOneTitleAndEveryRow(t *testing.T) {
	var text strings.Builder
	if err := inBatches(NewTableWriter(screen.Plain(&text, 0)), prices(pageCells+1, query.Met), 999); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(text.String(), "\n"); lines != pageCells+4 || strings.Count(text.String(), "total") != 1 {
		t.Errorf("got %d lines", lines)
	}
}

func TestWritingStopsWhileTheReaderWaits(t *testing.T) {
	for name, writer := range writers {
		reader, pipe := io.Pipe()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, _ = io.ReadFull(reader, make([]byte, 10))
			cancel()
		}()
		s := screen.Plain(pipe, 0)
		s.Until(ctx)
		if err := writer(s).End(prices(5000, query.Met)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
		reader.Close()
	}
}
