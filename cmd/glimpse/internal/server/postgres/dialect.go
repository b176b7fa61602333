package postgres

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/query"
)

// edit replaces a span of the SQL, which may be empty.
type edit struct {
	start, end int
	text       string
}

// dialectEdits finds the spellings to which the engine would give another meaning than
// PostgreSQL does, without an error. The edits are in the order of the SQL.
func dialectEdits(tokens []query.Token) (edits []edit) {
	var inCast []bool // for each open parenthesis
	for i, t := range tokens {
		before, after := tokens[max(0, i-1):i], tokens[i+1:]
		switch {
		case isSymbol(t, "("):
			inCast = append(inCast, startsWith(before, "cast") || startsWith(before, "try_cast"))
		case isSymbol(t, ")"):
			inCast = inCast[:max(0, len(inCast)-1)]
		case startsWith(tokens[i:], "numeric"), startsWith(tokens[i:], "decimal"):
			// Without a scale the engine would round to three digits, where PostgreSQL keeps all.
			isType := startsWith(before, "::") || startsWith(before, "as") && len(inCast) > 0 && inCast[len(inCast)-1]
			if isType && !startsWith(after, "(") {
				edits = append(edits, edit{t.Start, t.End, "double "})
			}
		case startsWith(tokens[i:], "like"), startsWith(tokens[i:], "ilike"):
			// The engine's LIKE has no escape character unless one is named.
			pattern := after[:patternLength(after)]
			if slices.ContainsFunc(pattern, mayHoldBackslash) && !startsWith(after[len(pattern):], "escape") {
				end := pattern[len(pattern)-1].End
				edits = append(edits, edit{end, end, ` ESCAPE '\' `})
			}
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	return edits
}

func mayHoldBackslash(t query.Token) bool {
	return t.Kind == query.StringToken && strings.Contains(t.Text, `\`) || t.Kind == query.SymbolToken && strings.HasPrefix(t.Text, "$")
}

// longestPattern, in tokens, keeps the search for the ends of patterns linear in the statement.
const longestPattern = 200

// patternLength counts the tokens of strings, parameters, names and calls that are cast or joined by ||.
// It returns 0 if they do not end.
func patternLength(tokens []query.Token) int {
	depth := 0
	for i, t := range tokens[:min(len(tokens), longestPattern)] {
		switch {
		case isSymbol(t, "("):
			depth++
		case isSymbol(t, ")"):
			depth--
		}
		joins := func(t query.Token) bool { return isSymbol(t, "||") || isSymbol(t, "::") || isSymbol(t, ".") }
		goesOn := i+1 < len(tokens) && (joins(t) || joins(tokens[i+1]) || isSymbol(tokens[i+1], "("))
		if depth == 0 && !goesOn {
			return i + 1
		}
	}
	return 0
}

// inDialect spells a query so that the engine reads it as PostgreSQL would.
func inDialect(sql string) string {
	var b strings.Builder
	from := 0
	for _, e := range dialectEdits(query.Tokens(sql)) {
		b.WriteString(sql[from:e.start] + e.text)
		from = e.end
	}
	return b.String() + sql[from:]
}
