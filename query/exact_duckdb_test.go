package query_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query"
)

func exactDuckDB(t *testing.T) string {
	path, err := exec.LookPath(cmp.Or(os.Getenv("GLIMPSE_TEST_DUCKDB"), "duckdb"))
	if err != nil {
		t.Skip("DuckDB is not installed: set GLIMPSE_TEST_DUCKDB or put duckdb on PATH")
	}
	return path
}

// exactLoadScript gives DuckDB the same files.
func exactLoadScript(segments []exactSegment) (script string) {
	names := [...]string{"", "BOOLEAN", "BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"}
	for i, s := range segments {
		if i > 0 && segments[i-1].table == s.table {
			script += " UNION ALL BY NAME"
		} else {
			script += ";\nCREATE TABLE " + s.table + " AS"
		}
		options := "header = true"
		if len(s.types) > 0 {
			options += ", types = {"
			for name, t := range s.types {
				options += fmt.Sprintf("'%s': '%s',", name, names[t])
			}
			options += "}"
		}
		script += fmt.Sprintf(" FROM read_csv('%s', %s)", s.path, options)
	}
	return script + ";\n"
}

// exactAnswers runs statements in one DuckDB process. The answer to one that fails matches exactRefusal.
func exactAnswers(t *testing.T, duckdb string, segments []exactSegment, statements []exactStatement) []string {
	var script strings.Builder
	script.WriteString(".bail off\nSET threads = 1" + exactLoadScript(segments))
	for _, s := range statements {
		script.WriteString(".print ----\n" + s.sql + "\n;\n")
	}
	command := exec.Command(duckdb, "-list", "-noheader", "-separator", "\t", "-nullvalue", "NULL")
	command.Stdin = strings.NewReader(script.String())
	output, err := command.CombinedOutput()
	answers := strings.Split(string(output), "----\n")
	if answers[0] != "" || len(answers)-1 != len(statements) {
		t.Fatalf("DuckDB answered %d of %d statements: %v\n%.3000s", len(answers)-1, len(statements), err, answers[0]+answers[len(answers)-1])
	}
	return answers[1:]
}

var exactRefusal = regexp.MustCompile(`(?m)^[A-Za-z ]*Error: `)

// exactCompare holds each statement's answer against DuckDB's.
func exactCompare(t *testing.T, duckdb string, db *query.DB, segments []exactSegment, statements []exactStatement) {
	for i, answer := range exactAnswers(t, duckdb, segments, statements) {
		if difference := exactDiffers(t, db, statements[i], answer); difference != "" {
			t.Errorf("%s\n%s", statements[i].sql, difference)
		}
	}
}

func exactDiffers(t *testing.T, db *query.DB, s exactStatement, answer string) string {
	if exactRefusal.MatchString(answer) {
		return "DuckDB: " + answer
	}
	result, err := db.Query(t.Context(), s.sql)
	if err != nil {
		return err.Error()
	}
	return exactDifference(result, answer, s.ordered)
}

func exactText(cell query.Cell) string { return cmp.Or(cell.Digits, cell.Value.String()) }

func exactRows(result *query.Result) [][]string {
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, cell := range row {
			rows[i] = append(rows[i], exactText(cell))
		}
	}
	return rows
}

