package output

// Source names where an answer's rows came from.
type Source string

const (
	FromNothing       Source = "none"
	FromStatistics    Source = "statistics"
	FromSample        Source = "sample"
	FromBase          Source = "base"
	FromSampleAndBase Source = "sample+base"
	FromTableSample   Source = "tablesample"
)

// Answer is a query's groups or rows, and how they were found.
type Answer struct {
	// Groups is nil for a query without groups, which has Rows.
	Groups *Groups
	Rows   *Table
	// Weighted says that Rows has a column of weights after the outputs.
	Weighted bool

	Source          Source
	Family          []string
	Bucket, Buckets int
	Join            string
	RowsRead        int64
	// Partial says that a group may be missing.
	Partial bool
	Notes   []string
}
