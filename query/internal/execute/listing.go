package execute

import (
	"cmp"
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// The rows of a listing that has only a time bound are those at which their count is this close.
const listingError = 0.01

// listed returns the joins and filters whose rows a statement lists, and whether it wants only the first of them in some order.
func listed(n plan.Node) (rows plan.Node, first bool) {
	for limited := false; ; n = plan.Inputs(n)[0] {
		switch n.(type) {
		case *plan.Limit:
			limited = true
		case *plan.Sort:
			first = first || limited
		case *plan.Project:
		default:
			return n, first
		}
	}
}

// counting returns the statement that counts some rows. A listing has the rows from which that count meets the bound.
func counting(s *plan.Statement, rows plan.Node) *plan.Statement {
	counted := &plan.Statement{Types: slices.Clip(s.Types), Goal: s.Goal}
	count := plan.Call{Slot: counted.Types.Add(column.Int), Call: aggregate.Call{Func: aggregate.Count, Type: column.Int, Text: "count(*)"}}
	counted.Root, counted.Outputs = &plan.Aggregate{Input: rows, Calls: []plan.Call{count}}, []plan.Output{{Node: counted.Types.Read(count.Slot)}}
	if !bounded(s.Goal) && s.Goal.Within > 0 {
		counted.Goal.Relative = listingError
	}
	return counted
}

const firstRows = "the first rows in an order cannot come from a sample"

// list answers a Weighted statement with a sample's rows and their weights, or with all rows at a weight of 1.
func (e *Execution) list(ctx context.Context, s *plan.Statement, emit func(Batch) error) ([]approx.Look, error) {
	rows, first := listed(s.Root)
	if slices.ContainsFunc(plan.Scans(rows), hasSample) {
		return nil, e.listTableSample(ctx, s, rows, emit)
	}
	if first {
		if asksForEstimates(s.Goal) {
			e.Report.Add(operator.Report{Notes: []string{allExact + firstRows}})
		}
		return nil, e.exact(ctx, s, emit)
	}
	x, err := e.newEstimation(ctx, counting(s, rows), true)
	defer x.release()
	var all Batch
	account := e.Budget.Open("its result")
	defer account.Release()
	// An exact listing may yet be given up for the samples, so its rows are held back until it is whole.
	x.compute = func(ctx context.Context, _ plan.Node) error {
		q, err := e.plan(ctx, s, unitWeight)
		if err != nil {
			return err
		}
		columns, count, err := q.Collect(ctx, &account)
		if err != nil {
			account.Release()
			return err
		}
		all = Batch{Rows: count, Columns: columns[:len(s.Outputs)+1]}
		return nil
	}
	if err == nil {
		err = x.converge(ctx)
	}
	switch {
	case err != nil || all.Columns != nil && all.Rows == 0:
		return x.loop.Looks, err
	case all.Columns != nil:
		return x.loop.Looks, emit(all)
	case len(x.sampled) == 0:
		return x.loop.Looks, e.exact(ctx, s, emit)
	}
	return x.loop.Looks, x.listSample(ctx, s, rows, emit)
}

func (e *Execution) listTableSample(ctx context.Context, s *plan.Statement, rows plan.Node, emit func(Batch) error) error {
	block, err := e.Listing(ctx, s.Types, rows, nil)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(block.Tables, func(t join.Table) bool { return t.Sample != nil }) {
		return sql.Errorf(s.Goal.Span, "the rows of a table sample in a subquery cannot be given weights")
	}
	p, err := scaledPlan(block, s.Goal)
	if err != nil {
		return err
	}
	picked, err := e.TableSample(ctx, p.Driver)
	if err != nil {
		return err
	}
	return e.weighted(ctx, s, expr.NewConstant(column.Value{Type: column.Float, Float: picked.Draws[0].Weight()}), emit)
}

// listSample runs the statement over the rows that the loop has counted.
func (x *estimation) listSample(ctx context.Context, s *plan.Statement, rows plan.Node, emit func(Batch) error) error {
	answer, err := x.loop.Answer(ctx, true)
	if err != nil {
		return err
	}
	a := x.sampled[x.loop.Sampled()[0]]
	counted, read := a.groupings[0], plan.Read(s.Reads()...)
	for n := s.Root; n != rows; n = plan.Inputs(n)[0] {
		read.AddRead(plan.Expressions(n)...)
	}
	x.Report.Add(x.describe(slices.ContainsFunc(counted.stored.Sample().Slices, func(s sampler.Slice) bool { return !s.Whole }), answer.Notes))

	// The joined tables are loaded again, with the columns that are listed.
	block, p := *counted.plan.Query, counted.plan.Unloaded()
	block.Grouped, block.Listed, p.Query = false, read.Within(plan.Slots(rows)).List(), &block
	a.joins.Release()
	a.joins.RowsRead = 0
	if err := a.joins.All(ctx, p); err != nil {
		return err
	}
	drawn, err := counted.stored.Drawn(ctx)
	if err != nil {
		return err
	}
	account := x.Budget.Open("its result")
	defer account.Release()
	values, err := gatherRows(ctx, p, drawn, &account)
	if err != nil {
		return err
	}
	over := *s
	over.Types = slices.Clip(x.statement.Types)
	weight := over.Types.Add(column.Float)
	values.Slots = append(slices.Clip(block.Listed), weight)
	over.Root = replaced(s.Root, rows, values)
	return x.weighted(ctx, &over, over.Types.Read(weight), emit)
}

func replaced(n, old, with plan.Node) plan.Node {
	if n == old {
		return with
	}
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return replaced(input, old, with) })
}

// gatherRows returns the listed slots of the drawn rows that pass a plan, and then their weights.
func gatherRows(ctx context.Context, p *join.Plan, drawn *sampler.Rows, account *memory.Account) (*plan.Values, error) {
	values, weights, slots := new(plan.Values), &column.Vector{Type: column.Float}, p.Query.Listed
	for _, slot := range slots {
		values.Vectors = append(values.Vectors, &column.Vector{Type: p.Query.Types[slot]})
	}
	values.Vectors = append(values.Vectors, weights)
	line := p.NewPipeline(slots, 0)
	for _, piece := range drawn.Pieces {
		runs := piece.Runs
		err := line.Run(ctx, &piece, func(batch join.Batch) error {
			for _, origin := range batch.Origins {
				for origin >= runs[0].To {
					runs = runs[1:]
				}
				weights.Floats = append(weights.Floats, drawn.Weight(runs[0].Stratum))
			}
			bytes := weights.Bytes()
			for i, slot := range slots {
				values.Vectors[i].AppendRows(batch.Slots[slot], batch.Rows)
				bytes += scan.Size(values.Vectors[i])
			}
			return account.Hold(bytes)
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	values.Rows = weights.Len()
	return values, nil
}
