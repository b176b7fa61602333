package rewrite_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/rewrite"
	"github.com/glimpse/glimpse/query/internal/sql"
)

func tryBind(text string) (*plan.Statement, error) {
	fields := []column.Field{{Name: "k", Type: column.Int}, {Name: "x", Type: column.Int}}
	manifest := &catalog.Manifest{Tables: []*catalog.Table{{Name: "a", Columns: fields}, {Name: "b", Columns: fields}}}
	statement, err := sql.Parse(text)
	if err != nil {
		return nil, err
	}
	return bind.Bind(statement, bind.Catalog{Manifest: manifest}, bind.Options{})
}

func bound(t *testing.T, text string) *plan.Statement {
	t.Helper()
	s, err := tryBind(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// shape spells a tree, with the number of a node's conditions or calls.
func shape(n plan.Node) string {
	name := strings.ToLower(reflect.TypeOf(n).Elem().Name())
	switch n := n.(type) {
	case *plan.Scan:
		return n.Table.Name
	case *plan.Join:
		name = fmt.Sprint(n.Kind, len(n.On))
	case *plan.Filter:
		name = fmt.Sprint(name, len(n.Conditions))
	case *plan.Aggregate:
		name = fmt.Sprint(name, len(n.Calls))
	}
	var inputs []string
	for _, input := range plan.Inputs(n) {
		inputs = append(inputs, shape(input))
	}
	return name + "(" + strings.Join(inputs, " ") + ")"
}

func TestRules(t *testing.T) {
	for text, want := range map[string]string{
		// A wrapped table is flattened, and what nothing reads goes.
		"SELECT avg(y) FROM (SELECT *, x + 1 AS y FROM a WHERE k > 0 ORDER BY x) WHERE y > 2": "aggregate1(filter2(a))",
		"SELECT n FROM (SELECT k, count(*) n, median(x) FROM a GROUP BY k) WHERE k = 1":       "aggregate1(filter1(a))",
		"SELECT k FROM (SELECT k, rank() OVER (ORDER BY x), (SELECT max(x) FROM b) FROM a)":   "a",
		"SELECT string_agg(x::TEXT, ',') FROM (FROM a ORDER BY k)":                            "aggregate1(sort(a))",
		// A condition stops where it would change the rows.
		"SELECT * FROM (FROM a LIMIT 3) WHERE k = 1":                                             "filter1(limit(a))",
		"SELECT * FROM (SELECT k, x, rank() OVER (PARTITION BY k) FROM a) WHERE k = 1 AND x = 1": "filter1(window(filter1(a)))",
		"SELECT k, x FROM a GROUP BY k, ROLLUP (x) HAVING k = 1 AND x = 1":                       "filter1(aggregate0(filter1(a)))",
		"SELECT count(*) FROM a HAVING false":                                                    "filter1(aggregate1(a))",
		"SELECT * FROM (FROM a UNION ALL FROM b) WHERE k = 1":                                    "union(filter1(a) filter1(b))",
		// Joins.
		"SELECT 1 FROM a, b WHERE a.k = b.k AND a.x = 1 OR b.k = a.k AND a.x = 2":             "inner1(filter1(a) b)",
		"SELECT 1 FROM a, b WHERE a.k = b.k AND (a.x = 1 AND b.x = 2 OR a.x = 2 AND b.x = 1)": "inner2(filter1(a) filter1(b))",
		"SELECT 1 FROM a JOIN b USING (k) WHERE a.k < 5":                                      "inner1(filter1(a) filter1(b))",
		"SELECT 1 FROM a LEFT JOIN b ON a.k = b.k AND a.x = 1 AND b.x = 1":                    "left2(a filter1(b))",
		"SELECT 1 FROM a LEFT JOIN b USING (k) WHERE b.x IS NULL":                             "filter1(left1(a b))",
		"SELECT 1 FROM a LEFT JOIN b USING (k) WHERE b.x > 0":                                 "inner1(a filter1(b))",
		"SELECT 1 FROM a FULL JOIN b USING (k) WHERE b.x > 0":                                 "left1(filter1(b) a)",
		"SELECT one FROM a LEFT JOIN (SELECT k, 1 AS one FROM b) USING (k)":                   "left1(a project(b))",
		// Correlated subqueries need a domain, which reads the outer table again, only where no equality serves.
		"SELECT k FROM a WHERE EXISTS (FROM b WHERE b.k = a.k AND b.x <> a.x)":    "semi2(a b)",
		"SELECT k FROM a WHERE NOT EXISTS (FROM b WHERE b.k = a.k LIMIT 1)":       "anti1(a b)",
		"SELECT k FROM a WHERE k IN (SELECT k FROM b) OR x = 1":                   "filter1(mark1(a b))",
		"SELECT k FROM a WHERE x > (SELECT avg(x) FROM b WHERE b.k = a.k)":        "inner2(a aggregate1(b))",
		"SELECT k FROM a WHERE 0 = (SELECT count(*) FROM b WHERE b.k = a.k)":      "filter1(left1(a aggregate1(b)))",
		"SELECT (SELECT sum(x) FROM b WHERE b.k < a.k) FROM a":                    "left1(a aggregate1(inner1(b aggregate0(a))))",
		"SELECT (SELECT x FROM b WHERE b.k = a.k ORDER BY x DESC LIMIT 1) FROM a": "single1(a filter2(window(b)))",
	} {
		s, err := rewrite.Statement(t.Context(), bound(t, text))
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := shape(s.Root); got != want || !plan.Outer(s.Root).Empty() {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestRulesLeaveTheirInputAlone(t *testing.T) {
	const text = `WITH m AS (SELECT k, sum(x) + 1 AS s FROM a GROUP BY ROLLUP (k))
		SELECT k, lag(s) OVER (ORDER BY k) FROM m WHERE s NOT IN (SELECT x FROM b WHERE b.k < m.k UNION SELECT m.s) ORDER BY 1 LIMIT 3`
	s := bound(t, text)
	if _, err := rewrite.Statement(t.Context(), s); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(s, bound(t, text)) {
		t.Error("the bound statement has changed")
	}
}

func TestNestedExpressionsDoNotDouble(t *testing.T) {
	text := "SELECT x FROM a"
	for range 60 {
		text = "SELECT x + x AS x FROM (" + text + ")"
	}
	s, err := rewrite.Statement(t.Context(), bound(t, text))
	if err != nil {
		t.Fatal(err)
	}
	if got := shape(s.Root); !strings.HasPrefix(got, "project(") {
		t.Errorf("2^60 additions were written out: %s", got)
	}
}

func TestConstantsAreComputedOnlyWhereTheyMustBeExact(t *testing.T) {
	const share = "SELECT k, sum(x) / (SELECT sum(x) FROM b) FROM a WHERE x > (SELECT avg(x) FROM b) GROUP BY k"
	for estimating, want := range map[bool]string{false: "aggregate1(filter1(a))", true: "single0(aggregate1(filter1(a)) aggregate1(b))"} {
		s, err := rewrite.Constants(bound(t, share), estimating, func(inner *plan.Statement) ([]column.Value, error) {
			return []column.Value{{Type: inner.Outputs[0].Node.Type, Int: 2, Float: 2}}, nil
		})
		if err == nil {
			s, err = rewrite.Statement(t.Context(), s)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := shape(s.Root); got != want {
			t.Errorf("estimating %v: got %s, want %s", estimating, got, want)
		}
	}
}

func TestNestedSubqueriesDoNotDoubleWithoutEnd(t *testing.T) {
	for test, want := range map[string]string{
		"x NOT IN (SELECT x FROM a t%d WHERE t%[1]d.k >= t%d.k AND %s)":          "would run twice",
		"x > (SELECT count(*) FROM a t%d WHERE t%[1]d.k >= t%d.k + t0.x AND %s)": "would run twice",
		"x > (SELECT max(x) FROM a t%d WHERE t%[1]d.k = t%d.k AND %s)":           "",
	} {
		condition := "true"
		for depth := 25; depth > 0; depth-- {
			condition = fmt.Sprintf(test, depth, depth-1, condition)
		}
		s, err := tryBind("SELECT count(*) FROM a t0 WHERE " + condition)
		if err == nil {
			_, err = rewrite.Statement(t.Context(), s)
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s, 25 deep: got %v, want %q", test, err, want)
		}
	}
}

func TestRewritingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := rewrite.Statement(ctx, bound(t, "SELECT (SELECT max(x) FROM b WHERE b.k = a.k) FROM a")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
