package render

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

var inf = math.Inf(1)

func text(s string) query.Cell {
	return query.Cell{Value: column.Value{Type: column.String, Text: s}, Status: query.Exact}
}

func integer(n int64) query.Cell {
	return query.Cell{Value: column.Value{Type: column.Int, Int: n}, Low: float64(n), High: float64(n), Status: query.Exact}
}

func number(x, low, high float64, status query.Status) query.Cell {
	return query.Cell{Value: column.Value{Type: column.Float, Float: x}, Low: low, High: high, Status: status}
}

func exactly(x float64) query.Cell { return number(x, x, x, query.Exact) }

func null(t column.Type) query.Cell {
	return query.Cell{Value: column.Value{Type: t, Null: true}, Status: query.Exact}
}

func delays() *query.Result {
	return &query.Result{
		Columns: []query.Column{{Name: "city", Type: column.String}, {Name: "delay", Type: column.Float, Aggregate: true}},
		Rows: [][]query.Cell{
			{text("東京"), number(1234.2, 1193.4, 1275, query.Met)},
			{text("Oslo"), number(8.6, 2.15, inf, query.Unmet)},
			{null(column.String), exactly(310.25)},
		},
		Plan:    query.Plan{Source: "sample", Family: []string{"city"}, Bucket: 1, Buckets: 5, RowsRead: 18250, RowsTotal: 336776, Confidence: 0.95},
		Elapsed: 900 * time.Microsecond,
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestSpell(t *testing.T) {
	for want, cell := range map[string]query.Cell{
		"1,234 ± 41":                 number(1234.2, 1193.4, 1275, query.Met),
		"1,235,000 ± 42,000":         number(1234567, 1193333, 1275801, query.Met),
		"-0.00123 ± 0.00011":         number(-0.001234, -0.001334, -0.001134, query.Met),
		"8.60 ± 0.40":                number(8.6, 8.2, 9.0, query.Met),
		"100.0 [98.0, 110.0]":        number(100, 98, 110, query.Met),
		"0.0 [0.0, 3.7]":             number(0, 0, 3.65, query.Unmet),
		"12.0 [?, ?]":                number(12, -inf, inf, query.Unmet),
		"1.000e+20 ± 2.0e+18":        number(1e20, 0.98e20, 1.02e20, query.Met),
		"?":                          {Value: column.Value{Type: column.Float, Null: true}, Low: -inf, High: inf, Status: query.Unmet},
		"1,340.24":                   exactly(1340.23599),
		"123,456,789.13":             exactly(123456789.129),
		"0.333333":                   exactly(1.0 / 3),
		"-100":                       exactly(-100),
		"nan":                        exactly(math.NaN()),
		"-123,456":                   integer(-123456),
		"18,446,744,073,709,551,614": {Digits: "18446744073709551614", Status: query.Exact},
	} {
		value, interval := spell(cell, true, true)
		expect(t, strings.TrimSpace(value+" "+interval), want)
	}
}

func TestShownIntervalHoldsTheRealOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parse := func(s string) float64 {
		x, err := strconv.ParseFloat(strings.Trim(s, "[],"), 64)
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	for range 20000 {
		x := random.NormFloat64() * math.Pow10(random.IntN(50)-25)
		below := math.Abs(x) * math.Pow(10, 8*random.Float64()-6)
		above := below * math.Pow(10, random.NormFloat64()/2)
		value, interval := spell(number(x, x-below, x+above, query.Met), true, false)
		parts := strings.Fields(interval)
		var low, high float64
		if parts[0] == "±" {
			low, high = parse(value)-parse(parts[1]), parse(value)+parse(parts[1])
		} else {
			low, high = parse(parts[0]), parse(parts[1])
		}
		if slack := 1e-6 * below; low > x-below+slack || high < x+above-slack || high-low > 1.6*(below+above) {
			t.Fatalf("%g in [%g, %g] is shown as %s %s", x, x-below, x+above, value, interval)
		}
	}
}

func TestTable(t *testing.T) {
	expect(t, strings.Join(Table(screen.Plain(nil, 60), delays()), "\n"), `
city                     delay
────  ────────────────────────
東京  1,234    ± 41
Oslo      8.60 [2.15, ?] unmet
NULL    310.25
3 rows · family (city) · 2 of 5 buckets
read 18,250 of 336,776 rows (5.4%) · 95% confidence
1 cell unmet · 0.90 ms`)
}

func TestOnlyQuantitiesAreGrouped(t *testing.T) {
	for _, test := range []struct {
		name      string
		aggregate bool
		value     int64
		want      string
	}{
		{"year", false, 2013, "2013"}, {"customer", false, 123456, "123456"}, {"max(user_id)", true, 123456, "123456"},
		{"first", true, 2013, "2013"}, {"count(year)", true, 2013, "2,013"}, {"max(distance)", true, 4983, "4,983"},
	} {
		c := query.Column{Name: test.name, Type: column.Int, Aggregate: test.aggregate}
		expect(t, gridColumn(c, []*query.Cell{new(integer(test.value))}).Cells[0], test.want)
	}
}

func TestCSV(t *testing.T) {
	var b strings.Builder
	r := delays()
	if err := CSV(screen.Plain(&b, 0), r, CSVOptions{}); err != nil {
		t.Fatal(err)
	}
	r.Rows = r.Rows[2:] // the columns stay when every cell is exact
	if err := CSV(screen.Plain(&b, 0), r, CSVOptions{}); err != nil {
		t.Fatal(err)
	}
	expect(t, b.String(), `
city,delay,delay_low,delay_high,delay_status
東京,1234.2,1193.4,1275.0,met
Oslo,8.6,2.15,,unmet
,310.25,310.25,310.25,exact
city,delay,delay_low,delay_high
,310.25,310.25,310.25
`)
}

func TestCSVText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "-2+3": "'-2+3", "\t=1": "\"'\t=1\"", "-inf": "'-inf", "a;=1": `"a;=1"`,
		"-5": "-5", "+1.5e3": "+1.5e3", "-": "-", "": `""`, `say "a,b"`: `"say ""a,b"""`, "a\x1bb": "a\x1bb",
	} {
		expect(t, csvText(text, false, false), want)
	}
	expect(t, csvText("=1+1", true, false), "=1+1")
	expect(t, csvText("a\x1bb", true, true), `a\x1bb`)
}

