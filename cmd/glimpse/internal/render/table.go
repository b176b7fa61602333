// Package render turns results into tables, charts, CSV and JSON. It knows
// nothing of stores, and runs no query.
package render

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

// Table lays a result out for people, with a footer that says what was read.
func Table(s *screen.Screen, r *query.Result) []string { return Head(s, r, len(r.Rows)) }

// Head is Table for no more than the first few rows.
func Head(s *screen.Screen, r *query.Result, rows int) (lines []string) {
	if len(r.Explanation) > 0 {
		for _, line := range r.Explanation {
			lines = append(lines, s.Wrap(screen.Clean(screen.Redact(line)))...)
		}
		return lines
	}
	grid := Grid(r, rows)
	count := Count(int64(len(r.Rows)), "row", "rows")
	if rows < len(r.Rows) {
		count = fmt.Sprintf("first %d of %s", rows, count)
	}
	return append(grid.Lines(s), footer(s, append([]string{count}, account(r)...))...)
}

func firstCells(r *query.Result, col, rows int) []*query.Cell {
	cells := make([]*query.Cell, min(rows, len(r.Rows)))
	for i, row := range r.Rows[:len(cells)] {
		cells[i] = &row[col]
	}
	return cells
}

// Grid spells the first few rows of a result.
func Grid(r *query.Result, rows int) screen.Grid {
	grid := make(screen.Grid, len(r.Columns))
	for i, c := range r.Columns {
		grid[i] = gridColumn(c, firstCells(r, i, rows))
	}
	return grid
}

// gridColumn spells cells so that their points and intervals line up. A nil cell is absent.
func gridColumn(c query.Column, cells []*query.Cell) screen.Column {
	out := screen.Column{Title: c.Name, Numbers: c.Type.Numeric(), Cells: make([]string, len(cells)), Styles: make([]screen.Style, len(cells))}
	grouped := isQuantity(c, cells)
	intervals := make([]string, len(cells))
	var fractionWidth, intervalWidth int
	for i, cell := range cells {
		if cell == nil {
			out.Cells[i], out.Styles[i] = "absent", screen.Faint
			continue
		}
		out.Cells[i], intervals[i] = spell(*cell, c.Aggregate, grouped)
		if cell.Status == query.Unmet {
			intervals[i], out.Styles[i] = intervals[i]+" unmet", screen.Warning
		} else if cell.Value.Null {
			out.Styles[i] = screen.Faint
		}
		if intervals[i] != "" {
			intervals[i] = " " + intervals[i]
		}
		fractionWidth = max(fractionWidth, fractionDigits(out.Cells[i]))
		intervalWidth = max(intervalWidth, screen.Width(intervals[i]))
	}
	for i, text := range out.Cells {
		if out.Numbers {
			out.Cells[i] += strings.Repeat(" ", fractionWidth-fractionDigits(text)) + screen.PadRight(intervals[i], intervalWidth)
		} else {
			out.Cells[i] += intervals[i]
		}
	}
	return out
}

func fractionDigits(number string) int {
	if number == "absent" {
		return 0
	}
	return len(number) - wholeDigits(number)
}

// isQuantity tells numbers that count or measure, which get thousands separators,
// from those that name: keys, raw values, and the likes of max(year) or min(id).
func isQuantity(c query.Column, cells []*query.Cell) bool {
	words := strings.FieldsFunc(strings.ToLower(c.Name), func(r rune) bool { return !unicode.IsLetter(r) })
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
	}
	switch {
	case !c.Aggregate:
		return false
	case has("count", "sum", "total", "n"):
		return true
	case has("year", "id", "zip", "code"):
		return false
	}
	return slices.ContainsFunc(cells, func(cell *query.Cell) bool {
		if cell == nil || cell.Value.Null {
			return false
		}
		return estimated(*cell) || cell.Value.Type != column.Int || cell.Value.Int < 1900 || cell.Value.Int > 2100
	})
}

// account says how a result came about.
func account(r *query.Result) []string { return accountOf(r, anyCell(r, estimated), Unmet(r)) }

// accountOf is account for a result whose rows are gone.
func accountOf(r *query.Result, estimates bool, unmet int64) (parts []string) {
	p := r.Plan
	switch p.Source {
	case "statistics":
		parts = append(parts, "exact, from stratum statistics")
	case "base":
		parts = append(parts, "exact, from base rows")
	case "tablesample":
		parts = append(parts, "table sample")
	}
	switch {
	case p.Family == nil || p.Source == "statistics" || p.Source == "base":
	case len(p.Family) == 1 && p.Buckets == 0:
		parts = append(parts, "sample of key "+p.Family[0])
	default:
		parts = append(parts, "family "+FamilyName(p.Family), fmt.Sprintf("%d of %s", p.Bucket+1, Count(int64(p.Buckets), "bucket", "buckets")))
	}
	if p.Source == "sample+base" {
		parts = append(parts, "then base rows")
	}
	if p.Join != "" {
		parts = append(parts, p.Join+" join")
	}
	if p.RowsTotal > 0 && p.RowsRead > p.RowsTotal { // pilots and outliers, and then the whole table
		parts = append(parts, fmt.Sprintf("read %s for a table of %s", Count(p.RowsRead, "row", "rows"), humanize.Comma(p.RowsTotal)))
	} else if p.RowsTotal > 0 {
		parts = append(parts, fmt.Sprintf("read %s of %s (%s)", humanize.Comma(p.RowsRead),
			Count(p.RowsTotal, "row", "rows"), Percent(float64(p.RowsRead)/float64(p.RowsTotal))))
	}
	if p.Confidence > 0 && estimates {
		parts = append(parts, fmt.Sprintf("%.6g%% confidence", 100*p.Confidence))
	}
	if unmet > 0 {
		parts = append(parts, Count(unmet, "cell", "cells")+" unmet")
	}
	return append(parts, Duration(r.Elapsed))
}

func footer(s *screen.Screen, parts []string) []string {
	for i, part := range parts {
		parts[i] = screen.Clean(part)
	}
	lines := s.Flow(parts, " · ")
	for i, line := range lines {
		lines[i] = s.Paint(screen.Faint, line)
	}
	return lines
}

// FamilyName spells a column set.
func FamilyName(set []string) string {
	if len(set) == 0 {
		return "uniform"
	}
	return "(" + strings.Join(set, ", ") + ")"
}

// Unmet counts the cells that miss what was asked.
func Unmet(r *query.Result) (cells int64) {
	for _, row := range r.Rows {
		for _, cell := range row {
			if cell.Status == query.Unmet {
				cells++
			}
		}
	}
	return cells
}

func anyCell(r *query.Result, test func(query.Cell) bool) bool {
	return slices.ContainsFunc(r.Rows, func(row []query.Cell) bool { return slices.ContainsFunc(row, test) })
}
