package render

import (
	"bufio"
	"math"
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
func CSV(s *screen.Screen, r *query.Result, o CSVOptions) error {
	// The columns follow what was asked, so they do not change when a query goes exact.
	approximate := r.Plan.Confidence > 0 || anyCell(r, estimated)
	withStatus := o.Status || Unmet(r) > 0
	field := func(v column.Value) string {
		switch {
		case v.Null:
			return ""
		case v.Type != column.String:
			return v.String()
		}
		return csvText(v.Text, o.Raw, s.Terminal)
	}
	out := bufio.NewWriter(s)
	var fields []string
	line := func(parts func(col int) [4]string) {
		fields = fields[:0]
		for i, c := range r.Columns {
			all, n := parts(i), 1
			if approximate && c.Aggregate {
				if n = 3; withStatus {
					n = 4
				}
			}
			fields = append(fields, all[:n]...)
		}
		out.WriteString(strings.Join(fields, ",") + "\n")
	}
	line(func(col int) (names [4]string) {
		for i, suffix := range [4]string{"", "_low", "_high", "_status"} {
			names[i] = csvText(r.Columns[col].Name+suffix, o.Raw, s.Terminal)
		}
		return names
	})
	for _, row := range r.Rows {
		line(func(col int) [4]string {
			cell := row[col]
			value := cell.Digits
			if value == "" {
				value = field(cell.Value)
			}
			if !estimated(cell) {
				return [4]string{value, value, value, string(query.Exact)}
			}
			return [4]string{value, field(bound(cell, cell.Low, math.Floor)), field(bound(cell, cell.High, math.Ceil)), string(cell.Status)}
		})
	}
	return out.Flush()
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
