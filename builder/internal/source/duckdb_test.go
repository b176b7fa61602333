package source

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

const duckNull = "∅"

// duck runs SQL, and returns its rows.
func duck(t *testing.T, sql string) *csv.Reader {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("GLIMPSE_TEST_DUCKDB"), "duckdb"))
	if err != nil {
		t.Skip("DuckDB is not installed: set GLIMPSE_TEST_DUCKDB or put duckdb on PATH")
	}
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), path, "-c", "SET threads = 1; SET autoinstall_known_extensions = false; "+sql)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", sql, err, &stderr)
	}
	return csv.NewReader(bytes.NewReader(out))
}

func duckRows(t *testing.T, query string) *csv.Reader {
	return duck(t, fmt.Sprintf("COPY (%s) TO '/dev/stdout' (FORMAT csv, HEADER false, NULL '%s')", query, duckNull))
}

// counterpart returns the type for one of DuckDB's, or 0, and SQL that spells
// its values without loss.
func counterpart(duckType string) (column.Type, string) {
	switch is := func(part string) bool { return strings.Contains(duckType, part) }; {
	case is("INTERVAL"):
		return 0, ""
	case is("[") || is("MAP"):
		return column.String, "to_json(%s)"
	case is("BOOLEAN"):
		return column.Bool, "%s::INT"
	case is("INT") || is(",0)"):
		return column.Int, "%s"
	case is("FLOAT") || is("DOUBLE"):
		return column.Float, "%s"
	case is("DECIMAL"):
		t, _ := column.ParseType(duckType)
		return t, "%s"
	case is("TIMESTAMP"):
		return column.Timestamp, "epoch_us(%s)"
	case is("DATE"):
		return column.Date, "%s - DATE '1970-01-01'"
	}
	return column.String, "%s"
}

// duckColumns returns the columns of a table expression with its structs taken
// apart, the SQL for each, and the names of those that no type can hold.
func duckColumns(t *testing.T, from, of, prefix string) (fields []column.Field, selected, leftOut []string) {
	described, err := duckRows(t, fmt.Sprintf("SELECT column_name, column_type FROM (DESCRIBE SELECT %s FROM %s)", of, from)).ReadAll()
	must(t, err)
	for _, d := range described {
		name := prefix + d[0]
		path := `"` + strings.ReplaceAll(name, ".", `"."`) + `"`
		switch as, sql := counterpart(d[1]); {
		case strings.HasPrefix(d[1], "STRUCT") && !strings.HasSuffix(d[1], "]"):
			f, s, l := duckColumns(t, from, "unnest("+path+")", name+".")
			fields, selected, leftOut = append(fields, f...), append(selected, s...), append(leftOut, l...)
		case as == 0:
			leftOut = append(leftOut, strconv.Quote(name))
		default:
			fields, selected = append(fields, column.Field{Name: name, Type: as}), append(selected, fmt.Sprintf(sql, path))
		}
	}
	return fields, selected, leftOut
}

func checkAgainstDuckDB(t *testing.T, path string) {
	got, err := read(t, Options{}, path)
	must(t, err)
	got.compare(t, "'"+path+"'")
}

// compare holds the names, the types and every value against a table expression's.
func (got *table) compare(t *testing.T, from string) {
	t.Helper()
	fields, selected, leftOut := duckColumns(t, from, "*", "")
	if want := (&table{fields: fields}); got.schema() != want.schema() {
		t.Fatalf("\n got %s\nwant %s", got.schema(), want.schema())
	}
	for _, name := range leftOut {
		if !got.hasNote(name) {
			t.Errorf("no note says that %s was left out", name)
		}
	}
	rows := duckRows(t, fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), from))
	rows.ReuseRecord = true
	for row := range got.rows() {
		record, err := rows.Read()
		must(t, err)
		for col, text := range record {
			if value := got.columns[col].Value(row); !isSpelled(value, text) {
				t.Fatalf("row %d of %s: got %s (%d), want %s", row+1, got.fields[col].Name, value, value.Int, text)
			}
		}
	}
	if _, err := rows.Read(); err != io.EOF {
		t.Errorf("DuckDB has more than %d rows", got.rows())
	}
}

