package main

import (
	"context"
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/glimpse/glimpse/query"
)

// Sums of floats differ by this much with the order of their terms.
const rounding = 1e-9

// answer is DuckDB's result of a query, as text.
type answer [][]string

// answer runs a query on DuckDB once for each data set, and keeps the result in the cache.
func (b *bench) answer(ctx context.Context, database, sql string) (answer, error) {
	name := fmt.Sprintf("%s.%.8x.csv", filepath.Base(database), sha256.Sum256([]byte(sql)))
	path, err := b.export(ctx, database, sql, filepath.Join("answers", name), "FORMAT csv, HEADER false, NULLSTR 'NULL'")
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return csv.NewReader(file).ReadAll()
}

// accuracy holds the aggregate cells of results against DuckDB's.
type accuracy struct {
	errors []float64 // relative, one for each cell
	// covered counts the cells whose interval holds the truth.
	covered int
	// strays counts the groups that only one side has.
	strays int
}

func compare(truth answer, results ...*query.Result) (a accuracy) {
	for _, result := range results {
		a.add(truth, result)
	}
	return a
}

func (a *accuracy) add(truth answer, result *query.Result) {
	unmatched := slices.Clone(truth)
	for _, row := range result.Rows {
		at := slices.IndexFunc(unmatched, func(want []string) bool { return sameGroup(result.Columns, row, want) })
		if at < 0 {
			a.strays++
			continue
		}
		for col, c := range result.Columns {
			if c.Aggregate {
				a.addCell(row[col], unmatched[at][col])
			}
		}
		unmatched = slices.Delete(unmatched, at, at+1)
	}
	a.strays += len(unmatched)
}

func sameGroup(columns []query.Column, row []query.Cell, want []string) bool {
	for col, c := range columns {
		if !c.Aggregate && row[col].Value.String() != want[col] {
			return false
		}
	}
	return true
}

// addCell counts a NULL in place of a number, or the reverse, as an error of 100%.
func (a *accuracy) addCell(cell query.Cell, text string) {
	want, err := strconv.ParseFloat(text, 64)
	relative, covered := 0.0, true
	switch null := err != nil; {
	case null != cell.Value.Null:
		relative, covered = 1, false
	case !null:
		slack := rounding * math.Abs(want)
		if gap := math.Abs(cell.Value.Number() - want); gap > slack {
			relative = gap / math.Abs(want)
		}
		covered = cell.Low-slack <= want && want <= cell.High+slack
	}
	a.errors = append(a.errors, relative)
	if covered {
		a.covered++
	}
}

// worst is the largest error, and says how many groups could not be compared.
func (a accuracy) worst() string {
	text := percent(quantile(a.errors, 1))
	if a.strays > 0 {
		text += fmt.Sprintf(" (groups unmatched: %d)", a.strays)
	}
	return text
}

func (a accuracy) mean() float64 {
	var sum float64
	for _, e := range a.errors {
		sum += e
	}
	return sum / float64(len(a.errors))
}

func (a accuracy) within(bound float64) (cells int) {
	for _, e := range a.errors {
		if e <= bound {
			cells++
		}
	}
	return cells
}

func outOf(some, all int) string { return fmt.Sprintf("%d of %d", some, all) }
