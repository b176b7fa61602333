package operator

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// pipeline streams a block's driver through its filter and joins.
type pipeline struct {
	flattened
	plan    *join.Plan
	ordered bool
	// firstRows, where above 0, is how many rows are read before a limit stops it.
	firstRows float64
	// choose, where set, drops pieces of a stored driver. It may run some through over.
	choose func(ctx context.Context, pieces []scan.Piece, over func([]scan.Piece) source) ([]scan.Piece, error)
}

func (p planner) pipeline(ctx context.Context, n plan.Node, block *join.Block, ordered bool) (*pipeline, error) {
	f, err := p.flatten(ctx, p.balance(ctx, n, plan.SetOf(block.Needs()...), ordered), block, ordered, true)
	if err != nil {
		return nil, err
	}
	return &pipeline{flattened: f, plan: join.Best(block), ordered: ordered}, nil
}

// hasGuideposts reports whether an expression is a column of the driver whose range each block knows.
func (o *pipeline) hasGuideposts(n *expr.Node) bool {
	return n.Op == expr.Slot && o.plan.Driver.Derive == nil && o.plan.Driver.Has(n.Slot) && n.Type != column.String
}

// opened is a pipeline while it runs.
type opened struct {
	*pipeline
	plan   *join.Plan
	loader *join.Loader
	route
	lines []*join.Pipeline // by worker
	read  atomic.Int64
}

// open chooses the route. The caller must close or discard what it returns, even after an error.
func (o *pipeline) open(ctx context.Context, mayKnow bool) (_ *opened, err error) {
	run := &opened{pipeline: o, plan: o.plan.Unloaded(), loader: o.Loader(ctx), lines: make([]*join.Pipeline, o.Workers)}
	if run.plan.Driver.Derive == nil {
		run.route, err = o.route(ctx, run.plan, run.loader, mayKnow)
	}
	return run, err
}

func (o *opened) discard() {
	for _, line := range o.lines {
		if line != nil {
			line.Release()
		}
	}
	o.loader.Release()
}

// close reports what was read.
func (o *opened) close() {
	o.discard()
	report := o.route.Report
	if report.RowsRead += o.read.Load(); o.plan.Driver.Sample != nil && o.samples[o.plan.Driver.Sample] != nil {
		report.RowsRead = min(report.RowsRead, o.samples[o.plan.Driver.Sample].Rows)
	}
	if report.RowsRead += o.loader.RowsRead; len(o.plan.Steps) > 0 {
		report.Join = "hash"
	} else if len(o.LookedUp) > 0 {
		report.Join = "synopsis"
	}
	if report.Source == "" && o.loader.RowsRead > 0 {
		report.Source = FromBase
	}
	report.Partial = slices.ContainsFunc(o.Tables, func(t join.Table) bool { return t.Sample != nil })
	o.Runner.Report.Add(report)
}

func (o *pipeline) run(ctx context.Context, consume func(morsels) error) error {
	run, err := o.open(ctx, false)
	defer run.close()
	if err != nil {
		return err
	}
	return run.stream(ctx, consume)
}

func (o *opened) line(worker int, rows int64) *join.Pipeline {
	if o.lines[worker] == nil {
		o.lines[worker] = o.plan.NewPipeline(o.Needs(), rows)
		o.lines[worker].Charge(o.Budget)
	}
	return o.lines[worker]
}

// stream hands over the joined rows.
func (o *opened) stream(ctx context.Context, consume func(morsels) error) (err error) {
	if err := o.loader.All(ctx, o.plan); err != nil {
		return err
	}
	one := func(piece scan.Piece) error { return consume(o.morsels([]scan.Piece{piece})) }
	switch driver := o.plan.Driver; {
	case driver.Derive != nil:
		return o.derived[driver].run(ctx, func(m morsels) error {
			return consume(m.through(func(ctx context.Context, worker int, in join.Batch, sink func(join.Batch) error) error {
				return o.line(worker, int64(driver.Size)).Feed(ctx, in, sink)
			}))
		})
	case o.remote != nil:
		return o.atSource(ctx, func() error { return o.remote.Rows(ctx, one) })
	case o.rescan:
		return o.Runner.rescan(ctx, driver, one)
	}
	if o.whole != nil {
		if o.plan.Driver.IsSynopsis() {
			o.plan = o.cover.Rest(o.plan, o.Needs())
		}
		if o.pieces, err = o.whole.Pieces(ctx, o.plan.DriverColumns(o.Needs()), o.plan.Bounds(), o.Workers); err != nil {
			return err
		}
	}
	pieces := o.pieces
	if o.choose != nil {
		if pieces, err = o.choose(ctx, pieces, func(few []scan.Piece) source { return o.morsels(few) }); err != nil {
			return err
		}
	}
	return consume(o.morsels(pieces))
}

func (o *opened) morsels(pieces []scan.Piece) morsels {
	rows := scan.Rows(o.pieces...)
	return morsels{len(pieces), func(ctx context.Context, worker, i int, sink func(join.Batch) error) error {
		o.read.Add(scan.Rows(pieces[i]))
		return o.line(worker, rows).Run(ctx, &pieces[i], sink)
	}}
}

// atSource reads from the ClickHouse table that was imported, which must still have as many rows afterwards.
func (o *opened) atSource(ctx context.Context, read func() error) error {
	defer o.remote.Close()
	if err := o.remote.Open(ctx); err != nil {
		return lostSource(o.plan.Driver, err)
	}
	o.Notes = append([]string{"exact cells come from " + o.remote.Address.String()}, o.Notes...)
	err := read()
	if changed := o.remote.Check(ctx); changed != nil && ctx.Err() == nil {
		return lostSource(o.plan.Driver, changed)
	}
	return err
}

// promise is the best value that a piece's guidepost allows, negated where the least is best.
type promise struct {
	piece int
	best  float64
}

// promises ranks pieces by how great, or else how small, a column's values can be.
func promises(ctx context.Context, pieces []scan.Piece, col int, greatest bool) ([]promise, error) {
	ranked := make([]promise, len(pieces))
	for i := range pieces {
		values, err := pieces[i].Range(ctx, col)
		if err != nil {
			return nil, err
		}
		if ranked[i] = (promise{i, values.High}); !greatest {
			ranked[i].best = -values.Low
		}
	}
	slices.SortFunc(ranked, func(a, b promise) int { return cmp.Or(cmp.Compare(b.best, a.best), a.piece-b.piece) })
	return ranked, nil
}
