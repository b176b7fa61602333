package approx

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cell"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/tally"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// The first look is taken again only for outliers that save this factor.
const worthRestarting = 1.25

var errStrayOutlier = fmt.Errorf("%w: an outlier belongs to no stratum; run verify", colfile.ErrCorrupt)

// Cut sets a column's outliers aside: they are all read, at weight 1, and count as zeros in the sample.
type Cut struct {
	Column int
	// Levels has the level in each segment. One without rows cuts nothing.
	Levels []catalog.OutlierLevel

	depth int // of the level in the largest segment
}

// need predicts how many matching rows a group takes, with each slot's outliers cut at a depth.
func (c *columns) need(q *join.Block, demands []cell.Demand, depths []int) float64 {
	goal := selector.Goal{Relative: q.Goal.Relative, Absolute: q.Goal.Absolute}
	if goal == (selector.Goal{}) {
		goal.Relative = 0.02
	}
	z := estimate.NewLevel(estimate.Guarded, 1-confidence(q), 1).Z()
	ranges, usual := slices.Clone(c.limits), slices.Clone(c.limits)
	for _, slot := range c.slots {
		if len(c.levels[slot]) > 0 {
			level := c.levels[slot][depths[slot]]
			usual[slot] = expr.Range{Low: max(level.Mean-level.Deviation, level.Low), High: level.Mean + level.Deviation}
			if level.Rows > 0 {
				ranges[slot] = intersection(ranges[slot], thresholds(level))
			}
		}
	}
	need := selector.Goal{Relative: max(goal.Relative, 0.01)}.Need(selector.Column{Mean: 1, Deviation: 0.7, Reach: 1}, z)
	for _, demand := range demands {
		all, near := demand.Arg.Range(ranges), demand.Arg.Range(usual)
		_, mean := c.shape(demand.Arg)
		values := selector.Column{Mean: mean, Deviation: max(near.High-mean, mean-near.Low), Reach: max(all.High-mean, mean-all.Low)}
		if demand.Func.SecondOrder() {
			square := values.Deviation * values.Deviation
			values = selector.Column{Mean: square, Deviation: 2 * square, Reach: values.Reach * values.Reach}
		}
		if rows := goal.Need(values, z); rows > need {
			need = rows
		}
	}
	return need
}

// cut returns a slot's cut at a depth. Other segments cut at least as far in, where they can.
func (l *Loop) cut(slot, depth int) Cut {
	table, wanted := l.plan.Driver.Table, l.columns.levels[slot][depth]
	cut := Cut{Column: slot - l.plan.Driver.Offset, Levels: make([]catalog.OutlierLevel, len(table.Segments)), depth: depth}
	for _, h := range l.segmentStrata() {
		s := int(l.cover.Family.Segments[h])
		if list := outliersOf(table, s, cut.Column); list >= 0 {
			for _, cut.Levels[s] = range table.Segments[s].Outliers[list].Levels {
				if level := cut.Levels[s]; level.Low >= wanted.Low && level.High <= wanted.High {
					break
				}
			}
		}
	}
	return cut
}

// segmentStrata returns one of the cover's strata from each segment that has any.
func (l *Loop) segmentStrata() []int32 {
	strata, segments := l.cover.Strata, l.cover.Family.Segments
	if segments[strata[0]] == segments[strata[len(strata)-1]] {
		return strata[:1]
	}
	return slices.CompactFunc(slices.Clone(strata), func(a, b int32) bool { return segments[a] == segments[b] })
}

// cost predicts the rows read with outliers at these depths. dilution has each slice's rows for one that counts.
func (l *Loop) cost(demands []cell.Demand, depths []int, dilution []float64) (rows float64) {
	for _, slot := range l.columns.slots {
		if depths[slot] > 0 {
			for _, level := range l.cut(slot, depths[slot]).Levels {
				rows += float64(level.Rows)
			}
		}
	}
	need := l.columns.need(l.query, demands, depths)
	for i, s := range l.slices {
		if wanted := need * dilution[i]; s.state != whole && s.stored == s.size {
			rows += min(wanted, float64(s.size))
		} else if s.state != whole {
			rows += wanted
		}
	}
	return rows
}

