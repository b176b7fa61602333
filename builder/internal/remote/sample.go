package remote

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/catalog"
)

// key gives each row a random number from the seed and the row's place, never
// from its content: duplicates would be drawn together. It is a SplitMix64
// sequence for each part. The number is halved to fit a signed threshold.
func (r *Rows) key(seed uint64) string {
	random := "rand64()"
	if r.table.placed {
		random = fmt.Sprintf("intHash64(cityHash64(toUInt64(%d), %s, _table, _part) + _part_offset * 0x9e3779b97f4a7c15)", seed, r.table.shard)
	}
	return "toInt64(bitShiftRight(" + random + ", 1))"
}

// threshold is the key under which a stratum is expected to have margin standard
// deviations more rows than are wanted.
func threshold(want, size int64, margin float64) int64 {
	share := (float64(want) + margin*(math.Sqrt(float64(want))+margin/2)) / float64(size)
	if share >= 1 {
		return math.MaxInt64
	}
	return int64(share * (1 << 63))
}

// Any emits up to so many rows, drawn uniformly, and nearly always that many.
func (r *Rows) Any(ctx context.Context, seed uint64, want int64, emit func([]*column.Vector) error) error {
	return r.lowestOfAll(ctx, seed, want, 6, emit)
}

func (r *Rows) lowestOfAll(ctx context.Context, seed uint64, want int64, margin float64, emit func([]*column.Vector) error) error {
	return r.table.Query(ctx, fmt.Sprintf("%s SELECT %s %s AND %s <= %d ORDER BY %[4]s LIMIT %[6]d",
		r.with(), r.aliases(), r.from(), r.key(seed), threshold(want, r.Count, margin), want), emit)
}

// Lowest emits the wants[h] lowest-keyed rows of each stratum of found, which
// came from Strata, each stratum's in key order. The shards pass on only rows
// under a threshold, so a stratum may come short; a wider margin makes that rarer.
func (r *Rows) Lowest(ctx context.Context, set []string, found tally.File, wants []int64, seed uint64, margin float64, emit func([]*column.Vector) error) error {
	if len(set) == 0 {
		return r.lowestOfAll(ctx, seed, wants[0], margin, emit)
	}
	hashes, distinct := found[stratumHash], map[int64]bool{}
	thresholds := make([]int64, len(wants))
	for h, size := range found[catalog.StratumSize].Ints {
		thresholds[h], distinct[hashes.Ints[h]] = threshold(wants[h], size, margin), true
	}
	if len(distinct) < len(wants) {
		return errors.New("two strata have the same 64-bit hash: give the column set's members in another order")
	}
	// As a temporary table, the quotas are not bound by the size of a statement.
	quotas := clickhouse.Rows{
		Name:    aliasPrefix + "quotas",
		Fields:  []column.Field{{Name: "hash", Type: column.Int}, {Name: "threshold", Type: column.Int}, {Name: "want", Type: column.Int}},
		Columns: []*column.Vector{hashes, {Type: column.Int, Ints: thresholds}, {Type: column.Int, Ints: wants}},
	}
	sql := fmt.Sprintf(`WITH (SELECT (groupArray(hash), groupArray(threshold), groupArray(want)) FROM _glimpse_quotas) AS _glimpse_quota
		SELECT %[1]s FROM (
			%[2]s SELECT %[1]s, toInt64(%[3]s) AS _glimpse_stratum,
				row_number() OVER (PARTITION BY _glimpse_stratum ORDER BY %[4]s) AS _glimpse_rank
			%[5]s AND %[4]s <= transform(_glimpse_stratum, _glimpse_quota.1, _glimpse_quota.2, toInt64(-1))
		)
		WHERE _glimpse_rank <= transform(_glimpse_stratum, _glimpse_quota.1, _glimpse_quota.3, toInt64(0))
		ORDER BY _glimpse_stratum, _glimpse_rank`,
		r.aliases(), r.with(), hash(r.members(set)), r.key(seed), r.from())
	return r.table.Query(ctx, sql, emit, quotas)
}

// Tails returns so many of the least and of the greatest values of a numeric
// column, each from its far end.
func (r *Rows) Tails(ctx context.Context, col, count int) (low, high []float64, _ error) {
	var tails [2][]float64
	for i, direction := range []string{"ASC", "DESC"} {
		values, err := r.table.QueryAll(ctx, fmt.Sprintf("SELECT %s AS %s %s AND %[2]s IS NOT NULL ORDER BY %[2]s %[4]s LIMIT %d",
			clickhouse.AsFloat(r.values[col], r.fields[col].Type), alias(col), r.from(), direction, count))
		if err != nil {
			return nil, nil, err
		}
		if tails[i] = values[0].Floats; len(tails[i]) == 0 {
			return nil, nil, ErrChanged
		}
	}
	return tails[0], tails[1], nil
}

// Outside emits the rows in which any of these columns lies outside its level.
func (r *Rows) Outside(ctx context.Context, levels map[int]catalog.OutlierLevel, emit func([]*column.Vector) error) error {
	var beyond []string
	for col, field := range r.fields {
		if level, listed := levels[col]; listed {
			beyond = append(beyond, fmt.Sprintf("%s < %s OR %[1]s > %[3]s", clickhouse.AsFloat(alias(col), field.Type),
				clickhouse.Literal(column.Value{Type: column.Float, Float: level.Low}), clickhouse.Literal(column.Value{Type: column.Float, Float: level.High})))
		}
	}
	return r.table.Query(ctx, fmt.Sprintf("%s SELECT %s %s AND (%s) ORDER BY %[2]s", r.with(), r.aliases(), r.from(), strings.Join(beyond, " OR ")), emit)
}
