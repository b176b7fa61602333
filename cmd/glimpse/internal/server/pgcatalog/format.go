package pgcatalog

import "strings"

// formatSpecifiers have the SQL that writes a value for %s, %I and %L.
var formatSpecifiers = map[string]string{
	"s": "(%s)",
	"I": "quote_ident(CAST(%s AS text))",
	"L": "coalesce(quote_literal(CAST(%s AS text)), 'NULL')",
}

// format translates PostgreSQL's format(). It fails at a position or a width, and where the values run out.
func format(template string, values []nodes) (_ nodes, ok bool) {
	var parts []string
	for {
		text, rest, found := strings.Cut(template, "%")
		if parts = append(parts, Quote(text)); !found {
			return fragment("concat(%s)", strings.Join(parts, ", ")), true
		}
		letter := rest[:min(1, len(rest))]
		switch template = rest[len(letter):]; {
		case letter == "%":
			parts = append(parts, "'%'")
		case formatSpecifiers[letter] == "" || len(values) == 0:
			return nil, false
		default:
			parts, values = append(parts, fragment(formatSpecifiers[letter], values[0]).String()), values[1:]
		}
	}
}