func isSpelled(value column.Value, text string) bool {
	switch {
	case value.Null || text == duckNull:
		return value.Null && text == duckNull
	case value.Type == column.String || value.Type.IsDecimal():
		return value.String() == text
	case value.Type == column.Float:
		x, err := strconv.ParseFloat(text, 64)
		return err == nil && cmp.Compare(x, value.Float) == 0
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && n == value.Int
}

func TestSharedFilesAgainstDuckDB(t *testing.T) {
	for _, folder := range []string{"parquet-testing", "nycflights13"} {
		paths, err := filepath.Glob("../../../../shared/data/" + folder + "/*")
		if must(t, err); len(paths) == 0 {
			t.Skip("../shared/data is absent")
		}
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) { checkAgainstDuckDB(t, path) })
		}
	}
}

func TestParquetWrittenByDuckDB(t *testing.T) {
	const everyType = `SELECT CASE WHEN hash(i) % 5 > 0 THEN COLUMNS(* EXCLUDE i) END AS "\0" FROM (SELECT i,
		i % 3 = 0 AS b, (i % 100)::TINYINT AS tiny, (i + 33000)::USMALLINT AS small, (2.5e9 - i * 1e6)::UINTEGER AS medium, hash(i) // 2 AS large,
		((hash(i) >> 32)::BIGINT - 2147483648)::INTEGER AS jumpy, (hash(i)::HUGEINT - 9223372036854775808)::BIGINT AS jumpier,
		(i / 7)::FLOAT AS f, i / 7 AS d, (i / 7)::DECIMAL(9, 2) AS d9, (i * 1e12 / 7)::DECIMAL(18, 3) AS d18,
		(i * 1e5 / 7)::DECIMAL(38, 10) AS d38, i::DECIMAL(38, 0) AS whole, 'é' || i AS s, 'k' || i % 3 AS few, md5(i::TEXT)::UUID AS u,
		DATE '1970-01-01' + i::INT * 99 AS day, TIME '12:00:00' + to_microseconds(i * 1234500) AS clock, [i] AS list, {'a': i, 'b': [1]} AS struct,
		make_timestamp(i * 987654321987) AS us, us::TIMESTAMP_MS AS ms, us::TIMESTAMP_NS AS ns, to_days(1) AS span,
		[{'k': nullif(i % 3, 0), 'v': [[s, '"'], [], NULL][:i % 4]}, NULL][:i % 3] AS deep, MAP {s: i / 4, 'z': NULL} AS map, MAP {i: [day]} AS numbered,
		{'in': CASE WHEN i % 7 > 0 THEN {'x': nullif(i % 4, 0), 'y': d9} END} AS out
		FROM range(-1500, 1500) AS r(i))`
	for _, options := range []string{
		"COMPRESSION snappy", "COMPRESSION zstd, PARQUET_VERSION v2", "COMPRESSION gzip, ROW_GROUP_SIZE 2048",
		"COMPRESSION brotli, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 1", "COMPRESSION lz4_raw, DICTIONARY_SIZE_LIMIT 9999",
	} {
		t.Run(options, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "t.parquet")
			duck(t, fmt.Sprintf("COPY (%s) TO '%s' (%s)", everyType, path, options))
			checkAgainstDuckDB(t, path)
		})
	}
}

// DuckDB writes no checksums, so the damage reaches the decoders.
func TestDamagedParquetWithoutChecksums(t *testing.T) {
	for _, options := range []string{"COMPRESSION uncompressed, PARQUET_VERSION v2", "COMPRESSION lz4_raw"} {
		path := filepath.Join(t.TempDir(), "t.parquet")
		duck(t, fmt.Sprintf("COPY (SELECT i::INT AS i, 'k' || i %% 3 AS k, 'x' || i AS x, nullif(i, 7) / 7 AS f, [{'a': i}, NULL] AS l FROM range(60) AS r(i)) TO '%s' (%s)", path, options))
		content, err := os.ReadFile(path)
		if must(t, err); damage(t, string(content), 300) == 0 {
			t.Errorf("%s: no damage was noticed", options)
		}
	}
}
