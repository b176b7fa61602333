// Package plan binds a parsed SELECT to tables: names become slots, and
// expressions get their types. It does not decide how rows are read.
package plan

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Query is a bound SELECT. Row slots number the columns of all its tables. Group
// slots number its keys and then its aggregates.
type Query struct {
	Tables []Table
	Types  []column.Type // of the row slots
	// Where holds the conjuncts of WHERE and of inner joins' conditions.
	Where []*expr.Node

	Grouped    bool
	Keys       []*expr.Node
	Aggregates []Aggregate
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
func (q *Query) TableOf(slot int) int {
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
func (q *Query) Aggregated(n *expr.Node) bool {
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
func (q *Query) Needs() (slots []int) {
	if !q.Grouped {
		for _, output := range q.Outputs {
			slots = output.Node.Slots(slots)
		}
		for _, order := range q.Order {
			slots = order.Node.Slots(slots)
		}
		return slots
	}
	slots = Slots(slots, q.Keys)
	for _, aggregate := range q.Aggregates {
		slots = aggregate.Slots(slots)
	}
	return slots
}

// Slots adds the slots that some expressions read to a set.
func Slots(set []int, nodes []*expr.Node) []int {
	for _, node := range nodes {
		set = node.Slots(set)
	}
	return set
}

// Types returns the type of each expression.
func Types(nodes []*expr.Node) []column.Type {
	types := make([]column.Type, len(nodes))
	for i, node := range nodes {
		types[i] = node.Type
	}
	return types
}

// Evaluators evaluates a list of expressions for one goroutine.
type Evaluators struct {
	each    []*expr.Evaluator
	vectors []*column.Vector
}

// NewEvaluators returns evaluators of some expressions.
func NewEvaluators(nodes []*expr.Node) Evaluators {
	e := Evaluators{vectors: make([]*column.Vector, len(nodes))}
	for _, node := range nodes {
		e.each = append(e.each, expr.NewEvaluator(node))
	}
	return e
}

// Eval returns a vector for each expression, valid until the next call.
func (e Evaluators) Eval(slots []*column.Vector, rows []int32) (_ []*column.Vector, err error) {
	for i, evaluator := range e.each {
		if e.vectors[i], err = evaluator.Eval(slots, rows); err != nil {
			return nil, err
		}
	}
	return e.vectors, nil
}

// Filter is a list of conjuncts for one goroutine. The zero Filter passes every row.
type Filter struct{ condition *expr.Evaluator }

// NewFilter returns a filter of some conjuncts.
func NewFilter(conjuncts []*expr.Node) Filter {
	if len(conjuncts) == 0 {
		return Filter{}
	}
	return Filter{expr.NewEvaluator(expr.All(conjuncts))}
}

// Select returns the rows that pass, valid until the next call.
func (f Filter) Select(slots []*column.Vector, rows []int32) ([]int32, error) {
	if f.condition == nil || len(rows) == 0 {
		return rows, nil
	}
	return f.condition.Select(slots, rows)
}
