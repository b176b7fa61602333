package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
)

// Lines lays the report out for a terminal.
func (r *Report) Lines(s *screen.Screen) (lines []string) {
	for i, f := range r.Queries {
		lines = append(lines, s.Wrap(screen.Clean(fmt.Sprintf("%d. %s", i+1, f.SQL)))...)
	}
	lines = slices.Concat(lines, []string{""}, r.grid().Lines(s), []string{""})
	for i, f := range r.Queries {
		for _, note := range f.Notes {
			lines = append(lines, s.Wrap(screen.Clean(fmt.Sprintf("%d: %s", i+1, note)))...)
		}
	}
	return append(lines, r.conclusion())
}

func (r *Report) grid() screen.Grid {
	grid := screen.Grid{
		screen.Numbers("#"), screen.Texts("verdict"), screen.Texts("asked"), screen.Numbers("coverage"), screen.Numbers("error"), screen.Numbers("worst"),
		screen.Numbers("missing"), screen.Numbers("rows read"), screen.Numbers("speed-up"),
	}
	for i, f := range r.Queries {
		if f.Verdict == skipped {
			grid.Add(strconv.Itoa(i+1), string(f.Verdict), "", "", "", "", "", "", "")
			continue
		}
		grid.Add(strconv.Itoa(i+1), string(f.Verdict), f.asked(), percent(f.Coverage), percent(f.MedianError), percent(f.WorstError),
			humanize.Comma(int64(f.MissingGroups)), humanize.Comma(f.RowsRead), render.Times(f.SpeedUp))
	}
	return grid
}

// Figures has the report's numbers unrounded, for CSV.
func (r *Report) Figures() (grid screen.Grid) {
	for title := range strings.FieldsSeq("query verdict rounds coverage median_error worst_error missing_groups rows_read speed_up sql") {
		grid = append(grid, screen.Texts(title))
	}
	number := func(x *float64) string {
		if x == nil {
			return ""
		}
		return fmt.Sprint(*x)
	}
	for i, f := range r.Queries {
		grid.Add(strconv.Itoa(i+1), string(f.Verdict), strconv.Itoa(f.Rounds), number(f.Coverage), number(f.MedianError), number(f.WorstError),
			strconv.Itoa(f.MissingGroups), fmt.Sprint(f.RowsRead), number(&f.SpeedUp), f.SQL)
	}
	return grid
}

func (f Finding) asked() string {
	var bounds []string
	if f.RelativeError > 0 {
		bounds = append(bounds, fmt.Sprintf("%.6g%%", 100*f.RelativeError))
	}
	if f.AbsoluteError > 0 {
		bounds = append(bounds, fmt.Sprintf("±%g", f.AbsoluteError))
	}
	if f.Confidence == 0 {
		return "exact"
	}
	return fmt.Sprintf("%s at %.6g%%", cmp.Or(strings.Join(bounds, " or "), "any"), 100*f.Confidence)
}

func percent(share *float64) string {
	if share == nil {
		return "-"
	}
	return render.Percent(*share)
}

func (r *Report) conclusion() string {
	counts := map[verdict]int{}
	for _, f := range r.Queries {
		counts[f.Verdict]++
	}
	var parts []string
	for _, v := range []verdict{broken, held, exact, inconclusive, skipped} {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", v, counts[v]))
		}
	}
	basis := "the stored samples"
	if r.Rebuilds > 0 {
		basis = fmt.Sprintf("%s from seed %d", render.Count(int64(r.Rebuilds), "rebuild", "rebuilds"), r.FirstSeed)
	}
	return fmt.Sprintf("%s on %s (%s)", render.Count(int64(len(r.Queries)), "query", "queries"), basis, strings.Join(parts, ", "))
}
