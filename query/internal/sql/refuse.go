package sql

import "strings"

// What DuckDB has and this grammar lacks is refused by name, with what to do instead.

const (
	noSubqueries = "subqueries are not supported: use a JOIN, or run the inner query first"
	noWindows    = "window functions are not supported: use GROUP BY"
)

// byWord turns messages for lists of words into one for each word, which replaces %s.
func byWord(messages map[string]string) map[string]string {
	each := map[string]string{}
	for words, message := range messages {
		for word := range strings.FieldsSeq(words) {
			each[word] = strings.ReplaceAll(message, "%s", word)
		}
	}
	return each
}

var refusedStatements = byWord(map[string]string{
	"WITH": "WITH (common table expressions) is not supported: write one SELECT; WITH ERROR goes at its end",
	"INSERT UPDATE DELETE MERGE CREATE ALTER DROP TRUNCATE COPY": "%s is not supported: queries only read; use glimpse build and glimpse drop to change tables",
	"SHOW DESCRIBE":        "%s is not supported: use glimpse tables and glimpse describe",
	"SUMMARIZE":            "SUMMARIZE is not supported: use ANALYZE TABLE",
	"PIVOT UNPIVOT VALUES": "%s is not supported: write a SELECT",
	"SET PRAGMA":           "%s is not supported: settings come from flags, GLIMPSE_* variables and glimpse.yaml",
})

// refusedClauses are words that cannot go on with a statement.
var refusedClauses = byWord(map[string]string{
	"UNION INTERSECT EXCEPT":                 "%s is not supported: run each SELECT on its own",
	"WINDOW QUALIFY":                         noWindows,
	"INTO":                                   "SELECT INTO is not supported: queries only read",
	"FETCH":                                  "FETCH is not supported: use LIMIT",
	"USING":                                  "USING SAMPLE is not supported: write TABLESAMPLE (10 PERCENT) after the table",
	"PIVOT UNPIVOT":                          "%s is not supported: use aggregates with FILTER (WHERE …)",
	"REPLACE RENAME":                         "* %s is not supported: use * EXCLUDE (…) and list the column",
	"RIGHT":                                  "RIGHT JOIN is not supported: swap the tables and use LEFT JOIN",
	"FULL NATURAL SEMI ANTI ASOF POSITIONAL": "%s JOIN is not supported: use JOIN or LEFT JOIN with ON or USING",
	"WHERE GROUP HAVING ORDER LIMIT TABLESAMPLE": "%s is out of place: the order is FROM, TABLESAMPLE, WHERE, GROUP BY, HAVING, ORDER BY, LIMIT, WITH ERROR, WITHIN",
})

// refuse fails if the token is a word with a message.
func (p *parser) refuse(messages map[string]string) {
	if message, ok := messages[strings.ToUpper(p.token.text)]; ok && p.token.kind == wordToken {
		p.fail(p.token.Span, "%s", message)
	}
}

func (p *parser) refuseSubquery() {
	if key := p.token.key; key == "select" || key == "with" || key == "from" && p.text[p.lastEnd-1] == '(' {
		p.fail(p.token.Span, noSubqueries)
	}
}