// cheapestDepths tries each column's levels in turn, the others' staying as they are.
func (l *Loop) cheapestDepths(demands []cell.Demand, dilution []float64) []int {
	depths, fixed := make([]int, len(l.columns.levels)), make([]bool, len(l.columns.levels))
	for _, demand := range demands {
		for _, slot := range demand.Arg.Slots(nil) {
			depths[slot] = max(len(l.columns.levels[slot])-1, 0)
			// Only the deepest level is likely to prove an extreme, and a proven bound pays dearly for range.
			fixed[slot] = fixed[slot] || l.proven() || demand.Func == aggregate.Min || demand.Func == aggregate.Max
		}
	}
	for slot, deepest := range depths {
		if fixed[slot] || deepest == 0 {
			continue
		}
		best, least := deepest, math.Inf(1)
		for depths[slot] = 0; depths[slot] <= deepest; depths[slot]++ {
			if cost := l.cost(demands, depths, dilution); cost < least {
				best, least = depths[slot], cost
			}
		}
		depths[slot] = best
	}
	return depths
}

func (l *Loop) cutsAt(depths []int) []Cut {
	cuts := []Cut{}
	for slot, depth := range depths {
		if depth > 0 {
			cuts = append(cuts, l.cut(slot, depth))
		}
	}
	return cuts
}

func (l *Loop) takesOutliers() bool {
	return !l.Listing && l.Recipe != Textbook && len(l.design.Joined) == 0 && len(l.sheet.Demands()) > 0
}

// guessCuts chooses outliers before any row is read.
func (l *Loop) guessCuts() []Cut {
	if !l.takesOutliers() {
		return nil
	}
	const likelyGroups = 12
	dilution := 1.0
	if len(l.cover.Filter) > 0 {
		dilution = 1 / min(max(l.Matching/float64(l.cover.Size()), 0.01), 1)
	}
	if len(l.keys) > 0 {
		dilution *= likelyGroups
	}
	return l.cutsAt(l.cheapestDepths(l.sheet.Demands(), slices.Repeat([]float64{dilution}, len(l.slices))))
}

// reconsiderCuts returns better cuts, now that the first look has shown how many rows match, or nil.
func (l *Loop) reconsiderCuts() []Cut {
	if !l.takesOutliers() || l.proven() {
		return nil
	}
	fewest := make([]float64, len(l.slices))
	for i := range l.ledger.Groups {
		g := &l.ledger.Groups[i]
		if rows := l.ledger.Rows(g, 0); fewest[g.Slice] == 0 || rows < fewest[g.Slice] {
			fewest[g.Slice] = rows
		}
	}
	dilution, demands, current := make([]float64, len(l.slices)), l.sheet.Demands(), make([]int, len(l.columns.levels))
	for i, s := range l.slices {
		dilution[i] = float64(s.read) / max(fewest[i], 1)
	}
	for _, cut := range l.cuts {
		current[l.plan.Driver.Offset+cut.Column] = cut.depth
	}
	best := l.cheapestDepths(demands, dilution)
	if slices.Equal(best, current) || l.cost(demands, current, dilution) < worthRestarting*(l.cost(demands, best, dilution)+float64(l.rowsRead)) {
		return nil
	}
	return l.cutsAt(best)
}

func (l *Loop) readOutliers(ctx context.Context) (err error) {
	if !slices.ContainsFunc(l.slices, func(s slice) bool { return s.state != whole }) {
		l.cuts = nil
	}
	var pieces []scan.Piece
	var rows int64
	table := l.plan.Driver.Table
	for i, cut := range l.cuts {
		for s, level := range cut.Levels {
			if rows += level.Rows; l.Engine != nil {
				continue
			}
			list, err := table.OutlierRows(ctx, s, outliersOf(table, s, cut.Column), level.Rows)
			if err != nil {
				return err
			}
			for _, piece := range list {
				piece.Runs[0].Stratum = int32(i)
				pieces = append(pieces, piece)
			}
		}
	}
	var lanes []*tally.Tally
	if l.rowsRead += rows; rows > 0 && l.Engine != nil {
		lanes, err = l.ask(ctx, nil)
	} else {
		lanes, err = l.scan(ctx, pieces, (*reader).addOutliers)
	}
	if err != nil {
		return err
	}
	return l.commit(lanes)
}
