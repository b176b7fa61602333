package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

// Advice shows each family with its cost and the queries that would read it, the other settings, and then those queries.
func Advice(s *screen.Screen, table string, advice *query.Advice) []string {
	var runs, before, after int64
	for _, q := range advice.Queries {
		runs, before, after = runs+q.Count, before+q.Count*q.RowsBefore, after+q.Count*q.RowsAfter
	}
	families := screen.Grid{
		screen.Texts("action"), screen.Texts("family"), screen.Numbers("strata"), screen.Numbers("rows"), screen.Numbers("bytes"), screen.Texts("serves queries"),
	}
	for _, f := range advice.Families {
		if f.Action == "drop" {
			families.Add(f.Action, render.FamilyName(f.Columns), "", "", "", "")
			continue
		}
		reads := func(q query.AdvisedQuery) bool { return q.Family != nil && slices.Equal(q.Family, f.Columns) }
		families.Add(f.Action, render.FamilyName(f.Columns), about(f.Strata), about(f.Rows), render.Bytes(f.Bytes), served(advice, reads))
	}
	headline := s.Flow([]string{
		screen.Clean(table) + ": " + render.Count(runs, "query", "queries"),
		fmt.Sprintf("predicted to read %s rows now and %s as advised", about(before), about(after)),
	}, " · ")
	gap := []string{""}
	return slices.Concat(headline, gap, families.Lines(s), settings(advice), gap, Gains(s, advice))
}

// settings returns a line for the time column, and for each key and lookup.
func settings(advice *query.Advice) (lines []string) {
	if advice.Time != "" {
		lines = append(lines, "--time "+screen.Clean(advice.Time)+" keeps samples and totals by period, for all families")
	}
	for _, key := range advice.Keys {
		line := "--key " + screen.Clean(key)
		if numbers := served(advice, func(q query.AdvisedQuery) bool { return q.Key == key }); numbers != "" {
			line += " serves queries " + numbers
		}
		lines = append(lines, line)
	}
	for _, lookup := range advice.Lookups {
		lines = append(lines, "--lookup '"+strings.ReplaceAll(screen.Clean(lookup), "'", `'\''`)+"'")
	}
	if lines == nil {
		return nil
	}
	return append([]string{""}, lines...)
}

// number is a query's in the workload's file, or else in the list.
func number(advice *query.Advice, i int) string {
	return strconv.Itoa(cmp.Or(advice.Queries[i].Statement, i+1))
}

func served(advice *query.Advice, by func(query.AdvisedQuery) bool) string {
	var numbers []string
	for i, q := range advice.Queries {
		if by(q) {
			numbers = append(numbers, number(advice, i))
		}
	}
	return strings.Join(slices.Compact(numbers), ", ")
}

// Gains shows each query with the rows that it reads before and after the advice is taken.
func Gains(s *screen.Screen, advice *query.Advice) []string {
	const sqlWidth = 100
	queries := screen.Grid{
		screen.Numbers("query"), screen.Numbers("runs"), screen.Numbers("rows before"), screen.Numbers("after"), screen.Numbers("gain"), screen.Texts("SQL"),
	}
	for i, q := range advice.Queries {
		gain := render.Times(float64(q.RowsBefore) / float64(max(q.RowsAfter, 1)))
		if q.Family == nil && q.Key == "" {
			gain = "scans"
		}
		queries.Add(number(advice, i), humanize.Comma(q.Count), about(q.RowsBefore), about(q.RowsAfter), gain, screen.Fit(screen.Clean(render.OneLine(q.SQL)), sqlWidth))
	}
	return queries.Lines(s)
}

// about spells a prediction with two digits.
func about(n int64) string {
	unit := int64(1)
	for n >= 100*unit {
		unit *= 10
	}
	return "~" + humanize.Comma((n+unit/2)/unit*unit)
}
