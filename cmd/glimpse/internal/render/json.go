package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

type jsonPlan struct {
	Family         []string `json:"family"`
	RowsRead       int64    `json:"rows_read"`
	RowsTotal      int64    `json:"rows_total"`
	GroupsComplete bool     `json:"groups_complete"`
	Source         string   `json:"source"`
	Bucket         int      `json:"bucket"`
	Buckets        int      `json:"buckets"`
	Join           string   `json:"join,omitempty"`
	RelativeError  float64  `json:"relative_error,omitempty"`
	AbsoluteError  float64  `json:"absolute_error,omitempty"`
	Confidence     float64  `json:"confidence,omitempty"`
}

// JSON writes a result as one line. An interim one is marked, as a better one follows.
func JSON(w io.Writer, r *query.Result, interim bool) error {
	fields := make([]column.Field, len(r.Columns))
	for i, c := range r.Columns {
		fields[i] = column.Field{Name: c.Name, Type: c.Type}
	}
	columns, err := marshal(fields)
	if err != nil {
		return err
	}
	p := r.Plan
	notes := make([]string, len(r.Notes))
	for i, note := range r.Notes {
		notes[i] = screen.Redact(note)
	}
	tail, err := marshal(struct {
		Plan    jsonPlan `json:"plan"`
		Notes   []string `json:"notes"`
		Elapsed float64  `json:"elapsed_ms"`
		Interim bool     `json:"interim,omitempty"`
	}{
		jsonPlan{p.Family, p.RowsRead, p.RowsTotal, p.GroupsComplete, p.Source, p.Bucket, p.Buckets, p.Join, p.RelativeError, p.AbsoluteError, p.Confidence},
		notes, Milliseconds(r.Elapsed), interim,
	})
	if err != nil {
		return err
	}
	// Rows are streamed: there may be millions.
	out := bufio.NewWriter(w)
	out.WriteString(`{"columns":` + columns + `,"rows":[`)
	cells := make([]string, len(r.Columns))
	for i, row := range r.Rows {
		for j, cell := range row {
			cells[j] = jsonCell(cell, r.Columns[j].Aggregate)
		}
		if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString("[" + strings.Join(cells, ",") + "]")
	}
	out.WriteString("]," + tail[1:] + "\n")
	return out.Flush()
}

func jsonCell(cell query.Cell, aggregate bool) string {
	value := cell.Digits
	if value == "" {
		value = jsonValue(cell.Value)
	}
	if !aggregate {
		return value
	}
	low, high, status := value, value, query.Exact
	if estimated(cell) {
		low, high, status = jsonValue(bound(cell, cell.Low, math.Floor)), jsonValue(bound(cell, cell.High, math.Ceil)), cell.Status
	}
	return `{"value":` + value + `,"low":` + low + `,"high":` + high + `,"status":"` + string(status) + `"}`
}

func jsonValue(v column.Value) string {
	switch {
	case v.Null:
		return "null"
	case v.Type == column.Bool || v.Type.Numeric() && finite(v.Number()):
		return v.String()
	case v.Type == column.String:
		text, _ := marshal(v.Text) // no string fails
		return text
	}
	return `"` + v.String() + `"` // a date, a timestamp, nan or inf
}

// JSONLine writes a value as one line.
func JSONLine[T any](w io.Writer, value T) error {
	line, err := marshal(value)
	if err == nil {
		_, err = fmt.Fprintln(w, line)
	}
	return err
}

// marshal also escapes the unsafe characters that JSON allows in a string.
func marshal[T any](value T) (string, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	text := strings.TrimSuffix(b.String(), "\n")
	if !strings.ContainsFunc(text, screen.Unsafe) {
		return text, nil
	}
	b.Reset()
	for _, r := range text {
		if screen.Unsafe(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String(), nil
}
