package pushdown

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/query/internal/sampler"
)

// More strata than this go as a temporary table, lest the statement grow too long.
const listedStrata = 1000

// Exported reads one statement's samples from their export.
type Exported struct {
	Client *clickhouse.Client
	// Sent has each different statement so far.
	Sent []string
	// Missed says that the export lacked a bucket, which the store then supplied.
	Missed bool

	// record is the export of the table that the latest order was for, among records.
	record  *clickhouse.Export
	records map[*catalog.Table]*clickhouse.Export
}

// selection is the rows that an order is for.
type selection struct {
	table      string // empty where they were not exported
	conditions []string
	temporary  []clickhouse.Rows
	// by tells a row's part, given those values.
	by    []string
	parts func(by []*column.Vector, rows int) ([]int32, error)
}

// Sum is a sampler.Engine.
func (e *Exported) Sum(ctx context.Context, o sampler.Order) (moments.Sums, error) {
	table := o.Plan.Driver.Table.Table
	t := &translator{columns: make([]string, o.Plan.Driver.Offset)}
	switch {
	case len(o.Plan.Steps) > 0:
		t.refuse("a join")
	case o.Spec.Units:
		t.refuse("a bootstrap, which USING BOOTSTRAP, variances and correlations take,")
	}
	if t.err != nil {
		return moments.Sums{}, refusal(t.err)
	}
	if err := e.find(ctx, table); err != nil {
		return moments.Sums{}, err
	}
	for _, field := range table.Columns {
		t.columns = append(t.columns, clickhouse.QuoteName(field.Name))
	}
	pick := e.sample
	if len(o.Ranges) == 0 {
		pick = e.outliers
	}
	rows := pick(t, o)
	if rows.table == "" {
		e.Missed = true
		return moments.Sums{}, sampler.ErrNotThere
	}
	sql := e.momentsSQL(t, o, rows)
	if t.err != nil {
		return moments.Sums{}, refusal(t.err)
	}
	if !slices.Contains(e.Sent, sql) {
		e.Sent = append(e.Sent, sql)
	}
	columns, err := e.Client.QueryAll(ctx, sql, rows.temporary...)
	if err != nil {
		return moments.Sums{}, recognize(err)
	}
	return decodeSums(o, rows, columns)
}

func refusal(err error) error { return fmt.Errorf("%w: run the statement without --engine", err) }

func (e *Exported) find(ctx context.Context, table *catalog.Table) error {
	if e.record = e.records[table]; e.record != nil {
		return nil
	}
	record, err := e.Client.ReadExport(ctx, table.Name)
	if err != nil {
		return err
	}
	if len(record.Families) != len(table.ColumnSets) ||
		!slices.EqualFunc(record.Segments, table.Segments, func(id string, s *catalog.Segment) bool { return id == s.ID }) {
		return fmt.Errorf("table %s has other samples than its export: run glimpse export again", table.Name)
	}
	if e.records == nil {
		e.records = map[*catalog.Table]*clickhouse.Export{}
	}
	e.record, e.records[table] = record, record
	return nil
}

// sample selects the order's stretches.
func (e *Exported) sample(t *translator, o sampler.Order) selection {
	family, labels := o.Cover.Family, map[int64]int32{}
	first, last := family.Buckets, 0
	stretches := clickhouse.Rows{Name: clickhouse.AliasPrefix + "stretches"}
	for name := range strings.FieldsSeq("stratum first beyond segment") {
		stretches.Fields = append(stretches.Fields, column.Field{Name: name, Type: column.Int})
		stretches.Columns = append(stretches.Columns, &column.Vector{Type: column.Int})
	}
	// The export numbers the strata of all segments, of which the family may leave some out.
	firsts := []int64{0}
	for i, segment := range family.Table.Segments {
		firsts = append(firsts, firsts[i]+segment.Families[family.Index].Strata.Rows)
	}
	for _, s := range o.Ranges {
		first, last = min(first, family.BucketOf(s.Stratum, s.From+1)), max(last, family.BucketOf(s.Stratum, s.To))
		_, local := family.Layout(s.Stratum)
		stratum := firsts[family.Segments[s.Stratum]] + int64(local)
		labels[stratum] = s.Label
		for i, n := range []int64{stratum, s.From, s.To, int64(family.Segments[s.Stratum])} {
			stretches.Columns[i].Ints = append(stretches.Columns[i].Ints, n)
		}
	}
	rows := selection{table: e.record.Families[family.Index], by: []string{"_stratum"}}
	if e.record.Buckets > 0 && last >= e.record.Buckets {
		return selection{}
	}
	array := func(i int) string { return integers(stretches.Columns[i].Ints) }
	if len(o.Ranges) > listedStrata {
		rows.temporary = []clickhouse.Rows{stretches}
		array = func(i int) string {
			return fmt.Sprintf("(SELECT arrayMap(pair -> pair.2, arraySort(groupArray((stratum, %s)))) FROM %s)", stretches.Fields[i].Name, stretches.Name)
		}
	}
	ofStratum := func(i int) string {
		if values := stretches.Columns[i].Ints; slices.Min(values) == slices.Max(values) {
			return fmt.Sprint(values[0])
		}
		return fmt.Sprintf("transform(_stratum, %s, %s, toInt64(0))", array(0), array(i))
	}
	rows.conditions = []string{
		fmt.Sprintf("_bucket BETWEEN %d AND %d", first, last), fmt.Sprintf("has(%s, _stratum)", array(0)),
		"_rank >= " + ofStratum(1), "_rank < " + ofStratum(2),
	}
	for _, threshold := range o.Thresholds {
		rows.conditions = append(rows.conditions, within(o, threshold, ofStratum(3)))
	}
	rows.conditions = append(rows.conditions, t.all(o.Cover.Filter)...)
	rows.parts = func(by []*column.Vector, _ int) (parts []int32, _ error) {
		for _, stratum := range by[0].Ints {
			parts = append(parts, labels[stratum])
		}
		return parts, nil
	}
	return rows
}

