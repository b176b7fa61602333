package pushdown

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

// edgeRows pairs awkward values of every type at random.
func edgeRows() clickhouse.Rows {
	rows := clickhouse.Rows{Name: "edges"}
	random := rand.New(rand.NewPCG(1, 2))
	add := func(names string, t column.Type, values []column.Value) {
		for name := range strings.FieldsSeq(names) {
			v := &column.Vector{Type: t}
			for range 1500 {
				v.Append(append(values, column.Value{Null: true})[random.IntN(len(values)+1)])
			}
			rows.Fields, rows.Columns = append(rows.Fields, column.Field{Name: name, Type: t}), append(rows.Columns, v)
		}
	}
	ints := func(ns ...int64) (values []column.Value) {
		for _, n := range ns {
			values = append(values, column.Value{Int: n})
		}
		return values
	}
	var floats, texts []column.Value
	for _, x := range []float64{0, math.Copysign(0, -1), 0.5, -0.5, 1.5, 2.5, 0.49999999999999994, -2.675, 1000, 1e300, math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1)} {
		floats = append(floats, column.Value{Float: x})
	}
	for _, s := range []string{"", "a", "Ab", "a%b", `a\b`, "a\nb", "é日本", "İΣ ΟΔΟΣ", "it's $1", "ß"} {
		texts = append(texts, column.Value{Text: s})
	}
	days := ints(-719162, -141427, -25568, -25567, -1, 0, 59, 11016, 18627, 18630, 20088, 120529, 120530, 2932896)
	var moments []column.Value
	for _, day := range days {
		moments = append(moments, ints(day.Int*clickhouse.MicrosPerDay, day.Int*clickhouse.MicrosPerDay+86_399_999_999, day.Int*clickhouse.MicrosPerDay+45_296_500_001)...)
	}
	add("i j", column.Int, ints(0, 1, -1, 2, -7, 7, 1<<31, -1<<31+1))
	add("big", column.Int, ints(math.MaxInt64, math.MinInt64, 1<<53+1, 3))
	add("x y", column.Float, floats)
	add("p q", column.Bool, ints(0, 1))
	add("s t", column.String, texts)
	add("d", column.Date, days)
	add("ts until", column.Timestamp, moments)
	add("m n", column.Decimal(2), ints(0, 5, -5, 10, 49, 50, -50, 149, -250, 12345))
	add("w", column.Decimal(3), ints(math.MaxInt64, 1<<53+1, -9007199254740999005, 5))
	return rows
}

func bindText(t *testing.T, text string, fields []column.Field) *expr.Node {
	t.Helper()
	tree, err := sql.ParseExpr(text)
	if err != nil {
		t.Fatal(err)
	}
	n, err := expr.Bind(tree, func(e *sql.Expr) (*expr.Node, error) {
		if slot := column.Find(fields, e.Name); e.Kind == sql.Column && slot >= 0 {
			return expr.NewSlot(slot, fields[slot].Type), nil
		}
		return nil, nil
	})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return n
}

// The server compiles an expression that it has met a few times, to other code.
func TestServerComputesWhatTheEvaluatorDoes(t *testing.T) {
	t.Run("interpreted", func(t *testing.T) { compareWithEvaluator(t, "compile_expressions = 0") })
	t.Run("compiled", func(t *testing.T) {
		compareWithEvaluator(t, "min_count_to_compile_expression = 0, min_count_to_compile_regular_expression = 0")
	})
}

