package render

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

const (
	chartRows                 = 60
	leastBarWidth, widestBars = 12, 60
)

// Chart draws one numeric column as bars with error whiskers: the named one, or
// else the first aggregate, or else the last.
func Chart(s *screen.Screen, r *query.Result, name string) ([]string, error) {
	col, err := chartColumn(r, name)
	if err != nil {
		return nil, err
	}
	cells := firstCells(r, col, chartRows)
	values := gridColumn(r.Columns[col], cells).Cells
	labels := make([]string, len(cells))
	var labelWidth, valueWidth int
	var left, right float64 // the axis always holds zero
	for i, cell := range cells {
		var keys []string
		for j, c := range r.Columns {
			if !c.Aggregate && j != col {
				keys = append(keys, cmp.Or(r.Rows[i][j].Digits, r.Rows[i][j].Value.String()))
			}
		}
		labels[i] = screen.Clean(strings.Join(keys, " "))
		labelWidth, valueWidth = max(labelWidth, screen.Width(labels[i])), max(valueWidth, screen.Width(values[i]))
		ends := []float64{cell.Value.Number()}
		if estimated(*cell) {
			ends = append(ends, cell.Low, cell.High)
		}
		for _, x := range ends {
			if finite(x) && !cell.Value.Null {
				left, right = min(left, x), max(right, x)
			}
		}
	}
	width := widestBars
	if limit := s.Width(); limit > 0 {
		labelWidth = min(labelWidth, max(4, limit/3))
		width = min(widestBars, max(leastBarWidth, limit-labelWidth-valueWidth-4))
	}
	lines := []string{s.Paint(screen.Bold, screen.Clean(r.Columns[col].Name))}
	for i, cell := range cells {
		lines = append(lines, strings.TrimRight(screen.PadRight(screen.Fit(labels[i], labelWidth), labelWidth)+"  "+
			s.Paint(screen.Accent, bar(*cell, left, right, width))+"  "+screen.PadLeft(values[i], valueWidth), " "))
	}
	if more := len(r.Rows) - len(cells); more > 0 {
		lines = append(lines, s.Paint(screen.Faint, "… and "+Count(int64(more), "more row", "more rows")))
	}
	return lines, nil
}

func chartColumn(r *query.Result, name string) (int, error) {
	if name != "" {
		col := slices.IndexFunc(r.Columns, func(c query.Column) bool { return c.Type.Numeric() && strings.EqualFold(c.Name, name) })
		if col < 0 {
			return 0, fmt.Errorf("the last result has no numeric column %q", name)
		}
		return col, nil
	}
	last := -1
	for i, c := range r.Columns {
		if c.Type.Numeric() {
			if last = i; c.Aggregate {
				break
			}
		}
	}
	if last < 0 {
		return 0, errors.New("the last result has no numeric column to draw")
	}
	return last, nil
}

// bar runs from zero to the value, and the whisker over the interval: ████├─●─┤.
func bar(cell query.Cell, left, right float64, width int) string {
	marks := slices.Repeat([]rune{' '}, width)
	if cell.Value.Null || !finite(cell.Value.Number()) || left == right {
		return string(marks)
	}
	at := func(x float64) int { // halves keep the span finite
		return int(math.Round(min(1, max(0, (x/2-left/2)/(right/2-left/2))) * float64(width-1)))
	}
	fill := func(from, to int, mark rune) {
		for i := min(from, to); i <= max(from, to); i++ {
			marks[i] = mark
		}
	}
	value := at(cell.Value.Number())
	if cell.Value.Number() != 0 {
		fill(at(0), value, '█')
	}
	if estimated(cell) {
		low, high, ends := 0, width-1, []rune("←→")
		if finite(cell.Low) {
			low, ends[0] = at(cell.Low), '├'
		}
		if finite(cell.High) {
			high, ends[1] = at(cell.High), '┤'
		}
		fill(low, high, '─')
		marks[low], marks[high] = ends[0], ends[1]
		marks[value] = '●'
	}
	return string(marks)
}
