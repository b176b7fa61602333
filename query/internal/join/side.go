package join

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// side is rows of a joined table, in memory and indexed by key.
type side struct {
	*index
	vectors []*column.Vector // by table column
	first   int64            // the number of its first row, in a ripple
}

// index lists the rows with each key. Rows with a NULL key are in no list.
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
func newIndex(step *Step, vectors []*column.Vector, n int) (*index, error) {
	x := &index{keys: group.NewTable(expr.Types(step.Build))}
	slots := append(make([]*column.Vector, step.Table.Offset), vectors...)
	build, keyOf := expr.NewEvaluators(step.Build), make([]int32, 0, n)
	for from := 0; from < n; from += batchRows {
		rows := expr.Rows(from, min(from+batchRows, n))
		keys, err := build.Eval(slots, rows)
		if err != nil {
			return nil, err
		}
		keyOf = append(keyOf, x.keys.Assign(keys, len(rows))...)
		for _, key := range keys {
			for row, null := range key.Nulls {
				keyOf[from+row] |= -int32(null)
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

// screen applies a step's conditions on its own table to that table's rows, once, where
// they are few and their key unique. It returns a sole without the rows that fail, or
// nil, and the conditions that are left.
func (s *Step) screen() (sole []int32, rest []*expr.Node) {
	if s.Sample != nil || s.Table.Left || len(s.sides) != 1 || s.sides[0].sole == nil || len(s.sides[0].rows) > batchRows {
		return nil, s.After
	}
	var own []*expr.Node
	for _, condition := range s.After {
		if slices.ContainsFunc(condition.Slots(nil), func(slot int) bool { return !s.Table.Has(slot) }) {
			rest = append(rest, condition)
		} else {
			own = append(own, condition)
		}
	}
	if len(own) == 0 {
		return nil, s.After
	}
	from := s.sides[0]
	slots := append(make([]*column.Vector, s.Table.Offset), from.vectors...)
	passed, err := expr.NewFilter(own).Select(slots, slices.Sorted(slices.Values(from.rows)))
	if err != nil {
		return nil, s.After // the row at fault may never be joined
	}
	sole = slices.Clone(from.sole)
	for i, row := range sole {
		if _, found := slices.BinarySearch(passed, row); !found {
			sole[i] = noPartner
		}
	}
	return sole, rest
}

// Loader reads joined tables for one statement.
type Loader struct {
	Budget *memory.Budget
	// Rows returns the rows that stand for a table: all, or its TABLESAMPLE.
	Rows func(*Table) ([]scan.Piece, error)
	// RowsRead counts the rows indexed or sampled; a dimension's index is built once and kept.
	RowsRead int64
}

// columnsOf returns the columns of a step's table that the plan reads.
func (p *Plan) columnsOf(step *Step) (columns []int) {
	slots := p.Query.Needs()
	for _, s := range p.Steps {
		slots = s.reads(slots)
	}
	for _, slot := range expr.Slots(slots, step.Build) {
		if step.Table.Has(slot) {
			columns = append(columns, slot-step.Table.Offset)
		}
	}
	return columns
}

func (s *Step) reads(slots []int) []int {
	return expr.Slots(expr.Slots(expr.Slots(slots, s.Probe), s.Residual), s.After)
}

// collect reads the plan's columns of some rows of a step's table. Rows with a
// name are the same for every query, and are cached under it.
func (l *Loader) collect(ctx context.Context, p *Plan, step *Step, pieces []scan.Piece, name string) (*side, error) {
	type columnKey struct {
		rows string
		col  int
	}
	table, columns := step.Table.Table, p.columnsOf(step)
	rows, account := scan.Rows(pieces...), l.Budget.Open("the rows of "+step.Table.Alias+" in a join")
	// Refusing before the read keeps the refusal quick. A key takes about 36 bytes.
	if err := account.Hold(rows * int64(8*len(columns)+36)); err != nil || rows > math.MaxInt32 {
		account.Release()
		return nil, cmp.Or(err, fmt.Errorf("%w: %s has too many rows to join whole", memory.ErrExceeded, table.Name))
	}
	loaded := &side{vectors: make([]*column.Vector, len(table.Columns))}
	for _, col := range columns {
		var err error
		loaded.vectors[col], err = remember(table, name != "", columnKey{name, col}, func() (*column.Vector, int64, error) {
			vector, err := table.Collect(ctx, pieces, col)
			return vector, scan.Size(vector), err
		})
		if err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

func remember[K comparable, T any](table *scan.Table, cache bool, key K, load func() (*T, int64, error)) (*T, error) {
	if cache {
		return scan.Remember(table, key, load)
	}
	value, _, err := load()
	return value, err
}

// keyName names a step's keys for the cache, where they are plain columns.
func (s *Step) keyName() (name string, plain bool) {
	var columns []int
	for _, key := range s.Build {
		if key.Op != expr.Slot {
			return "", false
		}
		columns = append(columns, key.Slot-s.Table.Offset)
	}
	return fmt.Sprint(columns), true
}

// Whole reads all of a step's table.
func (l *Loader) Whole(ctx context.Context, p *Plan, step *Step) error {
	if step.Sample == nil && step.sides != nil {
		return nil
	}
	pieces, err := l.Rows(step.Table)
	if err != nil {
		return err
	}
	name := "base"
	if step.Table.Sample != nil {
		name = ""
	}
	whole, err := l.collect(ctx, p, step, pieces, name)
	if err != nil {
		return err
	}
	type indexKey string
	keys, plain := step.keyName()
	rows := scan.Kept(pieces)
	if whole.index, err = remember(step.Table.Table, plain && name != "", indexKey(keys), func() (*index, int64, error) {
		x, err := newIndex(step, whole.vectors, int(rows))
		if err != nil {
			return nil, 0, err
		}
		return x, x.bytes(), nil
	}); err != nil {
		return err
	}
	step.sides, step.Sample = []*side{whole}, nil
	return nil
}

// All reads all of every joined table.
func (l *Loader) All(ctx context.Context, p *Plan) error {
	for _, step := range p.Steps {
		if err := l.Whole(ctx, p, step); err != nil {
			return err
		}
	}
	return nil
}

// With returns a plan with other conditions and steps.
func (p *Plan) With(filter []*expr.Node, steps []*Step) *Plan {
	return &Plan{Query: p.Query, Driver: p.Driver, Filter: filter, Steps: slices.Clip(steps)}
}
