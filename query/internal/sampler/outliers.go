package sampler

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// The first look is taken again only for outliers that save this factor.
const worthRestarting = 1.25

var errStrayOutlier = fmt.Errorf("%w: an outlier belongs to no stratum; run verify", colfile.ErrCorrupt)

// OutlierThreshold sets a column's outliers aside: they are all read, at weight 1, and count as zeros in the sample.
type OutlierThreshold struct {
	Column int
	// Levels has the level in each segment. One without rows sets none aside.
	Levels []catalog.OutlierLevel

	depth int // of the level in the largest segment
}

func (t OutlierThreshold) rows() (rows int64) {
	for _, level := range t.Levels {
		rows += level.Rows
	}
	return rows
}

// need predicts how many matching rows a group takes, with each slot's outliers cut at a depth.
func (c *Columns) need(asked sql.Goal, demands []intervals.Demand, depths []int) float64 {
	goal := selector.Goal{Relative: asked.Relative, Absolute: asked.Absolute}
	if goal == (selector.Goal{}) {
		goal.Relative = 0.02
	}
	z := estimate.NewLevel(estimate.Guarded, 1-cmp.Or(asked.Confidence, 0.95), 1).Z()
	c.spare = append(append(c.spare[:0], c.limits...), c.limits...)
	ranges, usual := c.spare[:len(c.limits)], c.spare[len(c.limits):]
	for _, slot := range c.slots {
		if len(c.levels[slot]) > 0 {
			level := c.levels[slot][depths[slot]]
			usual[slot] = expr.Range{Low: max(level.Mean-level.Deviation, level.Low), High: level.Mean + level.Deviation}
			if level.Rows > 0 {
				ranges[slot] = intersection(ranges[slot], within(level))
			}
		}
	}
	need := selector.Goal{Relative: max(goal.Relative, 0.01)}.Need(selector.Column{Mean: 1, Deviation: 0.7, Reach: 1}, z)
	for _, demand := range demands {
		all, near := demand.Arg.Range(ranges), demand.Arg.Range(usual)
		_, mean := c.Shape(demand.Arg)
		values := selector.Column{Mean: mean, Deviation: max(near.High-mean, mean-near.Low), Reach: max(all.High-mean, mean-all.Low)}
		if demand.Squared {
			square := values.Deviation * values.Deviation
			values = selector.Column{Mean: square, Deviation: 2 * square, Reach: values.Reach * values.Reach}
		}
		if rows := goal.Need(values, z); rows > need {
			need = rows
		}
	}
	return need
}

// outlierSegments returns the segments that may set outliers aside. An Engine cannot
// tell an outlier's stratum, so it would count those of a summed stratum twice.
func (f *family) outlierSegments(ctx context.Context) (segments []int32, _ error) {
	if len(f.Demands) == 0 || f.Engine != nil && f.isSummed != nil {
		return nil, nil
	}
	last := int32(-1)
	for place, h := range f.Cover.Strata {
		segment := f.Cover.Family.Segments[h]
		if segment == last || f.isSummed != nil && f.isSummed[place] {
			continue
		}
		located, err := f.Cover.CanLocate(ctx, int(segment))
		if err != nil {
			return nil, err
		}
		if last = segment; located {
			segments = append(segments, segment)
		}
	}
	return segments, nil
}

// threshold returns a slot's threshold at a depth. Other segments cut at least as far in, where they can.
func (f *family) threshold(slot, depth int) OutlierThreshold {
	table, wanted := f.Joining.Driver.Table, f.Columns.levels[slot][depth]
	threshold := OutlierThreshold{Column: slot - f.Joining.Driver.Offset, Levels: make([]catalog.OutlierLevel, len(table.Segments)), depth: depth}
	for _, segment := range f.segments {
		s := int(segment)
		if list := outliersOf(table, s, threshold.Column); list >= 0 {
			for _, threshold.Levels[s] = range table.Segments[s].Outliers[list].Levels {
				if level := threshold.Levels[s]; level.Low >= wanted.Low && level.High <= wanted.High {
					break
				}
			}
		}
	}
	return threshold
}

// cost predicts the rows read with outliers at these depths. dilution has each slice's rows for one that counts.
func (f *family) cost(demands []intervals.Demand, depths []int, dilution []float64) (rows float64) {
	for _, slot := range f.Columns.slots {
		if depths[slot] > 0 {
			rows += float64(f.threshold(slot, depths[slot]).rows())
		}
	}
	need := f.Columns.need(f.Goal, demands, depths)
	for i, s := range f.sample.Slices {
		if wanted := need * dilution[i]; !s.Whole && f.canBeWhole(i) {
			rows += min(wanted, float64(s.Size))
		} else if !s.Whole {
			rows += wanted
		}
	}
	return rows
}

