package screen

import (
	"iter"
	"slices"
	"strings"
)

const (
	gutter = "  "
	// Text cut shorter than this says too little to be worth a column.
	leastTextWidth = 10
)

// Column is one column of a grid. Its texts need not be clean.
type Column struct {
	Title string
	Cells []string
	// Styles is empty, or has a style for each cell.
	Styles []Style
	// Numbers are aligned to the right and never shortened.
	Numbers bool
}

// Texts returns an empty column of text.
func Texts(title string) Column { return Column{Title: title} }

// Numbers returns an empty column of numbers.
func Numbers(title string) Column { return Column{Title: title, Numbers: true} }

// Grid is columns of equal length.
type Grid []Column

// Add appends a row.
func (g Grid) Add(cells ...string) {
	for i, cell := range cells {
		g[i].Cells = append(g[i].Cells, cell)
	}
}

// Lines lays the grid out for a screen. Where it is too wide, long texts are
// shortened; where that is not enough, each row becomes a block of lines.
func (g Grid) Lines(s *Screen) []string { return slices.Collect(new(Pages).Lines(s, g)) }

// Pages lays out the parts of one long grid. A column never narrows from one part to the next.
type Pages struct{ widths []int }

// Lines is Grid.Lines for the next part. Only the first has the titles.
func (p *Pages) Lines(s *Screen, g Grid) iter.Seq[string] {
	if len(g) == 0 {
		return slices.Values([]string(nil))
	}
	titled := p.widths == nil
	widths, fits := g.widths(s.Width(), p.widths)
	if p.widths = widths; !fits && len(g[0].Cells) > 0 {
		return slices.Values(g.records(s))
	}
	line := func(cell func(Column, int) (string, Style)) string {
		parts := make([]string, len(g))
		for i, c := range g {
			text, style := cell(c, widths[i])
			text = Fit(Clean(text), widths[i])
			if c.Numbers {
				text = PadLeft(text, widths[i])
			} else {
				text = PadRight(text, widths[i])
			}
			if i == len(g)-1 {
				text = strings.TrimRight(text, " ")
			}
			parts[i] = s.Paint(style, text)
		}
		return strings.TrimRight(strings.Join(parts, gutter), " ")
	}
	title := func(c Column, _ int) (string, Style) { return c.Title, Bold }
	rule := func(_ Column, width int) (string, Style) { return strings.Repeat("─", width), Faint }
	return func(yield func(string) bool) {
		more := !titled || yield(line(title)) && yield(line(rule))
		for row := 0; more && row < len(g[0].Cells); row++ {
			more = yield(line(func(c Column, _ int) (string, Style) { return c.Cells[row], c.style(row) }))
		}
	}
}

func (c Column) style(row int) Style {
	if len(c.Styles) == 0 {
		return Normal
	}
	return c.Styles[row]
}

func (g Grid) widths(limit int, earlier []int) (widths []int, fits bool) {
	widths = make([]int, len(g))
	copy(widths, earlier)
	least := make([]int, len(g))
	total := len(gutter) * (len(g) - 1)
	for i, c := range g {
		for _, cell := range c.Cells {
			widths[i] = max(widths[i], Width(Clean(cell)))
		}
		least[i] = leastTextWidth
		if c.Numbers {
			least[i] = max(least[i], widths[i])
		}
		widths[i] = max(widths[i], Width(Clean(c.Title)), 1)
		if limit > 0 {
			widths[i] = min(widths[i], max(limit, least[i]))
		}
		total += widths[i]
	}
	for ; limit > 0 && total > limit; total-- {
		widest := -1
		for i := range g {
			if widths[i] > least[i] && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return widths, false
		}
		widths[widest]--
	}
	return widths, true
}

func (g Grid) records(s *Screen) (lines []string) {
	titles := make([]int, len(g))
	for i, c := range g {
		titles[i] = Width(Clean(c.Title))
	}
	width := min(slices.Max(titles), max(leastTextWidth, s.Width()/2))
	for row := range g[0].Cells {
		lines = append(lines, s.Paint(Faint, strings.Repeat("─", min(s.Width(), 2*width+len(gutter)))))
		for _, c := range g {
			title := s.Paint(Bold, PadRight(Fit(Clean(c.Title), width), width))
			text := Clean(c.Cells[row])
			if c.Numbers {
				text = strings.Join(strings.Fields(text), " ")
			}
			lines = append(lines, title+gutter+s.Paint(c.style(row), text))
		}
	}
	return lines
}
