package approx

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/strata/estimate"
)

// columns is what the catalog says of the values that a query's aggregates read.
type columns struct {
	slots []int
	// limits bounds each row slot on the rows that match, and centres is where most values lie.
	limits, centres []expr.Range
	// By row slot, for the driver: the range in each stratum, and the outliers of the largest segment.
	strata [][]expr.Range
	levels [][]catalog.OutlierLevel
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

func thresholds(level catalog.OutlierLevel) expr.Range {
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

func newColumns(ctx context.Context, p *join.Plan, c *cover.Cover) (*columns, error) {
	q, width := p.Query, len(p.Query.Types)
	all := &columns{
		limits: slices.Repeat([]expr.Range{scan.Unbounded}, width), centres: slices.Repeat([]expr.Range{scan.Unbounded}, width),
		strata: make([][]expr.Range, width), levels: make([][]catalog.OutlierLevel, width),
	}
	for _, a := range q.Aggregates {
		all.slots = a.Slots(all.slots)
	}
	for _, slot := range all.slots {
		table := &q.Tables[q.TableOf(slot)]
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

func (c *columns) shape(n *expr.Node) (limits expr.Range, centre float64) {
	limits, near := n.Range(c.limits), n.Range(c.centres)
	centre = min(max(near.Low/2+near.High/2, limits.Low), limits.High)
	if math.IsNaN(centre) || math.IsInf(centre, 0) {
		centre = 0
	}
	return limits, centre
}

// setSpans bounds each slice's measures on the rows that are no outliers.
func (l *Loop) setSpans() {
	c, family := l.columns, l.cover.Family
	ranges, cuts := slices.Clone(c.limits), make([][]catalog.OutlierLevel, len(c.limits))
	for _, cut := range l.cuts {
		cuts[l.plan.Driver.Offset+cut.Column] = cut.Levels
	}
	for i := range l.slices {
		s := &l.slices[i]
		if s.state == whole {
			continue
		}
		for _, slot := range c.slots {
			if c.strata[slot] == nil {
				continue
			}
			all := scan.Empty
			for _, place := range s.places {
				h := l.cover.Strata[place]
				values := c.strata[slot][h]
				if levels := cuts[slot]; levels != nil && levels[family.Segments[h]].Rows > 0 {
					values = intersection(values, thresholds(levels[family.Segments[h]]))
				}
				all = union(all, values)
			}
			ranges[slot] = intersection(all, c.limits[slot])
		}
		if l.sheet.Spans(ranges, s.spans); len(l.design.Joined) > 0 {
			s.usual = make([]estimate.Span, len(s.spans))
			l.sheet.Spans(c.usual(ranges), s.usual)
		}
	}
}

// usual narrows the driver's columns to where a mean of many of their values lies.
// A joined row matters most where it meets many of the driver's; where it meets
// few, the driver's own guard, with the whole range, covers it.
func (c *columns) usual(ranges []expr.Range) []expr.Range {
	usual := slices.Clone(ranges)
	for slot, levels := range c.levels {
		if len(levels) == 0 {
			continue
		}
		all := levels[0]
		if near := intersection(ranges[slot], expr.Range{Low: all.Mean - 2*all.Deviation, High: all.Mean + 2*all.Deviation}); near.Low < near.High {
			usual[slot] = near
		}
	}
	return usual
}
