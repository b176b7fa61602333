package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/selector"
)

// The loop aims to end at this share of the time allowed; the rest is for the result's cells.
const deadlineShare = 0.93

const allExact, subqueryExact = "computed exactly: ", "a subquery was computed exactly: "

// estimation is a statement on its way through the sample loop. Each of its aggregates
// starts sampled if it can be, and turns exact where its samples do not serve.
type estimation struct {
	*Execution
	statement *plan.Statement
	// listing says that the statement counts rows which are then listed, so that none may be set aside.
	listing bool

	tree    *flow.Tree
	loop    *approx.Loop
	sampled map[*plan.Aggregate]*aggregation
	// exact says why each part that has aggregates is not sampled.
	exact map[plan.Node]string
	// compute finds an aggregate's exact answer, for the rest of the statement to use.
	compute func(context.Context, plan.Node) error
	notes   []string
	keyRoutes
}

// newEstimation chooses a route for each aggregate. The caller must release it, even after an error.
func (e *Execution) newEstimation(ctx context.Context, s *plan.Statement, listing bool) (*estimation, error) {
	x := &estimation{Execution: e, statement: s, listing: listing, sampled: map[*plan.Aggregate]*aggregation{}, exact: map[plan.Node]string{}}
	x.findKeyRoutes()
	candidates, refusals := flow.Candidates(s.Root, x.isSplit)
	if listing {
		candidates = slices.DeleteFunc(candidates, func(a *plan.Aggregate) bool { return a != s.Root })
	}
	x.tree = flow.New(s, candidates, e.collect, e.Budget)
	x.compute = x.tree.Compute
	settings := approx.Settings{
		Goal: s.Goal, Budget: e.Budget, Workers: e.Workers, Recipe: e.Recipe, Deadline: x.deadline(),
		NoFallback: s.Goal.Within > 0 || !x.mayScan(),
	}
	if e.Preview != nil && !listing {
		settings.Looked = x.show
	}
	x.loop = approx.New(x.tree, settings)
	for _, refusal := range refusals {
		if err := x.refuse(refusal.Node, refusal.Why); err != nil {
			return x, err
		}
	}
	for _, a := range candidates {
		if err := x.sample(ctx, a); err != nil {
			return x, err
		}
	}
	return x, nil
}

// release gives back all memory, and reports the rows that samples have read.
func (x *estimation) release() {
	for _, a := range x.loop.Sampled() {
		x.drop(a)
	}
	x.tree.Release()
	x.Report.Add(operator.Report{RowsRead: x.loop.RowsRead(), Notes: x.notes})
}

// collect is a flow.Exact.
func (e *Execution) collect(ctx context.Context, n plan.Node, types plan.Types, slots []int) ([]*column.Vector, int, error) {
	reads := make([]*expr.Node, len(slots))
	for i, slot := range slots {
		reads[i] = types.Read(slot)
	}
	q, err := e.Plan(ctx, types, n, reads)
	if err != nil {
		return nil, 0, err
	}
	account := e.Budget.Open("its groups")
	defer account.Release()
	columns, rows, err := q.Collect(ctx, &account)
	bySlot := make([]*column.Vector, len(types))
	for i := 0; err == nil && i < len(slots); i++ {
		bySlot[slots[i]] = columns[i]
	}
	return bySlot, rows, err
}

func (x *estimation) deadline() time.Time {
	if x.statement.Goal.Within == 0 {
		return time.Time{}
	}
	return x.Started.Add(time.Duration(deadlineShare * float64(x.statement.Goal.Within)))
}

func (x *estimation) mayScan() bool { return !x.SamplesOnly || x.statement.Goal.Confidence == 0 }

func bounded(goal sql.Goal) bool { return goal.Relative > 0 || goal.Absolute > 0 }

func asksForEstimates(goal sql.Goal) bool { return bounded(goal) || goal.Within > 0 }

// drop gives up an aggregate's samples, if it has any.
func (x *estimation) drop(a *plan.Aggregate) {
	if own := x.sampled[a]; own != nil {
		x.loop.Drop(a)
		x.Report.Add(operator.Report{RowsRead: own.joins.RowsRead})
		own.joins.Release()
		delete(x.sampled, a)
	}
}

