package expr

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

// edgeCases add to the generated expressions what the grammar would not reach.
var edgeCases = strings.Split(`j + 1;j - 1;j * 2;-j;abs(j);j // -1;j % -1;y::BIGINT;x::BIGINT;2.5::BIGINT;sqrt(x);ln(x);log(2, x);asin(x);
	0.1 + 0.2 = 0.3;x = 100.09 - 0.1;-2 ^ 2;1 / 0;i // 0;x % 0;round(y, 5);round(x, -400);round(i, -2);floor(log10(i));i = '15';b = 'true';b = 1;j = y;
	TRY_CAST(x AS DECIMAL(3, 1))::DOUBLE;TRY_CAST(s AS BOOLEAN);TRY_CAST(y AS BIGINT);x::VARCHAR;y::VARCHAR;nullif(i, 25e-1);d = '2020-12-31 10:00:00';
	TIMESTAMP '2024-01-31T05:00:00Z';TIMESTAMP '2024-01-31 05:00';'2024/1/5'::DATE;TRY_CAST('2023-02-29' AS DATE);' 1e2 '::BIGINT;'1_000'::BIGINT;
	ts + INTERVAL '01:30:00';ts - INTERVAL '2' DAY;d + INTERVAL '1 day 1 month';make_date(2024, 2, i);epoch_ms(i);dayname(d);monthname(ts);dayofweek(d);
	extract(epoch FROM ts);date_trunc('millennium', d);millennium(d);position('b' IN s);trim(LEADING 'a' FROM s);substring(s FOR 2);repeat(u, i % 3);
	rpad(s, i::INTEGER, u);ascii(s);md5(s);chr(i::INTEGER + 300);make_timestamp(2024, 2, 29, 5, 6, 75e-1);epoch(d - 1);
	strptime('March 5, 2024 7:08+02', '%B %d, %Y %H:%M%z')::TIMESTAMP;strptime(s, '%m');strlen(s);starts_with(s, u);regexp_full_match(s, 'a|abc');regexp_matches(s, 'B', 'i');regexp_replace(s, '[a-c]', '');
	CASE WHEN x > 0 THEN ln(x) END;25e-1::BIGINT;1e-1 + 2e-1 = 0.3;coalesce(i, j + j);ifnull(s, 'none');atan2(x, i);cbrt(x);degrees(x);sin(x);1 IS NULL = true;
	ts + '1 day 2 hours';ts + INTERVAL 1 DAY * 3 / 2;epoch_ns(ts);sha1(s);sha256(s);url_decode('a%20b+c%C3%A9');bit_length(s);sinh(x);cosh(x);cot(x + 1);make_date(i::INTEGER);make_timestamp(i);date_add(d, 3);1 | 2 & 4 << 1;(o -> '$.a.b[0]')::BIGINT;
	('{"a": "5"}' -> 'a')::BIGINT;s -> 'a';strptime('Fri 5 Jan  2024 01:02:03', '%a %d %b %Y %T');strptime('2024 060', '%Y %j');strftime(ts, '%c %z %%');
	timezone('Europe/Paris', d)::TIMESTAMP;(date_trunc('day', ts::TIMESTAMPTZ AT TIME ZONE 'Asia/Tokyo') AT TIME ZONE 'Asia/Tokyo')::TIMESTAMP;w = 900719925474099.21;E'a\tb';$$a'b$$`, ";")

func TestEvalEqualsDuckDB(t *testing.T) {
	duckdb, err := exec.LookPath(cmp.Or(os.Getenv("GLIMPSE_TEST_DUCKDB"), "duckdb"))
	if err != nil {
		t.Skip("DuckDB is not installed: set GLIMPSE_TEST_DUCKDB or put duckdb on PATH")
	}
	const rows = 40
	random := rand.New(rand.NewPCG(1, 2))
	slots := randomRows(t, random, rows, 0.1)
	texts := append([]string(nil), edgeCases...)
	for range 900 {
		texts = append(texts, randomExpression(random))
	}
	script := tableScript(slots)
	for k, text := range texts {
		// The struct tells a failure, which TRY makes NULL, from a NULL value.
		script += fmt.Sprintf("SELECT %d, id, r IS NULL, r.v IS NULL, r.v::VARCHAR FROM (SELECT id, TRY({v: %s}) AS r FROM t);\n", k, text)
	}
	command := exec.Command(duckdb, "-csv", "-noheader")
	var output, failures bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(script), &output, &failures
	err = command.Run()
	records, readErr := csv.NewReader(&output).ReadAll()
	if err != nil || readErr != nil || len(records) != rows*len(texts) {
		t.Errorf("DuckDB gave %d of %d rows: %v, %v\n%.1500s", len(records), rows*len(texts), err, readErr, &failures)
	}
	nodes, reported, compared := map[int]*Node{}, map[int]bool{}, 0
	for _, record := range records {
		k, _ := strconv.Atoi(record[0])
		row, _ := strconv.Atoi(record[1])
		if nodes[k] == nil {
			nodes[k] = mustBind(t, texts[k])
		}
		got, err := evalRow(nodes[k], slots, row)
		if errors.Is(err, ErrDecimalRange) {
			compared++ // DuckDB has 38 digits, and TestAsFloats covers what follows here
			continue
		}
		failed, null := record[2] == "true", record[3] == "true"
		if (err != nil) != failed && k >= len(edgeCases) {
			continue // SQL leaves open whether an operand that cannot matter is computed
		}
		compared++
		if ((err != nil) != failed || !failed && !agrees(got, null, record[4])) && !reported[k] {
			reported[k] = true
			t.Errorf("%s with %s: got %v (%v), DuckDB %q (failed: %v)", strings.TrimSpace(texts[k]), describeRow(nodes[k], slots, row), got, err, record[4], failed)
		}
	}
	if compared < len(records)*99/100 {
		t.Errorf("only one side failed in %d of %d rows", len(records)-compared, len(records))
	}
}

func tableScript(slots []*column.Vector) string {
	types := map[column.Type]string{column.Int: "BIGINT", column.Float: "DOUBLE"}
	var script strings.Builder
	script.WriteString("SET threads = 1; SET TimeZone = 'UTC'; PRAGMA disable_optimizer; CREATE TABLE t (id INTEGER")
	for _, c := range testColumns {
		fmt.Fprintf(&script, ", %s %s", c.name, cmp.Or(types[c.t], c.t.String()))
	}
	script.WriteString(");\n")
	for row := range slots[0].Len() {
		fmt.Fprintf(&script, "INSERT INTO t VALUES (%d", row)
		for _, slot := range slots {
			fmt.Fprintf(&script, ", nullif('%s', 'NULL')", slot.Value(row))
		}
		script.WriteString(");\n")
	}
	return script.String()
}

func agrees(got column.Value, null bool, want string) bool {
	if !got.Null && !null && got.Type.IsDecimal() && strings.HasPrefix(strings.TrimPrefix(want, "-"), ".") {
		want = strings.Replace(want, ".", "0.", 1)
	}
	if got.Null || null || got.Type != column.Float {
		return got.Null == null && (null || got.String() == want)
	}
	x, err := strconv.ParseFloat(strings.Replace(want, "-nan", "nan", 1), 64)
	return err == nil && (got.Compare(floatValue(x)) == 0 || math.Abs(got.Float/x-1) < 1e-12)
}

func describeRow(n *Node, slots []*column.Vector, row int) string {
	var parts []string
	for _, slot := range n.Slots(nil) {
		parts = append(parts, fmt.Sprintf("%s=%q", testColumns[slot].name, slots[slot].Value(row)))
	}
	return strings.Join(parts, " ")
}
