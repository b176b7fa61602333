package aggregate

import (
	"bytes"
	"context"
	"math"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Count counts rows where it has no argument, else values that are not NULL.
const Count Func = "count"

func init() {
	define(Count, definition{
		names: map[string]signature{"count": unary, "approx_count_distinct": {args: 1, distinct: true}},
		settle: func(b *binding) error {
			b.Type = column.Int
			return nil
		},
		start: func(Call) state { return new(counts) },
		slide: func(ctx context.Context, _ Call, values *column.Vector) (slider, error) {
			numbers, count := numberRows(ctx, []*column.Vector{values})
			return &distinctCount{numbers: numbers, rows: make([]int32, count)}, ctx.Err()
		},
		slides: func(c Call, _ Frames) bool { return c.Distinct },
		estimator: &Estimator{
			Measures: [][]int{{}}, Additive: true, Limits: within(0, math.Inf(1)),
			Statistic: func(e *estimate.Evidence, measures []int, _ []float64) estimate.Estimate { return e.Count(measures[0]) },
		},
		clickHouse: countInClickHouse,
		counts:     true,
	})
}

func countInClickHouse(c Call, args []string) string {
	x := args[0]
	if !c.Distinct {
		return "count(" + x + ")"
	}
	if c.Args[0].Type == column.Float {
		x = clickhouse.CanonicalFloat(x)
	}
	return "ifNull(uniqExact(" + x + "), 0)"
}

type counts struct{ rows []int64 }

func (c *counts) grow(groups int) { c.rows = grown(c.rows, groups) }
func (c *counts) bytes() int64    { return sizeOf(c.rows) }

func (c *counts) add(in input) {
	nulls, rows := in.nulls(0), c.rows
	if in.single {
		rows[0] += int64(bytes.Count(nulls, []byte{0}))
		return
	}
	for i, g := range in.groups {
		rows[g] += int64(nulls[i] ^ 1)
	}
}

func (c *counts) addTimes(g int32, _ column.Value, times int64) { c.rows[g] += times }

func (c *counts) merge(other state, from, to []int32) {
	rows := other.(*counts).rows
	for i, g := range to {
		c.rows[g] += rows[from[i]]
	}
}

func (c *counts) finish(context.Context) (*column.Vector, error) {
	return &column.Vector{Type: column.Int, Ints: c.rows}, nil
}

// distinctCount counts the different values in a moving frame.
type distinctCount struct {
	numbers []int32 // of each row's value
	rows    []int32 // in the frame, for each value
	present int64
}

func (d *distinctCount) change(row, by int32) {
	rows := &d.rows[d.numbers[row]]
	if *rows == 0 || *rows+by == 0 {
		d.present += int64(by)
	}
	*rows += by
}

func (d *distinctCount) value() column.Value { return column.Value{Int: d.present} }
