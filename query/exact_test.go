package query_test

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/query"
)

func TestExactAnswersIgnoreWorkersAndBlockSize(t *testing.T) {
	segments := exactTables(t)
	plain := exactOpen(t, exactBuild(t, segments, 0), query.Options{Workers: 1})
	others := []*query.DB{
		exactOpen(t, exactBuild(t, segments, 50), query.Options{Workers: 5}),
		exactOpen(t, exactBuild(t, segments, 333), query.Options{Workers: 2, CacheBytes: 1}),
	}
	sources := map[string]int{}
	statements := append(exactStatements(2, 450),
		exactStatement{sql: "SELECT id, region FROM t LEFT JOIN a USING (k) LIMIT 100"},
		exactStatement{sql: "SELECT id, q FROM t LEFT JOIN m ON t.k = m.k AND q > t.h ORDER BY b LIMIT 100"})
	for _, s := range statements {
		want, err := plain.Query(t.Context(), s.sql)
		if err != nil {
			t.Fatalf("%s\n%v", s.sql, err)
		}
		sources[want.Plan.Source]++
		for _, db := range others {
			got, err := db.Query(t.Context(), s.sql)
			if err != nil {
				t.Fatalf("%s\n%v", s.sql, err)
			}
			if !reflect.DeepEqual(exactRows(got), exactRows(want)) {
				t.Errorf("%s\ngot  %.500q\nwant %.500q", s.sql, exactRows(got), exactRows(want))
			}
		}
	}
	for _, source := range []string{"statistics", "sample", "base"} {
		if sources[source] < 10 {
			t.Errorf("only %d statements were answered from %s", sources[source], source)
		}
	}
}

func TestExactReadsOnlyWhatItNeeds(t *testing.T) {
	db := exactOpen(t, exactBuild(t, exactTables(t), 50), query.Options{})
	for statement, most := range map[string]int64{
		"SELECT g, count(*), sum(big), avg(w), max(ts) FROM t WHERE h > 1 GROUP BY g": 0,
		"SELECT region, sum(x) FROM t JOIN a USING (k) GROUP BY region":               40, // the rows of a
		"SELECT median(x) FROM t WHERE g = 'gnu'":                                     200,
		"SELECT median(x) FROM t WHERE id BETWEEN 120 AND 160":                        100,
		"SELECT median(x) FROM t WHERE id < 1000 AND late > 0":                        0,
		"SELECT min(id), max(ts) FROM t WHERE i > 0":                                  100,
		"SELECT * FROM t LIMIT 10":                                                    50,
		"SELECT * FROM t WHERE i > 0 ORDER BY ts DESC LIMIT 10":                       200,
	} {
		result, err := db.Query(t.Context(), statement)
		if err != nil {
			t.Fatal(err)
		}
		if result.Plan.RowsRead > most {
			t.Errorf("%s read %d rows of %s, want at most %d", statement, result.Plan.RowsRead, result.Plan.Source, most)
		}
	}
}

// The joins have 27 billion rows: only a refusal on the way ends them.
func TestExactMemoryLimit(t *testing.T) {
	db := exactOpen(t, exactBuild(t, exactTables(t), 0), query.Options{MemoryBytes: 2_000_000})
	for statement, holder := range map[string]string{
		"SELECT a.id FROM t a, t b, t c":                                    "its result",
		"SELECT a.id FROM t a, t b, t c ORDER BY b.x LIMIT 1000000000":      "its sorted rows",
		"SELECT repeat(s, 1000) FROM t":                                     "the values of an expression",
		"SELECT a.id, b.id, c.id, count(*) FROM t a, t b, t c GROUP BY ALL": "its groups",
		"SELECT median(a.x + b.x + c.x) FROM t a, t b, t c":                 "its groups",
		"SELECT count(DISTINCT a.z * b.z + c.z) FROM t a, t b, t c":         "its groups",
		"SELECT max(repeat(g, 1000)) FROM t GROUP BY id":                    "its groups",
	} {
		if _, err := db.Query(t.Context(), statement); !errors.Is(err, query.ErrMemory) || !strings.Contains(err.Error(), holder) {
			t.Errorf("%s: got %v, want a refusal for %s", statement, err, holder)
		}
	}
	if _, err := db.Query(t.Context(), "SELECT a.id, b.id FROM t a, t b WHERE a.id < 200 ORDER BY a.x + b.x LIMIT 5"); err != nil {
		t.Errorf("the first few of many rows: %v", err)
	}
}

func TestExactManualNamesEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../docs/functions.md")
	if err != nil {
		t.Fatal(err)
	}
	words := query.Words()
	if !slices.Contains(words, "sqrt") || !slices.Contains(words, "median") {
		t.Fatalf("the words lack functions or aggregates: %v", words)
	}
	for _, word := range words {
		isFunction := word != strings.ToUpper(word)
		if isFunction && !strings.Contains(string(manual), "`"+word+"(") && !strings.Contains(string(manual), "`"+word+"`") {
			t.Errorf("docs/functions.md lacks %s", word)
		}
	}
}