// refuse makes a part of the statement exact, because no true interval can be had through it.
func (x *estimation) refuse(n plan.Node, why string) error {
	goal := x.statement.Goal
	for _, scan := range plan.Scans(n) {
		if scan.Sample != nil && goal.Confidence > 0 {
			return sql.Errorf(scan.Sample.Span, "this table sample cannot be scaled up to a confidence, for %s", why)
		}
	}
	plan.Walk(n, func(n plan.Node) {
		if a, ok := n.(*plan.Aggregate); ok {
			x.drop(a)
		}
	})
	if x.exact[n] = why; asksForEstimates(goal) {
		x.noteExact(n, why)
	}
	return nil
}

func (x *estimation) noteExact(n plan.Node, why string, hints ...string) {
	what := allExact
	if len(plan.Scans(n)) < len(plan.Scans(x.statement.Root)) {
		what = subqueryExact
	}
	x.notes = append(append(x.notes, what+why), hints...)
}

func (e *Execution) estimate(ctx context.Context, s *plan.Statement, emit func(Batch) error) (looks []approx.Look, _ error) {
	x, err := e.newEstimation(ctx, s, false)
	defer x.release()
	if err == nil {
		err = x.converge(ctx)
	}
	if err != nil {
		return nil, err
	}
	if len(x.sampled) == 0 {
		return x.loop.Looks, e.exact(ctx, x.tree.Rest(), emit)
	}
	answer, err := x.loop.Answer(ctx, true)
	if err != nil {
		return nil, err
	}
	if e.Report.Add(x.describe(answer.Partial, answer.Notes)); answer.Rows == 0 {
		return x.loop.Looks, nil
	}
	return x.loop.Looks, emit(Batch{answer.Rows, answer.Columns, answer.Digits, answer.Bounds})
}

// describe says what the largest sample is read from.
func (x *estimation) describe(partial bool, notes []string) operator.Report {
	a, set := x.loop.Largest()
	own := x.sampled[a].groupings[set]
	if own.hashed != nil {
		return describeHashed(own.hashed, partial, notes)
	}
	report := operator.Report{Source: operator.FromTableSample, Join: methodOf(own.plan), Partial: partial, Notes: notes}
	if own.stored != nil {
		family := own.covers[own.Index]
		report.Source, report.Family, report.Bucket, report.Buckets = operator.FromSample, family.ColumnSet(), own.stored.Bucket(), family.Family.Buckets
	}
	if len(own.distinct) > 0 {
		report.Family, report.Bucket, report.Buckets = []string{own.distinct[0].Key}, 0, 0
	}
	if x.loop.BaseRead() {
		report.Source = operator.FromSampleAndBase
	}
	return report
}

// show hands over the estimates so far.
func (x *estimation) show(ctx context.Context) error {
	answer, err := x.loop.Answer(ctx, false)
	if err != nil {
		return err
	}
	report := x.describe(answer.Partial, answer.Notes)
	report.RowsRead = x.Report.RowsRead + x.loop.RowsRead()
	for _, own := range x.sampled {
		report.RowsRead += own.joins.RowsRead
	}
	x.Preview(Batch{answer.Rows, answer.Columns, answer.Digits, answer.Bounds}, report)
	return nil
}

// retrying takes some looks, again after each part that the tree refuses has been made exact.
func (x *estimation) retrying(ctx context.Context, look func(context.Context) error) error {
	for len(x.sampled) > 0 {
		var refusal *flow.Refusal
		switch err := look(ctx); {
		case errors.As(err, &refusal):
		case errors.Is(err, memory.ErrExceeded) && !x.loop.NoFallback && !slices.ContainsFunc(plan.Scans(x.statement.Root), hasSample):
			refusal = &flow.Refusal{Node: x.statement.Root, Why: "its estimates would need more memory than --memory allows"}
		default:
			return err
		}
		if err := x.refuse(refusal.Node, refusal.Why); err != nil {
			return err
		}
	}
	return nil
}

func hasSample(scan *plan.Scan) bool { return scan.Sample != nil }

