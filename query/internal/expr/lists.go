package expr

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// Slots adds the slots that some expressions read to a set.
func Slots(set []int, nodes []*Node) []int {
	for _, node := range nodes {
		set = node.Slots(set)
	}
	return set
}

// Types returns the type of each expression.
func Types(nodes []*Node) []column.Type {
	types := make([]column.Type, len(nodes))
	for i, node := range nodes {
		types[i] = node.Type
	}
	return types
}

// Evaluators evaluates a list of expressions for one goroutine.
type Evaluators struct {
	each    []*Evaluator
	vectors []*column.Vector
}

// NewEvaluators returns evaluators of some expressions.
func NewEvaluators(nodes []*Node) Evaluators {
	e := Evaluators{vectors: make([]*column.Vector, len(nodes))}
	for _, node := range nodes {
		e.each = append(e.each, NewEvaluator(node))
	}
	return e
}

// Charge makes new Evaluators take their memory from a budget, and returns them.
func (e Evaluators) Charge(budget *memory.Budget) Evaluators {
	for _, evaluator := range e.each {
		evaluator.Charge(budget)
	}
	return e
}

// Release gives their memory back to the budget.
func (e Evaluators) Release() {
	for _, evaluator := range e.each {
		evaluator.Release()
	}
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
type Filter struct{ condition *Evaluator }

// NewFilter returns a filter of some conjuncts.
func NewFilter(conjuncts []*Node) Filter {
	if len(conjuncts) == 0 {
		return Filter{}
	}
	return Filter{NewEvaluator(All(conjuncts))}
}

// Charge makes a new Filter take its memory from a budget, and returns it.
func (f Filter) Charge(budget *memory.Budget) Filter {
	if f.condition != nil {
		f.condition.Charge(budget)
	}
	return f
}

// Release gives its memory back to the budget.
func (f Filter) Release() {
	if f.condition != nil {
		f.condition.Release()
	}
}

// Select returns the rows that pass, valid until the next call.
func (f Filter) Select(slots []*column.Vector, rows []int32) ([]int32, error) {
	if f.condition == nil || len(rows) == 0 {
		return rows, nil
	}
	return f.condition.Select(slots, rows)
}
