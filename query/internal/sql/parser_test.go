package sql

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var canonical = map[string]string{
	"1+2*3-(4-5)":                            "1 + 2 * 3 - (4 - 5)",
	"-(1) - -1e-7 + 0.000001":                "-(1) - -1e-07 + 0.000001",
	"not a=b and (c or d)":                   "NOT a = b AND (c OR d)",
	"a not between 1 and 2 is not null":      "a NOT BETWEEN 1 AND 2 IS NOT NULL",
	"`a b`.\"select\" != 'it''s'":            `"a b"."select" <> 'it''s'`,
	"x::numeric(5) || try_cast(y as text)":   "CAST(x AS DECIMAL(5, 0)) || TRY_CAST(y AS VARCHAR)",
	"case a when 1 then 2 end":               "CASE a WHEN 1 THEN 2 END",
	"COUNT(distinct a) filter (b notnull)":   "count(DISTINCT a) FILTER (WHERE b IS NOT NULL)",
	"extract(YEAR from date '2024-01-01')":   "date_part('year', CAST('2024-01-01' AS DATE))",
	"ts - interval '1 year 1.5 hours'":       "ts - (INTERVAL 1 YEAR + INTERVAL 5400000000 MICROSECOND)",
	"a not ilike b escape '!' or a ~ c":      "a NOT ILIKE b ESCAPE '!' OR regexp_full_match(a, c)",
	"trim(leading 'a' from substr(b for 2))": "ltrim(substr(b, 1, 2), 'a')",
	"isnull(a) + similar(a, b) + 2^3":        "isnull(a) + similar(a, b) + pow(2, 3)",

	"1|2&4<<a+1 = ~b+1":                                                  "1 | 2 & 4 << a + 1 = xor(b + 1, -1)",
	"j->'a'->>-1 = 'x' and j->(b||c)":                                    "j -> 'a' ->> -1 = 'x' AND j -> (b || c)",
	`E'it\'s\t\x41\101\u00e9\ud83d\ude00''\\'`:                           "'it''s\tAAé😀''\\'",
	"$$a'b$$ || $x$ $$ $x$":                                              "'a''b' || ' $$ '",
	"a = any(array[1, b]) or a <> all([2])":                              "a IN (1, b) OR a NOT IN (2)",
	`a = ANY('{ b c, "d,\"", NULL,"null"}')`:                             `a IN ('b c', 'd,"', NULL, 'null')`,
	"a = any('{1}'::int8[]) or a in []":                                  "a IN (CAST('1' AS BIGINT)) OR false",
	"a ~~* b or a !~* c or a !~~ d":                                      "a ILIKE b OR NOT regexp_matches(a, c, 'i') OR a NOT LIKE d",
	"a::timestamptz + b::timestamp(3) with time zone at time zone 'UTC'": "CAST(a AS TIMESTAMP) + timezone('UTC', CAST(b AS TIMESTAMPTZ))",
	"timestamp with time zone '2024-01-01' < double precision '1'":       "CAST('2024-01-01' AS TIMESTAMP) < CAST('1' AS DOUBLE)",
	`pg_catalog.lower(a::pg_catalog.name) collate pg_catalog."default"`:  "lower(CAST(a AS VARCHAR))",
	"d - interval '90' day (3) + to_hours(n) + (n || ' days')::interval": "d - INTERVAL 90 DAY + INTERVAL (n) HOUR + CAST(n AS DOUBLE) * INTERVAL 1 DAY",
	"1.50 + 1234567890123456.780":                                        "1.5 + 1234567890123456.78",
}

func TestPrint(t *testing.T) {
	for text, want := range canonical {
		if e, err := ParseExpr(text); err != nil || e.String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, e, err, want)
		}
	}
}