// converge runs the loop, and turns to the exact answer for each aggregate whose samples do not serve.
func (x *estimation) converge(ctx context.Context) error {
	// Such a share of the time left may go to an exact answer, which is given up if it takes more.
	const atFirst, atLast = 0.7, 0.9
	scanning := x.mayScan()
	for _, a := range x.loop.Sampled() {
		if scanning && x.sampled[a].unestimable != "" && x.sampled[a].scans() {
			var err error
			if scanning, err = x.fallBack(ctx, a, atFirst); err != nil {
				return err
			}
		}
	}
	for {
		if err := x.retrying(ctx, x.loop.Run); err != nil || len(x.sampled) == 0 {
			return err
		}
		if again, err := x.reviewKeyRoutes(ctx); err != nil {
			return err
		} else if again {
			continue
		}
		exhausted := slices.DeleteFunc(x.loop.Exhausted(), func(g approx.Grouping) bool { return !x.sampled[g.Aggregate].scans() })
		if len(exhausted) == 0 {
			break
		}
		a := exhausted[0].Aggregate
		if switched, err := x.switchFamily(ctx, exhausted[0]); err != nil {
			return err
		} else if switched {
			continue
		}
		if completed, err := x.complete(ctx, exhausted[0]); err != nil {
			return err
		} else if completed {
			continue
		}
		if !scanning || !x.exactFits(a) {
			break
		}
		var err error
		if x.loop.Looked != nil {
			err = x.show(ctx)
		}
		if err == nil {
			scanning, err = x.fallBack(ctx, a, atLast)
		}
		if err != nil {
			return err
		}
	}
	if x.Unmet != nil && x.loop.RanOut() && x.sampled[x.loop.Sampled()[0]].scans() {
		return fmt.Errorf("%w: %s; loosen the bound, or use --fallback exact or best", x.Unmet, x.loop.Unmet()[0])
	}
	return nil
}

// complete computes exactly the few groups on which a sample has run out, if it can.
func (x *estimation) complete(ctx context.Context, g approx.Grouping) (done bool, _ error) {
	err := x.retrying(ctx, func(ctx context.Context) error {
		if done {
			return nil // after a refusal the grouping may be gone, so the loop starts over
		}
		completed, err := x.loop.Complete(ctx, g)
		done = completed || err != nil
		return err
	})
	return done, err
}

// exactFits predicts whether an aggregate's exact answer would come before the deadline, if any.
func (x *estimation) exactFits(a *plan.Aggregate) bool {
	if x.statement.Goal.Within == 0 {
		return true
	}
	c := x.sampled[a].groupings[0]
	rows := c.plan.Driver.Rows()
	for _, own := range c.covers {
		if whole := own.Family.Whole(own.Strata, false); whole != nil {
			rows = min(rows, whole.Cost())
		}
	}
	return selector.ScanFits(rows, x.loop.RowTime(), time.Until(x.deadline()).Seconds())
}

// fallBack computes an aggregate exactly. It reports false, and has the loop read its samples to their end,
// where that takes more than a share of the time left, or more than the store and the memory limit can give.
func (x *estimation) fallBack(ctx context.Context, a *plan.Aggregate, share float64) (bool, error) {
	goal, why, unestimable, timed := x.statement.Goal, x.loop.Why(a), x.sampled[a].unestimable != "", ctx
	if goal.Within > 0 {
		var cancel context.CancelFunc
		timed, cancel = approx.Until(ctx, time.Now().Add(time.Duration(share*float64(time.Until(x.deadline())))))
		defer cancel()
	} else {
		x.drop(a) // the scan may need the samples' memory, and there is time to read them again
	}
	before := x.Report
	err := x.compute(timed, a)
	switch {
	case err == nil:
		if x.drop(a); bounded(goal) || unestimable && goal.Confidence > 0 {
			x.noteExact(a, why[0], why[1:]...)
		}
		return true, nil
	case goal.Confidence == 0 || ctx.Err() != nil:
		return false, err
	case timed.Err() != nil:
	case errors.Is(err, operator.ErrNoRows) || errors.Is(err, memory.ErrExceeded):
		x.notes = append(x.notes, "no exact answer: "+err.Error())
	default:
		return false, err
	}
	before.RowsRead = x.Report.RowsRead
	x.Report = before
	if x.loop.Persist(); x.sampled[a] == nil {
		return false, x.sample(ctx, a)
	}
	return false, nil
}
