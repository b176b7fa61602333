// Package flow carries estimates through the operators above a statement's sampled
// aggregates. Each look evaluates them anew, over rows that may be in doubt and
// cells that have intervals. It reads no samples, and does not know when to stop.
package flow

import (
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

const (
	// The work between two looks at the context.
	stride = 256
	// About what a cell with an interval takes.
	cellBytes = 320
)

// Exact computes a tree exactly, and returns these of its slots in a list by slot.
type Exact func(ctx context.Context, node plan.Node, types plan.Types, slots []int) (_ []*column.Vector, rows int, _ error)

// Groups is one grouping of a sampled aggregate after a look, in the order of its keys.
type Groups struct {
	Count        int
	Keys, Values []*column.Vector
	// Cells has, for each call, nil or a quantity for each group; nil where that is exact.
	Cells [][]*intervals.Quantity
	// Unseen has a doubt for each group that the strata name and the sample has not shown, and nil for the others.
	Unseen []*intervals.Quantity
	// Missing is nil where every group is listed.
	Missing Missing
}

// Missing is the groups that neither the strata nor the sample have shown.
type Missing interface {
	// Doubt returns what a value over all groups lacks, or nil if there proves to be no such group.
	Doubt(ctx context.Context) (*intervals.Quantity, error)
	// StandIns returns, for a call that adds up over groups, its value in each slice's missing groups, and
	// the keys that each slice determines. An interval's upper end bounds every one of those groups.
	StandIns(call int) (cells []*intervals.Quantity, keys []*column.Vector)
}

// Refusal says that no true interval can be had through a node. The aggregates under it must be exact.
type Refusal struct {
	Node plan.Node
	Why  string
}

func (r *Refusal) Error() string { return r.Why }

// Tree is a statement with some of its aggregates sampled. It is for one goroutine.
type Tree struct {
	statement *plan.Statement
	types     plan.Types // the statement's, and then those of computed columns
	exact     Exact
	budget    *memory.Budget
	account   memory.Account

	// read is the slots that some expression reads.
	read plan.Set
	// sources has, for each slot that may hold estimates, the sampled calls that it may rest on.
	sources map[int]plan.Set
	related []plan.Set
	pooled  plan.Set

	marked    []*plan.Aggregate
	holds     map[plan.Node]bool // one of those
	computed  map[plan.Node]*plan.Values
	keptBytes int64
	columns   map[*expr.Node]*computedColumn

	// These last for one evaluation.
	groups  map[*plan.Aggregate][]*Groups
	doubts  map[Missing]*intervals.Quantity
	terms   int
	mayScan bool
}

// New prepares a statement of which these aggregates are sampled.
func New(s *plan.Statement, sampled []*plan.Aggregate, exact Exact, budget *memory.Budget) *Tree {
	t := &Tree{
		statement: s, types: slices.Clip(s.Types), exact: exact, budget: budget, account: budget.Open("its estimates"),
		sources: map[int]plan.Set{}, computed: map[plan.Node]*plan.Values{}, columns: map[*expr.Node]*computedColumn{},
	}
	t.mark(sampled)
	t.trace(s.Root, sampled)
	for _, output := range s.Outputs {
		t.read.AddRead(output.Node, output.Digits)
		t.relate(output.Node)
	}
	return t
}

// Release gives back the tree's memory.
func (t *Tree) Release() { t.account.Release() }

// mark finds the nodes that hold one of the aggregates that are sampled. The others are computed exactly.
func (t *Tree) mark(sampled []*plan.Aggregate) {
	t.holds, t.marked = map[plan.Node]bool{}, sampled
	var mark func(n plan.Node) bool
	mark = func(n plan.Node) bool {
		if a, ok := n.(*plan.Aggregate); ok && slices.Contains(sampled, a) {
			t.holds[n] = true
			return true
		}
		for _, input := range plan.Inputs(n) {
			t.holds[n] = mark(input) || t.holds[n]
		}
		return t.holds[n]
	}
	mark(t.statement.Root)
}

func (t *Tree) restsOn(nodes ...*expr.Node) (calls plan.Set) {
	for _, slot := range plan.Read(nodes...).List() {
		calls.AddAll(t.sources[slot])
	}
	return calls
}

func (t *Tree) uncertain(n *expr.Node) bool {
	if n.Op == expr.Slot {
		_, may := t.sources[n.Slot]
		return may
	}
	return slices.ContainsFunc(n.Args, t.uncertain)
}

func (t *Tree) relate(n *expr.Node) {
	if n.Op == expr.Slot && len(t.sources[n.Slot].List()) < 2 {
		return
	}
	if calls := t.restsOn(n); !calls.Empty() {
		t.related = append(t.related, calls)
	}
}

// trace finds which sampled calls each slot of a tree may rest on.
func (t *Tree) trace(n plan.Node, sampled []*plan.Aggregate) {
	if !t.holds[n] {
		return
	}
	if a, ok := n.(*plan.Aggregate); ok && slices.Contains(sampled, a) {
		for _, call := range a.Calls {
			t.sources[call.Slot] = plan.SetOf(call.Slot)
		}
		return
	}
	for _, input := range plan.Inputs(n) {
		t.trace(input, sampled)
	}
	for _, e := range plan.Expressions(n) {
		t.read.AddRead(e)
		t.relate(e)
	}
	assign := func(slot int, values ...*expr.Node) {
		if slices.ContainsFunc(values, t.uncertain) {
			t.sources[slot] = t.restsOn(values...)
		}
	}
	reduce := func(slot int, call aggregate.Call) {
		t.sources[slot] = t.restsOn(call.Args...)
		t.pooled.AddAll(t.sources[slot])
	}
	switch n := n.(type) {
	case *plan.Project:
		for _, a := range n.Computed {
			assign(a.Slot, a.Value)
		}
	case *plan.Union:
		for i, slot := range n.Slots {
			var values []*expr.Node
			for _, branch := range n.Branches {
				values = append(values, branch.Values[i])
			}
			assign(slot, values...)
		}
	case *plan.Aggregate:
		for _, key := range n.Keys {
			assign(key.Slot, key.Value)
		}
		for _, call := range n.Calls {
			reduce(call.Slot, call.Call)
		}
	case *plan.Window:
		for _, call := range n.Calls {
			if t.sources[call.Slot] = t.restsOn(call.Args...); call.Aggregate != nil {
				reduce(call.Slot, *call.Aggregate)
			}
		}
	}
}

// Needs returns the sets of a sampled aggregate's calls that may stand in one cell, and whether any is added up over groups.
func (t *Tree) Needs(a *plan.Aggregate) (related [][]int, pooled bool) {
	for _, set := range t.related {
		var calls []int
		for i, call := range a.Calls {
			if set.Has(call.Slot) {
				calls = append(calls, i)
			}
		}
		related = append(related, calls)
	}
	return related, slices.ContainsFunc(a.Calls, func(call plan.Call) bool { return t.pooled.Has(call.Slot) })
}

// Rest returns the statement with the parts that have been computed exactly in their places.
func (t *Tree) Rest() *plan.Statement {
	rest := *t.statement
	rest.Root = t.withComputed(rest.Root)
	return &rest
}

func (t *Tree) withComputed(n plan.Node) plan.Node {
	if values := t.computed[n]; values != nil {
		return values
	}
	return plan.MapInputs(n, t.withComputed)
}

// Compute finds the exact rows of a part of the statement, once.
func (t *Tree) Compute(ctx context.Context, n plan.Node) error {
	if t.computed[n] != nil {
		return nil
	}
	values := &plan.Values{Slots: plan.Slots(n).Within(t.read).List()}
	vectors, rows, err := t.exact(ctx, t.withComputed(n), t.types, values.Slots)
	if err != nil {
		return err
	}
	for _, slot := range values.Slots {
		values.Vectors, t.keptBytes = append(values.Vectors, vectors[slot]), t.keptBytes+scan.Size(vectors[slot])
	}
	values.Rows, t.computed[n] = rows, values
	return t.account.Hold(t.keptBytes)
}

// exactly returns the rows of a tree without sampled aggregates.
func (t *Tree) exactly(ctx context.Context, n plan.Node) (*relation, error) {
	if err := t.Compute(ctx, n); err != nil {
		return nil, err
	}
	values := t.computed[n]
	r := t.newRelation(values.Rows)
	for i, slot := range values.Slots {
		r.set(slot, values.Vectors[i], nil)
	}
	return r, nil
}

func (t *Tree) evaluate(ctx context.Context, n plan.Node) (r *relation, err error) {
	if !t.holds[n] {
		return t.exactly(ctx, n)
	}
	if a, ok := n.(*plan.Aggregate); ok && t.groups[a] != nil {
		return t.sampled(a), nil
	}
	var inputs []*relation
	for _, input := range plan.Inputs(n) {
		if r, err = t.evaluate(ctx, input); err != nil {
			return nil, err
		}
		inputs = append(inputs, r)
	}
	switch n := n.(type) {
	case *plan.Filter:
		r, err = t.filter(ctx, r, n.Conditions)
	case *plan.Project:
		err = t.project(ctx, r, n.Computed)
	case *plan.Sort:
		r, err = t.sort(ctx, r, n.Keys)
	case *plan.Limit:
		r = t.limit(r, n)
	case *plan.Window:
		err = t.window(ctx, r, n)
	case *plan.Aggregate:
		r, err = t.aggregate(ctx, r, n)
	case *plan.Join:
		r, err = t.join(ctx, inputs[0], inputs[1], n)
	case *plan.Union:
		r, err = t.union(ctx, inputs, n)
	default:
		err = refuse("a series would start from an estimate")
	}
	if err == nil {
		err = t.account.Hold(t.keptBytes + r.bytes())
	}
	return r, blame(ctx, n, err)
}

func refuse(why string) error { return &Refusal{Why: why} }

// blame names the node of a refusal. What fails on estimates is refused too, for it may not fail on the true values.
func blame(ctx context.Context, n plan.Node, err error) error {
	var refusal *Refusal
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, memory.ErrExceeded) || errors.Is(err, aggregate.ErrWideSum) || errors.Is(err, expr.ErrDecimalRange):
		return err
	case errors.As(err, &refusal):
		return &Refusal{n, refusal.Why}
	}
	return &Refusal{n, "an expression fails on the sample's groups"}
}
