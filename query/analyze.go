package query

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/analyze"
	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/sql"
)

func (c *call) analyze(ctx context.Context) (*Result, error) {
	statement := c.statement.Analyze
	stored, err := bind.Stored(c.snapshot.Manifest, statement.Table)
	if err != nil {
		return nil, err
	}
	table := c.snapshot.Table(stored.Name)
	job := analyze.Job{Store: c.db.store, Table: table, Sample: sql.TableSample{Fraction: 1}, Workers: c.db.options.Workers, Budget: c.db.budget()}
	defer job.Budget.Close()
	if statement.Sample != nil {
		job.Sample = *statement.Sample
	}
	if job.Columns, err = namedColumns(table.Columns, statement.Columns); err != nil {
		return nil, err
	}
	outcome, err := job.Run(ctx)
	if err != nil {
		return nil, err
	}
	result := statisticsResult(outcome.Columns)
	result.Notes = outcome.Notes
	result.Plan.RowsRead, result.Plan.RowsTotal = outcome.RowsRead, table.Rows()
	switch sampled := slices.ContainsFunc(outcome.Columns, func(c catalog.ColumnStatistics) bool { return c.Seen < c.Rows }); {
	case sampled && !table.HasBase():
		result.Notes = append(result.Notes, table.Name+" keeps no base rows, so its uniform family stands in for them")
		fallthrough
	case sampled:
		result.Plan.Source = string(operator.FromTableSample)
	}
	return result, nil
}

// namedColumns returns the columns with these names, each once, or all for none.
func namedColumns(fields []column.Field, names []sql.Name) (columns []int, _ error) {
	var known []string
	for col, field := range fields {
		if known = append(known, field.Name); len(names) == 0 {
			columns = append(columns, col)
		}
	}
	for _, name := range names {
		col := column.Find(fields, name.Text)
		if col < 0 {
			return nil, sql.Errorf(name.Span, "unknown column %q%s", name.Text, sql.Suggest(name.Text, known))
		}
		if !slices.Contains(columns, col) {
			columns = append(columns, col)
		}
	}
	return columns, nil
}

// Statistics returns a table's stored statistics as ANALYZE TABLE gave them, or
// nil. A note names the columns whose figures are of other rows than the table has now.
func Statistics(table *catalog.Table) *Result {
	if table.Statistics == nil {
		return nil
	}
	result := statisticsResult(table.Statistics.Columns)
	var stale []string
	for _, c := range table.Statistics.Columns {
		if !c.Extent.Equal(table.Extent()) {
			stale = append(stale, c.Name)
		}
	}
	if len(stale) > 0 {
		result.Notes = []string{fmt.Sprintf("the rows have changed since the statistics of %s were taken; ANALYZE TABLE %s COMPUTE STATISTICS brings them up to date",
			strings.Join(stale, ", "), sql.QuoteName(table.Name))}
	}
	return result
}

func statisticsResult(columns []catalog.ColumnStatistics) *Result {
	result := &Result{Plan: Plan{Source: "analysis", GroupsComplete: true}, Columns: []Column{
		{Name: "column", Type: column.String}, {Name: "type", Type: column.String}, {Name: "nulls", Type: column.Int, Aggregate: true}, {Name: "distinct", Type: column.Int, Aggregate: true},
		{Name: "min", Type: column.String, Aggregate: true}, {Name: "max", Type: column.String, Aggregate: true}, {Name: "mean", Type: column.Float, Aggregate: true}, {Name: "share_read", Type: column.Float},
		{Name: "frequent", Type: column.String, Aggregate: true}, {Name: "histogram", Type: column.String, Aggregate: true},
	}}
	for _, c := range columns {
		distinct := exactCell(column.Value{Type: column.Int, Int: c.Distinct})
		if c.DistinctLow < c.DistinctHigh {
			distinct.Low, distinct.High, distinct.Status = float64(c.DistinctLow), float64(c.DistinctHigh), Met
			result.Plan.Confidence = 0.95
		}
		ends := []Cell{textCell(nil, c.ExactRange), textCell(nil, c.ExactRange)}
		for i, end := range c.Range {
			ends[i] = textCell([]string{end.As(c.Type).String()}, c.ExactRange)
		}
		result.Rows = append(result.Rows, []Cell{
			textCell([]string{c.Name}, true), textCell([]string{c.Type.String()}, true), exactCell(column.Value{Type: column.Int, Int: c.Nulls}), distinct,
			ends[0], ends[1], exactCell(c.Mean.As(column.Float)), exactCell(column.Value{Type: column.Float, Float: shareRead(c)}),
			countsCell(c, c.Frequent, ""), countsCell(c, c.Histogram, "≤ "),
		})
	}
	return result
}

// shareRead has three digits, and is 1 only where no row was left out.
func shareRead(c catalog.ColumnStatistics) float64 {
	if c.Seen == c.Rows {
		return 1
	}
	share, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", float64(c.Seen)/float64(c.Rows)), 64)
	return min(share, 0.999)
}

// textCell lists some items, and is NULL for none. An estimate of text has no known ends.
func textCell(items []string, exact bool) Cell {
	cell := exactCell(column.Value{Type: column.String, Null: len(items) == 0, Text: strings.Join(items, ", ")})
	if !exact {
		cell.Low, cell.High, cell.Status = math.Inf(-1), math.Inf(1), Met
	}
	return cell
}

// countsCell lists values with their rows: exact ones, or two digits after a tilde.
func countsCell(c catalog.ColumnStatistics, counts []catalog.ValueCount, relation string) Cell {
	exact := c.Counted == c.Rows-c.Nulls
	var items []string
	for _, count := range counts {
		value, rows := count.Value.As(c.Type).String(), strconv.FormatInt(count.Rows, 10)
		if c.Type == column.String {
			value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		if !exact {
			rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", float64(count.Rows)*float64(c.Rows-c.Nulls)/float64(c.Counted)), 64)
			rows = fmt.Sprintf("~%.0f", rounded)
		}
		items = append(items, relation+value+": "+rows)
	}
	return textCell(items, exact)
}
