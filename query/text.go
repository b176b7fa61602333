package query

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Split cuts a script at the semicolons outside quotes and comments. rest is the
// unterminated tail, or "" if that holds only blanks and comments.
func Split(script string) (statements []string, rest string) { return sql.Split(script) }

// Words returns the keywords, in upper case, and the names of functions, for completion.
func Words() []string {
	return slices.Concat(sql.Keywords(), aggregate.Names(), bind.Functions(), expr.Functions())
}

// CheckClause reports what is wrong with a Request.DefaultClause.
func CheckClause(clause string) error {
	_, err := sql.ParseGoal(clause)
	return located(err, clause)
}

// Outline is what a statement's text says, without a store.
type Outline struct {
	// Kind is "SELECT" for any query, or "EXPLAIN", "ANALYZE", "DESCRIBE" or "SHOW".
	Kind string
	// Tables has each name in a FROM, which may also be that of a view or of a query of WITH.
	Tables     []string
	Parameters int
	// Joint says that its error clause holds for all cells at once.
	Joint bool
	// Untrimmed is the statement with its outermost LIMIT, OFFSET, QUALIFY and HAVING letting every
	// row through, so far as that leaves the values of the other rows as they are.
	Untrimmed string
	// Flat says that it is one SELECT, without subqueries, windows or DISTINCT ON.
	Flat bool
}

// Inspect parses a statement. Its error is a *SQLError.
func Inspect(statement string) (Outline, error) {
	parsed, err := sql.Parse(statement)
	if err != nil {
		return Outline{}, located(err, statement)
	}
	o := Outline{Kind: "SELECT", Parameters: parsed.Parameters, Joint: parsed.Goal.Joint, Untrimmed: statement}
	switch {
	case parsed.Explain:
		o.Kind = "EXPLAIN"
	case parsed.Analyze != nil:
		o.Kind, o.Tables = "ANALYZE", []string{parsed.Analyze.Table.Text}
	case parsed.Describe:
		o.Kind = "DESCRIBE"
	case parsed.ShowTables:
		o.Kind = "SHOW"
	default:
		o.Untrimmed, o.Flat = sql.Untrim(statement, parsed.Query)
	}
	for _, table := range parsed.Tables {
		o.Tables = append(o.Tables, table.Text)
	}
	o.Tables = slices.Compact(slices.Sorted(slices.Values(o.Tables)))
	return o, nil
}
