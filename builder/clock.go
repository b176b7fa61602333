package builder

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/tier"
	"github.com/glimpse/glimpse/catalog"
)

const (
	microsPerDay = int64(24 * time.Hour / time.Microsecond)
	// undated is the day of a row whose time is NULL, or whose table has no time column.
	undated = math.MinInt64
)

// clock is a table's time column.
type clock struct {
	column.Field
	col    int   // -1 where the table has none
	perDay int64 // of the column's units
}

func clockOf(table *catalog.Table) clock {
	c := clock{col: -1, perDay: 1}
	if table.Time != "" {
		c.col = column.Find(table.Columns, table.Time)
	}
	if c.col >= 0 {
		c.Field = table.Columns[c.col]
	}
	if c.Type == column.Timestamp {
		c.perDay = microsPerDay
	}
	return c
}

// findClock returns the name of the column that should be a table's time column.
func findClock(name string, columns []column.Field) (string, error) {
	member, err := canonicalSet([]string{name}, columns)
	if err != nil {
		return "", wrongOption("--time %s: %w", name, err)
	}
	col := column.Find(columns, member[0])
	if col < 0 {
		return "", wrongOption("--time takes the name of a column, and %s is an expression", name)
	}
	if field := columns[col]; field.Type != column.Date && field.Type != column.Timestamp {
		return "", wrongOption("--time needs a date or timestamp column, and %q is %s; if it holds times as text, give --type %[1]s=timestamp and --date-format", field.Name, field.Type)
	}
	return columns[col].Name, nil
}

// daySet returns the column set that has a stratum for each day.
func (c clock) daySet(columns []column.Field) []string {
	if c.Type == column.Date {
		return []string{c.Name}
	}
	// The name is that of a timestamp column, so the expression compiles.
	set, _ := canonicalSet([]string{fmt.Sprintf(`date_trunc('day', "%s")`, strings.ReplaceAll(c.Name, `"`, `""`))}, columns)
	return set
}

func floorDiv(a, b int64) int64 { return (a - (a%b+b)%b) / b }

func (c clock) day(times *column.Vector, row int) int64 {
	if times.IsNull(row) {
		return undated
	}
	return floorDiv(times.Ints[row], c.perDay)
}

func (c clock) days(span *catalog.Span) tier.Days {
	if span == nil {
		return tier.Days{First: undated, Last: undated}
	}
	return tier.Days{First: floorDiv(span.From, c.perDay), Last: floorDiv(span.To, c.perDay)}
}

func dayAt(moment time.Time) int64 { return floorDiv(moment.UnixMicro(), microsPerDay) }

func startOf(day int64) time.Time { return time.UnixMicro(0).UTC().AddDate(0, 0, int(day)) }

// dayStrata is what a segment's family on the day says of each day.
type dayStrata struct {
	least, greatest *column.Vector // of the time column
	sizes           []int64
}

func (j *job) dayStrata(ctx context.Context, table *catalog.Table, segment *catalog.Segment) (dayStrata, error) {
	c := clockOf(table)
	set := c.daySet(table.Columns)
	family := segment.Families[slices.IndexFunc(table.ColumnSets, func(other []string) bool { return slices.Equal(other, set) })]
	fields := []column.Field{{Name: catalog.Min.Of(c.Name), Type: c.Type}, {Name: catalog.Max.Of(c.Name), Type: c.Type}, {Name: catalog.StratumSize, Type: column.Int}}
	rows, err := rowset.Open(ctx, j.store, fields, family.Strata.Name)
	if err != nil {
		return dayStrata{}, err
	}
	defer rows.Close()
	all := rowset.Vectors(fields)
	for col := range fields {
		err := rows.Each(ctx, col, func(_ int64, values *column.Vector) {
			for row := range values.Len() {
				all[col].Append(values.Value(row))
			}
		})
		if err != nil {
			return dayStrata{}, err
		}
	}
	return dayStrata{all[0], all[1], all[2].Ints}, nil
}

// spanOf returns the range of the time column in a sampled segment, or nil.
func (j *job) spanOf(ctx context.Context, table *catalog.Table, segment *catalog.Segment) (span *catalog.Span, _ error) {
	if table.Time == "" {
		return nil, nil
	}
	days, err := j.dayStrata(ctx, table, segment)
	for h := range days.sizes {
		if days.least.IsNull(h) {
			continue
		}
		if span == nil {
			span = &catalog.Span{From: days.least.Ints[h]}
		}
		span.To = days.greatest.Ints[h] // strata are in the order of their days
	}
	return span, err
}
