package sql

import "strings"

// What DuckDB has and this grammar lacks is refused by name, with what to do instead.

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
	"INSERT UPDATE DELETE MERGE CREATE ALTER DROP TRUNCATE COPY": "%s is not supported: queries only read; use glimpse build and glimpse drop to change tables",
	"SHOW":          "SHOW is not supported but for SHOW TABLES; DESCRIBE gives a table's columns",
	"SUMMARIZE":     "SUMMARIZE is not supported: use ANALYZE TABLE",
	"PIVOT UNPIVOT": "%s is not supported: write a SELECT",
	"SET PRAGMA":    "%s is not supported: settings come from flags, GLIMPSE_* variables and glimpse.yaml",
})

// refusedClauses are words that cannot go on with a statement.
var refusedClauses = byWord(map[string]string{
	"INTO":            "SELECT INTO is not supported: queries only read",
	"USING":           "USING SAMPLE is not supported: write TABLESAMPLE (10 PERCENT) after the table",
	"PIVOT UNPIVOT":   "%s is not supported: use aggregates with FILTER (WHERE …)",
	"RENAME":          "* %s is not supported: use * EXCLUDE (…) and list the column",
	"ASOF POSITIONAL": "%s JOIN is not supported: use JOIN or LEFT JOIN with ON or USING",
	"WHERE GROUP HAVING ORDER LIMIT TABLESAMPLE": "%s is out of place: the order is FROM, TABLESAMPLE, WHERE, GROUP BY, HAVING, ORDER BY, LIMIT, WITH ERROR, WITHIN",
})

// refuse fails if the token is a word with a message.
func (p *parser) refuse(messages map[string]string) {
	if message, ok := messages[strings.ToUpper(p.token.text)]; ok && p.token.kind == wordToken {
		p.fail(p.token.Span, "%s", message)
	}
}
