package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// ErrChanged means that statements on the same rows disagreed. ClickHouse gives
// them no common snapshot.
var ErrChanged = errors.New("its rows changed while they were read")

// Rows is the rows of a table that meet a condition, under some columns.
type Rows struct {
	Census
	table     *Table
	condition string
	own       []column.Field // those that come from the table
	fields    []column.Field
	values    []string // the SQL of each field
	shards    []int64
}

// Census identifies a set of rows.
type Census struct {
	Count int64
	// Digest depends on every value but not on the rows' order.
	Digest string
}

// Select counts the rows that meet a condition, read as these fields.
func (t *Table) Select(ctx context.Context, condition string, fields []column.Field) (*Rows, error) {
	r, err := (&Rows{table: t, condition: condition, own: fields}).As(fields)
	if err != nil {
		return nil, err
	}
	counted, err := t.QueryAll(ctx, fmt.Sprintf("%s SELECT %s AS _glimpse_shard, count(), toInt64(sum(%s)) %s GROUP BY _glimpse_shard ORDER BY _glimpse_shard",
		r.with(), t.shard, r.rowHash(), r.from()))
	if err != nil {
		return nil, err
	}
	var count, digest int64
	r.shards = counted[0].Ints
	for i := range r.shards {
		count, digest = count+counted[1].Ints[i], digest+counted[2].Ints[i]
	}
	r.Census = newCensus(count, digest)
	return r, nil
}

func newCensus(count, digest int64) Census {
	return Census{Count: count, Digest: fmt.Sprintf("%d:%016x", count, uint64(digest))}
}

func (r *Rows) rowHash() string { return hash(strings.Split(r.aliases(), ", ")) }

// Censuses returns what Select would find of the rows that meet a filter in each slice's range.
func (t *Table) Censuses(ctx context.Context, filter catalog.Slice, all []catalog.Slice, fields []column.Field) (found []Census, _ error) {
	for some := range slices.Chunk(all, slicesAtOnce) {
		r, err := (&Rows{table: t, condition: Union(filter, some).Condition(), own: fields}).As(fields)
		if err != nil {
			return nil, err
		}
		var terms []string
		for i, s := range some {
			terms = append(terms, fmt.Sprintf("countIf(ifNull(%s, 0)) AS _glimpse_count%d, toInt64(sumIf(_glimpse_hash, ifNull(%[1]s, 0))) AS _glimpse_sum%[2]d",
				catalog.Slice{Range: s.Range}.Condition(), i))
		}
		sums, err := t.QueryAll(ctx, fmt.Sprintf("%s, %s AS _glimpse_hash SELECT %s %s", r.with(), r.rowHash(), strings.Join(terms, ", "), r.from()))
		if err != nil {
			return nil, err
		}
		for pair := range slices.Chunk(sums, 2) {
			found = append(found, newCensus(pair[0].Ints[0], pair[1].Ints[0]))
		}
	}
	return found, nil
}

// As presents the rows under a table's columns: what they lack is NULL.
func (r *Rows) As(fields []column.Field) (*Rows, error) {
	as := *r
	as.fields, as.values = fields, make([]string, len(fields))
	for i, field := range fields {
		as.values[i] = clickhouse.Literal(column.Value{Type: field.Type, Null: true})
		if column.Find(r.own, field.Name) < 0 {
			continue
		}
		c, err := r.table.column(field.Name)
		if err != nil {
			return nil, err
		}
		if as.values[i], err = c.Select(field.Type); err != nil {
			return nil, err
		}
	}
	return &as, nil
}

// Fields returns the columns that the rows are read as.
func (r *Rows) Fields() []column.Field { return r.fields }

func alias(col int) string { return aliasPrefix + strconv.Itoa(col) }

// with names the values, so that the rest of a statement can use their aliases.
func (r *Rows) with() string {
	terms := make([]string, len(r.values))
	for col, value := range r.values {
		terms[col] = value + " AS " + alias(col)
	}
	return "WITH " + strings.Join(terms, ", ")
}

func (r *Rows) aliases() string {
	names := make([]string, len(r.values))
	for col := range names {
		names[col] = alias(col)
	}
	return strings.Join(names, ", ")
}

// from ends in a condition, so that more can follow after an AND. No statement
// puts it in a subquery before it has cut the rows down, as a Distributed table
// would then send them all to one server.
func (r *Rows) from() string { return "FROM " + r.table.Where(r.condition) }

// hash never gives NULL, as cityHash64 would for a NULL among its arguments.
func hash(values []string) string {
	terms := []string{"0"}
	for _, value := range values {
		terms = append(terms, "ifNull(cityHash64("+value+"), 0x9e3779b97f4a7c15)")
	}
	return "cityHash64(" + strings.Join(terms, ", ") + ")"
}

// Verify returns ErrChanged unless the rows are as they were when selected.
func (r *Rows) Verify(ctx context.Context) error {
	now, err := r.table.Select(ctx, r.condition, r.own)
	if err == nil && now.Census != r.Census {
		return ErrChanged
	}
	return err
}

// Read streams every row, and any that have joined them since they were counted.
// It fails unless the server's count bears out the number that came.
func (r *Rows) Read(ctx context.Context, emit func([]*column.Vector) error) error {
	var received int64
	err := r.stream(ctx, func(columns []*column.Vector) error {
		received += int64(columns[0].Len())
		return emit(columns)
	})
	if err != nil || received == r.Count {
		return err
	}
	now, err := r.table.count(ctx, r.condition)
	if err == nil && (received < r.Count || received > now) {
		return fmt.Errorf("%w: %d came where the server counted %d", ErrChanged, received, r.Count)
	}
	return err
}

// stream reads the shards in turn, so that the order can be repeated.
func (r *Rows) stream(ctx context.Context, emit func([]*column.Vector) error) error {
	sql := fmt.Sprintf("%s SELECT %s %s", r.with(), r.aliases(), r.from())
	if !r.table.placed {
		return r.table.Query(ctx, sql, emit)
	}
	for _, number := range r.shards {
		if err := r.table.QueryInOrder(ctx, fmt.Sprintf("%s AND %s = %d", sql, r.table.shard, number), emit); err != nil {
			return err
		}
	}
	return nil
}
