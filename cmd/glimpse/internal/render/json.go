package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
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
	j := NewJSONWriter(w)
	j.interim = interim
	return j.End(r)
}

// JSONWriter is a Writer of one line of JSON.
type JSONWriter struct {
	out                     *bufio.Writer
	begun, hasRows, interim bool
	line                    []byte
}

// NewJSONWriter returns a writer of one result.
func NewJSONWriter(w io.Writer) *JSONWriter {
	return &JSONWriter{out: bufio.NewWriterSize(w, bufferBytes)}
}

// Rows adds a batch.
func (j *JSONWriter) Rows(batch *query.Result) error {
	if !j.begun {
		fields := make([]column.Field, len(batch.Columns))
		for i, c := range batch.Columns {
			fields[i] = column.Field{Name: c.Name, Type: c.Type}
		}
		columns, err := marshal(fields)
		if err != nil {
			return err
		}
		j.begun = true
		j.out.WriteString(`{"columns":` + columns + `,"rows":[`)
	}
	for _, row := range batch.Rows {
		line := j.line[:0]
		if j.hasRows {
			line = append(line, ',')
		}
		line = append(line, '[')
		for col, cell := range row {
			if col > 0 {
				line = append(line, ',')
			}
			line = append(line, jsonCell(cell, batch.Columns[col].Aggregate)...)
		}
		j.line, j.hasRows = append(line, ']'), true
		if _, err := j.out.Write(j.line); err != nil {
			return err
		}
	}
	return nil
}

// End adds the last rows, the plan and the notes.
func (j *JSONWriter) End(last *query.Result) error {
	if err := j.Rows(last); err != nil {
		return err
	}
	p := last.Plan
	notes := make([]string, len(last.Notes))
	for i, note := range last.Notes {
		notes[i] = screen.Redact(note)
	}
	tail, err := marshal(struct {
		Plan    jsonPlan `json:"plan"`
		Notes   []string `json:"notes"`
		Elapsed float64  `json:"elapsed_ms"`
		Interim bool     `json:"interim,omitempty"`
	}{
		jsonPlan{p.Family, p.RowsRead, p.RowsTotal, p.GroupsComplete, p.Source, p.Bucket, p.Buckets, p.Join, p.RelativeError, p.AbsoluteError, p.Confidence},
		notes, Milliseconds(last.Elapsed), j.interim,
	})
	if err != nil {
		return err
	}
	j.out.WriteString("]," + tail[1:] + "\n")
	return j.out.Flush()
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
		from, to := Ends(cell)
		low, high, status = jsonValue(from), jsonValue(to), cell.Status
	}
	return `{"value":` + value + `,"low":` + low + `,"high":` + high + `,"status":"` + string(status) + `"}`
}

func jsonValue(v column.Value) string {
	switch {
	case v.Null:
		return "null"
	case v.Type == column.Bool || v.Type.Numeric() && finite(v.Number()):
		return v.String()
	case v.Type == column.String && !strings.ContainsFunc(v.Text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }):
		return `"` + v.Text + `"`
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
