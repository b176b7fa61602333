// Package sql parses statements into syntax trees. It knows nothing of tables
// or types.
package sql

import (
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
)

// Span is a range of bytes in a statement's text.
type Span struct{ Start, End int }

// Statement is a query, an ANALYZE TABLE, a DESCRIBE or SHOW TABLES.
type Statement struct {
	Text           string
	Explain        bool
	ExplainAnalyze bool // implies Explain
	Query          *Query
	Describe       bool // the query's columns are wanted, not its rows
	ShowTables     bool
	Analyze        *Analyze

	// Goal holds for the whole statement, even where it closes a subquery. Clauses has every place where one stands.
	Goal    Goal
	Clauses []Span
	// Tables has every name that stands for a table, a view or a query of WITH.
	Tables     []*TableName
	Parameters int
}

// Query is a body of rows, with the clauses that may follow any.
type Query struct {
	Span
	Text          string
	With          []CommonTable
	Body          Body
	OrderBy       []Order
	Limit, Offset *Expr
}

// CommonTable is one query of WITH.
type CommonTable struct {
	Name      Name
	Columns   []Name
	Query     *Query
	Recursive bool
}

// Body is a *Select, *SetOperation, *Values, or a *Query in parentheses.
type Body interface{ body() }

func (*Select) body()       {}
func (*SetOperation) body() {}
func (*Values) body()       {}
func (*Query) body()        {}

// Select is one SELECT, up to its ORDER BY.
type Select struct {
	Distinct   bool
	DistinctOn []*Expr
	Items      []Item
	From       Table // nil without FROM
	Where      *Expr
	GroupBy    []*Expr
	// Sets lists the groupings of ROLLUP, CUBE and GROUPING SETS, by places in GroupBy.
	Sets     [][]int
	GroupAll bool // GROUP BY ALL
	Having   *Expr
	Windows  map[string]*Window // by name in lower case
	Qualify  *Expr
}

// SetOperation combines two or more operands from left to right.
type SetOperation struct {
	Span
	Operator string // Union, Intersect or Except
	All      bool
	ByName   bool
	Operands []Body
}

// The operators of a SetOperation.
const (
	Union     = "union"
	Intersect = "intersect"
	Except    = "except"
)

// Values is rows that are written out.
type Values struct{ Rows [][]*Expr }

// Item is one entry of the select list.
type Item struct {
	Expr    *Expr
	Alias   string
	Exclude []Name // of a Star
	Replace []Item // likewise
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

// Table is what FROM reads: a *TableName, *Derived, *TableFunction, *Join or *Aliased.
type Table interface{ table() }

func (*TableName) table()     {}
func (*Derived) table()       {}
func (*TableFunction) table() {}
func (*Join) table()          {}
func (*Aliased) table()       {}

// TableName names a table, a view or a query of WITH.
type TableName struct {
	Name
	Schema string
	Sample *TableSample
}

// Derived is a subquery in FROM.
type Derived struct{ Query *Query }

// TableFunction is a call that gives rows.
type TableFunction struct{ Call *Expr }

// Aliased gives a table another name, and perhaps its first columns too.
type Aliased struct {
	Table   Table
	Alias   Name
	Columns []Name
}

// Join is two tables. After a comma or CROSS JOIN it has no condition.
type Join struct {
	Span
	Kind        string // "inner", "left", "right", "full", "semi" or "anti"
	Left, Right Table
	On          *Expr
	Using       []Name
	Natural     bool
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

// TypeName spells a type as CAST takes it.
func TypeName(t column.Type) string {
	if t.IsDecimal() {
		return strings.ToUpper(t.String())
	}
	return typeNames[t]
}
