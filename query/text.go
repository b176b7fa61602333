package query

import (
	"slices"
	"strings"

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
	// Clause is its error or time clause as written, or "", and Bare the statement without it.
	Clause, Bare string
	// Tables has each name in a FROM, which may also be that of a view or of a query of WITH.
	Tables []string
	// Sampled says that one of them has a table sample.
	Sampled    bool
	Parameters int
}

// Inspect parses a statement. Its error is a *SQLError.
func Inspect(statement string) (Outline, error) {
	parsed, err := sql.Parse(statement)
	if err != nil {
		return Outline{}, located(err, statement)
	}
	o := Outline{Kind: "SELECT", Clause: statement[parsed.Goal.Start:parsed.Goal.End], Parameters: parsed.Parameters}
	switch {
	case parsed.Explain:
		o.Kind = "EXPLAIN"
	case parsed.Analyze != nil:
		o.Kind, o.Tables = "ANALYZE", []string{parsed.Analyze.Table.Text}
	case parsed.Describe:
		o.Kind = "DESCRIBE"
	case parsed.ShowTables:
		o.Kind = "SHOW"
	}
	var bare strings.Builder
	from := 0
	for _, clause := range parsed.Clauses {
		bare.WriteString(statement[from:clause.Start])
		from = clause.End
	}
	o.Bare = bare.String() + statement[from:]
	for _, table := range parsed.Tables {
		if o.Sampled = o.Sampled || table.Sample != nil; !slices.Contains(o.Tables, table.Text) {
			o.Tables = append(o.Tables, table.Text)
		}
	}
	return o, nil
}
