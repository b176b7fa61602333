package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// slicesAtOnce is how many slices one statement checks, since each adds to its length.
const slicesAtOnce = 100

// Request says which rows an import is to take.
type Request struct {
	Where, Watermark string
	// Now stands for now() in Where.
	Now time.Time
	// LeaveNewest leaves the rows with the greatest watermark for the next append.
	LeaveNewest bool
}

// Continues reports whether a slice has the request's filter and watermark.
func (r Request) Continues(s catalog.Slice) bool {
	return s.Where == r.Where && strings.EqualFold(s.Watermark, r.Watermark)
}

// Filter returns the slice of all the rows that meet the request's condition.
func (t *Table) Filter(ctx context.Context, r Request) (*catalog.Slice, error) {
	s := &catalog.Slice{Where: r.Where}
	if r.Where == "" {
		return s, nil
	}
	fixed, err := fixClock(r.Where, r.Now, t.Columns)
	if err != nil {
		return nil, err
	}
	if fixed != r.Where {
		s.FixedWhere = fixed
	}
	// It must parse both bare and in brackets, or it could escape from them.
	for _, condition := range []string{fixed + "\n", s.Condition()} {
		if _, err := t.QueryAll(ctx, "SELECT 1 FROM "+t.Where(condition)+" LIMIT 0"); err != nil {
			return nil, fmt.Errorf("--where must be a condition in ClickHouse's SQL: %w", err)
		}
	}
	return s, nil
}

// Next returns the slice with the rows that follow the earlier ones, which have
// the same filter and watermark. Its bounds keep out rows that arrive later. It
// returns nil where nothing can follow.
func (t *Table) Next(ctx context.Context, filter catalog.Slice, r Request, earlier []catalog.Slice) (*catalog.Slice, error) {
	s := &filter
	if r.Watermark != "" {
		return t.nextByWatermark(ctx, s, r, earlier)
	}
	partitioned, err := t.HasHidden(ctx, t.Table, "_partition_id")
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
	ids, err := t.QueryAll(ctx, fmt.Sprintf("SELECT DISTINCT CAST(_partition_id, 'String') AS _glimpse_id FROM %s ORDER BY _glimpse_id", t.Where(s.Condition())))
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
		if t.Final {
			// The server would skip the other partitions, and with them the rows that supersede these.
			s.Range += " OR ignore(" + clickhouse.QuoteName(t.Columns[0].Name) + ")"
		}
	case len(earlier) > 0:
		return nil, nil
	default:
		s.Range = "0"
	}
	return s, nil
}

// Union returns the slice of the rows that meet a filter in the ranges of some slices.
func Union(filter catalog.Slice, parts []catalog.Slice) catalog.Slice {
	var ranges []string
	for _, part := range parts {
		ranges, filter.Partitions = append(ranges, cmp.Or(part.Range, "1")), append(filter.Partitions, part.Partitions...)
	}
	if filter.Range = ""; !slices.Contains(ranges, "1") {
		filter.Range = strings.Join(ranges, " OR ")
	}
	return filter
}

// Since narrows a slice to the rows whose date or time is NULL or not before a moment.
func (t *Table) Since(s *catalog.Slice, field column.Field, moment time.Time) error {
	c, err := t.column(field.Name)
	if err != nil {
		return err
	}
	value, err := c.Select(column.Timestamp)
	if err != nil {
		return err
	}
	s.Range = fmt.Sprintf("(%s) AND ifNull(%s >= %s, 1)", cmp.Or(s.Range, "1"), value, clickhouse.Literal(column.Value{Type: column.Timestamp, Int: moment.UnixMicro()}))
	return nil
}

// Recount returns how many rows the latest of some slices have gained and lost.
// filter is their condition as it reads now, which the clock may have changed.
func (t *Table) Recount(ctx context.Context, filter catalog.Slice, earlier []catalog.Slice) (gained, lost int64, _ error) {
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(s catalog.Slice) bool { return s.Rows == 0 && s.Watermark == "" })
	earlier = earlier[max(0, len(earlier)-slicesAtOnce):] // late rows land among recent ones
	if len(earlier) == 0 {
		return 0, 0, nil
	}
	var counts, conditions []string
	for i, s := range earlier {
		within := s.Condition()
		if filter.Range = s.Range; filter.FixedWhere != "" {
			within += " OR " + filter.Condition()
		}
		counts, conditions = append(counts, fmt.Sprintf("countIf(ifNull(%s, 0)) AS %s%d", within, aliasPrefix, i)), append(conditions, within)
	}
	now, err := t.QueryAll(ctx, fmt.Sprintf("SELECT %s FROM %s", strings.Join(counts, ", "), t.Where("("+strings.Join(conditions, " OR ")+")")))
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
	return t.count(ctx, s.Condition()+" AND ("+strings.Join(conditions, " OR ")+")")
}
