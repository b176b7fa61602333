package execute

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// keyRoutes has the aggregates that the samples of a key are to serve. One that they
// fail to serve is taken out, and then goes the way that it would without keys.
type keyRoutes struct {
	contests map[*plan.Aggregate]*contest
	splits   map[*plan.Aggregate]*plan.ByKey
}

// findKeyRoutes reads no file. A route may prove useless late, so none is taken against a deadline.
func (x *estimation) findKeyRoutes() {
	s := x.statement
	if x.listing || !bounded(s.Goal) || s.Goal.Within > 0 || s.Goal.Method != "" ||
		!slices.ContainsFunc(plan.Scans(s.Root), func(scan *plan.Scan) bool { return len(scan.Table.Keys) > 0 }) {
		return
	}
	x.contests, x.splits = map[*plan.Aggregate]*contest{}, map[*plan.Aggregate]*plan.ByKey{}
	for a, wanted := range tops(s.Root) {
		x.contests[a] = &contest{top: wanted}
	}
	plan.Walk(s.Root, func(n plan.Node) {
		if a, ok := n.(*plan.Aggregate); ok && len(a.Calls) > 0 && x.needsValues(a) {
			if by := sampler.SplitOf(a); by != nil && !slices.ContainsFunc(plan.ValuesOf(a.Keys), by.Is) {
				x.splits[a] = by
			}
		}
	})
}

func (x *estimation) isSplit(a *plan.Aggregate) bool { return x.splits[a] != nil }

// needsValues reports whether a sample of rows would serve an aggregate badly: its input needs all the rows of a value, or a large table whole.
func (x *estimation) needsValues(a *plan.Aggregate) bool {
	// A sum of the groups' sums is one of the rows.
	if _, nested := a.Input.(*plan.Aggregate); nested && !slices.ContainsFunc(a.Calls, func(call plan.Call) bool {
		return call.Func != aggregate.Sum || call.Args[0].Op != expr.Slot
	}) {
		return false
	}
	large := 0
	for _, scan := range plan.Scans(a) {
		if scan.Table.Rows() > smallTableRows && !scan.Table.Dimension && !x.isLookedUp(scan.Table, a) {
			large++
		}
	}
	return large > 1 && x.Join == "auto" || plan.Any(a.Input, func(n plan.Node) bool {
		_, groups := n.(*plan.Aggregate)
		_, windows := n.(*plan.Window)
		return groups || windows
	})
}

// isLookedUp reports whether the samples of another of an aggregate's tables could make its join with this one.
func (x *estimation) isLookedUp(table *catalog.Table, a *plan.Aggregate) bool {
	if countsDistinct(a) || plan.Any(a, func(n plan.Node) bool { j, ok := n.(*plan.Join); return ok && j.Kind != plan.Inner }) {
		return false
	}
	return slices.ContainsFunc(plan.Scans(a), func(other *plan.Scan) bool {
		return slices.ContainsFunc(other.Table.Lookups, func(l catalog.Lookup) bool {
			return strings.EqualFold(l.Table, table.Name) && !l.Stale(x.Snapshot.Manifest)
		})
	})
}

func countsDistinct(a *plan.Aggregate) bool {
	return slices.ContainsFunc(a.Calls, func(call plan.Call) bool { return call.Distinct && call.Func == aggregate.Count })
}

// sampleByKey adds an aggregate to the loop with a sample of its key's values.
func (x *estimation) sampleByKey(ctx context.Context, a *plan.Aggregate) error {
	own := &aggregation{Aggregate: a, joins: x.Loader(ctx)}
	var sources []approx.Source
	related, pooled := x.tree.Needs(a)
	for _, grouping := range flow.Groupings(a) {
		split, err := sampler.NewSplit(ctx, x.Snapshot, x.statement.Types, grouping, x.splits[a])
		if err != nil {
			return err
		}
		var calls []aggregate.Call
		for _, call := range split.Aggregate.Calls {
			calls = append(calls, call.Call)
		}
		estimator := intervals.NewEstimator(intervals.Request{
			Calls: calls, Known: make([]bool, len(calls)), Related: related, Pooled: pooled, Shape: split.Shape, Units: true,
		})
		hashed := sampler.NewHashed(split, &estimator.Spec, x.computeOver(split), x.Budget)
		own.groupings, sources = append(own.groupings, &choice{hashed: hashed}), append(sources, approx.Source{
			Sampler: hashed, Hashed: hashed, Estimator: estimator, Known: make([]*column.Vector, len(calls)),
			MostGroups: func(context.Context) (float64, error) { return math.Inf(1), nil },
			ColumnSet:  func() []string { return nil },
		})
	}
	x.sampled[a] = own
	x.loop.Add(a, sources)
	return nil
}

