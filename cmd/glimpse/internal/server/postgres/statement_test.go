package postgres

import (
	"slices"
	"testing"
)

func TestSplitKeepsCommentsWithTheirStatements(t *testing.T) {
	var got []string
	for _, piece := range split("; /* a */ SELECT ';';; -- b\nSHOW x; -- c") {
		got = append(got, piece.text, piece.text[piece.tokens[1].Start:piece.tokens[1].End])
	}
	if want := []string{" /* a */ SELECT ';';", "';'", " -- b\nSHOW x; -- c", "x"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSplitOptions(t *testing.T) {
	if got, want := splitOptions(` -c a=5\ PERCENT  --b=\\`), []string{"-c", "a=5 PERCENT", `--b=\`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, sql := range []string{
		"SET LOCAL a.b TO 'c', d", "BEGIN ISOLATION LEVEL READ COMMITTED; ROLLBACK TO a", "FETCH FORWARD 5 FROM c",
		"DECLARE c CURSOR WITH HOLD FOR SELECT $1::interval WHERE a = ANY($2::int8[])", "COPY t (a) TO STDOUT (FORMAT csv, NULL '')", "COPY (SELECT 1) TO STDOUT",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, piece := range split(sql) {
			st, err := parse(piece)
			if err != nil || st.query == nil {
				continue
			}
			if same := st.query.spell(func(u use) string { return st.query.sql[u.start:u.end] }); len(same) != len(st.query.sql)+2*len(st.query.uses) {
				t.Errorf("the parameters of %q overlap: %q", sql, same)
			}
		}
	})
}
