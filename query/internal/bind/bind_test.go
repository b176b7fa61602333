package bind

import (
	"fmt"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/sql"
)

var shop = Catalog{
	Manifest: &catalog.Manifest{Tables: []*catalog.Table{{Name: "t", Columns: []column.Field{
		{Name: "id", Type: column.Int}, {Name: "x", Type: column.Float}, {Name: "s", Type: column.String}, {Name: "d", Type: column.Date},
		{Name: "ts", Type: column.Timestamp}, {Name: "http", Type: column.String}, {Name: "http.req.ms", Type: column.Int},
	}}}},
	Views: map[string]string{
		"Daily": "SELECT d, count(*) AS n FROM t GROUP BY d", "busy": "FROM daily WHERE n > 9",
		"ping": "FROM pong", "pong": "FROM ping", "broken": "SELECT nope FROM t", "bounded": "SELECT count(*) FROM t WITH ERROR 5%",
	},
}

// described spells a statement's parameters and columns, with a star on those made from aggregates.
func described(text string) string {
	statement, err := sql.Parse(text)
	if err != nil {
		return err.Error()
	}
	s, parameters, err := Describe(statement, shop)
	if err != nil {
		return err.Error()
	}
	var columns []string
	for i, aggregated := range s.Aggregated() {
		if columns = append(columns, s.Outputs[i].Name+" "+s.Outputs[i].Node.Type.String()); aggregated {
			columns[i] += "*"
		}
	}
	return fmt.Sprint(parameters, " ", strings.Join(columns, ", "))
}

func TestNamesAndTypes(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT http.req.ms, t.http.req.ms, public.t.id, http FROM public.t": "[] http.req.ms int, http.req.ms int, id int, http string",
		"FROM busy": "[] d date, n int*",
		"WITH t AS (SELECT s FROM t), u(a) AS (FROM t) FROM u":                                           "[] a string",
		"SELECT * FROM (SELECT id, x FROM t) a FULL JOIN (VALUES (1, 'a')) b(id) USING (id)":             "[] id int, x float, col1 string",
		"SELECT NULL AS a, 1 AS b UNION SELECT s, x FROM t":                                              "[] a string, b float",
		"SELECT s, sum(x) / sum(sum(x)) OVER () AS share, upper_bound(sum(x)) AS high FROM t GROUP BY s": "[] s string, share float*, high float",
		"SELECT n FROM generate_series(DATE '2024-01-01', DATE '2024-02-01', '1 day') AS n":              "[] generate_series timestamp",
		"SELECT (SELECT max(o.x)) AS m FROM t o":                                                         "[] m float*",
		"FROM ping":                                                                                      "in the view ping: in the view pong: the view ping is defined by itself",
		"FROM broken":                                                                                    `in the view broken: unknown column "nope"`,
		"FROM bounded":                                                                                   "in the view bounded: a view is one query, without parameters or an error clause",
		"FROM other.t":                                                                                   `unknown table "other.t"; did you mean "t"?`,
	} {
		if got := described(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestParametersTakeTheTypeOfWhatTheyMeet(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT id FROM t WHERE id = ? AND s LIKE ? AND d BETWEEN ? AND ? LIMIT ?":        "[int string date date int]",
		"SELECT id FROM t WHERE $1 IS NULL OR x > $1":                                     "[float]",
		"SELECT id FROM t WHERE ts > $1 - INTERVAL 1 DAY AND $2":                          "[timestamp bool]",
		"SELECT date_trunc($1, ts), round(x, $2), d + $3, $4::DATE, $5 FROM t":            "[string int int date string]",
		"SELECT quantile_cont(id, $1), sum(x) FILTER (id > $2) FROM t HAVING sum(x) > $3": "[float int float]",
		"SELECT lag(x, $1) OVER (ORDER BY id ROWS $2 PRECEDING) FROM t":                   "[int int]",
		"SELECT 1 FROM t WHERE $1 IN (SELECT d FROM t WHERE x < $2)":                      "[date float]",
		"SELECT CASE WHEN id > 1 THEN $1 ELSE x END FROM t":                               "[float]",
	} {
		if got := described(text); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestShortTextsThatStandForHugeTreesAreRefused(t *testing.T) {
	with, aliases := "WITH c0 AS (SELECT 1 AS x)", "SELECT x AS a0"
	for i := range 40 {
		with += fmt.Sprintf(", c%d AS (FROM c%d UNION ALL FROM c%[2]d)", i+1, i)
		aliases += fmt.Sprintf(", a%d + a%[1]d AS a%d", i, i+1)
	}
	for text, want := range map[string]string{
		with + " FROM c40":  "more than 4096 SELECTs",
		aliases + " FROM t": "with its aliases written out",
		"SELECT " + strings.Repeat("*, ", 5000) + "1 FROM t":                 "at most 10000 columns",
		"SELECT " + strings.Repeat("1,", 200_000) + "1":                      "at most 10000 columns",
		"SELECT 1 FROM t GROUP BY CUBE (1" + strings.Repeat(", 1", 40) + ")": "at most 4096 grouping sets",
		strings.Repeat("FROM (", 10_000):                                     "levels deep",
	} {
		if got := described(text); !strings.Contains(got, want) {
			t.Errorf("%.40s: got %.200s, want %q", text, got, want)
		}
	}
}
