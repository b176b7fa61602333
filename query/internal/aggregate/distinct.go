package aggregate

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
)

// tuples collects the different arguments that each group has seen.
type tuples struct {
	// seen has the group, then the arguments.
	seen   *group.Table
	groups int
	// Where tracked is set, each tuple has its earliest position and its number of rows.
	tracked  bool
	earliest []position
	rows     []int64

	merged []mergedTuples
	ids    column.Vector
}

// mergedTuples is another worker's tuples, whose group g is to[g] here.
type mergedTuples struct {
	*tuples
	to []int32
}

func newTuples(c Call, tracked bool) tuples {
	return tuples{seen: group.NewTable(append([]column.Type{column.Int}, expr.Types(c.Inputs())...)), tracked: tracked}
}

func (t *tuples) grow(groups int) { t.groups = groups }

func (t *tuples) bytes() int64 {
	size := t.seen.Bytes() + sizeOf(t.earliest) + sizeOf(t.rows)
	for _, other := range t.merged {
		size += other.bytes()
	}
	return size
}

func (t *tuples) add(in input) { t.addCounted(in, nil) }

// addCounted is add where row i stands for rows[i] rows, or for one if rows is nil.
func (t *tuples) addCounted(in input, rows []int64) {
	t.ids.Reset(column.Int, len(in.groups))
	for i, g := range in.groups {
		t.ids.Ints[i] = int64(g)
	}
	numbers := t.seen.Assign(append([]*column.Vector{&t.ids}, in.args...), len(in.groups))
	if !t.tracked {
		return
	}
	t.earliest, t.rows = grown(t.earliest, t.seen.Len()), grown(t.rows, t.seen.Len())
	for i, number := range numbers {
		if at := in.position(i); t.rows[number] == 0 || at.before(t.earliest[number]) {
			t.earliest[number] = at
		}
		if rows == nil {
			t.rows[number]++
		} else {
			t.rows[number] += rows[i]
		}
	}
}

// each passes over the tuples, a batch at a time.
func (t *tuples) each(ctx context.Context, take func(in input, rows []int64)) error {
	var groups []int32
	for from := 0; from < t.seen.Len() && ctx.Err() == nil; from += stride {
		to := min(from+stride, t.seen.Len())
		groups = column.Resize(groups, to-from)
		for i, g := range t.seen.Keys[0].Ints[from:to] {
			groups[i] = int32(g)
		}
		if in := (input{groups: groups, args: slicedRows(t.seen.Keys[1:], from, to)}); t.tracked {
			in.positions = t.earliest[from:to]
			take(in, t.rows[from:to])
		} else {
			take(in, nil)
		}
	}
	return ctx.Err()
}

// unite takes in the tuples of other workers. That is slow, and so waits for a context that can stop it.
func (t *tuples) unite(ctx context.Context) error {
	for i, other := range t.merged {
		err := other.each(ctx, func(in input, rows []int64) {
			for row, g := range in.groups {
				in.groups[row] = other.to[g]
			}
			t.addCounted(in, rows)
		})
		if t.merged[i] = (mergedTuples{}); err != nil {
			return err
		}
	}
	t.merged = nil
	return nil
}

// distinct hands each tuple to the function's own state once.
type distinct struct {
	tuples
	plain Call
}

func newDistinct(c Call) state {
	c.Distinct = false
	return &distinct{newTuples(c, c.Positional()), c}
}

func (d *distinct) merge(other state, _, to []int32) {
	d.merged = append(d.merged, mergedTuples{&other.(*distinct).tuples, to})
}

func (d *distinct) finish(ctx context.Context) (*column.Vector, error) {
	if err := d.unite(ctx); err != nil {
		return nil, err
	}
	plain := newState(d.plain)
	plain.grow(d.groups)
	if err := d.each(ctx, func(in input, _ []int64) { plain.add(in) }); err != nil {
		return nil, err
	}
	return plain.finish(ctx)
}
