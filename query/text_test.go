package query_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query"
)

func TestUntrimmedStatementsKeepEveryRowAndItsValues(t *testing.T) {
	db := exactOpen(t, exactBuild(t, nil, 0), query.Options{})
	const head = "SELECT k, sum(x) AS s%s FROM generate_series(1, 6) AS g(x), (VALUES (0)) AS z(z) JOIN (VALUES (1), (2), (3)) AS v(k) ON true WHERE x <= k GROUP BY k "
	const all = "[[1 1] [2 3] [3 6]]"
	for _, c := range [][3]string{
		{"", "HAVING (s > 1) AND (k > $1) ORDER BY k", all},
		{"", "ORDER BY k /* LIMIT 9 */ LIMIT $1 OFFSET 1 WITH ERROR 5%", all},
		{"", "ORDER BY k OFFSET $1 ROWS FETCH FIRST 1 ROWS ONLY", all},
		{"", "QUALIFY rank() OVER (ORDER BY s) = $1 ORDER BY k", all},
		{", sum(s) OVER ()", "HAVING s > $1 ORDER BY k LIMIT 1", "[[2 3 9] [3 6 9]]"},
	} {
		outline, err := query.Inspect(fmt.Sprintf(head, c[0]) + c[1])
		if err != nil {
			t.Fatal(err)
		}
		result, err := db.Run(t.Context(), query.Request{SQL: outline.Untrimmed, Params: []column.Value{{Type: column.String, Text: "1"}}})
		if err != nil || fmt.Sprint(exactRows(result)) != c[2] {
			t.Errorf("%s\ngot %v, %v", outline.Untrimmed, result, err)
		}
	}
}

func TestInspect(t *testing.T) {
	for text, want := range map[string]query.Outline{
		"SELECT count(*) FROM b JOIN a ON true, b c WITH ERROR 5% CONFIDENCE 95% JOINT": {Kind: "SELECT", Tables: []string{"a", "b"}, Joint: true, Flat: true},
		"SELECT '5% JOINT' FROM a WHERE x > (SELECT $2 FROM b)":                         {Kind: "SELECT", Tables: []string{"a", "b"}, Parameters: 2},
		"/* SELECT */ EXPLAIN SELECT 1":                                                 {Kind: "EXPLAIN"},
	} {
		got, err := query.Inspect(text)
		if want.Untrimmed = text; err != nil || !slices.Equal(got.Tables, want.Tables) || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}