func (x *estimation) computeOver(split *sampler.Split) sampler.Compute {
	return func(ctx context.Context, outputs []*expr.Node, rows map[*plan.Scan][]scan.Piece, emit func([]*column.Vector, int) error) error {
		q, err := x.PlanOver(ctx, split.Types, split.Aggregate.Input, outputs, rows)
		if err != nil {
			return err
		}
		return q.Each(ctx, emit)
	}
}

// reviewKeyRoutes samples anew one aggregate whose key has not served it, and reports whether there was any.
func (x *estimation) reviewKeyRoutes(ctx context.Context) (bool, error) {
	for _, a := range x.loop.Sampled() {
		switch c := x.sampled[a].groupings[0]; {
		case c.contest != nil && !x.settled(a, c.contest):
		case c.hashed != nil && x.rowsMayServe(a):
			delete(x.splits, a)
		default:
			continue
		}
		x.drop(a)
		if err := x.sample(ctx, a); err != nil {
			return false, err
		}
		return true, nil
	}
	return false, nil
}

// rowsMayServe reports whether an aggregate's sample of values has run out, and one of rows is worth a try.
func (x *estimation) rowsMayServe(a *plan.Aggregate) bool {
	if !slices.ContainsFunc(x.loop.Exhausted(), func(g approx.Grouping) bool { return g.Aggregate == a }) {
		return false
	}
	candidates, refusals := flow.Candidates(a, nil)
	return len(refusals) == 0 && slices.Contains(candidates, a) && !countsDistinct(a)
}

// wantedKey returns the column of a plan's driver whose distinct values are counted and that is no key, or "".
func wantedKey(p *join.Plan) (name string) {
	for _, call := range p.Query.Aggregates {
		switch {
		case sampler.CountsValues(call) && p.Driver.Has(call.Args[0].Slot) && p.Driver.HasBase():
			if col := call.Args[0].Slot - p.Driver.Offset; p.Driver.KeyOf(col) < 0 {
				name = p.Driver.Columns[col].Name
			}
		case call.Distinct:
			return ""
		}
	}
	return name
}

// describeHashed says what a sample of values is read from.
func describeHashed(h *sampler.Hashed, partial bool, notes []string) operator.Report {
	report := operator.Report{Source: operator.FromSample, Family: []string{h.Key}, Partial: partial, Notes: notes}
	if len(plan.Scans(h.Aggregate)) > 1 {
		report.Join = "key"
	}
	return report
}

// explainKeys describes a choice that a key's samples serve in place of the families, or returns nil.
func explainKeys(c *choice) []string {
	if k := c.contest; k != nil {
		return []string{"Chosen: the strata of the heaviest values of key " + c.covers[0].ColumnSet()[0] + " that could be among the first " + humanize.Comma(k.places) +
			": " + humanize.Comma(int64(len(c.covers[0].Strata))) + " of " + humanize.Comma(int64(len(c.covers[0].Family.Sizes))) + "; if they do not settle it, the families are tried next"}
	}
	if c.hashed == nil {
		return nil
	}
	var tables []string
	for _, scan := range plan.Scans(c.hashed.Aggregate) {
		tables = append(tables, scan.Table.Name)
	}
	return []string{"Chosen: the sample by hash of key " + c.hashed.Key + " in " + strings.Join(slices.Compact(tables), " and ") +
		", of " + humanize.Comma(c.hashed.Reading(0).StoredRows) + " rows; each sampled value is computed exactly"}
}
