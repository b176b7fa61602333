package catalog

import "strconv"

// Columns of a family's Strata file.
const (
	StratumSize   = "size"   // Int: rows in the segment
	StratumStored = "stored" // Int: rows in the sample, at least min(2, size)
	// StratumTau exists where base rows are not kept. It is the least key that
	// the sample left out, as the bits of an Int, and NULL for a whole stratum.
	StratumTau = "tau"
)

// SampleKey names a last column that samples have where base rows are not kept:
// each row's key, as the bits of an Int. No table has a column of this name.
const SampleKey = "\x00key"

// StratumKey names the column with a stratum's value of the column set's i-th member.
func StratumKey(i int) string { return "key:" + strconv.Itoa(i) }

// Statistic is an exact figure that the Strata file keeps for a table's column,
// over all rows of each stratum.
type Statistic string

const (
	// Count is the number of values that are not NULL, for every column.
	Count Statistic = "count"
	// Longest is at least the bytes of any value of a text column. Older files lack it.
	Longest Statistic = "longest"
	// Min and Max have the type of their column. A Bool has none, and text only where they are short.
	// NaN is above every number, and a stratum without values has NULL.
	Min Statistic = "min"
	Max Statistic = "max"
	// SumHigh and SumLow have the type of their numeric column. They are the two
	// words of a 128-bit integer, or a float and its rounding error.
	SumHigh Statistic = "sum_high"
	SumLow  Statistic = "sum_low"
	// Bins is an encoded bins.Histogram of a numeric column. Only large strata have one, so it may be NULL or missing.
	Bins Statistic = "bins"
)

// Of names the Strata file's column with this statistic of a table's column.
func (s Statistic) Of(column string) string { return string(s) + ":" + column }
