// Package exact computes aggregates from every matching row, or from the strata's
// statistics. Its answers do not depend on the order in which rows arrive.
package exact

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/strata/estimate"
)

// state is one aggregate's progress in every group.
type state interface {
	// grow makes room for this many groups.
	grow(groups int)
	// add takes rows, of which it skips those with a NULL argument.
	add(in input)
	// merge takes over a state of the same kind, whose group g is to[g] here.
	merge(other state, to []int32)
	value(group int) column.Value
	bytes() int64
}

// input is rows for a state.
type input struct {
	groups []int32
	args   []*column.Vector
	// single says that all rows are in group 0, so that a sum can stay in registers.
	single bool
}

var noNulls = make([]uint8, 1<<16)

// nulls returns a flag for each row of an argument, so that kernels need one loop.
func (in input) nulls(arg int) []uint8 {
	if arg < len(in.args) && len(in.args[arg].Nulls) > 0 {
		return in.args[arg].Nulls[:len(in.groups)]
	}
	if len(in.groups) > len(noNulls) {
		return make([]uint8, len(in.groups))
	}
	return noNulls[:len(in.groups)]
}

func newState(a aggregate.Call) state {
	switch {
	case a.Distinct:
		a.Distinct = false
		return &distinct{seen: group.NewTable(append([]column.Type{column.Int}, expr.Types(a.Args)...)), inner: newState(a)}
	case a.Func == aggregate.Count:
		return new(counts)
	case a.Func == aggregate.Min || a.Func == aggregate.Max:
		return &extremes{Call: a}
	case a.Func == aggregate.Quantile || a.Func == aggregate.QuantileDisc:
		return &quantiles{Call: a, full: map[int32][]estimate.Weighted{}, wide: map[int32][]int64{}}
	case a.Func.SecondOrder():
		return &secondOrder{function: a.Func}
	case a.Args[0].Type == column.Int:
		return &intSums{Call: a}
	}
	return &floatSums{mean: a.Func == aggregate.Avg}
}

func grown[T any](values []T, n int) []T { return append(values, make([]T, n-len(values))...) }

// Number returns a float as a value of a numeric or time type.
func Number(t column.Type, x float64) column.Value {
	if t == column.Float {
		return column.Value{Type: t, Float: x}
	}
	return column.Value{Type: t, Int: int64(math.Round(x))}
}

// Floats returns a vector's values as floats, in spare unless they are floats already.
func Floats(v *column.Vector, spare *[]float64) []float64 {
	if v.Type == column.Float {
		return v.Floats
	}
	floats := slices.Grow((*spare)[:0], v.Len())[:v.Len()]
	for i, value := range v.Ints {
		floats[i] = float64(value)
	}
	for i, value := range v.Bools {
		floats[i] = float64(value)
	}
	*spare = floats
	return floats
}

type counts struct{ rows []int64 }

func (c *counts) grow(groups int)          { c.rows = grown(c.rows, groups) }
func (c *counts) bytes() int64             { return int64(8 * cap(c.rows)) }
func (c *counts) value(g int) column.Value { return column.Value{Type: column.Int, Int: c.rows[g]} }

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

func (c *counts) merge(other state, to []int32) {
	for g, rows := range other.(*counts).rows {
		c.rows[to[g]] += rows
	}
}

// extremes is MIN or MAX.
type extremes struct {
	aggregate.Call
	best  []column.Value
	found []bool
	text  int64 // bytes
}

func (e *extremes) grow(groups int) { e.best, e.found = grown(e.best, groups), grown(e.found, groups) }
func (e *extremes) bytes() int64    { return int64(48*cap(e.best)) + e.text }

func (e *extremes) value(g int) column.Value {
	if !e.found[g] {
		return column.Value{Type: e.Type, Null: true}
	}
	return e.best[g]
}

func (e *extremes) offer(g int32, value column.Value) {
	if value.Null {
		return
	}
	if order := value.Compare(e.best[g]); !e.found[g] || order != 0 && order > 0 == (e.Func == aggregate.Max) {
		value.Text, value.Float = strings.Clone(value.Text), value.Float+0
		e.text += int64(len(value.Text) - len(e.best[g].Text))
		e.best[g], e.found[g] = value, true
	}
}

func (e *extremes) add(in input) {
	v, greatest := in.args[0], e.Func == aggregate.Max
	for i, g := range in.groups {
		// Most rows lose at once, and need not become values.
		if best := &e.best[g]; e.found[g] {
			if len(v.Ints) > 0 && (v.Ints[i] == best.Int || v.Ints[i] < best.Int == greatest) {
				continue
			}
			if len(v.Floats) > 0 && (greatest && v.Floats[i] <= best.Float || !greatest && v.Floats[i] >= best.Float) {
				continue
			}
		}
		e.offer(g, v.Value(i))
	}
}

func (e *extremes) merge(other state, to []int32) {
	for g := range to {
		e.offer(to[g], other.value(g))
	}
}

// distinct hands each different (group, arguments) to an inner state once.
type distinct struct {
	seen   *group.Table
	inner  state
	groups int
	fed    bool
	ids    column.Vector
}

func (d *distinct) grow(groups int) {
	d.groups = groups
	d.inner.grow(groups)
}

func (d *distinct) bytes() int64 { return d.seen.Bytes() + d.inner.bytes() }

func (d *distinct) add(in input) {
	d.ids.Reset(column.Int, len(in.groups))
	for i, g := range in.groups {
		d.ids.Ints[i] = int64(g)
	}
	d.seen.Assign(append([]*column.Vector{&d.ids}, in.args...), len(in.groups))
}

// tuples returns what has been seen, with each group g as to[g].
func (d *distinct) tuples(to []int32) input {
	in := input{groups: make([]int32, d.seen.Len()), args: d.seen.Keys[1:]}
	for i, g := range d.seen.Keys[0].Ints {
		in.groups[i] = to[g]
	}
	return in
}

func (d *distinct) merge(other state, to []int32) { d.add(other.(*distinct).tuples(to)) }

func (d *distinct) value(g int) column.Value {
	if !d.fed {
		d.inner.add(d.tuples(expr.Rows(0, d.groups)))
		d.fed = true
	}
	return d.inner.value(g)
}
