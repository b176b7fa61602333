package query_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query"
)

var exactRewrite = flag.Bool("rewrite-exact", false, "write the present output into testdata/exact")

var exactScriptTables = []exactSegment{
	{table: "orders", path: "testdata/exact/orders.csv", columnSets: []string{"city"}, types: map[string]column.Type{"x": column.Float}},
	{table: "cities", path: "testdata/exact/cities.csv"},
}

// exactScript reads cases: SQL, a line "----", the output and an empty line.
func exactScript(t *testing.T, path string) (statements, outputs []string) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for text := range strings.SplitSeq(strings.TrimSuffix(string(data), "\n\n"), "\n\n") {
		statement, output, ok := strings.Cut(text+"\n", "\n----\n")
		if !ok {
			t.Fatalf("%s: no ---- in %q", path, text)
		}
		statements, outputs = append(statements, statement), append(outputs, output)
	}
	return statements, outputs
}

func exactOutput(result *query.Result, err error) string {
	if err != nil {
		return "error: " + err.Error() + "\n"
	}
	var header []string
	for _, c := range result.Columns {
		header = append(header, c.Name+": "+c.Type.String())
	}
	output := strings.Join(header, " | ") + "\n"
	for _, row := range exactRows(result) {
		output += strings.Join(row, " | ") + "\n"
	}
	return output
}

func TestExactScripts(t *testing.T) {
	db := exactOpen(t, exactBuild(t, exactScriptTables, 2), query.Options{})
	for _, path := range []string{"testdata/exact/answers.txt", "testdata/exact/errors.txt"} {
		statements, outputs := exactScript(t, path)
		var rewritten string
		for i, statement := range statements {
			got := exactOutput(db.Query(t.Context(), statement))
			if rewritten += statement + "\n----\n" + got + "\n"; got != outputs[i] && !*exactRewrite {
				t.Errorf("%s\ngot:\n%swant:\n%s", statement, got, outputs[i])
			}
		}
		if *exactRewrite {
			if err := os.WriteFile(path, []byte(rewritten), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestExactScriptAnswersEqualDuckDB(t *testing.T) {
	duckdb := exactDuckDB(t)
	texts, _ := exactScript(t, "testdata/exact/answers.txt")
	var statements []exactStatement
	for _, text := range texts {
		statements = append(statements, exactStatement{text, true})
	}
	exactCompare(t, duckdb, exactOpen(t, exactBuild(t, exactScriptTables, 0), query.Options{}), exactScriptTables, statements)
}
