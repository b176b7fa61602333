package join

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Block is a bound SELECT. Row slots number the columns of all its tables. Group
// slots number its keys and then its aggregates.
type Block struct {
	Tables []Table
	Types  []column.Type // of the row slots
	// Where holds the conjuncts of WHERE and of inner joins' conditions.
	Where []*expr.Node

	Grouped    bool
	Keys       []*expr.Node
	Aggregates []aggregate.Call
	Having     *expr.Node // over group slots

	// Outputs and Order are over group slots where Grouped, else over row slots.
	Outputs       []Output
	Order         []Order
	Distinct      bool
	Limit, Offset int64
	Goal          sql.Goal
}

// Table is one entry of FROM.
type Table struct {
	*scan.Table
	Alias  string
	Offset int // its first slot
	Sample *sql.TableSample
	Left   bool
	On     []*expr.Node // the conjuncts of a LEFT JOIN's condition
}

// Has reports whether a row slot is one of the table's columns.
func (t *Table) Has(slot int) bool { return slot >= t.Offset && slot < t.Offset+len(t.Columns) }

// TableOf returns the index of the table with a row slot.
func (q *Block) TableOf(slot int) int {
	i := 0
	for !q.Tables[i].Has(slot) {
		i++
	}
	return i
}

// Output is one column of the result.
type Output struct {
	Name string
	Node *expr.Node
}

// Order is one sort key.
type Order struct {
	Node                   *expr.Node
	Descending, NullsFirst bool
}

// Aggregated reports whether an expression over group slots reads an aggregate.
func (q *Block) Aggregated(n *expr.Node) bool {
	if !q.Grouped || n.Op == expr.Slot {
		return q.Grouped && n.Slot >= len(q.Keys)
	}
	for _, arg := range n.Args {
		if q.Aggregated(arg) {
			return true
		}
	}
	return false
}

// Needs returns the row slots that are read after filters and joins.
func (q *Block) Needs() (slots []int) {
	if !q.Grouped {
		for _, output := range q.Outputs {
			slots = output.Node.Slots(slots)
		}
		for _, order := range q.Order {
			slots = order.Node.Slots(slots)
		}
		return slots
	}
	slots = expr.Slots(slots, q.Keys)
	for _, call := range q.Aggregates {
		slots = call.Slots(slots)
	}
	return slots
}
