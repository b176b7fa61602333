package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/synopsis"
)

// SampledBlock is Block for those who read only the driver's samples. The joins that its lookups have made are columns there.
func (r *Runner) SampledBlock(ctx context.Context, types plan.Types, n *plan.Aggregate) (*join.Block, error) {
	f, notes, err := planner{r, types, map[*plan.Join]bool{}}.lookedUp(ctx, n)
	r.Report.Add(Report{Notes: notes})
	switch {
	case err != nil:
		return nil, err
	case f == nil:
		return r.Block(ctx, types, n)
	}
	return f.Block, nil
}

// Outline is Block for those who only describe it. It tries no filter on rows.
func (r *Runner) Outline(ctx context.Context, types plan.Types, n *plan.Aggregate) (*join.Block, error) {
	f := planner{r, types, map[*plan.Join]bool{}}.tablesOf(n)
	p := f.predictor(ctx)
	for i := 0; len(f.nodes) > 1 && i < len(f.nodes); i++ {
		t := &f.Tables[i]
		t.Size, t.Distinct = p.rows(f.nodes[i]), func(slots []int) float64 { return p.distinct(slots, t.Size) }
	}
	return f.Block, cmp.Or(p.err, f.derive(ctx, false))
}

// tablesOf returns an aggregate's block, with nothing yet predicted or planned.
func (p planner) tablesOf(n *plan.Aggregate) *flattened {
	f := &flattened{planner: p, Block: groupedBlock(n)}
	input, conditions := unfiltered(n.Input)
	f.add(input)
	f.Types, f.Where = p.types, append(f.Where, conditions...)
	return f
}

// lookedUp returns an aggregate's block over the synopsis of its driver, or nil where that makes none
// of its joins. The notes name the lookups that would have served if they were not stale.
func (p planner) lookedUp(ctx context.Context, n *plan.Aggregate) (_ *flattened, notes []string, err error) {
	scans := plan.Scans(n)
	if len(scans) < 2 || n.SeesOrder() || !slices.ContainsFunc(scans, func(s *plan.Scan) bool { return len(s.Table.Lookups) > 0 }) ||
		slices.ContainsFunc(scans, func(s *plan.Scan) bool { return s.Sample != nil }) {
		return nil, nil, nil
	}
	f := p.tablesOf(n)
	star, notes := p.star(f.Block)
	if star == nil {
		return nil, notes, nil
	}
	wide, nodes := star.Fact.Synopsis(), f.nodes
	block, kept := star.Rewrite(wide, func(col int) bool {
		complete, failed := isComplete(ctx, wide, col)
		err = cmp.Or(err, failed)
		return complete
	})
	f.Block, f.types, f.nodes = block, block.Types, nil
	for i, t := range block.Tables {
		if f.nodes = append(f.nodes, nodes[kept[i]]); t.Table == wide {
			f.nodes[i] = &plan.Scan{Table: wide.Table, Alias: t.Alias, Offset: t.Offset}
		}
	}
	if err == nil && len(f.Tables) > 1 {
		err = f.predict(ctx, false)
	}
	// A synopsis has no base rows, so no other table can be joined to all of it.
	if err != nil || join.Best(block).Driver.Table != wide {
		return nil, notes, err
	}
	return f, notes, f.derive(ctx, false)
}

// star returns the joins that the lookups of a block's largest table have made, or nil for none.
func (p planner) star(q *join.Block) (_ *synopsis.Star, notes []string) {
	var fact *join.Table
	for i := range q.Tables {
		if t := &q.Tables[i]; t.Kind == plan.Inner && len(t.Lookups) > 0 && (fact == nil || t.Rows() > fact.Rows()) {
			fact = t
		}
	}
	if fact == nil {
		return nil, nil
	}
	star := synopsis.Find(q, fact, fact.Lookups)
	var fresh []catalog.Lookup
	for _, l := range fact.Lookups {
		if !l.Stale(p.Snapshot.Manifest) {
			fresh = append(fresh, l)
		} else if slices.ContainsFunc(star.Matches, func(m synopsis.Match) bool { return m.Lookup.Name == l.Name }) {
			notes = append(notes, fmt.Sprintf("%s has changed since the samples of %s looked it up, so it was joined anew; glimpse build %[2]s draws them again", l.Table, fact.Name))
		}
	}
	if len(notes) > 0 {
		star = synopsis.Find(q, fact, fresh)
	}
	if star.Narrow(fact.Synopsis().Columns); len(star.Matches) == 0 {
		return nil, notes
	}
	return star, notes
}

// isComplete reports whether a column has a value in every row.
func isComplete(ctx context.Context, table *scan.Table, col int) (bool, error) {
	uniform, err := table.Family(ctx, 0)
	if err != nil {
		return false, err
	}
	present, err := uniform.Column(ctx, catalog.Count.Of(table.Columns[col].Name), column.Int)
	return err == nil && len(present.Nulls) == 0 && slices.Equal(present.Ints, uniform.Sizes), err
}

// fromSynopsis returns the input of an aggregate that the synopsis of its driver answers exactly,
// from statistics or from strata whose rows can all be reached. It returns nil for any other.
func (p planner) fromSynopsis(ctx context.Context, n *plan.Aggregate) (*pipeline, error) {
	f, _, err := p.lookedUp(ctx, n)
	if f == nil || err != nil {
		return nil, err
	}
	o, loader := &pipeline{flattened: *f, plan: join.Best(f.Block)}, p.Loader(ctx)
	defer loader.Release()
	if slices.ContainsFunc(o.plan.Steps, func(s *join.Step) bool { return s.Table.Size >= leastNarrowed }) {
		return nil, nil
	}
	trial := o.plan.Unloaded()
	all, err := covers(ctx, trial, loader)
	reached := func(c *cover.Cover) bool {
		whole := c.WholeStrata(trial)
		return whole != nil && (whole.Fetched == 0 || whole.Cost() <= trial.Driver.Rows()/2)
	}
	if err != nil || Known(trial, all) == nil && !slices.ContainsFunc(all, reached) {
		return nil, err
	}
	return o, nil
}
