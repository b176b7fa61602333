package sql

import "github.com/glimpse/glimpse/blobs/column"

// Kind is the form of an expression.
type Kind uint8

const (
	Literal   Kind = iota // Value; a bare NULL has type 0
	Column                // Name; Table has whatever stands before its last dot
	Star                  // * or Table.*
	Call                  // a function, operator or special form: Name in lower case, and Args
	Cast                  // Args[0] to Value.Type
	Interval              // Args[0] units of Name
	Parameter             // number Value.Int, from 1
	Subquery              // Query: its value, or with Name, Exists or a comparison of Args with any of its rows
)

// Expr is an expression.
type Expr struct {
	Span
	Kind        Kind
	Name        string
	Table       string
	Value       column.Value
	Args        []*Expr // count(*) has one Star
	Distinct    bool    // f(DISTINCT x)
	Filter      *Expr   // f(x) FILTER (WHERE …)
	Order       []Order // f(x ORDER BY …)
	Over        *Window // f(x) OVER (…)
	IgnoreNulls bool    // f(x IGNORE NULLS)
	Query       *Query

	Scientific       bool // a number with an exponent, which is a float and not a decimal
	Try              bool // TRY_CAST
	Zoned            bool // a cast to TIMESTAMP WITH TIME ZONE
	Precision, Scale int  // of a cast to DECIMAL; Precision is 0 for other casts

	height int
}

// The Names of calls that are neither functions nor spelt as a symbol. NOT IN,
// IS NOT NULL and the like are a Not around the plain form, and "-" may have one
// argument.
const (
	And        = "and" // two or more arguments
	Or         = "or"
	Not        = "not"
	In         = "in"      // value, item, …
	Between    = "between" // value, low, high
	Like       = "like"    // value, pattern and perhaps an escape
	ILike      = "ilike"
	Exists     = "exists"
	Row        = "row"      // (a, b)
	TimeZone   = "timezone" // zone, timestamp
	IsNull     = "is null"
	IsTrue     = "is true"
	IsFalse    = "is false"
	IsDistinct = "is distinct from"
	Case       = "case"        // condition, result, …, and always a last result
	SimpleCase = "simple case" // value, match, result, …, and always a last result
)
