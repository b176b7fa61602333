package execute

import (
	"cmp"
	"context"
	"slices"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
)

const (
	// Loading a joined table costs nothing to speak of below this many rows, or this share of the driver's.
	cheapJoinRows, cheapJoinShare = 1 << 16, 0.01
	// Groups that have fewer rows than this on average, before any filter, are too small to estimate.
	tinyGroupRows = 50
	// A count or sum of rare rows needs about 4/ε² of them for a relative bound ε. Fewer than this over ε² surely fail.
	leastMatching = 2
)

// hopeless says why a block's sample is not worth the joined tables that it would have to load first, or returns "".
// A first look is cheap only once they are loaded, so this goes by predictions alone.
func (x *estimation) hopeless(ctx context.Context, a *plan.Aggregate, block *join.Block) (string, error) {
	goal := x.statement.Goal
	if len(block.Tables) == 1 || x.loop.NoFallback || x.listing || x.Join != "auto" || x.Preview != nil || !bounded(goal) || slices.ContainsFunc(plan.Scans(a), hasSample) {
		return "", nil
	}
	p := join.Best(block)
	rows := float64(p.Driver.Rows())
	largest := slices.MaxFunc(p.Steps, func(a, b *join.Step) int { return cmp.Compare(a.Table.Size, b.Table.Size) }).Table
	if largest.Size < max(cheapJoinRows, cheapJoinShare*rows) && largest.Derive == nil || largest.Size < cheapJoinRows || !x.Snapshot.Table(p.Driver.Name).HasBase() {
		return "", nil
	}
	if wholeRows(a, p) >= rows/2 {
		return "it must read a joined table or subquery whole, which is most of the work", nil
	}
	// Strata on a join's key make that join themselves, and a table whose key repeats is sampled too.
	if slices.ContainsFunc(p.Steps, func(step *join.Step) bool { return stratifies(p, step) || mayRepeat(step) }) {
		return "", nil
	}
	if groupsByKey(p) {
		return "its groups have too few rows each to estimate", nil
	}
	matching, err := storedMatches(ctx, p)
	isTotal := func(call aggregate.Call) bool { return call.Func == aggregate.Count || call.Func == aggregate.Sum }
	if groups := float64(min(len(block.Keys)+1, 2)); goal.Absolute == 0 && slices.ContainsFunc(block.Aggregates, isTotal) && matching < groups*leastMatching/(goal.Relative*goal.Relative) {
		return "too few of the sampled rows are likely to match; glimpse advise looks for samples that would serve", err
	}
	return "", err
}

// wholeRows counts the stored rows that are read for the tables which no sample can stand for, but for small subqueries, which statistics may give.
func wholeRows(a *plan.Aggregate, p *join.Plan) (rows float64) {
	var derived bool
	for _, step := range p.Steps {
		if t := step.Table; t.Derive != nil {
			derived = derived || t.Size >= cheapJoinRows
		} else if t.Kind != plan.Inner {
			rows += t.Size
		}
	}
	for _, scan := range plan.Scans(a) {
		if derived && plan.Any(a.Input, func(n plan.Node) bool { return isGroupingOf(n, scan) }) {
			rows += float64(scan.Table.Rows())
		}
	}
	return rows
}

func isGroupingOf(n plan.Node, scan *plan.Scan) bool {
	_, groups := n.(*plan.Aggregate)
	return groups && slices.Contains(plan.Scans(n), scan)
}

// stratifies reports whether a column set of the driver has a column that a step joins by.
func stratifies(p *join.Plan, step *join.Step) bool {
	return slices.ContainsFunc(expr.Slots(nil, step.Probe), func(slot int) bool {
		return p.Driver.Has(slot) && slices.ContainsFunc(p.Driver.ColumnSets, func(set []string) bool {
			return slices.Contains(set, p.Driver.Columns[slot-p.Driver.Offset].Name)
		})
	})
}

// mayRepeat reports whether a row may well have several partners in a step.
func mayRepeat(step *join.Step) bool {
	const slack = 0.9
	t := step.Table
	return t.Kind.Pairs() && (len(step.Build) == 0 || t.Distinct(expr.Slots(nil, step.Build)) < slack*t.Size)
}

// groupsByKey reports whether a block groups by the key of a joined table that has nearly as many rows as the driver.
func groupsByKey(p *join.Plan) bool {
	return slices.ContainsFunc(p.Steps, func(step *join.Step) bool {
		return len(step.Build) == 1 && step.Table.Size*tinyGroupRows > float64(p.Driver.Rows()) &&
			slices.ContainsFunc(p.Query.Keys, func(key *expr.Node) bool { return key.Same(step.Build[0]) || key.Same(step.Probe[0]) })
	})
}

// storedMatches predicts the most rows that pass every table's own conditions in any one family.
func storedMatches(ctx context.Context, p *join.Plan) (float64, error) {
	matching := float64(p.Driver.Rows()) * p.Driver.Share
	for _, step := range p.Steps {
		if step.Table.Kind == plan.Inner {
			matching *= step.Table.Share
		}
	}
	covers, err := cover.All(ctx, p.With(p.Filter, nil))
	var rate float64
	for _, c := range covers {
		var stored int64
		for place := range c.Strata {
			stored += c.Stored(int32(place))
		}
		rate = max(rate, float64(stored)/float64(max(c.Size(), 1)))
	}
	return rate * matching, err
}