// cheapestDepths tries each column's levels in turn, the others' staying as they are.
func (f *family) cheapestDepths(demands []intervals.Demand, dilution []float64) []int {
	depths, fixed := make([]int, len(f.Columns.levels)), make([]bool, len(f.Columns.levels))
	for _, demand := range demands {
		for _, slot := range demand.Arg.Slots(nil) {
			depths[slot] = max(len(f.Columns.levels[slot])-1, 0)
			// Only the deepest level is likely to prove an extreme, and a distribution-free bound pays dearly for range.
			fixed[slot] = fixed[slot] || DistributionFree(f.Goal) || demand.Extreme
		}
	}
	for slot, deepest := range depths {
		if fixed[slot] || deepest == 0 {
			continue
		}
		best, least := deepest, math.Inf(1)
		for depths[slot] = 0; depths[slot] <= deepest; depths[slot]++ {
			if cost := f.cost(demands, depths, dilution); cost < least {
				best, least = depths[slot], cost
			}
		}
		depths[slot] = best
	}
	return depths
}

func (f *family) thresholdsAt(depths []int) []OutlierThreshold {
	thresholds := []OutlierThreshold{}
	for slot, depth := range depths {
		if depth > 0 {
			thresholds = append(thresholds, f.threshold(slot, depth))
		}
	}
	return thresholds
}

// guessThresholds chooses outliers before any row is read.
func (f *family) guessThresholds() []OutlierThreshold {
	if len(f.Demands) == 0 {
		return nil
	}
	const likelyGroups = 12
	dilution := 1.0
	if len(f.Cover.Filter) > 0 {
		dilution = 1 / min(max(f.Matching/float64(f.Cover.Size()), 0.01), 1)
	}
	if len(f.keys) > 0 {
		dilution *= likelyGroups
	}
	return f.thresholdsAt(f.cheapestDepths(f.Demands, slices.Repeat([]float64{dilution}, len(f.sample.Slices))))
}

// reconsiderThresholds returns better thresholds, now that the first look has shown how many rows match, or nil.
func (f *family) reconsiderThresholds() []OutlierThreshold {
	if len(f.Demands) == 0 || DistributionFree(f.Goal) {
		return nil
	}
	fewest := make([]float64, len(f.sample.Slices))
	for i := range f.sample.Moments.Groups {
		g := &f.sample.Moments.Groups[i]
		if rows := f.sample.Moments.Rows(g, 0); fewest[g.Slice] == 0 || rows < fewest[g.Slice] {
			fewest[g.Slice] = rows
		}
	}
	dilution, demands, current := make([]float64, len(f.sample.Slices)), f.Demands, make([]int, len(f.Columns.levels))
	for i, s := range f.sample.Slices {
		dilution[i] = float64(s.Read) / max(fewest[i], 1)
	}
	for _, threshold := range f.thresholds {
		current[f.Joining.Driver.Offset+threshold.Column] = threshold.depth
	}
	best := f.cheapestDepths(demands, dilution)
	if slices.Equal(best, current) || f.cost(demands, current, dilution) < worthRestarting*(f.cost(demands, best, dilution)+float64(f.sample.RowsRead)) {
		return nil
	}
	return f.thresholdsAt(best)
}

func (f *family) readOutliers(ctx context.Context) error {
	if !slices.ContainsFunc(f.sample.Slices, func(s Slice) bool { return !s.Whole }) {
		f.thresholds = nil
	}
	rows := f.Outliers()
	if rows == 0 {
		return nil
	}
	lanes, err := f.source.sumOutliers(ctx)
	if err != nil {
		return err
	}
	f.sample.RowsRead += rows
	return f.commit(lanes)
}

func (f *family) sumOutliers(ctx context.Context) ([]lane, error) {
	f.placeOf = slices.Repeat([]int32{-1}, len(f.Cover.Family.Sizes))
	for place, h := range f.Cover.Strata {
		if f.isSummed == nil || !f.isSummed[place] {
			f.placeOf[h] = int32(place)
		}
	}
	var pieces []scan.Piece
	table := f.Joining.Driver.Table
	for i, threshold := range f.thresholds {
		for s, level := range threshold.Levels {
			list, err := table.OutlierRows(ctx, s, outliersOf(table, s, threshold.Column), level.Rows)
			if err != nil {
				return nil, err
			}
			for _, piece := range list {
				piece.Runs[0].Stratum = int32(i)
				pieces = append(pieces, piece)
			}
		}
	}
	return f.scan(ctx, pieces, (*reader).addOutliers)
}
