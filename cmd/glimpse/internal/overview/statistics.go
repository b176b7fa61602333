package overview

import (
	"bytes"
	"encoding/json"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

// statisticsLines shows what ANALYZE TABLE has stored, if anything.
func statisticsLines(s *screen.Screen, table *catalog.Table) []string {
	r := query.Statistics(table)
	if r == nil {
		return nil
	}
	lines := append([]string{""}, render.Grid(r, len(r.Rows)).Lines(s)...)
	for _, note := range r.Notes {
		lines = append(lines, s.Paint(screen.Warning, screen.Clean(note)))
	}
	return lines
}

// describeJSON adds the statistics to a table, in the form of ANALYZE TABLE's result.
func describeJSON(s *screen.Screen, table *catalog.Table) error {
	described := struct {
		Table
		Statistics *struct {
			Columns json.RawMessage `json:"columns"`
			Rows    json.RawMessage `json:"rows"`
			Notes   []string        `json:"notes"`
		} `json:"statistics,omitempty"`
	}{Table: Of(table)}
	if r := query.Statistics(table); r != nil {
		var line bytes.Buffer
		if err := render.JSON(&line, r, false); err != nil {
			return err
		}
		if err := json.Unmarshal(line.Bytes(), &described.Statistics); err != nil {
			return err
		}
	}
	return render.JSONLine(s, described)
}