// outliers selects the rows beyond each threshold from its list, less those of earlier lists.
func (e *Exported) outliers(t *translator, o sampler.Order) selection {
	var lists, earlier []string
	for _, threshold := range o.Thresholds {
		name := o.Plan.Driver.Columns[threshold.Column].Name
		lengths := bySegment(threshold, "_segment", func(level catalog.OutlierLevel) string { return fmt.Sprint(level.Rows) })
		lists = append(lists, strings.Join(append([]string{"_column = " + clickhouse.QuoteText(name), "_rank < " + lengths}, earlier...), " AND "))
		earlier = append(earlier, within(o, threshold, "_segment"))
	}
	rows := selection{table: e.record.Outliers, conditions: append([]string{"(" + strings.Join(lists, " OR ") + ")"}, t.all(o.Plan.Filter)...)}
	var covered []*expr.Node
	for _, i := range o.Cover.Keys {
		key := o.Plan.Query.Keys[i]
		covered, rows.by = append(covered, key), append(rows.by, typed(t.key(key), key.Type))
	}
	rows.parts = func(by []*column.Vector, n int) ([]int32, error) {
		retype(by, covered)
		finder := o.Cover.Slices.Finder()
		parts := finder.Find(by, n)
		if slices.Contains(parts, -1) {
			return nil, fmt.Errorf("%s has a row that belongs to no stratum: run glimpse export again", e.Client.Qualify(rows.table))
		}
		for i := range parts {
			parts[i] += int32(len(o.Cover.Strata))
		}
		return parts, nil
	}
	return rows
}

// within is true of a row that is no outlier of a threshold.
func within(o sampler.Order, threshold sampler.OutlierThreshold, segment string) string {
	field := o.Plan.Driver.Columns[threshold.Column]
	end := func(open float64, of func(catalog.OutlierLevel) float64) string {
		return bySegment(threshold, segment, func(level catalog.OutlierLevel) string {
			if level.Rows == 0 {
				return float(open)
			}
			return float(of(level))
		})
	}
	return fmt.Sprintf("ifNull(%s BETWEEN %s AND %s OR isNaN(%[1]s), 1)", clickhouse.AsFloat(clickhouse.QuoteName(field.Name), field.Type),
		end(math.Inf(-1), func(level catalog.OutlierLevel) float64 { return level.Low }),
		end(math.Inf(1), func(level catalog.OutlierLevel) float64 { return level.High }))
}

// bySegment spells a figure of the level that a threshold has in a row's segment.
func bySegment(threshold sampler.OutlierThreshold, segment string, figure func(catalog.OutlierLevel) string) string {
	figures := make([]string, len(threshold.Levels))
	for s, level := range threshold.Levels {
		figures[s] = figure(level)
	}
	if len(figures) == 1 {
		return figures[0]
	}
	return fmt.Sprintf("[%s][%s + 1]", strings.Join(figures, ", "), segment)
}

func integers(values []int64) string {
	return "CAST(" + strings.ReplaceAll(fmt.Sprint(values), " ", ", ") + ", 'Array(Int64)')"
}
