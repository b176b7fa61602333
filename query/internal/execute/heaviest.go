package execute

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/query/internal/statistics"
)

// top says that only the groups in the first places, by one call and the greatest first, are wanted of an aggregate.
type top struct {
	call   int
	places int64
}

// tops finds the aggregates over one table with keys of which only a top is wanted.
func tops(root plan.Node) map[*plan.Aggregate]top {
	found := map[*plan.Aggregate]top{}
	plan.Walk(root, func(n plan.Node) {
		limit, ok := n.(*plan.Limit)
		if !ok || limit.Count < 1 || limit.Count+limit.Offset < 1 {
			return
		}
		sort, ok := beneath[*plan.Project](limit.Input).(*plan.Sort)
		if !ok || len(sort.Keys) == 0 {
			return
		}
		a, ok := beneath[*plan.Project](sort.Input).(*plan.Aggregate)
		if !ok || a.Sets != nil {
			return
		}
		from, ok := beneath[*plan.Filter](a.Input).(*plan.Scan)
		first := sort.Keys[0]
		call := slices.IndexFunc(a.Calls, func(call plan.Call) bool { return first.Value.Op == expr.Slot && first.Value.Slot == call.Slot })
		if ok && len(from.Table.Keys) > 0 && from.Sample == nil && call >= 0 && first.Descending && (!first.NullsFirst || a.Calls[call].Func == aggregate.Count) {
			found[a] = top{call, limit.Count + limit.Offset}
		}
	})
	return found
}

// beneath returns what lies under the nodes of one kind at the top of a tree.
func beneath[Kind plan.Node](n plan.Node) plan.Node {
	if _, ok := n.(Kind); ok {
		return beneath[Kind](plan.Inputs(n)[0])
	}
	return n
}

// withHeaviest returns a statement in which the statistics of a key's heaviest
// values stand for each top, wherever those prove its exact answer.
func (e *Execution) withHeaviest(ctx context.Context, s *plan.Statement) (*plan.Statement, error) {
	proven := map[plan.Node]*plan.Values{}
	for a, wanted := range tops(s.Root) {
		block, err := e.Block(ctx, s.Types, a)
		if err != nil {
			return nil, err
		}
		columns, err := leaders(ctx, join.Best(block), wanted)
		if err != nil {
			return nil, err
		}
		if columns == nil {
			continue
		}
		proven[a] = &plan.Values{Vectors: columns, Rows: columns[0].Len()}
		for _, key := range a.Keys {
			proven[a].Slots = append(proven[a].Slots, key.Slot)
		}
		for _, call := range a.Calls {
			proven[a].Slots = append(proven[a].Slots, call.Slot)
		}
	}
	if len(proven) == 0 {
		return s, nil
	}
	var replace func(plan.Node) plan.Node
	replace = func(n plan.Node) plan.Node {
		if values := proven[n]; values != nil {
			return values
		}
		return plan.MapInputs(n, replace)
	}
	e.Report.Add(operator.Report{Source: operator.FromStatistics})
	return s.Mapped(replace(s.Root), nil), nil
}

// leaders returns the keys and aggregates of a top's groups, with all that tie for its last place, in the
// order of their keys. It returns nil unless statistics give those, and prove that no other group is as great.
func leaders(ctx context.Context, p *join.Plan, wanted top) ([]*column.Vector, error) {
	// The strata can decide only conditions on the key and on time.
	if slices.ContainsFunc(expr.Slots(nil, p.Filter), func(slot int) bool {
		of := p.Query.Types[slot]
		return of != column.Date && of != column.Timestamp && p.Driver.KeyOf(slot-p.Driver.Offset) < 0
	}) {
		return nil, nil
	}
	r, err := sampler.NewRanking(ctx, p, wanted.call)
	if r == nil || err != nil || operator.Known(p, []*cover.Cover{r.Listed}) == nil {
		return nil, err
	}
	columns, groups, err := statistics.Groups(ctx, p, r.Listed)
	if err != nil {
		return nil, err
	}
	ranked, values := columns[len(p.Query.Keys)+wanted.call], make([]float64, groups)
	for g := range values {
		if values[g] = ranked.Value(g).Number(); ranked.IsNull(g) {
			values[g] = 0
		}
	}
	if wanted.places > int64(groups) || slices.ContainsFunc(values, math.IsNaN) {
		return nil, nil
	}
	floor := slices.Sorted(slices.Values(values))[int64(groups)-wanted.places]
	if !(floor > r.Unlisted) {
		return nil, nil
	}
	var kept []int32
	for g, lacking := range r.Lacking(wanted.call, columns[r.Key]) {
		switch {
		case lacking != nil && values[g]+lacking.High >= floor:
			return nil, nil
		case values[g] >= floor:
			kept = append(kept, int32(g))
		}
	}
	columns = gathered(columns, kept)
	sorted, err := flow.SortByKeys(ctx, columns[:len(p.Query.Keys)], len(kept))
	return gathered(columns, sorted), err
}

func gathered(columns []*column.Vector, rows []int32) []*column.Vector {
	picked := make([]*column.Vector, len(columns))
	for i, values := range columns {
		picked[i] = new(column.Vector)
		picked[i].Gather(values, rows)
	}
	return picked
}

// contest is a top that is sampled from the strata of those heaviest values that could be in it.
type contest struct {
	top
	// ranking is nil until the first choice.
	ranking *sampler.Ranking
	// The values that could be above least take part. No other is above others.
	least, others float64
}

// chooseContest returns the choice of a top's likely values, or nil where the lists cannot tell those from the rest.
func (x *estimation) chooseContest(ctx context.Context, a *plan.Aggregate, block *join.Block) (_ *choice, err error) {
	// Most filters keep more than this share of a value's rows.
	const likelyShare = 0.5
	k := x.contests[a]
	if k == nil {
		return nil, nil
	}
	if k.ranking == nil {
		if k.ranking, err = sampler.NewRanking(ctx, join.Best(block), k.call); k.ranking == nil || err != nil {
			return nil, err
		}
		ceiling := k.ranking.Ceiling(k.places)
		if k.least = likelyShare * ceiling; !(ceiling > k.ranking.Unlisted && ceiling < math.Inf(1)) {
			return nil, nil
		}
	}
	c := &choice{contest: k, covers: make([]*cover.Cover, 1)}
	if c.plan, c.covers[0], k.others, err = k.ranking.Above(ctx, k.least); err != nil {
		return nil, err
	}
	c.matching = sampler.Matching(c.plan, c.covers)
	c.Choice, err = sampler.Choose(ctx, c.plan, c.covers, x.statement.Goal, c.matching)
	return c, err
}

// settled reports whether a contest's estimates are the answer. If not, it lets in more values, or gives the contest up.
func (x *estimation) settled(a *plan.Aggregate, k *contest) bool {
	const margin = 0.85 // for the noise of the next floor
	floor := x.loop.Floor(approx.Grouping{Aggregate: a}, k.places)
	switch done := x.loop.Met() || x.loop.NoFallback; {
	case done && floor > k.others:
		return true
	case done && floor > k.ranking.Unlisted:
		k.least = margin * floor
	default:
		delete(x.contests, a)
	}
	return false
}
