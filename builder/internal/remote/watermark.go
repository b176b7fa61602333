package remote

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// settling is how long rows with the present time go on arriving: the rest of
// their second, and a second on the way.
const settling = 2 * time.Second

// nextByWatermark puts NULLs in the first slice.
func (t *Table) nextByWatermark(ctx context.Context, s *catalog.Slice, r Request, earlier []catalog.Slice) (*catalog.Slice, error) {
	c, err := t.column(r.Watermark)
	if err != nil {
		return nil, fmt.Errorf("--watermark: %w", err)
	}
	if c.Type == column.Float || c.Type == column.Bool {
		return nil, fmt.Errorf("--watermark: column %q is %s: use an integer, a date, a time or a string that only grows", c.Name, c.TypeName)
	}
	s.Watermark = c.Field
	name := clickhouse.QuoteName(c.Name)
	above := name + " IS NOT NULL"
	if len(earlier) > 0 && earlier[len(earlier)-1].Through != "" {
		above = name + " > " + earlier[len(earlier)-1].Through
	}
	condition := s.Condition() + " AND " + above
	s.Through, err = t.greatest(ctx, c, condition)
	if err == nil && s.Through != "" && r.LeaveNewest {
		s.Through, err = t.greatest(ctx, c, condition+" AND "+name+" < "+s.Through)
	}
	if err != nil {
		return nil, err
	}
	var ranges []string
	if s.Through != "" {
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

// greatest returns a column's greatest value as a constant, or "" where it has none.
// The server spells it, so that it is exact whatever the column's width and
// precision. Where it is the present time, greatest waits for its rows to arrive.
func (t *Table) greatest(ctx context.Context, c clickhouse.Column, condition string) (string, error) {
	value, number := "assumeNotNull(max("+clickhouse.QuoteName(c.Name)+"))", "0"
	switch c.Type {
	case column.Timestamp:
		value = "toTimeZone(" + value + ", 'UTC')" // a local time can be ambiguous
		number = clickhouse.AsNumber("toDateTime64("+value+", 6)", c.Type)
	case column.Date:
		number = clickhouse.AsNumber(value, c.Type)
	}
	found, err := t.QueryAll(ctx, fmt.Sprintf("SELECT toString(%[1]s), CAST(toTypeName(%[1]s), 'String'), %s FROM %s HAVING count() > 0", value, number, t.Where(condition)))
	if err != nil || found[0].Len() == 0 {
		return "", err
	}
	if c.Type == column.Date {
		return clickhouse.Literal(column.Value{Type: c.Type, Int: found[2].Ints[0]}), nil // as text, a far date would be clamped
	}
	if wait := time.Until(time.UnixMicro(found[2].Ints[0]).Add(settling)); wait > 0 && wait < 2*settling {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(wait):
		}
	}
	return fmt.Sprintf("CAST(%s, %s)", clickhouse.Literal(found[0].Value(0)), clickhouse.Literal(found[1].Value(0))), nil
}

// CountSettled counts a slice's rows, and those of them whose watermark is not its greatest.
func (t *Table) CountSettled(ctx context.Context, s catalog.Slice) (rows, settled int64, _ error) {
	c, err := t.column(s.Watermark)
	if err != nil {
		return 0, 0, err
	}
	counts, err := t.QueryAll(ctx, fmt.Sprintf("SELECT count(), countIf(ifNull(%s != %s, 1)) FROM %s", clickhouse.QuoteName(c.Name), s.Through, t.Where(s.Condition())))
	if err != nil {
		return 0, 0, err
	}
	return counts[0].Ints[0], counts[1].Ints[0], nil
}
