package query_test

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"os/exec"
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

// exactCompare runs statements here and in one DuckDB process.
func exactCompare(t *testing.T, duckdb string, db *query.DB, segments []exactSegment, statements []exactStatement) {
	var script strings.Builder
	script.WriteString("SET threads = 1" + exactLoadScript(segments))
	for _, s := range statements {
		script.WriteString(".print ----\n" + s.sql + "\n;\n")
	}
	command := exec.Command(duckdb, "-list", "-noheader", "-separator", "\t", "-nullvalue", "NULL")
	var failures strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(script.String()), &failures
	output, err := command.Output()
	answers := strings.Split(string(output), "----\n")[1:]
	if err != nil || len(answers) != len(statements) {
		t.Fatalf("DuckDB answered %d of %d statements: %v\n%.3000s", len(answers), len(statements), err, &failures)
	}
	for i, s := range statements {
		result, err := db.Query(t.Context(), s.sql)
		if err != nil {
			t.Errorf("%s\n%v", s.sql, err)
		} else if difference := exactDifference(result, answers[i], s.ordered); difference != "" {
			t.Errorf("%s\nfrom %s: %s", s.sql, result.Plan.Source, difference)
		}
	}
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
