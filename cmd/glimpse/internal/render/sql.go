package render

import (
	"strings"

	"github.com/glimpse/glimpse/query"
)

// OneLine returns a statement without its comments and line breaks.
func OneLine(sql string) string {
	var line strings.Builder
	end := 0
	for _, token := range query.Tokens(sql) {
		if token.Start > end && end > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(sql[token.Start:token.End])
		end = token.End
	}
	return strings.NewReplacer("\r\n", " ", "\n", " ").Replace(line.String())
}
