package query

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Split cuts a script at the semicolons outside quotes and comments. rest is the
// unterminated tail, or "" if that holds only blanks and comments.
func Split(script string) (statements []string, rest string) { return sql.Split(script) }

// Words returns the keywords, in upper case, and the names of functions, for completion.
func Words() []string { return slices.Concat(sql.Keywords(), aggregate.Names(), expr.Functions()) }

// CheckClause reports what is wrong with a Request.DefaultClause.
func CheckClause(clause string) error {
	_, err := sql.ParseGoal(clause)
	return located(err, clause)
}
