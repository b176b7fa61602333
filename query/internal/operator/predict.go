package operator

import (
	"context"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Predictions only choose the order of joins, and never change an answer.
const (
	// A filter is tried on this many sampled rows, of at most so many strata.
	trialRows, trialStrata = 1024, 8
	// A condition that cannot be tried is taken to pass this share.
	unknownShare = 0.3
	// A series is taken to have this many values.
	seriesRows = 100
)

// predict gives each of a block's tables its size, share and distinct values.
func (f *flattened) predict(ctx context.Context, narrow bool) error {
	p := f.predictor(ctx)
	var tables int
	for i, n := range f.nodes {
		if f.Tables[i].Size = p.rows(n); f.Tables[i].Size >= leastNarrowed {
			tables++
		}
	}
	// Of two tables, shares decide only whether one is narrowed, or worth loading for a sample of the other.
	large := narrow || tables == 2
	for i, n := range f.nodes {
		t := &f.Tables[i]
		if stored, ok := n.(*plan.Scan); ok && (len(f.Tables) > 2 || large && (!narrow || t.Size >= leastNarrowed)) {
			t.Share = p.share(stored, picked(*f.own(t), safeOn(t)))
		}
		t.Distinct = func(slots []int) float64 { return p.distinct(slots, t.Size) }
	}
	return p.err
}

func (p planner) predictor(ctx context.Context) *predictor {
	return &predictor{planner: p, ctx: ctx, sources: map[int]storedColumn{}}
}

type predictor struct {
	planner
	ctx     context.Context
	sources map[int]storedColumn // by slot, of the trees whose rows have been predicted
	err     error
}

type storedColumn struct {
	table *scan.Table
	col   int
}

func (p *predictor) rows(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Scan:
		table := p.Snapshot.Of(n.Table)
		for col := range table.Columns {
			p.sources[n.Offset+col] = storedColumn{table, col}
		}
		return float64(table.Rows())
	case *plan.Values:
		return float64(n.Rows)
	case *plan.Filter:
		if stored, ok := n.Input.(*plan.Scan); ok {
			return p.rows(stored) * p.share(stored, picked(n.Conditions, func(c *expr.Node) bool { return !c.CanFail() }))
		}
		return p.rows(n.Input) * unknownShare
	case *plan.Join:
		return p.joinedRows(n)
	case *plan.Aggregate:
		rows, groups := p.rows(n.Input), 1.0
		for _, key := range n.Keys {
			if source, ok := p.sources[key.Value.Slot]; ok && key.Value.Op == expr.Slot {
				p.sources[key.Slot] = source
			}
			groups *= p.distinct(key.Value.Slots(nil), rows)
		}
		return max(min(rows, groups), 1)
	case *plan.Limit:
		if n.Count >= 0 {
			return min(p.rows(n.Input), float64(n.Count))
		}
	case *plan.Series:
		return p.rows(n.Input) * seriesRows
	}
	var rows float64
	for _, input := range plan.Inputs(n) {
		rows += p.rows(input)
	}
	return rows
}

func (p *predictor) joinedRows(n *plan.Join) float64 {
	left, right := p.rows(n.Left), p.rows(n.Right)
	pairs := left * right
	for _, condition := range n.On {
		if key, ok := plan.AsEquality(condition); ok {
			// Each side's distinct values are those of its whole table, so a filter on either thins the pairs.
			pairs = min(pairs, left*right/max(min(p.distinct(key.Left.Slots(nil), left), p.distinct(key.Right.Slots(nil), right)), 1), max(left, right))
		}
	}
	switch n.Kind {
	case plan.Inner:
		return pairs
	case plan.Left, plan.Full:
		return max(pairs, left)
	case plan.Semi:
		return min(pairs, left)
	}
	return left
}

// distinct predicts the values that some slots have together. Nothing is known of a computed
// slot, but that it has at most the rows of the tree that it is read from.
func (p *predictor) distinct(slots []int, rows float64) float64 {
	values, most := 1.0, rows
	for _, slot := range slots {
		source, ok := p.sources[slot]
		if !ok {
			return rows
		}
		values, most = values*p.columnValues(source), max(most, float64(source.table.Rows()))
	}
	return min(values, most)
}

// columnValues bounds a column's distinct values by its range, where they are whole numbers.
func (p *predictor) columnValues(c storedColumn) float64 {
	field := c.table.Columns[c.col]
	if known := c.table.Statistics.Column(field.Name); known != nil {
		return float64(known.Distinct)
	}
	if field.Type != column.Int && field.Type != column.Date && field.Type != column.Bool {
		return math.Inf(1)
	}
	family, err := c.table.Family(p.ctx, 0)
	if err != nil {
		return math.Inf(1) // reading the table will say why
	}
	ranges, err := family.Ranges(p.ctx, c.col)
	if err != nil {
		return math.Inf(1)
	}
	all := scan.Empty
	for _, r := range ranges {
		all = expr.Range{Low: min(all.Low, r.Low), High: max(all.High, r.High)}
	}
	return max(all.High-all.Low+1, 1)
}

// share tries conditions that cannot fail on the first rows of a table's uniform sample.
func (p *predictor) share(n *plan.Scan, conditions []*expr.Node) float64 {
	if len(conditions) == 0 || p.err != nil {
		return 1
	}
	tried, passed, err := p.try(n, conditions)
	p.err = err
	return (float64(passed) + 0.5) / (float64(tried) + 0.5)
}

func (p *predictor) try(n *plan.Scan, conditions []*expr.Node) (tried, passed int, _ error) {
	table := p.Snapshot.Of(n.Table)
	family, err := table.Family(p.ctx, 0)
	if err != nil {
		return 0, 0, err
	}
	var stretches []scan.Stretch
	strata := min(len(family.Sizes), trialStrata)
	for i := range strata {
		h := i * len(family.Sizes) / strata
		stretches = append(stretches, scan.Stretch{Stratum: int32(h), To: min(family.Stored[h], int64(trialRows/strata))})
	}
	pieces, err := family.Pieces(p.ctx, stretches)
	if err != nil {
		return 0, 0, err
	}
	columns := expr.Slots(nil, conditions)
	for i := range columns {
		columns[i] -= n.Offset
	}
	loader, filter, slots := table.NewLoader(columns, trialRows), expr.NewFilter(conditions), make([]*column.Vector, n.Offset+len(table.Columns))
	for i := range pieces {
		rows, err := loader.Load(p.ctx, &pieces[i], slots[n.Offset:])
		if err != nil {
			return 0, 0, err
		}
		kept, err := filter.Select(slots, rows)
		if err != nil {
			return 0, 0, err
		}
		tried, passed = tried+len(rows), passed+len(kept)
	}
	return tried, passed, nil
}
