package remote

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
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
	// placed is set where a row is known by its shard, part and offset.
	placed bool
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
	if r.placed, err = t.hasVirtuals(ctx, "_table", "_part", "_part_offset"); err != nil {
		return nil, err
	}
	var digest uint64
	shards, err := r.byShard(ctx)
	for _, shard := range shards {
		r.Count, digest = r.Count+shard.rows, digest+shard.digest
		r.shards, r.placed = append(r.shards, shard.number), r.placed && shard.servers == 1
	}
	r.Digest = fmt.Sprintf("%d:%016x", r.Count, digest)
	return r, err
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

// Repeatable reports whether the same seed draws the same rows again.
func (r *Rows) Repeatable() bool { return r.placed }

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
func (r *Rows) from() string { return "FROM " + r.table.name() + " WHERE " + r.condition }

// hash never gives NULL, as cityHash64 would for a NULL among its arguments.
func hash(values []string) string {
	terms := []string{"0"}
	for _, value := range values {
		terms = append(terms, "ifNull(cityHash64("+value+"), 0x9e3779b97f4a7c15)")
	}
	return "cityHash64(" + strings.Join(terms, ", ") + ")"
}

type shard struct {
	number, rows int64
	digest       uint64
	// servers is above one under a Distributed table of Distributed tables, whose
	// shard numbers repeat.
	servers int64
}

func (r *Rows) byShard(ctx context.Context) ([]shard, error) {
	counted, err := r.table.QueryAll(ctx, fmt.Sprintf("%s SELECT shardNum(), count(), toInt64(sum(%s)), uniqExact(cityHash64(hostName(), tcpPort())) %s GROUP BY 1 ORDER BY 1",
		r.with(), hash(strings.Split(r.aliases(), ", ")), r.from()))
	if err != nil {
		return nil, err
	}
	shards := make([]shard, counted[0].Len())
	for i := range shards {
		shards[i] = shard{counted[0].Ints[i], counted[1].Ints[i], uint64(counted[2].Ints[i]), counted[3].Ints[i]}
	}
	return shards, nil
}

// Verify returns ErrChanged unless the rows are as they were when selected.
func (r *Rows) Verify(ctx context.Context) error {
	now, err := r.table.Select(ctx, r.condition, r.own)
	if err == nil && now.Census != r.Census {
		return ErrChanged
	}
	return err
}

// Read streams every row. Shards are read in turn by one thread, so that a
// MergeTree gives the same order until its parts change.
func (r *Rows) Read(ctx context.Context, emit func([]*column.Vector) error) error {
	sql := fmt.Sprintf("%s SELECT %s %s", r.with(), r.aliases(), r.from())
	if !r.placed {
		return r.table.Query(ctx, sql, emit)
	}
	locked, err := r.table.QueryAll(ctx, "SELECT getSetting('readonly') = 1")
	if err != nil {
		return err
	}
	settings := " SETTINGS max_threads = 1"
	if locked[0].Ints[0] != 0 {
		settings = "" // this user may change none
	}
	for _, number := range r.shards {
		if err := r.table.Query(ctx, fmt.Sprintf("%s AND shardNum() = %d%s", sql, number, settings), emit); err != nil {
			return err
		}
	}
	return nil
}
