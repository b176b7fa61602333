package join

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// side is rows of a joined table, in memory and indexed by key.
type side struct {
	*index
	vectors []*column.Vector // by table column
	count   int
	first   int64 // the number of its first row, in a ripple
}

// index lists the rows with each key. Rows with a NULL that matches nothing are in no list.
type index struct {
	keys    *group.Table
	starts  []int32
	rows    []int32
	longest int32
	// sole has the row of each key plus 1, or noPartner, where no key has two.
	sole []int32
}

func (x *index) list(key int32) []int32 { return x.rows[x.starts[key]:x.starts[key+1]] }

func (x *index) bytes() int64 { return x.keys.Bytes() + 4*int64(len(x.starts)+len(x.rows)+len(x.sole)) }

// newIndex indexes n rows of a step's table by its keys.
func newIndex(ctx context.Context, step *Step, vectors []*column.Vector, n int) (*index, error) {
	unbounded := &memory.Budget{Limit: math.MaxInt64}
	return chargedIndex(ctx, step, vectors, n, unbounded, new(unbounded.Open("")))
}

// chargedIndex is newIndex where long keys may take more than indexRowBytes a row. An account pays for the excess.
func chargedIndex(ctx context.Context, step *Step, vectors []*column.Vector, n int, budget *memory.Budget, account *memory.Account) (*index, error) {
	x := &index{keys: group.NewTable(expr.Types(step.Build))}
	slots := append(make([]*column.Vector, step.Table.Offset), vectors...)
	build, keyOf := expr.NewEvaluators(step.Build).Charge(budget), make([]int32, 0, n)
	defer build.Release()
	for from := 0; from < n; from += batchRows {
		rows := expr.Rows(from, min(from+batchRows, n))
		keys, err := build.Eval(slots, rows)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		keyOf = append(keyOf, x.keys.Assign(keys, len(rows))...)
		if err := account.Hold(max(x.keys.Bytes()-int64(n)*indexRowBytes, 0)); err != nil {
			return nil, err
		}
		for i, key := range keys {
			for row := 0; row < len(key.Nulls) && !step.nullsMatch[i]; row++ {
				keyOf[from+row] |= -int32(key.Nulls[row])
			}
		}
	}
	x.fill(keyOf, max(x.keys.Len(), 1))
	return x, nil
}

// fill lists rows by their key, leaving out those with a negative one.
func (x *index) fill(keyOf []int32, keys int) {
	x.starts = make([]int32, keys+2)
	for _, key := range keyOf {
		if key >= 0 {
			x.starts[key+2]++
		}
	}
	for key := range keys {
		x.longest = max(x.longest, x.starts[key+2])
		x.starts[key+2] += x.starts[key+1]
	}
	x.rows = make([]int32, x.starts[keys+1])
	for row, key := range keyOf {
		if key >= 0 {
			x.rows[x.starts[key+1]] = int32(row)
			x.starts[key+1]++
		}
	}
	if x.longest == 1 {
		x.sole = slices.Repeat([]int32{noPartner}, keys+1)
		for _, row := range x.rows {
			x.sole[keyOf[row]+1] = row
		}
	}
}