func TestJSON(t *testing.T) {
	var b strings.Builder
	if err := JSON(&b, delays(), false); err != nil {
		t.Fatal(err)
	}
	expect(t, b.String(), `{"columns":[{"name":"city","type":"string"},{"name":"delay","type":"float"}],"rows":[`+
		`["東京",{"value":1234.2,"low":1193.4,"high":1275.0,"status":"met"}],["Oslo",{"value":8.6,"low":2.15,"high":null,"status":"unmet"}],`+
		`[null,{"value":310.25,"low":310.25,"high":310.25,"status":"exact"}]],"plan":{"family":["city"],"rows_read":18250,"rows_total":336776,`+
		`"groups_complete":false,"source":"sample","bucket":1,"buckets":5,"confidence":0.95},"notes":[],"elapsed_ms":0.9}`+"\n")

	for want, cell := range map[string]query.Cell{
		`"nan"`: exactly(math.NaN()), `"-inf"`: exactly(-inf), `1e+300`: exactly(1e300), `null`: null(column.Int),
		`9007199254740993`: integer(1<<53 + 1), `"\u001b\u009b\u202e<"`: text("\x1b\u009b\u202e<"),
		`18446744073709551614`: {Digits: "18446744073709551614", Status: query.Exact},
		`"2013-01-31"`:         {Value: column.Value{Type: column.Date, Int: 15736}, Status: query.Exact},
	} {
		expect(t, jsonCell(cell, false), want)
		object := jsonCell(cell, true)
		expect(t, object, `{"value":`+want+`,"low":`+want+`,"high":`+want+`,"status":"exact"}`)
		if !json.Valid([]byte(object)) {
			t.Errorf("%s is not JSON", object)
		}
	}
}

func TestCompareMatchesGroupsByKey(t *testing.T) {
	approximate, exact := delays(), delays()
	exact.Rows = [][]query.Cell{{text("NULL"), exactly(7)}, {text("Oslo"), exactly(2)}, {text("東京"), exactly(1250)}}
	lines, err := Compare(screen.Plain(nil, 0), approximate, exact)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, strings.Join(lines[:6], "\n"), `
city                      delay   exact            off by
────  ─────────────────────────  ──────  ────────────────
東京   1,234    ± 41              1,250             1.26%
Oslo       8.60 [2.15, ?] unmet       2  outside, 330.00%
NULL     310.25                  absent
NULL  absent                          7`)

	exact.Rows[0][0] = text("Oslo")
	if _, err := Compare(screen.Plain(nil, 0), approximate, exact); err == nil {
		t.Error("rows with one key were compared")
	}
}

func TestChart(t *testing.T) {
	r := delays()
	r.Rows = [][]query.Cell{{text("a"), number(80, 60, 100, query.Met)}, {text("b"), exactly(-40)}, {text("c"), number(20, 10, inf, query.Unmet)}}
	lines, err := Chart(screen.Plain(nil, 48), r, "")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, strings.Join(lines, "\n"), `
delay
a        █████████├──●──┤   80   ± 20
b  ███████                 -40
c        ██├●───────────→   20.0 [10.0, ?] unmet`)
}

func TestOneLineKeepsQuotedText(t *testing.T) {
	if got := OneLine("/* it's */ -- a\n  select '--x' , \"a'b\" -- c\n from t"); got != `select '--x' , "a'b" from t` {
		t.Errorf("got %q", got)
	}
}
