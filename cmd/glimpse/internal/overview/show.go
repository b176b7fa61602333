package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
)

// Dozens of segments would bury the rest of a description. JSON has them all.
const segmentsShown = 10

// List prints a line for each table, as "table", "csv" or "json".
func List(s *screen.Screen, manifest *catalog.Manifest, format string, o render.CSVOptions) error {
	tables := make([]Table, len(manifest.Tables))
	for i, table := range manifest.Tables {
		tables[i] = Of(table)
	}
	slices.SortFunc(tables, func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	if format == "json" {
		return render.JSONLine(s, map[string][]Table{"tables": tables})
	}
	number, size := humanize.Comma, render.Bytes
	if format == "csv" {
		number = func(n int64) string { return strconv.FormatInt(n, 10) }
		size = number
	}
	grid := screen.Grid{
		screen.Texts("table"), screen.Numbers("rows"), screen.Numbers("columns"), screen.Numbers("segments"),
		screen.Numbers("bytes"), screen.Texts("families"),
	}
	for _, t := range tables {
		names := make([]string, len(t.Families))
		for i, family := range t.Families {
			names[i] = render.FamilyName(family.Columns)
		}
		grid.Add(t.Name, number(t.Rows), number(int64(len(t.Columns))), number(int64(len(t.Segments))), size(t.Bytes), strings.Join(names, " "))
	}
	if format == "csv" {
		return render.GridCSV(s, grid, o)
	}
	return s.Print(grid.Lines(s)...)
}

// Describe prints a table's columns, families and segments. CSV has only the columns.
func Describe(s *screen.Screen, table *catalog.Table, format string, o render.CSVOptions) error {
	t := Of(table)
	columns := screen.Grid{screen.Texts("column"), screen.Texts("type")}
	for _, field := range table.Columns {
		columns.Add(field.Name, field.Type.String())
	}
	switch format {
	case "json":
		return describeJSON(s, table)
	case "csv":
		return render.GridCSV(s, columns, o)
	}
	settings := []string{"keep " + t.Keep, "budget " + screen.Clean(t.Budget), fmt.Sprintf("seed %d", t.Seed)}
	if t.Time != "" {
		settings = append(settings, "time "+screen.Clean(t.Time))
	}
	if t.Retention > 0 {
		settings = append(settings, fmt.Sprintf("retention %.4gd", t.Retention))
	}
	if t.Dimension {
		settings = append(settings, "dimension")
	}
	gap := []string{""}
	return s.Print(slices.Concat(t.headline(s), s.Flow(settings, " · "), gap, columns.Lines(s), gap, t.parts(s), gap, t.segments(s), statisticsLines(s, table))...)
}

// Summary is what a build ends with: the rows, strata, buckets and bytes.
func Summary(s *screen.Screen, t Table) []string { return append(t.headline(s), t.parts(s)...) }

func (t Table) headline(s *screen.Screen) []string {
	return s.Flow([]string{
		screen.Clean(t.Name) + ": " + render.Count(t.Rows, "row", "rows"), render.Count(int64(len(t.Columns)), "column", "columns"),
		render.Count(int64(len(t.Segments)), "segment", "segments"), render.Bytes(t.Bytes),
	}, " · ")
}

func (t Table) parts(s *screen.Screen) []string {
	grid := screen.Grid{screen.Texts("family"), screen.Numbers("strata"), screen.Numbers("buckets"), screen.Numbers("rows"), screen.Numbers("bytes")}
	for _, f := range t.Families {
		strata := humanize.Comma(f.Strata)
		if f.AtLeast {
			strata = "at least " + strata
		}
		grid.Add(render.FamilyName(f.Columns), strata, strconv.Itoa(f.Buckets), humanize.Comma(f.Rows), render.Bytes(f.Bytes))
	}
	for _, key := range t.Keys {
		grid.Add("+ key "+key.Column, "", "", humanize.Comma(key.Rows), render.Bytes(key.Bytes))
	}
	if t.OutlierRows > 0 {
		grid.Add("+ outliers", "", "", humanize.Comma(t.OutlierRows), render.Bytes(t.OutlierBytes))
	}
	if t.IndexBytes > 0 {
		grid.Add("+ index", "", "", "", render.Bytes(t.IndexBytes))
	}
	if t.BaseBytes > 0 {
		grid.Add("+ base rows", "", "", humanize.Comma(t.Rows), render.Bytes(t.BaseBytes))
	}
	return append(grid.Lines(s), t.lookups(s)...)
}

func (t Table) segments(s *screen.Screen) []string {
	when := "created (UTC)"
	if t.Time != "" {
		when = "days"
	}
	grid := screen.Grid{screen.Numbers("segment"), screen.Numbers(when), screen.Numbers("rows"), screen.Texts("sources")}
	first := max(0, len(t.Segments)-segmentsShown)
	if first > 0 {
		grid.Add("…", "", "", "")
	}
	for i, segment := range t.Segments[first:] {
		sources := strings.Join(segment.Sources, ", ")
		if len(segment.Sources) > 2 {
			sources = fmt.Sprintf("%s and %d more", segment.Sources[0], len(segment.Sources)-1)
		}
		grid.Add(strconv.Itoa(first+i+1), t.when(segment), humanize.Comma(segment.Rows), sources)
	}
	return grid.Lines(s)
}

// when returns the days of a segment or, without a time column, the moment of its creation.
func (t Table) when(segment Segment) string {
	from, _, _ := strings.Cut(segment.From, " ")
	to, _, _ := strings.Cut(segment.To, " ")
	switch {
	case t.Time == "":
		return segment.Created.Format(time.DateTime)
	case from == to:
		return cmp.Or(from, "none")
	}
	return from + " to " + to
}
