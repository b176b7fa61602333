package sql

// TokenKind tells the sorts of token apart.
type TokenKind uint8

const (
	WordToken TokenKind = iota
	QuotedToken
	StringToken
	NumberToken
	SymbolToken
)

// Token is a piece of a statement, for callers that do not parse.
type Token struct {
	Span
	Kind TokenKind
	Text string // without quotes
}

// Tokens cuts text into tokens. What the parser would refuse is a symbol.
func Tokens(text string) []Token {
	var tokens []Token
	for t := scan(text, 0); t.kind != endToken; t = scan(text, t.End) {
		token := Token{Span: t.Span, Text: t.text}
		switch t.kind {
		case wordToken:
			token.Kind = WordToken
		case quotedToken:
			token.Kind = QuotedToken
		case stringToken:
			token.Kind = StringToken
		case numberToken:
			token.Kind = NumberToken
		default:
			token.Kind, token.Text = SymbolToken, text[t.Start:t.End]
		}
		tokens = append(tokens, token)
	}
	return tokens
}
