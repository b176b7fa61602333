package render

import (
	"bufio"
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

// CSVOptions choose between forms of CSV.
type CSVOptions struct {
	// Raw leaves text that a spreadsheet would run as a formula as it is.
	Raw bool
	// Status adds status columns to an approximate result even if no cell is unmet.
	Status bool
}

// CSV writes a result with a header. NULL is an empty field and empty text is "",
// a difference that encoding/csv cannot write.
func CSV(s *screen.Screen, r *query.Result, o CSVOptions) error { return NewCSVWriter(s, o).End(r) }

// The number of fields that an aggregate takes in each form of CSV.
const (
	valueOnly  = 1
	withEnds   = 3
	withStatus = 4
)

// CSVWriter is a Writer of CSV.
type CSVWriter struct {
	CSVOptions
	terminal bool
	out      *bufio.Writer
	// form is 0 while any later row could add status columns by an unmet cell. Until then, held has the text in both forms.
	form int
	held map[int]*bytes.Buffer
	line []byte
}

// NewCSVWriter returns a writer of one result.
func NewCSVWriter(s *screen.Screen, o CSVOptions) *CSVWriter {
	return &CSVWriter{CSVOptions: o, terminal: s.Terminal, out: bufio.NewWriterSize(s, bufferBytes)}
}

// Rows adds a batch.
func (w *CSVWriter) Rows(batch *query.Result) error {
	if w.form == 0 && w.held == nil {
		w.begin(batch)
	}
	if w.form == 0 && Unmet(batch) > 0 {
		w.settle(withStatus)
	}
	for _, row := range batch.Rows {
		if err := w.write(batch.Columns, func(col int) [withStatus]string { return w.fields(row[col]) }); err != nil {
			return err
		}
	}
	return nil
}

// End adds the last rows.
func (w *CSVWriter) End(last *query.Result) error {
	if err := w.Rows(last); err != nil {
		return err
	}
	if w.form == 0 {
		w.settle(withEnds)
	}
	return w.out.Flush()
}

func (w *CSVWriter) begin(first *query.Result) {
	// The columns follow what was asked, so they do not change when a query goes exact.
	approximate := first.Plan.Confidence > 0 || anyCell(first, estimated)
	switch {
	case !approximate || !slices.ContainsFunc(first.Columns, func(c query.Column) bool { return c.Aggregate }):
		w.form = valueOnly
	case w.Status:
		w.form = withStatus
	default:
		w.held = map[int]*bytes.Buffer{withEnds: {}, withStatus: {}}
	}
	_ = w.write(first.Columns, func(col int) (names [withStatus]string) { // out keeps its error
		for i, suffix := range [...]string{"", "_low", "_high", "_status"} {
			names[i] = csvText(first.Columns[col].Name+suffix, w.Raw, w.terminal)
		}
		return names
	})
}

func (w *CSVWriter) settle(form int) {
	w.out.Write(w.held[form].Bytes())
	w.form, w.held = form, nil
}

func (w *CSVWriter) write(columns []query.Column, fields func(col int) [withStatus]string) error {
	spell := func(form int) []byte {
		w.line = w.line[:0]
		for col, c := range columns {
			for i, field := range fields(col) {
				if i == 0 || c.Aggregate && i < form {
					w.line = append(append(w.line, field...), ',')
				}
			}
		}
		w.line = append(bytes.TrimSuffix(w.line, []byte{','}), '\n')
		return w.line
	}
	if w.form != 0 {
		_, err := w.out.Write(spell(w.form))
		return err
	}
	for form, text := range w.held {
		text.Write(spell(form))
	}
	return nil
}

func (w *CSVWriter) fields(cell query.Cell) [withStatus]string {
	value := cell.Digits
	if value == "" {
		value = w.field(cell.Value)
	}
	if !estimated(cell) {
		return [...]string{value, value, value, string(query.Exact)}
	}
	low, high := Ends(cell)
	return [...]string{value, w.field(low), w.field(high), string(cell.Status)}
}

func (w *CSVWriter) field(v column.Value) string {
	switch {
	case v.Null:
		return ""
	case v.Type != column.String:
		return v.String()
	}
	return csvText(v.Text, w.Raw, w.terminal)
}

// GridCSV writes a grid's texts as CSV, in which an empty one is NULL.
func GridCSV(s *screen.Screen, grid screen.Grid, o CSVOptions) error {
	r := &query.Result{Rows: make([][]query.Cell, len(grid[0].Cells))}
	for _, c := range grid {
		r.Columns = append(r.Columns, query.Column{Name: c.Title, Type: column.String})
		for row, text := range c.Cells {
			r.Rows[row] = append(r.Rows[row], query.Cell{Value: column.Value{Type: column.String, Text: text, Null: text == ""}})
		}
	}
	return CSV(s, r, o)
}

func csvText(text string, raw, terminal bool) string {
	if !raw && isFormula(text) {
		text = "'" + text
	}
	if terminal {
		text = screen.Clean(text)
	}
	// Some spreadsheets split at semicolons and tabs, which could start a formula mid-field.
	if text == "" || strings.ContainsAny(text, ",\"\r\n;\t") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

func isFormula(text string) bool {
	start := strings.TrimLeftFunc(text, unicode.IsSpace)
	if len(start) < 2 || !strings.ContainsRune("=+-@", rune(start[0])) {
		return false
	}
	_, err := strconv.ParseFloat(start, 64)
	return err != nil || strings.Trim(start, "+-.0123456789eE") != ""
}
