// Package selectivity predicts how many rows a filter passes, from the statistics
// of ANALYZE TABLE. It reads no rows. Its figures guide costs and never answers.
package selectivity

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

const (
	// Without statistics, a value is taken to have this share of the rows, and any
	// other condition to pass half.
	valueShare = 0.1
	otherShare = 0.5
	// A histogram's bucket is tried at this many points.
	bucketPoints = 4
)

// Of predicts the share of a table's rows, above 0 and at most 1, that pass all
// conjuncts. It takes columns to be independent, and passes over conjuncts that
// read another table.
func Of(conjuncts []*expr.Node, t *join.Table) float64 {
	share := 1.0
	var analysed []int
	bySlot := map[int][]*expr.Node{}
	for _, conjunct := range conjuncts {
		switch slots := conjunct.Slots(nil); {
		case len(slots) == 0 || slices.ContainsFunc(slots, func(slot int) bool { return !t.Has(slot) }):
		case len(slots) > 1 || statistics(t, slots[0]) == nil:
			share *= guess(conjunct)
		default:
			if bySlot[slots[0]] == nil {
				analysed = append(analysed, slots[0])
			}
			bySlot[slots[0]] = append(bySlot[slots[0]], conjunct)
		}
	}
	for _, slot := range analysed {
		share *= ofColumn(expr.All(bySlot[slot]), slot, statistics(t, slot))
	}
	return min(1, max(share, 1/float64(t.Rows()+1)))
}

// Informed reports whether Of has statistics for a conjunct.
func Informed(conjunct *expr.Node, t *join.Table) bool {
	slots := conjunct.Slots(nil)
	return len(slots) == 1 && t.Has(slots[0]) && statistics(t, slots[0]) != nil
}

func statistics(t *join.Table, slot int) *catalog.ColumnStatistics {
	field := t.Columns[slot-t.Offset]
	if c := t.Statistics.Column(field.Name); c != nil && c.Type == field.Type && (c.Counted > 0 || c.Nulls == c.Rows) && c.Rows > 0 {
		return c
	}
	return nil
}

func guess(n *expr.Node) float64 {
	switch n.Op {
	case expr.Equal, expr.In, expr.IsNull:
		return min(valueShare*float64(max(len(n.Args)-1, 1)), otherShare)
	case expr.NotEqual:
		return 1 - valueShare
	case expr.Not:
		return 1 - guess(n.Args[0])
	}
	return otherShare
}

// model is values that stand for a column, each for a share of its rows.
type model struct {
	values column.Vector
	shares []float64
}

func (m *model) add(value column.Value, share float64) {
	m.values.Append(value)
	m.shares = append(m.shares, share)
}

// ofColumn evaluates the condition itself on a model of the column, which serves
// any operator or function: NULL, the frequent values, and the other values as
// either those that the condition lists or points spread over the histogram.
func ofColumn(condition *expr.Node, slot int, c *catalog.ColumnStatistics) float64 {
	m := model{values: column.Vector{Type: c.Type}}
	present := 1 - float64(c.Nulls)/float64(c.Rows)
	m.add(column.Value{Type: c.Type, Null: true}, 1-present)
	perRow, rest := present/float64(max(c.Counted, 1)), present
	var frequent []column.Value
	for _, f := range c.Frequent {
		frequent = append(frequent, f.Value.As(c.Type))
		m.add(frequent[len(frequent)-1], perRow*float64(f.Rows))
		rest -= perRow * float64(f.Rows)
	}
	perValue := max(rest, 0) / float64(max(c.Distinct-int64(len(frequent)), 1))
	if listed := listedValues(condition); listed != nil {
		for _, constant := range listed {
			if !constant.Value.Null && !slices.ContainsFunc(frequent, func(v column.Value) bool { return v.Compare(constant.Value) == 0 }) {
				m.add(constant.Value, perValue)
			}
		}
	} else {
		ranges := slices.Repeat([]expr.Range{scan.Unbounded}, slot+1)
		expr.Narrow(condition, ranges)
		m.addHistogram(c, frequent, perRow, ranges[slot])
	}
	slots := make([]*column.Vector, slot+1)
	slots[slot] = &m.values
	passed, err := expr.NewEvaluator(condition).Select(slots, expr.Rows(0, len(m.shares)))
	if err != nil {
		return guess(condition) // it fails on a value that the table may not even hold
	}
	share := 0.0
	for _, row := range passed {
		share += m.shares[row]
	}
	return max(share, perValue)
}

// listedValues returns the constants that a conjunct of "column = c" or "column IN (…)" allows, or nil.
func listedValues(condition *expr.Node) []*expr.Node {
	for _, n := range condition.Conjuncts() {
		if (n.Op == expr.Equal || n.Op == expr.In) && n.Args[0].Op == expr.Slot && n.Args[1].Op == expr.Constant {
			return n.Args[1:]
		}
	}
	return nil
}

// addHistogram spreads the rows of each bucket, less those of frequent values, evenly
// between its bounds. It leaves out what lies outside the wanted range, so that a
// narrow range still has points.
func (m *model) addHistogram(c *catalog.ColumnStatistics, frequent []column.Value, perRow float64, wanted expr.Range) {
	for i, bucket := range c.Histogram {
		lower, upper, rows := c.Range[0].As(c.Type), bucket.Value.As(c.Type), bucket.Rows
		if i > 0 {
			lower = c.Histogram[i-1].Value.As(c.Type)
		}
		for f, value := range frequent {
			if (i == 0 || value.Compare(lower) > 0) && value.Compare(upper) <= 0 {
				rows -= c.Frequent[f].Rows
			}
		}
		share, width := perRow*float64(rows), upper.Number()-lower.Number()
		if !(width > 0 && width < math.MaxFloat64) { // as for strings
			m.add(upper, share)
			continue
		}
		from, to := max(lower.Number(), wanted.Low), min(upper.Number(), wanted.High)
		if c.Type != column.Float {
			from = max(lower.Number(), math.Ceil(wanted.Low)-1) // the int n stands for (n-1, n]
		}
		for point := 0.5; point < bucketPoints && from < to; point++ {
			at := from + (to-from)*point/bucketPoints
			value := column.Value{Type: c.Type, Float: at, Int: int64(math.Ceil(at))}
			m.add(value, share*(to-from)/width/bucketPoints)
		}
	}
}
