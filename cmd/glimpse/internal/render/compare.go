package render

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

// GroupKey identifies a row by its cells that are not aggregates.
func GroupKey(columns []query.Column, row []query.Cell) string {
	var parts []string
	for i, c := range columns {
		switch v := row[i].Value; {
		case c.Aggregate:
		case row[i].Digits != "":
			parts = append(parts, row[i].Digits)
		case v.Type == column.String && !v.Null:
			parts = append(parts, strconv.Quote(v.Text))
		case v.Type == column.Float && !v.Null && v.Float == 0:
			parts = append(parts, "0.0") // -0 is in the same group
		default:
			parts = append(parts, v.String())
		}
	}
	return strings.Join(parts, ", ")
}

// Groups indexes the rows of an aggregate query by GroupKey, so that two answers can be compared.
func Groups(r *query.Result) (map[string][]query.Cell, error) {
	if !slices.ContainsFunc(r.Columns, func(c query.Column) bool { return c.Aggregate }) {
		return nil, errors.New("the query has no aggregate to compare")
	}
	groups := make(map[string][]query.Cell, len(r.Rows))
	for _, row := range r.Rows {
		groups[GroupKey(r.Columns, row)] = row
	}
	if len(groups) < len(r.Rows) {
		return nil, errors.New("the rows cannot be told apart: select everything that the query groups by")
	}
	return groups, nil
}

// Compare lays an approximate answer beside the exact one, group by group.
func Compare(s *screen.Screen, approximate, exact *query.Result) ([]string, error) {
	truths, err := Groups(exact)
	if err != nil {
		return nil, err
	}
	type pair struct{ estimate, truth []query.Cell }
	var pairs []pair
	for _, row := range approximate.Rows {
		key := GroupKey(approximate.Columns, row)
		pairs = append(pairs, pair{row, truths[key]})
		delete(truths, key)
	}
	for _, row := range exact.Rows {
		if truths[GroupKey(exact.Columns, row)] != nil {
			pairs = append(pairs, pair{nil, row})
		}
	}
	var grid screen.Grid
	for col, c := range exact.Columns {
		estimates, truths := make([]*query.Cell, len(pairs)), make([]*query.Cell, len(pairs))
		off := screen.Column{Title: "off by", Numbers: true}
		for i, p := range pairs {
			if p.truth != nil {
				truths[i] = &p.truth[col]
			}
			if p.estimate != nil {
				estimates[i] = &p.estimate[col]
			} else if !c.Aggregate {
				estimates[i] = truths[i]
			}
			text, style := offBy(estimates[i], truths[i])
			off.Cells, off.Styles = append(off.Cells, text), append(off.Styles, style)
		}
		grid = append(grid, gridColumn(approximate.Columns[col], estimates))
		if c.Aggregate {
			beside := gridColumn(c, truths)
			beside.Title = "exact"
			grid = append(grid, beside, off)
		}
	}
	first, second := account(approximate), account(exact)
	if approximate.Elapsed > 0 && exact.Elapsed > approximate.Elapsed && anyCell(approximate, estimated) {
		first = append(first, Times(float64(exact.Elapsed)/float64(approximate.Elapsed))+" faster")
	}
	return slices.Concat(grid.Lines(s), footer(s, first), footer(s, second)), nil
}

func offBy(estimate, truth *query.Cell) (string, screen.Style) {
	if estimate == nil || truth == nil || !estimated(*estimate) || estimate.Value.Null || truth.Value.Null || !truth.Value.Type.Numeric() {
		return "", screen.Normal
	}
	x := truth.Value.Number()
	text := brief(estimate.Value.Number())
	if x != 0 {
		text = strconv.FormatFloat(100*math.Abs(estimate.Value.Number()/x-1), 'f', 2, 64) + "%"
	}
	if x < estimate.Low || x > estimate.High {
		return "outside, " + text, screen.Warning
	}
	return text, screen.Normal
}