func exactDifference(result *query.Result, answer string, ordered bool) string {
	got, want := exactRows(result), [][]string(nil)
	for line := range strings.Lines(answer) {
		want = append(want, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	if len(got) != len(want) || len(got) > 0 && len(got[0]) != len(want[0]) {
		return fmt.Sprintf("got %d rows %.200s, DuckDB %d rows %.200s", len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
	compare := func(a, b []string) (order int) {
		for col := 0; order == 0 && col < len(a); col++ {
			order = exactCompareCells(a[col], b[col], result.Columns[col].Type)
		}
		return order
	}
	if !ordered {
		slices.SortFunc(got, compare)
		slices.SortFunc(want, compare)
	}
	for i := range got {
		if compare(got[i], want[i]) != 0 {
			return fmt.Sprintf("row %d is %q, DuckDB's %q", i, got[i], want[i])
		}
	}
	return ""
}

// exactCompareCells allows floats the error of DuckDB's plain sums. Integers, also those
// beyond 64 bits, must have the same digits.
func exactCompareCells(a, b string, t column.Type) int {
	if a == "NULL" || b == "NULL" {
		return cmp.Compare(strings.Index(a, "NULL"), strings.Index(b, "NULL"))
	}
	if t != column.Float || !strings.ContainsAny(a+b, ".en") {
		return strings.Compare(a, b)
	}
	x, _ := strconv.ParseFloat(strings.Replace(a, "-nan", "nan", 1), 64)
	y, _ := strconv.ParseFloat(strings.Replace(b, "-nan", "nan", 1), 64)
	if math.Abs(x-y) < 1e-9*max(1, min(math.Abs(x), math.Abs(y))) {
		return 0
	}
	return cmp.Compare(x, y)
}

func TestExactGeneratedQueriesEqualDuckDB(t *testing.T) {
	duckdb, segments := exactDuckDB(t), exactTables(t)
	exactCompare(t, duckdb, exactOpen(t, exactBuild(t, segments, 64), query.Options{}), segments, exactStatements(1, 600))
}

var (
	nestedCount = flag.Int("nested", 300, "how many nested statements to hold against DuckDB")
	nestedSeed  = flag.Uint64("nested-seed", 1, "their seed")
)

func TestExactNestedQueriesEqualDuckDB(t *testing.T) {
	duckdb, segments := exactDuckDB(t), exactTables(t)
	db, statements := exactOpen(t, exactBuild(t, segments, 16), query.Options{Workers: 3}), nestedStatements(*nestedSeed, *nestedCount)
	slices.SortStableFunc(statements, func(a, b exactStatement) int { return len(a.sql) - len(b.sql) }) // the first failure is the easiest to read
	refused := 0
	for i, answer := range exactAnswers(t, duckdb, segments, statements) {
		if exactRefusal.MatchString(answer) {
			refused++
			t.Logf("DuckDB refuses %s\n%.200s", statements[i].sql, answer)
		} else if difference := exactDiffers(t, db, statements[i], answer); difference != "" {
			t.Errorf("%s\n%s", statements[i].sql, difference)
		}
	}
	if refused > len(statements)/20 {
		t.Errorf("DuckDB refused %d of %d statements", refused, len(statements))
	}
}

func TestExactIdiomsEqualDuckDB(t *testing.T) {
	duckdb, segments := exactDuckDB(t), exactTables(t)
	script, err := os.ReadFile("testdata/idioms.sql")
	if err != nil {
		t.Fatal(err)
	}
	texts, _ := query.Split(string(script))
	if len(texts) < 40 {
		t.Fatalf("the script was split into only %d statements", len(texts))
	}
	var statements []exactStatement
	for _, text := range texts {
		statements = append(statements, exactStatement{sql: text})
	}
	exactCompare(t, duckdb, exactOpen(t, exactBuild(t, segments, 64), query.Options{}), segments, statements)
}

func TestExactJoinsOfFlightsEqualDuckDB(t *testing.T) {
	const folder = "../../shared/data/nycflights13/"
	duckdb := exactDuckDB(t)
	if _, err := os.Stat(folder); err != nil {
		t.Skip("../shared/data is absent")
	}
	segments := []exactSegment{
		{table: "flights", path: folder + "flights.csv.gz", columnSets: []string{"carrier"}},
		{table: "weather", path: folder + "weather.csv.gz", columnSets: []string{"origin"}},
		{table: "airlines", path: folder + "airlines.csv"},
		{table: "airports", path: folder + "airports.csv"},
		{table: "planes", path: folder + "planes.csv"},
	}
	var statements []exactStatement
	for _, text := range []string{
		"SELECT name, count(*), avg(arr_delay) FROM flights JOIN airlines USING (carrier) GROUP BY name",
		"SELECT count(*), count(faa), count(*) FILTER (WHERE faa IS NULL) FROM flights f LEFT JOIN airports a ON f.dest = a.faa",
		"SELECT dest, count(*) FROM flights LEFT JOIN airports ON dest = faa WHERE faa IS NULL GROUP BY dest",
		"SELECT manufacturer, sum(seats), median(f.year - p.year) FROM flights f LEFT JOIN planes p USING (tailnum) GROUP BY 1",
		"SELECT o.name, d.tzone, max(d.alt - o.alt) FROM flights JOIN airports o ON origin = o.faa JOIN airports d ON dest = d.faa GROUP BY ALL",
		"SELECT origin, precip > 0, count(*), avg(dep_delay) FROM flights LEFT JOIN weather USING (origin, year, month, day, hour) GROUP BY 1, 2",
		`SELECT l.name, engine, count(*), avg(temp), stddev(alt) FROM flights f JOIN airlines l USING (carrier) JOIN planes USING (tailnum)
			LEFT JOIN airports a ON a.faa = f.dest JOIN weather w ON w.origin = f.origin AND w.time_hour = f.time_hour WHERE seats > 100 GROUP BY ALL`,
		`SELECT a.carrier, count(*), sum(b.distance) FROM flights a JOIN flights b
			ON a.tailnum = b.tailnum AND a.month = b.month AND a.day = b.day AND a.dep_time < b.dep_time GROUP BY 1`,
		"SELECT tz, count(*), count(flight) FROM airports LEFT JOIN flights ON faa = dest AND month = 2 GROUP BY tz",
		"SELECT * FROM flights JOIN airlines USING (carrier) LEFT JOIN planes USING (tailnum) WHERE dep_delay > 900",
		"SELECT a.model, count(b.tailnum) FROM planes a LEFT JOIN planes b ON a.speed = b.speed AND a.tailnum <> b.tailnum GROUP BY 1",
	} {
		statements = append(statements, exactStatement{sql: text})
	}
	exactCompare(t, duckdb, exactOpen(t, exactBuild(t, segments, 0), query.Options{}), segments, statements)
}
