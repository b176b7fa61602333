// Package sql parses statements into syntax trees. It knows nothing of tables
// or types.
package sql

import "time"

// Span is a range of bytes in a statement's text.
type Span struct{ Start, End int }

// Statement is a SELECT or an ANALYZE TABLE.
type Statement struct {
	Text           string
	Explain        bool
	ExplainAnalyze bool // implies Explain
	Select         *Select
	Analyze        *Analyze
	Parameters     int
}

// Select is one query.
type Select struct {
	Distinct bool
	Items    []Item
	From     []TableRef // empty without FROM; all but the first are joined
	Where    *Expr
	GroupBy  []*Expr
	GroupAll bool // GROUP BY ALL
	Having   *Expr
	OrderBy  []Order
	Limit    int64 // -1 for none
	Offset   int64
	Goal     Goal
}

// Item is one entry of the select list.
type Item struct {
	Expr    *Expr
	Alias   string
	Exclude []Name // of a Star
}

// Order is one sort key, or with a Star ORDER BY ALL. NULLs come last in either
// direction unless asked.
type Order struct {
	Expr       *Expr
	Descending bool
	NullsFirst bool
}

// Name is an identifier and its place.
type Name struct {
	Span
	Text string
}

// TableRef is a table and how it joins those before it. After a comma or CROSS
// JOIN it has neither On nor Using.
type TableRef struct {
	Name   Name
	Alias  string
	Sample *TableSample
	Left   bool
	On     *Expr
	Using  []Name
}

// TableSample is TABLESAMPLE or SAMPLE(p).
type TableSample struct {
	Span
	Method     SampleMethod
	Fraction   float64 // in [0, 1]
	Repeatable bool
	Seed       uint64
}

// SampleMethod is how a table sample picks rows.
type SampleMethod uint8

const (
	AnyMethod SampleMethod = iota
	System
	Bernoulli
)

// Goal holds the clauses that close a statement. The zero Goal asks for the exact answer.
type Goal struct {
	Span
	Relative   float64 // a share; 0 if not given
	Absolute   float64 // 0 if not given
	Confidence float64 // in (0, 1) after any clause, 0.95 unless given
	Joint      bool
	Method     string // "", "hoeffding", "chernoff", "serfling", "bernstein" or "bootstrap"
	Within     time.Duration
}

// Analyze is ANALYZE TABLE … COMPUTE STATISTICS.
type Analyze struct {
	Table   Name
	Columns []Name // empty for all
	Sample  *TableSample
}
