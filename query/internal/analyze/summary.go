package analyze

import (
	"cmp"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/group"
)

const (
	mostFrequent = 16
	// A sample holds a value fewer times than this by chance as often as not.
	leastSightings = 10
)

// Buckets end at these quantiles. They narrow in the tails, where a skewed
// column is least even and a filter most selective.
var quantiles = []float64{0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1}

// counted is a value that is not NULL, with its rows.
type counted struct {
	value column.Value
	rows  int64
}

// tally returns the values of a vector, each of whose rows stands for some.
func tally(v *column.Vector, rows func(row int) int64) []counted {
	table := group.NewTable([]column.Type{v.Type})
	ids := table.Assign([]*column.Vector{v}, v.Len())
	values := make([]counted, table.Len())
	for row, id := range ids {
		values[id] = counted{table.Keys[0].Value(int(id)), values[id].rows + rows(row)}
	}
	return slices.DeleteFunc(values, func(c counted) bool { return c.value.Null })
}

// sorted orders values. It moves only their numbers, which decide most comparisons.
func sorted(values []counted) []counted {
	type key struct {
		number float64
		index  int
	}
	keys := make([]key, len(values))
	for i := range values {
		keys[i] = key{values[i].value.Number(), i}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.number < b.number {
			return -1
		} else if a.number > b.number {
			return 1
		}
		return cmp.Or(values[a.index].value.Compare(values[b.index].value), cmp.Compare(values[a.index].rows, values[b.index].rows))
	})
	ordered := make([]counted, len(values))
	for i, k := range keys {
		ordered[i] = values[k.index]
	}
	return ordered
}

func scalar(v column.Value) catalog.Scalar { return catalog.ScalarOf(clip(v)) }

func setRange(c *catalog.ColumnStatistics, ends [2]column.Value, exact bool) {
	if !ends[0].Null {
		c.Range = []catalog.Scalar{scalar(ends[0]), scalar(ends[1])}
	}
	c.ExactRange = exact && max(len(ends[0].Text), len(ends[1].Text)) <= longestText
}

// setValues derives the frequent values and the histogram from all of a column's
// values or a uniform sample of them. seen has the ends of any others.
func setValues(c *catalog.ColumnStatistics, values []counted, seen *sketch) {
	values = sorted(values)
	for _, v := range values {
		c.Counted += v.rows
	}
	exact := c.Counted == c.Rows-c.Nulls
	if len(values) > 0 {
		seen.widen(values[0].value)
		seen.widen(values[len(values)-1].value)
	}
	if !c.ExactRange {
		setRange(c, seen.ends, exact || c.Seen == c.Rows && c.Type == column.String || c.Type == column.Bool && len(values) == 2)
	}
	var passed, closed int64
	next := 0
	for _, v := range values {
		passed += v.rows
		reached := next
		for next < len(quantiles) && float64(passed) >= quantiles[next]*float64(c.Counted) {
			next++
		}
		if next > reached {
			c.Histogram, closed = append(c.Histogram, catalog.ValueCount{Value: scalar(v.value), Rows: passed - closed}), passed
		}
	}
	if len(values) > 0 {
		c.Histogram[len(c.Histogram)-1].Value = c.Range[1] // a sample may lack the greatest
	}
	least := int64(leastSightings)
	if exact {
		least = min(2, 1+int64(len(values))/(mostFrequent+1)) // of many values, one that stands once is not frequent
	}
	values = slices.DeleteFunc(values, func(v counted) bool { return v.rows < least })
	slices.SortStableFunc(values, func(a, b counted) int { return cmp.Compare(b.rows, a.rows) })
	for _, v := range values[:min(len(values), mostFrequent)] {
		c.Frequent = append(c.Frequent, catalog.ValueCount{Value: scalar(v.value), Rows: v.rows})
	}
}

// setDistinct cuts an estimate down to what is certain: the values found, the
// rows that have one, and the room in the column's range.
func setDistinct(c *catalog.ColumnStatistics, w *whole, found int) {
	value, low, high := w.distinct(float64(c.Rows - c.Nulls))
	least, most := float64(max(found, len(w.entries), 1)), float64(c.Rows-c.Nulls)
	switch {
	case w.level > 0:
		least = max(least, sampleCapacity+1)
	default:
		most = min(most, float64(int64(len(w.entries))+c.Rows-w.seen))
	}
	switch c.Type {
	case column.Bool:
		most = min(most, 2)
	case column.Float, column.String:
	default:
		most = min(most, float64(uint64(c.Range[1].As(c.Type).Int-c.Range[0].As(c.Type).Int))+1)
	}
	within := func(x float64) int64 { return int64(min(max(x, least), most)) }
	c.Distinct, c.DistinctLow, c.DistinctHigh = within(math.Round(value)), within(math.Floor(low)), within(math.Ceil(high))
	if c.DistinctLow == c.DistinctHigh && least < most {
		// Ends that meet would pass for exact. An estimate far beyond a limit keeps its width.
		c.DistinctLow = within(min(float64(c.Distinct)-(value-low), most-1))
		c.DistinctHigh = within(max(float64(c.Distinct)+(high-value), least+1))
	}
}
