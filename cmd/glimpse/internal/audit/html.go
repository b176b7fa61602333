package audit

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
)

//go:embed page.html
var pageTemplate string

type section struct {
	Number  int
	SQL     string
	Verdict verdict
	Figures []string // the query's row of the summary, after its number and verdict
	Notes   []string
	Plots   []plot
}

// WriteHTML writes the report as one page that loads nothing else and runs no script.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("").Parse(pageTemplate)
	if err != nil {
		return err
	}
	figures := r.grid()[2:]
	sections := make([]section, len(r.Queries))
	for i, f := range r.Queries {
		s := section{Number: i + 1, SQL: screen.Clean(f.SQL), Verdict: f.Verdict}
		for _, c := range figures {
			s.Figures = append(s.Figures, c.Cells[i])
		}
		for _, note := range f.Notes {
			s.Notes = append(s.Notes, screen.Clean(note))
		}
		for _, scatter := range f.plots {
			if len(scatter.points) > 0 {
				s.Plots = append(s.Plots, truthPlot(scatter))
			}
		}
		if len(s.Plots) > 0 {
			s.Plots = append(s.Plots, errorPlot(f))
		}
		sections[i] = s
	}
	return page.Execute(w, struct {
		Conclusion string
		Figures    screen.Grid
		Sections   []section
	}{r.conclusion(), figures, sections})
}
