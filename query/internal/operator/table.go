package operator

import (
	"context"
	"fmt"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// table is rows being gathered in memory.
type table struct {
	columns []*column.Vector
	count   int
}

func newTable(nodes []*expr.Node) table {
	t := table{columns: make([]*column.Vector, len(nodes))}
	for i, n := range nodes {
		t.columns[i] = &column.Vector{Type: n.Type}
	}
	return t
}

// add appends some rows, and has an account hold the whole table.
func (t *table) add(columns []*column.Vector, rows []int32, account *memory.Account) error {
	if t.count += len(rows); t.count > math.MaxInt32 {
		return fmt.Errorf("%w: no step can hold more than %d rows", memory.ErrExceeded, math.MaxInt32)
	}
	var held int64
	for i, into := range t.columns {
		scan.Reserve(into, len(rows))
		into.AppendRows(columns[i], rows)
		if held += into.Bytes(); into.Dict != nil && into.Dict != columns[i].Dict {
			held += into.Dict.Bytes()
		}
	}
	// A vector that grows is briefly there twice.
	return account.Hold(held + held/2)
}

// collect evaluates expressions on all rows of an operator.
func (p planner) collect(ctx context.Context, op source, nodes []*expr.Node, account *memory.Account) (table, error) {
	all := newTable(nodes)
	err := p.inOrder(ctx, op, nodes, func(columns []*column.Vector, rows int) error { return all.add(columns, expr.Rows(0, rows), account) })
	return all, err
}

// inMemory is the operator of rows that have been computed already.
type inMemory struct {
	planner
	slots   []int
	vectors []*column.Vector
	count   int
	order   []int32 // the rows to hand over, or nil for all as they lie
}

func (p planner) stored(slots []int, vectors []*column.Vector, rows int) *inMemory {
	return &inMemory{planner: p, slots: slots, vectors: vectors, count: rows}
}

// picked returns the operator of some of the rows, in that order.
func (m inMemory) picked(rows []int32) *inMemory {
	m.order, m.count = rows, len(rows)
	return &m
}

func (m *inMemory) run(_ context.Context, consume func(morsels) error) error {
	workers := make([][]*column.Vector, m.Workers)
	return consume(morsels{(m.count + batchRows - 1) / batchRows, func(_ context.Context, worker, morsel int, sink func(join.Batch) error) error {
		if workers[worker] == nil {
			workers[worker] = make([]*column.Vector, len(m.types))
			for _, slot := range m.slots {
				workers[worker][slot] = new(column.Vector)
			}
		}
		slots, from, to := workers[worker], morsel*batchRows, min((morsel+1)*batchRows, m.count)
		for i, slot := range m.slots {
			if m.order == nil {
				*slots[slot] = m.vectors[i].Slice(from, to)
			} else {
				slots[slot].Gather(m.vectors[i], m.order[from:to])
			}
		}
		return sink(dense(slots, to-from))
	}})
}

func (m *inMemory) explain(_ context.Context, e *explanation) error {
	if len(m.slots) == 0 {
		e.chosen("no table")
	} else {
		e.say("Values: %s", plural(m.count, "row"))
	}
	return nil
}