func TestExpressionErrors(t *testing.T) {
	for text, want := range map[string]string{
		`E'\xff'`: "UTF-8", `E'\u12'`: "UTF-8", `E'a\'`: "never closed", "$a$ b $$": "never closed", "a[1]": "subscripts", "ARRAY[1]": "lists",
		"a < ANY([1])": "only = ANY and <> ALL", "a = ANY('{1,{2}}')": "cannot read this list", "a = ANY('{1,}')": "cannot read this list",
		"a = ANY(b)": "a list such as", "a COLLATE nocase": "COLLATE is not supported", "a::interval": "only text", "a::blob": "expected a type",
	} {
		if _, err := ParseExpr(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestSplit(t *testing.T) {
	statements, rest := Split("a ';' \";\"; -- b;\n; /* ; /* ; */ ; */ c;d '; ")
	if !slices.Equal(statements, []string{`a ';' ";"`, "c"}) || rest != "d '; " {
		t.Errorf("got %q and %q", statements, rest)
	}
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("(", 100_000):             "levels deep",
		strings.Repeat("NOT ", 100_000):          "levels deep",
		"1" + strings.Repeat("+1", 100_000):      "levels deep",
		"1" + strings.Repeat(" ISNULL", 100_000): "levels deep",
		strings.Repeat(" ", MaxLength):           "the limit is",
	} {
		if _, err := Parse("SELECT " + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %.200v, want %q", text, err, want)
		}
	}
}

func TestCaretStandsUnderTheFault(t *testing.T) {
	_, err := Parse("SELECT 1,\r\n\t'東京\x1b' AS a FORM t")
	if want := "unexpected \"FORM\"; did you mean \"FROM\"? (line 2, column 13)\n   '東京\uFFFD' AS a FORM t\n                ^^^^"; err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

// withoutPlaces clears what two spellings of one tree may differ in.
func withoutPlaces(e *Expr) *Expr {
	if e == nil {
		return nil
	}
	if e.Span, e.height, e.Zoned = (Span{}), 0, false; e.Kind == Call {
		e.Value.Int = 0 // the clock
	}
	for _, arg := range append(slices.Clip(e.Args), e.Filter) {
		withoutPlaces(arg)
	}
	return e
}

// FuzzParse wants of any text either an error at a place in it, or expressions that
// print as SQL with the same tree.
func FuzzParse(f *testing.F) {
	for text := range canonical {
		f.Add("SELECT " + text)
	}
	f.Add("EXPLAIN SELECT DISTINCT t.*, * EXCLUDE (a) FROM t TABLESAMPLE SYSTEM (5) LEFT JOIN u USING (k) WHERE a IN (1, 2,) GROUP BY (a, b) " +
		"HAVING now() > c ORDER BY ALL DESC NULLS FIRST LIMIT 1 OFFSET 2 WITH ERROR 5% OR ABSOLUTE 1 CONFIDENCE 95% JOINT WITHIN 2 SECONDS;")
	f.Add("FROM t SAMPLE(0.1) SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY x DESC), '1 day'::INTERVAL /* c */")
	f.Add("ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS a, b")
	f.Fuzz(func(t *testing.T, text string) {
		Split(text)
		statement, err := Parse(text)
		if err != nil {
			fault, ok := errors.AsType[*Error](err)
			if !ok || fault.Start < 0 || fault.Start > fault.End || fault.End > len(text) || strings.ContainsRune(err.Error(), '\x1b') {
				t.Fatalf("%#v", err)
			}
			return
		}
		if statement.Query == nil {
			return
		}
		selection, plain := statement.Query.Body.(*Select)
		for i := 0; plain && i < len(selection.Items); i++ {
			item := selection.Items[i]
			printed := item.Expr.String()
			again, err := Parse("SELECT " + printed)
			if err != nil || !reflect.DeepEqual(withoutPlaces(again.Query.Body.(*Select).Items[0].Expr), withoutPlaces(item.Expr)) {
				t.Fatalf("%s parses differently: %v", printed, err)
			}
		}
	})
}
