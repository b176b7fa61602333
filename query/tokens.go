package query

import "github.com/glimpse/glimpse/query/internal/sql"

// TokenKind tells the sorts of token apart.
type TokenKind uint8

const (
	WordToken   = TokenKind(sql.WordToken)   // a keyword, or a name without quotes
	QuotedToken = TokenKind(sql.QuotedToken) // a name in quotes
	StringToken = TokenKind(sql.StringToken)
	NumberToken = TokenKind(sql.NumberToken)
	SymbolToken = TokenKind(sql.SymbolToken) // an operator, a parameter, or anything else
)

// Token is the bytes from Start to End of a statement. Only blanks and comments lie between tokens.
type Token struct {
	Kind       TokenKind
	Text       string // without quotes
	Start, End int
}

// Tokens cuts text into tokens as the parser does. The text need not be valid SQL.
func Tokens(text string) []Token {
	scanned := sql.Tokens(text)
	tokens := make([]Token, len(scanned))
	for i, t := range scanned {
		tokens[i] = Token{TokenKind(t.Kind), t.Text, t.Start, t.End}
	}
	return tokens
}
