package query_test

import (
	"os"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/query"
)

// repeated makes the facts large enough to sample, by writing each row many times.
func repeated(t *testing.T, segments []exactSegment) []exactSegment {
	for _, segment := range segments {
		text, err := os.ReadFile(segment.path)
		if header, rows, _ := strings.Cut(string(text), "\n"); err == nil && segment.table == "t" {
			err = os.WriteFile(segment.path, []byte(header+"\n"+strings.Repeat(rows, 12)), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return segments
}

// At a confidence this high, a statement with a miss points to a fault and not to chance.
func TestGeneratedQueriesKeepThePromise(t *testing.T) {
	t.Parallel()
	const confidence = " CONFIDENCE 99.99% JOINT"
	clauses := []string{
		"WITH ERROR 40%" + confidence, "WITH ERROR 30% OR ABSOLUTE 200" + confidence, "WITH ERROR 1%" + confidence + " WITHIN 0.001 MILLISECONDS",
		"WITH ERROR 60%" + confidence + " USING BERNSTEIN", "WITH ERROR ABSOLUTE 1e6" + confidence,
	}
	store := exactBuild(t, repeated(t, exactTables(t)), 512)
	dbs := []*query.DB{
		openStore(t, store, query.Options{}), openStore(t, store, query.Options{Fallback: query.FallbackBest}),
		openStore(t, store, query.Options{Fallback: query.FallbackBest, Join: "ripple"}), openStore(t, store, query.Options{Join: "stratified"}),
	}
	o := outcome{cellMisses: map[string]int{}}
	for i, statement := range exactStatements(11, 10**rebuilds) {
		sql := statement.sql + " " + clauses[i%len(clauses)]
		exact, exactErr := dbs[0].Query(t.Context(), statement.sql)
		got, err := dbs[i%len(dbs)].Query(t.Context(), sql)
		if exactErr != nil {
			continue
		}
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		if len(got.Columns) > len(exact.Columns) {
			continue // weighted rows
		}
		before := o.runsMissed
		if err := o.add(got, rowsByKey(exact), rowsByKey(ask(t, dbs[0], cut(statement.sql, " HAVING ", " ORDER BY ")))); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
		if o.runsMissed > before {
			t.Log("a miss in", sql, o.lastMiss)
		}
	}
	t.Log(o.estimates, "estimates in", o.runs, "statements")
	if tooMany(o.runsMissed, o.runs, 1e-4, 1) || o.estimates < o.runs {
		t.Errorf("%d of %d statements had a miss, with %d estimates", o.runsMissed, o.runs, o.estimates)
	}
}
