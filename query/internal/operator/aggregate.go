package operator

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/order"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/statistics"
)

// grouping computes an Aggregate. All its grouping sets share one pass over the rows.
type grouping struct {
	planner
	input  *pipeline
	node   *plan.Aggregate
	sets   [][]int
	sorted bool
}

func (p planner) aggregate(ctx context.Context, n *plan.Aggregate, ordered bool) (operator, error) {
	input, err := p.fromSynopsis(ctx, n)
	if input == nil && err == nil {
		input, err = p.pipeline(ctx, n.Input, groupedBlock(n), n.SeesOrder())
	}
	o := &grouping{p, input, n, n.Sets, ordered}
	if n.Sets == nil {
		o.sets = [][]int{make([]int, len(n.Keys))}
		for place := range n.Keys {
			o.sets[0][place] = place
		}
	}
	return o, err
}

// planOf returns a plan that groups by one set's keys.
func (o *grouping) planOf(p *join.Plan, set []int) *join.Plan {
	block, own := *p.Query, *p
	block.Keys, own.Query = nil, &block
	for _, place := range set {
		block.Keys = append(block.Keys, p.Query.Keys[place])
	}
	return &own
}

func (o *grouping) run(ctx context.Context, consume func(morsels) error) error {
	groupers := make([]*aggregate.Grouper, len(o.sets))
	defer func() {
		for _, g := range groupers {
			if g != nil {
				g.Release()
			}
		}
	}()
	tables, err := o.compute(ctx, groupers)
	for i := 0; err == nil && i < len(tables); i++ {
		err = o.emit(ctx, i, tables[i], consume)
	}
	return err
}

// compute returns the keys and calls of each set. It fills groupers with those that it needs.
func (o *grouping) compute(ctx context.Context, groupers []*aggregate.Grouper) (tables []table, err error) {
	run, err := o.input.open(ctx, true)
	defer run.close()
	switch {
	case err != nil:
		return nil, err
	case run.Source == FromStatistics:
		return o.fromStatistics(ctx, run)
	case run.remote != nil && o.node.Sets == nil:
		if tables, err := o.atSource(ctx, run); tables != nil || err != nil {
			return tables, err
		}
	}
	for i, set := range o.sets {
		groupers[i] = aggregate.NewGrouper(o.planOf(run.plan, set).Query.Keys, run.Aggregates, o.Workers, o.Budget)
	}
	var passed int64 // morsels of earlier calls
	err = run.stream(ctx, func(m morsels) error {
		defer func() { passed += int64(m.count) }()
		add := func(worker, morsel int) error {
			return m.produce(ctx, worker, morsel, func(in join.Batch) (err error) {
				for i := 0; err == nil && i < len(groupers); i++ {
					err = groupers[i].Add(worker, in.Slots, in.Rows, passed+int64(morsel))
				}
				return err
			})
		}
		if o.onlyExtremes(run) {
			return o.addExtremes(ctx, run, groupers[0], add)
		}
		return parallel.Each(ctx, o.Workers, m.count, add)
	})
	run.discard()
	tables = make([]table, len(groupers))
	for i := 0; err == nil && i < len(groupers); i++ {
		tables[i].columns, tables[i].count, err = groupers[i].Finish(ctx)
	}
	return tables, err
}

func (o *grouping) fromStatistics(ctx context.Context, run *opened) (tables []table, _ error) {
	for _, set := range o.sets {
		p, c := o.planOf(run.plan, set), run.cover
		if len(set) < len(o.node.Keys) { // strata that give the finest groups give all coarser ones
			var err error
			if c, err = cover.Of(ctx, p, c.Family.Index); err != nil {
				return nil, err
			}
		}
		columns, groups, err := statistics.Groups(ctx, p, c)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table{columns, groups})
	}
	return tables, nil
}

// atSource has ClickHouse compute the groups, and returns nil where it cannot.
func (o *grouping) atSource(ctx context.Context, run *opened) (tables []table, err error) {
	err = run.atSource(ctx, func() error {
		text, refusal := run.remote.GroupsSQL()
		if refusal != nil {
			run.Notes = append(run.Notes, fmt.Sprintf("%v, so the rows crossed the network", refusal))
			return nil
		}
		groups, count, err := run.remote.Groups(ctx, text, o.Budget)
		if err == nil {
			tables, run.RowsRead = []table{{groups, count}}, run.plan.Driver.Rows()
		}
		return err
	})
	return tables, err
}

// onlyExtremes reports whether guideposts can show that a block changes nothing.
func (o *grouping) onlyExtremes(run *opened) bool {
	return len(run.Keys) == 0 && len(o.sets) == 1 && len(run.Aggregates) > 0 && !run.rescan && !slices.ContainsFunc(run.Aggregates, func(c aggregate.Call) bool {
		return c.Func != aggregate.Min && c.Func != aggregate.Max || !run.hasGuideposts(c.Args[0])
	})
}

// addExtremes reads, for each MIN or MAX, the most promising blocks until none left can beat it.
func (o *grouping) addExtremes(ctx context.Context, run *opened, g *aggregate.Grouper, add func(worker, morsel int) error) error {
	read := make([]bool, len(run.pieces))
	for i, call := range run.Aggregates {
		sign := 1.0
		if call.Func == aggregate.Min {
			sign = -1
		}
		ranked, err := promises(ctx, run.pieces, call.Args[0].Slot-run.plan.Driver.Offset, sign > 0)
		if err != nil {
			return err
		}
		for _, promise := range ranked {
			best := g.Best(i)
			// A float cannot tell large integers apart.
			if beat := sign * best.Number(); !best.Null && promise.best <= beat && math.Abs(beat)*float64(best.Type.One()) < 1<<52 {
				break
			}
			if !read[promise.piece] {
				read[promise.piece] = true
				if err := cmp.Or(ctx.Err(), add(0, promise.piece)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// emit hands over the groups of one set, with NULL for the keys that it lacks.
func (o *grouping) emit(ctx context.Context, set int, groups table, consume func(morsels) error) error {
	account, own := o.Budget.Open("its groups"), o.sets[set]
	defer account.Release()
	vectors := make([]*column.Vector, len(o.node.Keys))
	keys := make([]order.Key, len(own))
	for i, place := range own {
		vectors[place], keys[i].Vector = groups.columns[i], groups.columns[i]
	}
	for place, key := range o.node.Keys {
		if vectors[place] == nil {
			vectors[place] = new(column.Vector)
			vectors[place].FillNulls(key.Value.Type, groups.count)
		}
	}
	if vectors = append(vectors, groups.columns[len(own):]...); o.node.Sets != nil {
		vectors = append(vectors, &column.Vector{Type: column.Int, Ints: slices.Repeat([]int64{int64(set)}, groups.count)})
	}
	rows := o.stored(plan.Filled(o.node), vectors, groups.count)
	if o.sorted && groups.count > 1 {
		sorted, err := o.order(ctx, keys, groups.count, -1, &account)
		if err != nil {
			return err
		}
		rows = rows.picked(sorted)
	}
	return rows.run(ctx, consume)
}
