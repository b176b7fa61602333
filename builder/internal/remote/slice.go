package remote

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// Late rows land among recent ones, and each slice checked adds to a statement.
const recountedSlices = 100

// Series parts the slices that have a filter and a watermark from the others.
func Series(all []catalog.Slice, where, watermark string) (series, others []catalog.Slice) {
	for _, s := range all {
		if s.Where == where && strings.EqualFold(s.Watermark, watermark) {
			series = append(series, s)
		} else {
			others = append(others, s)
		}
	}
	return series, others
}

// Next returns the slice with the rows that follow the earlier ones, which have
// the same filter and watermark. Its bounds keep out rows that arrive later. It
// returns nil where nothing can follow.
func (t *Table) Next(ctx context.Context, where, watermark string, earlier []catalog.Slice) (*catalog.Slice, error) {
	s := &catalog.Slice{Where: where}
	if where != "" {
		// It must parse both bare and in brackets, or it could escape from them.
		for _, condition := range []string{where + "\n", s.Condition()} {
			if _, err := t.QueryAll(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE %s LIMIT 0", t.name(), condition)); err != nil {
				return nil, fmt.Errorf("--where must be a condition in ClickHouse's SQL: %w", err)
			}
		}
	}
	if watermark != "" {
		return t.nextByWatermark(ctx, s, watermark, earlier)
	}
	partitioned, err := t.hasVirtuals(ctx, "_partition_id")
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(earlier, func(e catalog.Slice) bool { return e.Rows > 0 && (!partitioned || e.Range == "") }) {
		return nil, nil
	}
	if !partitioned {
		return s, nil
	}
	return t.nextByPartition(ctx, s, earlier)
}

func (t *Table) nextByPartition(ctx context.Context, s *catalog.Slice, earlier []catalog.Slice) (*catalog.Slice, error) {
	seen := map[string]bool{}
	for _, e := range earlier {
		for _, id := range e.Partitions {
			seen[id] = true
		}
	}
	ids, err := t.QueryAll(ctx, fmt.Sprintf("SELECT DISTINCT CAST(_partition_id, 'String') FROM %s WHERE %s ORDER BY 1", t.name(), s.Condition()))
	if err != nil {
		return nil, err
	}
	var quoted []string
	for row := range ids[0].Len() {
		if id := ids[0].Value(row).Text; !seen[id] {
			s.Partitions, quoted = append(s.Partitions, id), append(quoted, clickhouse.QuoteText(id))
		}
	}
	switch {
	case len(quoted) > 0:
		s.Range = "_partition_id IN (" + strings.Join(quoted, ", ") + ")"
	case len(earlier) > 0:
		return nil, nil
	default:
		s.Range = "0"
	}
	return s, nil
}

// nextByWatermark lets the server spell the greatest value, so that the bound is
// exact whatever the column's width and precision. NULLs go in the first slice.
func (t *Table) nextByWatermark(ctx context.Context, s *catalog.Slice, watermark string, earlier []catalog.Slice) (*catalog.Slice, error) {
	c, err := t.column(watermark)
	if err != nil {
		return nil, fmt.Errorf("--watermark: %w", err)
	}
	if c.Type == column.Float || c.Type == column.Bool {
		return nil, fmt.Errorf("--watermark: column %q is %s: use an integer, a date, a time or a string that only grows", c.Name, c.TypeName)
	}
	s.Watermark = c.Field
	name := clickhouse.QuoteName(c.Name)
	above, greatest := name+" IS NOT NULL", "assumeNotNull(max("+name+"))"
	if len(earlier) > 0 && earlier[len(earlier)-1].Through != "" {
		above = name + " > " + earlier[len(earlier)-1].Through
	}
	if c.Type == column.Timestamp {
		greatest = "toTimeZone(" + greatest + ", 'UTC')" // a local time can be ambiguous
	}
	found, err := t.QueryAll(ctx, fmt.Sprintf("SELECT toString(%[1]s), CAST(toTypeName(%[1]s), 'String') FROM %s WHERE %s AND %s HAVING count() > 0",
		greatest, t.name(), s.Condition(), above))
	if err != nil {
		return nil, err
	}
	var ranges []string
	if found[0].Len() > 0 {
		s.Through = fmt.Sprintf("CAST(%s, %s)", clickhouse.Literal(found[0].Value(0)), clickhouse.Literal(found[1].Value(0)))
		ranges = append(ranges, fmt.Sprintf("%s AND %s <= %s", above, name, s.Through))
	}
	if len(earlier) == 0 {
		ranges = append(ranges, name+" IS NULL")
	}
	if s.Range = strings.Join(ranges, " OR "); s.Range == "" {
		return nil, nil
	}
	return s, nil
}

// Recount returns how many rows the latest of some slices have gained and lost.
func (t *Table) Recount(ctx context.Context, earlier []catalog.Slice) (gained, lost int64, _ error) {
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(s catalog.Slice) bool { return s.Rows == 0 && s.Watermark == "" })
	earlier = earlier[max(0, len(earlier)-recountedSlices):]
	if len(earlier) == 0 {
		return 0, 0, nil
	}
	var counts, ranges []string
	for i, s := range earlier {
		within := catalog.Slice{Range: s.Range}.Condition()
		counts, ranges = append(counts, fmt.Sprintf("countIf(ifNull(%s, 0)) AS %s%d", within, aliasPrefix, i)), append(ranges, within)
	}
	now, err := t.QueryAll(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s AND (%s)",
		strings.Join(counts, ", "), t.name(), catalog.Slice{Where: earlier[0].Where}.Condition(), strings.Join(ranges, " OR ")))
	if err != nil {
		return 0, 0, err
	}
	for i, s := range earlier {
		gained, lost = gained+max(0, now[i].Ints[0]-s.Rows), lost+max(0, s.Rows-now[i].Ints[0])
	}
	return gained, lost, nil
}

// Overlap counts the rows of a slice that belong to any of some others.
func (t *Table) Overlap(ctx context.Context, s catalog.Slice, others []catalog.Slice) (int64, error) {
	var conditions []string
	for _, other := range others {
		if other.Rows > 0 {
			conditions = append(conditions, other.Condition())
		}
	}
	if len(conditions) == 0 {
		return 0, nil
	}
	count, err := t.QueryAll(ctx, fmt.Sprintf("SELECT count() FROM %s WHERE %s AND (%s)", t.name(), s.Condition(), strings.Join(conditions, " OR ")))
	if err != nil {
		return 0, err
	}
	return count[0].Ints[0], nil
}