func compareWithEvaluator(t *testing.T, settings string) {
	db, rows := clickhousetest.Open(t), edgeRows()
	cases := strings.Split(`i + j; i - j * 2; i * j; -i; abs(i); i // j; i % j; big % 7; big // 2; i / j; x // y; x - -1.5; -x; abs(x) * y; big + 0.
		big + 1; big * i; (i + j) * 2 - i + j - 1; coalesce(big, 1) * 2; -big; abs(big); CASE WHEN big = 3 THEN big + 1 END; big = 3 AND big * 2 > 0
		x > 1; x >= 0; x < 1; x <= 0; x = 0; x <> 0; NOT (x > 1); x = 'nan'::double; x < 'nan'::double; big > 9007199254740992; big = x; p < q; s < t
		x IS DISTINCT FROM y; i IS NOT DISTINCT FROM j; s IS NULL; nullif(x, y); nullif(s, 'a'); coalesce(x, i, 3); p AND q; p OR q; NOT p; p IS FALSE
		i IN (1, -7); i NOT IN (1, 2); i IN (1, 2, NULL); x IN (0, 1.5, 'nan'::double); x NOT IN (0.5, 1000); s IN ('a\b', 'it''s $1'); p IN (true, false); d IN (DATE '1970-01-01', DATE '0001-01-01')
		CASE WHEN p THEN i WHEN x > 0 THEN x ELSE 2 END; CASE s WHEN 'a' THEN t END; CASE WHEN p THEN q ELSE i > 0 END; CASE WHEN p THEN d ELSE DATE '2020-01-01' END
		least(x, y); greatest(x, y, 1); least(i, j); greatest(s, t); least(p, q); greatest(ts, until)
		isnan(x); isinf(x); isfinite(x); sign(x); floor(x); ceil(x); trunc(x); round(x); round(x, 2); pow(x, 2); pow(x, -0.5); pow(x, 3); cbrt(x); exp(x)
		sqrt(x); sqrt(abs(x)); ln(i); CASE WHEN x > 0 THEN ln(x) END; floor(log10(abs(x) + 1000)); log2(abs(i) + 1); i > 0 AND ln(i) > 1
		CAST(x AS int); CAST(i / 2 AS int); CAST(p AS int); CAST(p AS double); CAST(x AS bool); CAST(i AS bool); CAST(big AS text); CAST(ts AS date); CAST(d AS timestamp)
		length(s); strlen(s); strpos(s, t); contains(s, t); starts_with(s, t); ends_with(s, t); s || t; s || i; concat(s, t, '$2'); concat(s); replace(s, 'a', '$1'); replace(s, t, 'x')
		lower(s); upper(nullif(s, 'ß')); left(s, 2); left(s, 0); substring(s, 2); substring(s, 2, 1); substring(s, 9, 0)
		s LIKE 'a_b'; s LIKE 'a\%'; s LIKE '%\'; s LIKE '_日%'; s NOT LIKE ''; s ILIKE 'aB'; s ILIKE '%οδοσ'; regexp_matches(s, '^a.b$'); regexp_matches(s, 'b|日')
		m + n; m - i; m * n * i; -m; abs(m); m % n; m / n; m * 0.5; m + x; w + m; w * w; sign(m); m = 0.05; m < n; m > 0.104; m = i; m IN (0.05, 1); nullif(m, n); coalesce(m, i); least(m, n, 1)
		CASE WHEN p THEN m ELSE 1.125 END; round(m); round(m, 1); round(w, 2); round(m, 5); floor(m); ceil(m); trunc(m); CAST(m AS int); CAST(w AS double); CAST(m AS double); sqrt(abs(m))
		d + 1; d - DATE '2000-01-01'; d < ts; ts - INTERVAL 90 MINUTE; epoch(ts); epoch_ms(ts); epoch_us(ts); year(d); date_trunc('month', d)`, "\n")
	for _, op := range []string{"=", "<>", "<", "<=", ">", ">="} {
		cases = append(cases, "x "+op+" y")
	}
	for unit := range strings.FieldsSeq("microsecond millisecond second minute hour day") {
		cases = append(cases, fmt.Sprintf("date_diff('%s', ts, until); date_trunc('%[1]s', ts); %[1]s(ts)", unit))
	}
	for unit := range strings.FieldsSeq("week month quarter year") {
		cases = append(cases, fmt.Sprintf("date_trunc('%s', ts); %[1]s(ts)", unit))
	}
	var names []string
	for _, field := range rows.Fields {
		names = append(names, clickhouse.QuoteName(field.Name))
	}
	for text := range strings.SplitSeq(strings.Join(cases, ";")+"; dayofweek(ts); isodow(ts); dayofyear(ts)", ";") {
		n, translation := bindText(t, text, rows.Fields), translator{columns: names}
		query := "SELECT " + typed(translation.value(n), n.Type) + " FROM edges SETTINGS " + settings
		got, err := db.QueryAll(t.Context(), query, rows)
		want, failure := expr.NewEvaluator(n).Eval(rows.Columns, expr.Rows(0, rows.Columns[0].Len()))
		if translation.err != nil || (err == nil) != (failure == nil) {
			t.Errorf("%s: the server says %v and the evaluator %v; %v", text, err, failure, translation.err)
		}
		for row := 0; err == nil && failure == nil && row < want.Len(); row++ {
			a, b := got[0].Value(row), want.Value(row)
			rounding := 0.0
			if n.Op == "exp" || n.Op == "pow" || n.Op == "cbrt" || strings.Contains(text, "ln(x)") || n.Op == "log2" {
				rounding = 1e-12 // a power magnifies the last bit of a logarithm up to 709 times
			}
			if a.Type = b.Type; a.Compare(b) != 0 && !(a.Null == b.Null && math.Abs(a.Float-b.Float) < rounding*math.Abs(b.Float)) {
				t.Errorf("%s in row %d: got %s, want %s", text, row, a, b)
				break
			}
		}
	}
}

func TestServerKnowsEveryDayOfTheCalendar(t *testing.T) {
	db, days := clickhousetest.Open(t), &column.Vector{Type: column.Date}
	for day := range int64(146_097) {
		days.Ints = append(days.Ints, day-100_000)
	}
	rows := clickhouse.Rows{Name: "days", Fields: []column.Field{{Name: "d", Type: column.Date}}, Columns: []*column.Vector{days}}
	for text := range strings.SplitSeq("year(d); quarter(d); month(d); week(d); day(d); dayofyear(d); isodow(d); date_trunc('quarter', d)", ";") {
		n := bindText(t, text, rows.Fields)
		got, err := db.QueryAll(t.Context(), "SELECT "+typed((&translator{columns: []string{"d"}}).value(n), n.Type)+" FROM days ORDER BY d", rows)
		if err != nil {
			t.Fatal(err)
		}
		evaluator := expr.NewEvaluator(n)
		for row, day := range days.Ints {
			if want, _ := evaluator.Eval([]*column.Vector{new(days.Slice(row, row+1))}, expr.Rows(0, 1)); got[0].Ints[row] != want.Ints[0] {
				t.Errorf("%s of day %d: got %d, want %d", text, day, got[0].Ints[row], want.Ints[0])
			}
		}
	}
}

func TestWhatWouldDifferIsRefusedByName(t *testing.T) {
	fields := edgeRows().Fields
	for text, name := range map[string]string{
		"pow(x, y)": "pow", "x % y": "% of floats", "trim(s)": "trim", "CAST(s AS int)": "cast from string to int", "s LIKE t": "like", "round(x, i)": "round",
		"ts + INTERVAL 1 MONTH": "adding months", "date_trunc('century', ts)": "date_trunc by century", "1 + sin(x)": "sin",
		"CAST(m AS text)": "cast from decimal", "round(m, -1)": "round of a decimal",
		strings.Repeat("sign(", 30) + "x" + strings.Repeat(")", 30): "so large",
	} {
		translation := translator{columns: make([]string, len(fields))}
		translation.value(bindText(t, text, fields))
		if err := translation.err; !errors.Is(err, ErrCannotSend) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
