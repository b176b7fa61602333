package overview

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

// Advice shows each family with its cost and the queries that would read it, and then those queries.
func Advice(s *screen.Screen, table string, advice *query.Advice) []string {
	queries := screen.Grid{
		screen.Numbers("query"), screen.Numbers("runs"), screen.Texts("groups"), screen.Texts("filters"), screen.Numbers("reads now"), screen.Numbers("would read"),
	}
	var runs, before, after int64
	for i, q := range advice.Queries {
		queries.Add(strconv.Itoa(i+1), humanize.Comma(q.Count), strings.Join(q.Groups, ", "), strings.Join(q.Filters, ", "), about(q.RowsBefore), about(q.RowsAfter))
		runs, before, after = runs+q.Count, before+q.Count*q.RowsBefore, after+q.Count*q.RowsAfter
	}
	families := screen.Grid{
		screen.Texts("action"), screen.Texts("family"), screen.Numbers("strata"), screen.Numbers("rows"), screen.Numbers("bytes"), screen.Texts("serves queries"),
	}
	for _, f := range advice.Families {
		var served []string
		for i, q := range advice.Queries {
			if slices.Equal(q.Family, f.Columns) {
				served = append(served, strconv.Itoa(i+1))
			}
		}
		if f.Action == "drop" {
			families.Add(f.Action, render.FamilyName(f.Columns), "", "", "", "")
		} else {
			families.Add(f.Action, render.FamilyName(f.Columns), about(f.Strata), about(f.Rows), render.Bytes(f.Bytes), strings.Join(served, ", "))
		}
	}
	headline := s.Flow([]string{
		screen.Clean(table) + ": " + render.Count(runs, "query", "queries"),
		fmt.Sprintf("predicted to read %s rows now and %s with these families", about(before), about(after)),
	}, " · ")
	gap := []string{""}
	if advice.Time != "" {
		headline = append(headline, "add --time "+screen.Clean(advice.Time)+": it keeps samples and totals by period, for all families")
	}
	return slices.Concat(headline, gap, families.Lines(s), gap, queries.Lines(s))
}

// about spells a prediction with two digits.
func about(n int64) string {
	unit := int64(1)
	for n >= 100*unit {
		unit *= 10
	}
	return "~" + humanize.Comma((n+unit/2)/unit*unit)
}
