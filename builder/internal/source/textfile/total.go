package textfile

import (
	"regexp"
	"slices"

	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

var totalLabel = regexp.MustCompile(`^(?i)\s*((grand )?totals?|sum|summe|gesamt)\s*:?\s*$`)

// TotalLabel returns the column in which the grid's last row calls itself a
// total of the numbers beside it, or -1. A label that other rows have too is a
// value like any other.
func (g *Grid) TotalLabel() int {
	last, label, numbers := len(g.Rows)-1, -1, false
	if last < 0 || g.Rows[last].Line <= 2 { // nothing above it to add up
		return -1
	}
	for col, cells := range g.Columns {
		switch value := g.Value(cells[last]); classify(string(value)) {
		case blank:
		case number:
			numbers = true
		default:
			isSame := func(c cell.Span) bool { return string(g.Value(c)) == string(value) }
			if label >= 0 || numbers || !totalLabel.Match(value) || slices.ContainsFunc(cells[:last], isSame) {
				return -1
			}
			label = col
		}
	}
	if !numbers {
		return -1
	}
	return label
}

// RejectLast makes the grid's last row a bad one.
func (g *Grid) RejectLast(chunk *Chunk, cause string) {
	last := len(g.Rows) - 1
	g.Bad = append(g.Bad, BadRow{g.Rows[last].Line, cause, chunk.Text(g.Rows[last])})
	slices.SortFunc(g.Bad, BadRow.Compare)
	g.Rows = g.Rows[:last]
	for col := range g.Columns {
		g.Columns[col] = g.Columns[col][:last]
	}
}
