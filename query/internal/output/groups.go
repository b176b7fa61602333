// Package output turns groups or rows into a result's columns: HAVING, the select
// list, DISTINCT, ORDER BY and LIMIT. It does not know where they came from.
package output

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
)

// Groups holds the group slots of a query: keys, then the aggregates' values.
type Groups struct {
	Slots []*column.Vector
	Count int
	// Bounds has an entry for each output of each group that holds estimates. Those groups come first.
	Bounds [][]Bound

	digits map[[2]int]string
}

// Bound is how sure one cell is.
type Bound struct {
	Low, High        float64
	Estimated, Unmet bool
}

// SetDigits records the exact spelling of an integer that a slot holds as a float.
func (g *Groups) SetDigits(group, slot int, digits string) {
	if g.digits == nil {
		g.digits = map[[2]int]string{}
	}
	g.digits[[2]int{group, slot}] = digits
}

// Digits returns what SetDigits recorded for an output that is a bare slot.
func (g *Groups) Digits(group int, output *expr.Node) string {
	if g.digits == nil || output.Op != expr.Slot {
		return ""
	}
	return g.digits[[2]int{group, output.Slot}]
}

// Append adds exact groups.
func (g *Groups) Append(more *Groups) {
	for slot, vector := range more.Slots {
		g.Slots[slot].AppendRows(vector, expr.Rows(0, more.Count))
	}
	for place, digits := range more.digits {
		g.SetDigits(g.Count+place[0], place[1], digits)
	}
	g.Count += more.Count
}

// Table is a finished result.
type Table struct {
	Columns []*column.Vector // one for each output; more may follow
	Rows    []int32          // of Columns, in order
	// Groups, for a grouped query, has the group of each row of Columns.
	Groups []int32
}

// Finish applies the clauses that follow grouping. Ties, and a query without
// ORDER BY, go by the keys, so that the order never depends on how rows were read.
func (g *Groups) Finish(q *join.Block) (*Table, error) {
	kept, err := expr.NewFilter(q.Having.Conjuncts()).Select(g.Slots, expr.Rows(0, g.Count))
	if err != nil || len(kept) == 0 {
		return &Table{}, err
	}
	order := slices.Clip(q.Order)
	for i, key := range q.Keys {
		order = append(order, join.Order{Node: expr.NewSlot(i, key.Type)})
	}
	nodes := columnNodes(q, order)
	columns, err := expr.NewEvaluators(nodes).Eval(g.Slots, kept)
	if err != nil {
		return nil, err
	}
	compare, rows := comparison(order, columns[len(q.Outputs):]), expr.Rows(0, len(kept))
	if q.Distinct {
		rows = first(rows, -1, compare)
		ids, seen := group.NewTable(expr.Types(nodes[:len(q.Outputs)])).Assign(columns[:len(q.Outputs)], len(kept)), make([]bool, len(kept))
		rows = slices.DeleteFunc(rows, func(row int32) (repeat bool) {
			repeat, seen[ids[row]] = seen[ids[row]], true
			return repeat
		})
	}
	return &Table{columns, page(q, first(rows, Wanted(q), compare)), kept}, nil
}

// columnNodes lists a query's outputs and then its sort keys.
func columnNodes(q *join.Block, order []join.Order) (nodes []*expr.Node) {
	for _, output := range q.Outputs {
		nodes = append(nodes, output.Node)
	}
	for _, key := range order {
		nodes = append(nodes, key.Node)
	}
	return nodes
}

// CopyDigits takes over what SetDigits recorded for a slot of another's group.
func (g *Groups) CopyDigits(group int, from *Groups, its, slot int) {
	if digits, ok := from.digits[[2]int{its, slot}]; ok {
		g.SetDigits(group, slot, digits)
	}
}
