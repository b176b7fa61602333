// Package sqltext looks at SQL as text, telling code from quotes and comments.
// It does not parse, and gives harmless answers for SQL that is not valid.
package sqltext

import (
	"regexp"
	"strings"
	"sync"
)

var quotesAndComments = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("'[^']*'?|\"[^\"]*\"?|`[^`]*`?|--[^\n]*|(?s:/\\*.*?(?:\\*/|$))")
})

func isComment(piece string) bool { return piece[0] == '-' || piece[0] == '/' }

// Code blanks out comments and masks what is quoted, keeping every offset.
func Code(sql string) string {
	return quotesAndComments().ReplaceAllStringFunc(sql, func(piece string) string {
		if isComment(piece) {
			return strings.Repeat(" ", len(piece))
		}
		return strings.Repeat("?", len(piece))
	})
}

// OneLine drops comments and joins the lines.
func OneLine(sql string) string {
	sql = quotesAndComments().ReplaceAllStringFunc(sql, func(piece string) string {
		if isComment(piece) {
			return " "
		}
		return piece
	})
	var lines []string
	for line := range strings.Lines(sql) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

// FirstWord returns the word that opens a statement, in upper case.
func FirstWord(sql string) string {
	for {
		sql = strings.TrimSpace(sql)
		closer := "\n"
		if strings.HasPrefix(sql, "/*") {
			closer = "*/"
		} else if !strings.HasPrefix(sql, "--") {
			rest := strings.TrimLeftFunc(sql, func(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' })
			return strings.ToUpper(sql[:len(sql)-len(rest)])
		}
		_, sql, _ = strings.Cut(sql[2:], closer)
	}
}

// Mentions reports whether a name occurs as a word anywhere in the SQL. It never
// misses a table that the statement reads.
func Mentions(sql, name string) bool {
	pattern := regexp.QuoteMeta(strings.ReplaceAll(strings.ToValidUTF8(name, ""), `"`, `""`))
	return regexp.MustCompile(`(?i)(^|[^\pL\d_])` + pattern + `($|[^\pL\d_])`).MatchString(sql)
}
