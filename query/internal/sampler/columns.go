package sampler

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Columns is what the catalog says of the values that a query's aggregates read.
type Columns struct {
	slots []int
	// limits bounds each row slot on the rows that match, and centres is where most values lie.
	limits, centres []expr.Range
	// By row slot, for the driver: the range in each stratum, and the outliers of the largest segment.
	strata [][]expr.Range
	levels [][]catalog.OutlierLevel

	spare []expr.Range
}

func union(a, b expr.Range) expr.Range {
	if b.Low > b.High {
		return a
	}
	return expr.Range{Low: min(a.Low, b.Low), High: max(a.High, b.High)}
}

func intersection(a, b expr.Range) expr.Range {
	if both := (expr.Range{Low: max(a.Low, b.Low), High: min(a.High, b.High)}); both.Low <= both.High {
		return both
	}
	return scan.Empty
}

// within returns the range of the values that a level does not set aside.
func within(level catalog.OutlierLevel) expr.Range {
	// An integer beyond 2⁵³ may have rounded inward.
	if max(-level.Low, level.High) >= 1<<53 {
		return expr.Range{Low: math.Nextafter(level.Low, math.Inf(-1)), High: math.Nextafter(level.High, math.Inf(1))}
	}
	return expr.Range{Low: level.Low, High: level.High}
}

// outliersOf returns the index of a column's list in a segment, or -1.
func outliersOf(table *scan.Table, segment, col int) int {
	return slices.IndexFunc(table.Segments[segment].Outliers, func(o catalog.Outliers) bool { return o.Column == table.Columns[col].Name })
}

// NewColumns reads the catalog for a cover's strata.
func NewColumns(ctx context.Context, p *join.Plan, c *cover.Cover) (*Columns, error) {
	q, width := p.Query, len(p.Query.Types)
	all := &Columns{
		limits: slices.Repeat([]expr.Range{scan.Unbounded}, width), centres: slices.Repeat([]expr.Range{scan.Unbounded}, width),
		strata: make([][]expr.Range, width), levels: make([][]catalog.OutlierLevel, width),
	}
	for _, a := range q.Aggregates {
		all.slots = a.Slots(all.slots)
	}
	for _, slot := range all.slots {
		table := &q.Tables[q.TableOf(slot)]
		if table.Derive != nil || table.Kind == plan.Mark {
			all.limits[slot] = derivedRange(p, table, slot)
			all.centres[slot] = all.limits[slot]
			continue
		}
		family, strata, col := c.Family, c.Strata, slot-table.Offset
		if table != p.Driver {
			var err error
			if family, err = table.Family(ctx, 0); err != nil {
				return nil, err
			}
			strata = expr.Rows(0, len(family.Sizes))
		}
		ranges, err := family.Ranges(ctx, col)
		if err != nil {
			return nil, err
		}
		all.limits[slot] = scan.Empty
		for _, h := range strata {
			all.limits[slot] = union(all.limits[slot], ranges[h])
		}
		levels := largestList(table.Table, col)
		if table == p.Driver {
			all.strata[slot], all.levels[slot] = ranges, levels
		}
		if all.centres[slot] = all.limits[slot]; len(levels) > 0 {
			mean := levels[len(levels)-1].Mean
			all.centres[slot] = expr.Range{Low: mean, High: mean}
		}
	}
	expr.Narrow(expr.All(p.Conditions()), all.limits)
	return all, nil
}

// derivedRange returns the range of a slot that no statistics describe.
func derivedRange(p *join.Plan, table *join.Table, slot int) expr.Range {
	if table.Kind == plan.Mark {
		return expr.Range{Low: 0, High: 1}
	}
	values, all := p.Steps[slices.IndexFunc(p.Steps, func(s *join.Step) bool { return s.Table == table })].Derived(slot), scan.Empty
	for row := range values.Len() {
		all = union(all, rangeOf(values.Value(row)))
	}
	return all
}

func rangeOf(value column.Value) expr.Range {
	switch x := value.Number(); {
	case value.Null:
		return scan.Empty
	case value.Type == column.String || math.IsNaN(x):
		return scan.Unbounded
	default:
		return within(catalog.OutlierLevel{Low: x, High: x})
	}
}

// largestList returns a column's outlier levels in the segment with the most rows.
func largestList(table *scan.Table, col int) (levels []catalog.OutlierLevel) {
	var rows int64
	for s, segment := range table.Segments {
		if segment.Rows <= rows {
			continue
		}
		if list := outliersOf(table, s, col); list >= 0 {
			levels, rows = segment.Outliers[list].Levels, segment.Rows
		}
	}
	return levels
}

// deepest has the last level of each slot's outliers.
func (c *Columns) deepest() []int {
	depths := make([]int, len(c.levels))
	for slot, levels := range c.levels {
		depths[slot] = len(levels) - 1
	}
	return depths
}

// over bounds each row slot on the matching rows of some of a cover's strata. It is valid until the next call.
func (c *Columns) over(covered *cover.Cover, places []int32) []expr.Range {
	c.spare = append(c.spare[:0], c.limits...)
	for _, slot := range c.slots {
		if c.strata[slot] == nil {
			continue
		}
		all := scan.Empty
		for _, place := range places {
			all = union(all, c.strata[slot][covered.Strata[place]])
		}
		c.spare[slot] = intersection(all, c.limits[slot])
	}
	return c.spare
}

// Shape is an intervals.Shape.
func (c *Columns) Shape(n *expr.Node) (limits expr.Range, centre float64) {
	limits, near := n.Range(c.limits), n.Range(c.centres)
	centre = min(max(near.Low/2+near.High/2, limits.Low), limits.High)
	if math.IsNaN(centre) || math.IsInf(centre, 0) {
		centre = 0
	}
	return limits, centre
}

// setSpans bounds each slice's measures on the rows that are no outliers.
func (f *family) setSpans() {
	c, family := f.Columns, f.Cover.Family
	ranges, unfiltered, thresholds := slices.Clone(c.limits), make([]expr.Range, len(c.limits)), make([][]catalog.OutlierLevel, len(c.limits))
	for _, threshold := range f.thresholds {
		thresholds[f.Joining.Driver.Offset+threshold.Column] = threshold.Levels
	}
	for i := range f.sample.Slices {
		s := &f.sample.Slices[i]
		if s.Whole {
			continue
		}
		for _, slot := range c.slots {
			if c.strata[slot] == nil {
				continue
			}
			all := scan.Empty
			for _, place := range f.strata[i].places {
				h := f.Cover.Strata[place]
				values := c.strata[slot][h]
				if levels := thresholds[slot]; levels != nil && levels[family.Segments[h]].Rows > 0 {
					values = intersection(values, within(levels[family.Segments[h]]))
				}
				all = union(all, values)
			}
			unfiltered[slot], ranges[slot] = all, intersection(all, c.limits[slot])
		}
		f.sample.Controls.SetSpans(i, unfiltered)
		f.Spec.Spans(ranges, s.Spans)
	}
}
