package query

import (
	"time"

	"github.com/glimpse/glimpse/blobs/column"
)

// Result is the answer to one statement.
type Result struct {
	Columns []Column
	Rows    [][]Cell
	Plan    Plan
	Notes   []string
	// Explanation holds the lines of an EXPLAIN, which are also its rows.
	Explanation []string
	// Elapsed runs from parsing to the last cell.
	Elapsed time.Duration
}

// Column describes one column of a result.
type Column struct {
	Name string
	Type column.Type
	// Aggregate is set where the cells are computed from aggregates, and so may be estimates.
	Aggregate bool
	// Decimal is set for a Float column whose exact cells are decimals, which their Digits spell.
	Decimal bool
}

// Cell is one value of a result.
type Cell struct {
	Value column.Value
	// Low and High bound a number; an unknown end is infinite. They equal the
	// value of an exact number, and mean nothing for other exact values.
	Low, High float64
	Status    Status
	// Digits spells an exact decimal, or an exact integer sum that does not fit 64 bits. Value is then the nearest float.
	Digits string
}

// Status says how far a cell can be trusted.
type Status string

const (
	Exact Status = "exact"
	Met   Status = "met"   // an estimate that meets what was asked
	Unmet Status = "unmet" // an estimate that does not; its interval still holds
)

// Plan says what was read for a result.
type Plan struct {
	// Source is "sample", "statistics", "base", "sample+base", "tablesample", "analysis" or "none".
	Source string
	// Family is the column set of the sample read: empty for the uniform family, nil for none.
	// Without Buckets, it is the key whose sample by hash was read.
	Family []string
	// Bucket is the largest bucket read from, counted from 0, of Buckets.
	Bucket, Buckets int
	// Join names the join method, if any.
	Join string
	// RowsRead counts every row evaluated, pilots and outliers included.
	RowsRead, RowsTotal int64
	// GroupsComplete is true only where no group can be missing.
	GroupsComplete bool
	// RelativeError, AbsoluteError and Confidence repeat what was asked; 0 where it was not.
	RelativeError, AbsoluteError, Confidence float64
}
