package sqltext

import "testing"

func TestQuotesAndCommentsAreNotCode(t *testing.T) {
	const sql = "/* it's */ -- a\n  select '--x' , \"a'b\" -- c\n from t"
	for _, test := range [][2]string{
		{Code(sql), "               \n  select ????? , ?????     \n from t"},
		{OneLine(sql), `select '--x' , "a'b" from t`},
		{FirstWord(sql), "SELECT"},
		{Code("a 'open"), "a ?????"},
		{FirstWord("/* open"), ""},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}

func TestMentions(t *testing.T) {
	for name, want := range map[string]bool{"Flights": true, `my "x".y`: true, "flight": false, "lights": false} {
		if got := Mentions(`SELECT 1 FROM flights JOIN "my ""x"".y"`, name); got != want {
			t.Errorf("Mentions(%q) = %v", name, got)
		}
	}
}
