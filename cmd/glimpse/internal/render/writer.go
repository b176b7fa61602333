package render

import (
	"bufio"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

// Writer writes one result whose rows come in batches.
type Writer interface {
	Rows(batch *query.Result) error
	// End takes the result itself, which may have rows too.
	End(last *query.Result) error
}

const (
	// A writer holds this much back, so a statement that fails early prints nothing.
	bufferBytes = 64 << 10
	// A table is laid out in pages of this many cells, or this much text.
	pageCells, pageText = 50_000, 4 << 20
)

// TableWriter is a Writer of a table for people. Columns may widen after the first page.
type TableWriter struct {
	screen *screen.Screen
	out    *bufio.Writer
	pages  screen.Pages
	page   query.Result
	text   int

	rows, unmet int64
	estimates   bool
}

// NewTableWriter returns a writer of one result.
func NewTableWriter(s *screen.Screen) *TableWriter {
	return &TableWriter{screen: s, out: bufio.NewWriterSize(s, bufferBytes)}
}

// Rows adds a batch.
func (w *TableWriter) Rows(batch *query.Result) error {
	w.page.Columns = batch.Columns
	w.rows, w.unmet, w.estimates = w.rows+int64(len(batch.Rows)), w.unmet+Unmet(batch), w.estimates || anyCell(batch, estimated)
	for _, row := range batch.Rows {
		if len(w.page.Rows)*len(row) >= pageCells || w.text >= pageText {
			if err := w.writePage(); err != nil {
				return err
			}
		}
		w.page.Rows = append(w.page.Rows, row)
		for i := range row {
			w.text += len(row[i].Value.Text)
		}
	}
	return nil
}

func (w *TableWriter) writePage() error {
	if err := w.screen.Print(); err != nil { // erases any estimate
		return err
	}
	for line := range w.pages.Lines(w.screen, Grid(&w.page, len(w.page.Rows))) {
		if _, err := w.out.WriteString(line + "\n"); err != nil {
			return err
		}
	}
	w.page.Rows, w.text = nil, 0
	return nil
}

// End adds the last rows, and a footer that says what was read.
func (w *TableWriter) End(last *query.Result) error {
	if len(last.Explanation) > 0 {
		return w.screen.Print(Table(w.screen, last)...)
	}
	if err := w.Rows(last); err != nil {
		return err
	}
	if err := w.writePage(); err != nil {
		return err
	}
	for _, line := range footer(w.screen, append([]string{Count(w.rows, "row", "rows")}, accountOf(last, w.estimates, w.unmet)...)) {
		w.out.WriteString(line + "\n")
	}
	return w.out.Flush()
}
