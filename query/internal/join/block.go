package join

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Block is a run of joins and filters of a plan, flattened so that they can be ordered
// freely, and what is read from its rows: an aggregate's keys and calls, or some slots.
type Block struct {
	Tables []Table
	Types  []column.Type // of the statement's slots
	// Where holds the conditions of filters and of inner joins.
	Where []*expr.Node

	// LookedUp names the tables whose joins are no longer among these, for the driver's samples hold their columns.
	LookedUp []string

	Grouped    bool
	Keys       []*expr.Node
	Aggregates []aggregate.Call
	Listed     []int // where not Grouped
}

// Table is one input of a block.
type Table struct {
	// Table has no columns and no rows where Derive is set.
	*scan.Table
	Alias  string
	Offset int // the slot of a stored table's first column
	Sample *sql.TableSample
	// Derive computes a table that is not stored, by slot, at an account's expense.
	Derive func(context.Context, *memory.Account) (vectors []*column.Vector, rows int, err error)
	Slots  plan.Set

	// Kind is how it joins the tables before it. An inner join's conditions are in Block.Where, and any other's in On.
	Kind  plan.JoinKind
	On    []*expr.Node
	Found int // the slot of a Mark join

	// Size predicts its rows, Share the part that its own conditions pass, and Distinct,
	// which may be nil, the values of some slots together. They only guide the order of joins.
	Size, Share float64
	Distinct    func(slots []int) float64
}

// Has reports whether a slot is one of the table's.
func (t *Table) Has(slot int) bool { return t.Slots.Has(slot) }

// keepsUnmatched reports whether a row without a partner here stays, with NULLs.
func (t *Table) keepsUnmatched() bool { return t.Kind == plan.Left || t.Kind == plan.Single }

// TableOf returns the index of the table with a row slot.
func (q *Block) TableOf(slot int) int {
	i := 0
	for !q.Tables[i].Has(slot) {
		i++
	}
	return i
}

// Needs returns the row slots that are read after filters and joins.
func (q *Block) Needs() (slots []int) {
	if !q.Grouped {
		return slices.Clone(q.Listed)
	}
	slots = expr.Slots(slots, q.Keys)
	for _, call := range q.Aggregates {
		slots = call.Slots(slots)
	}
	return slots
}
