package query_test

import (
	"slices"
	"testing"

	"github.com/glimpse/glimpse/query"
)

func TestTokensPassOverCommentsAndKeepWhatIsRefused(t *testing.T) {
	got := query.Tokens(`Set /* ; */ "a b"='it''s' 5 # 'open`)
	want := []query.Token{
		{Kind: query.WordToken, Text: "Set", Start: 0, End: 3}, {Kind: query.QuotedToken, Text: "a b", Start: 12, End: 17}, {Kind: query.SymbolToken, Text: "=", Start: 17, End: 18},
		{Kind: query.StringToken, Text: "it's", Start: 18, End: 25}, {Kind: query.NumberToken, Text: "5", Start: 26, End: 27}, {Kind: query.SymbolToken, Text: "#", Start: 28, End: 29},
		{Kind: query.SymbolToken, Text: "'open", Start: 30, End: 35},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
