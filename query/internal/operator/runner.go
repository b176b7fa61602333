// Package operator computes a plan's exact rows. It turns the tree into operators, which
// pass batches of columns from the tables upward, on several workers at once. An operator's
// memory is given back when it has handed over its last batch. It knows nothing of estimates.
package operator

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// batchRows is the most rows that an operator puts in one batch.
const batchRows = 8192

// Runner runs the plans of one statement, one at a time.
type Runner struct {
	Snapshot *scan.Snapshot
	Workers  int
	Budget   *memory.Budget
	// Rescan reads a segment without base rows from its sources. It may be nil.
	Rescan func(context.Context, *catalog.Table, *catalog.Segment, func([]*column.Vector) error) error
	// Report gathers what every plan has read.
	Report Report

	samples map[*sql.TableSample]*scan.TableSample
}

// source is whatever has rows.
type source interface {
	// run hands all rows to consume, in order, in any number of calls.
	run(ctx context.Context, consume func(morsels) error) error
}

// operator is a node of a plan that is ready to run.
type operator interface {
	source
	explain(ctx context.Context, e *explanation) error
}

// morsels is rows in parts that workers can produce at once. It is valid only while it is being consumed.
type morsels struct {
	count   int
	produce func(ctx context.Context, worker, morsel int, sink func(join.Batch) error) error
}

func (m morsels) run(_ context.Context, consume func(morsels) error) error { return consume(m) }

// through returns morsels whose batches pass through a step, which may hand on none or many.
func (m morsels) through(step func(ctx context.Context, worker int, in join.Batch, sink func(join.Batch) error) error) morsels {
	return morsels{m.count, func(ctx context.Context, worker, morsel int, sink func(join.Batch) error) error {
		return m.produce(ctx, worker, morsel, func(in join.Batch) error { return step(ctx, worker, in, sink) })
	}}
}

// Query is a tree of operators, and what to compute from its rows.
type Query struct {
	planner
	root    operator
	outputs []*expr.Node
}

// Plan chooses operators for a tree that has been rewritten. The rows of an Aggregate come
// out in the order of its keys, set by set.
func (r *Runner) Plan(ctx context.Context, types plan.Types, n plan.Node, outputs []*expr.Node) (*Query, error) {
	p := planner{r, types, map[*plan.Join]bool{}}
	root, err := p.operator(ctx, n, plan.Read(outputs...), true)
	return &Query{p, root, outputs}, err
}

// Each calls emit with a vector for each output, for one batch of rows after another.
// The calls never overlap, and the vectors are valid only during one.
func (q *Query) Each(ctx context.Context, emit func(columns []*column.Vector, rows int) error) error {
	return q.inOrder(ctx, q.root, q.outputs, emit)
}

// Collect returns all rows, with a vector for each output, at an account's expense.
func (q *Query) Collect(ctx context.Context, account *memory.Account) (columns []*column.Vector, rows int, err error) {
	all, err := q.collect(ctx, q.root, q.outputs, account)
	return all.columns, all.count, err
}

// planner makes the operators of one tree.
type planner struct {
	*Runner
	types plan.Types
	// balanced has the joins that balance has made, which it must leave alone.
	balanced map[*plan.Join]bool
}

// operator returns the operator of a node, of which these slots are read, and perhaps the order of rows.
func (p planner) operator(ctx context.Context, n plan.Node, read plan.Set, ordered bool) (operator, error) {
	switch n := n.(type) {
	case *plan.Values:
		return p.stored(n.Slots, n.Vectors, n.Rows), nil
	case *plan.Aggregate:
		return p.aggregate(ctx, n, ordered)
	case *plan.Sort:
		return p.sort(ctx, n, read, -1)
	case *plan.Limit:
		return p.limit(ctx, n, read)
	case *plan.Window:
		return p.window(ctx, n, read)
	case *plan.Project:
		return p.project(ctx, n, read, ordered)
	case *plan.Union:
		return p.union(ctx, n, ordered)
	case *plan.Series:
		return p.series(ctx, n, read, ordered)
	case *plan.Join:
		if n.Kind == plan.Full {
			return p.fullJoin(ctx, n, read, ordered)
		}
	}
	return p.pipeline(ctx, n, &join.Block{Listed: read.Within(plan.Slots(n)).List()}, ordered)
}

// input returns the operator of a node's only input, and the slots of it that are read above the node.
func (p planner) input(ctx context.Context, n plan.Node, read plan.Set, ordered bool) (_ operator, carried []int, err error) {
	input := plan.Inputs(n)[0]
	own := plan.Slots(input)
	op, err := p.operator(ctx, input, read.With(plan.Expressions(n)...).Within(own), ordered)
	return op, read.Within(own).List(), err
}

func (p planner) reads(slots []int) []*expr.Node {
	nodes := make([]*expr.Node, len(slots))
	for i, slot := range slots {
		nodes[i] = p.types.Read(slot)
	}
	return nodes
}

// bySlot places vectors at their slots.
func (p planner) bySlot(slots []int, vectors []*column.Vector) []*column.Vector {
	placed := make([]*column.Vector, len(p.types))
	for i, slot := range slots {
		placed[slot] = vectors[i]
	}
	return placed
}

// evaluators evaluates some expressions on each worker, at the statement's expense.
type evaluators struct {
	nodes  []*expr.Node
	budget *memory.Budget
	each   []*expr.Evaluators
}

func (p planner) evaluators(nodes []*expr.Node) evaluators {
	return evaluators{nodes, p.Budget, make([]*expr.Evaluators, p.Workers)}
}

func (e evaluators) eval(worker int, in join.Batch) ([]*column.Vector, error) {
	if e.each[worker] == nil {
		e.each[worker] = new(expr.NewEvaluators(e.nodes).Charge(e.budget))
	}
	return e.each[worker].Eval(in.Slots, in.Rows)
}

func (e evaluators) release() {
	for _, own := range e.each {
		if own != nil {
			own.Release()
		}
	}
}

// dense returns a batch of all n rows of some slots.
func dense(slots []*column.Vector, n int) join.Batch {
	return join.Batch{Slots: slots, Rows: expr.Rows(0, n), Origins: expr.Rows(0, n)}
}
