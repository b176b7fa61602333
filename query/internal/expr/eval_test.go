package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
)

func TestBlocksAgreeWithSingleRows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	blocks := [][]*column.Vector{randomRows(t, random, 37, 0.2), randomRows(t, random, 37, 0), randomRows(t, random, 37, 0.9)}
	for range 2500 {
		text := randomExpression(random)
		n := mustBind(t, text)
		e := NewEvaluator(n)
		for range 4 {
			slots, from, share := blocks[random.IntN(3)], random.IntN(9), []float64{1, 1, 0.5, 0}[random.IntN(4)]
			var rows, passing []int32
			var want []column.Value
			for row := from; row < 37; row++ {
				if value, err := evalRow(n, slots, row); err == nil && random.Float64() < share {
					rows, want = append(rows, int32(row)), append(want, value)
					if value == boolValue(true) {
						passing = append(passing, int32(row))
					}
				}
			}
			given := slices.Clone(rows)
			got, err := e.Eval(slots, rows)
			if err != nil || got.Len() != len(rows) || got.Type != n.Type {
				t.Fatalf("%s: %v, %v", text, got, err)
			}
			for i := range rows {
				if got.Value(i).Compare(want[i]) != 0 {
					t.Fatalf("%s with %s: %v in a block, %v alone", text, describeRow(n, slots, int(rows[i])), got.Value(i), want[i])
				}
			}
			if n.Type == column.Bool {
				if kept, err := e.Select(slots, rows); err != nil || !slices.Equal(kept, passing) || !slices.Equal(rows, given) {
					t.Fatalf("%s: selected %v (%v), want %v", text, kept, err, passing)
				}
			}
		}
	}
}

func TestGuardedErrorsDoNotFire(t *testing.T) {
	slots := randomRows(t, rand.New(rand.NewPCG(5, 6)), 200, 0.2)
	for _, text := range []string{
		"CASE WHEN x > 0 THEN ln(x) END", "x IS NULL OR x <= 0 OR ln(x) > 1", "coalesce(x, 0, sqrt(-1))", "if(i > 5000, sqrt(-1), 1)",
		"CASE WHEN s = '12' THEN s::BIGINT END", "b IS NOT NULL AND b AND s IS NOT NULL AND s = '12' AND s::BIGINT > i", "ln(nullif(abs(x), 0))", "-nullif(j, -9223372036854775808)",
	} {
		if _, err := NewEvaluator(mustBind(t, text)).Eval(slots, Rows(0, 200)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestMemoFollowsDictionaries(t *testing.T) {
	e := NewEvaluator(mustBind(t, "upper(s)"))
	slots, outputs := make([]*column.Vector, len(testColumns)), map[*column.Dict]bool{}
	for block := range 3 * maxTables {
		s := &column.Vector{Type: column.String}
		slots[5] = s
		for row := range 3 { // the dictionary grows between calls
			s.Append(textValue(fmt.Sprint("v", (block+row)%5)))
			got, err := e.Eval(slots, Rows(0, row+1))
			if want := fmt.Sprint("V", (block+row)%5); err != nil || got.Value(row).Text != want {
				t.Fatalf("got %v, %v; want %s", got, err, want)
			}
			outputs[got.Dict] = got.Dict.Len() <= 6
		}
	}
	for _, small := range outputs {
		if len(outputs) != 1 || !small || len(e.root.memo.tables) > maxTables {
			t.Errorf("%d output dictionaries (without repeats: %v), %d tables", len(outputs), small, len(e.root.memo.tables))
		}
	}
}

func TestBindKeepsTreesPlain(t *testing.T) {
	for text, plain := range map[string]string{
		"i BETWEEN 1 AND 5.0":        "i >= 1 AND i <= 5",
		"CASE i WHEN 1 THEN x END":   "CASE WHEN i = 1 THEN x ELSE NULL END",
		"5 < i AND (true AND b)":     "i > 5 AND b",
		"d < TIMESTAMP '2020-01-01'": "d < '2020-01-01'",
		"i IN (3, 1, 3, 2.0)":        "i IN (1, 2, 3)",
		"YEAR(ts)":                   "date_part('years', ts)",
		"x + (1 + 2)":                "x + 3.0",
	} {
		if !mustBind(t, text).Same(mustBind(t, plain)) {
			t.Errorf("%s does not bind as %s", text, plain)
		}
	}
}

func TestBindErrors(t *testing.T) {
	for text, want := range map[string]string{
		"lenght(s)":                     `did you mean "length"?`,
		"i + upper(s)":                  "takes numbers, not int and string",
		"s > 5":                         "cannot mix string and int",
		"ts > 'yesterday'":              `cannot convert "yesterday" to timestamp`,
		"round()":                       "takes 1 to 2 arguments",
		"ts AT TIME ZONE 'Local'":       "unknown time zone",
		"i AT TIME ZONE 'UTC'":          "takes a timestamp",
		"o -> '$.a[*]'":                 "would give a list",
		"o -> '$a'":                     "cannot read the JSON path",
		"to_char(ts, 'YYYY-WW')":        "field W is not supported",
		"to_char(x, '9.9')":             "use round",
		"(i, j) IN ((1, 2, 3))":         "a row of 2 values",
		"(i, j) < (1, 2)":               "can only be compared",
		"x & 1":                         "expected int",
		"pi(1)":                         "takes 0 arguments",
		"date_trunc('mnth', ts)":        `did you mean "month"?`,
		"INTERVAL 1 DAY":                "can only be added",
		"INTERVAL 1 DAY - ts":           "can only be added",
		"ts - ts":                       "use date_diff",
		"abs(DISTINCT x)":               "belong to aggregates",
		"regexp_matches(s, '(')":        "missing closing",
		"strftime(ts, '%Q')":            `does not know "%Q"`,
		"CASE WHEN b THEN i ELSE s END": "results of CASE differ",
		strings.Repeat("(", 40) + "b" + strings.Repeat(" BETWEEN b AND b)", 40): "too large",
		strings.Repeat("nullif(", 40) + "i" + strings.Repeat(", 2.5)", 40):      "too large",
	} {
		if _, err := bindText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestLongLists(t *testing.T) {
	var numbers []string
	for i := range 50_000 {
		numbers = append(numbers, fmt.Sprint(1000+7*i))
	}
	slots := randomRows(t, rand.New(rand.NewPCG(7, 8)), 100, 0.1)
	want, _ := NewEvaluator(mustBind(t, "i = 1000")).Select(slots, Rows(0, 100))
	for _, text := range []string{"i IN (" + strings.Join(numbers, ",") + ")", "i = " + strings.Join(numbers, " OR i = ")} {
		n := mustBind(t, text)
		if got, err := NewEvaluator(n).Select(slots, Rows(0, 100)); err != nil || len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%.20s: got %v, %v; want %v", text, got, err, want)
		}
		ranges := slices.Repeat([]Range{unknown}, len(slots))
		if Narrow(n, ranges); ranges[0] != (Range{1000, 1000 + 7*49_999}) {
			t.Errorf("%.20s: narrowed to %v", text, ranges[0])
		}
	}
}

func TestCivilDatesEqualTheStandardLibrary(t *testing.T) {
	for days := int64(-maxDays); days <= maxDays; days += 1 + max(days, -days)/20_000 {
		wantYear, wantMonth, wantDay := time.Unix(days*86400, 0).UTC().Date()
		year, month, dayOfMonth := civil(days)
		if year != int64(wantYear) || month != int64(wantMonth) || dayOfMonth != int64(wantDay) || daysOf(year, month, dayOfMonth) != days {
			t.Fatalf("day %d is %d-%d-%d, want %d-%d-%d", days, year, month, dayOfMonth, wantYear, wantMonth, wantDay)
		}
	}
}

func TestCalendarAgreesWithSingleRows(t *testing.T) {
	random, slots := rand.New(rand.NewPCG(11, 12)), make([]*column.Vector, len(testColumns))
	slots[8] = &column.Vector{Type: column.Timestamp}
	for range 3000 {
		slots[8].Ints = append(slots[8].Ints, random.Int64N(2100*day)-1050*day)
	}
	for _, text := range []string{"date_trunc('month', ts)", "date_trunc('hour', ts)", "week(ts)", "minute(ts)", "ts AT TIME ZONE 'America/New_York'", "ts::TIMESTAMP AT TIME ZONE 'Australia/Sydney'",
		"dayname(ts)", "strftime(ts, '%d %-I')"} {
		n := mustBind(t, text)
		got, err := NewEvaluator(n).Eval(slots, Rows(0, 3000))
		for row := 0; err == nil && row < 3000; row++ {
			if want, _ := evalRow(n, slots, row); got.Value(row) != want {
				t.Fatalf("%s of %v is %v, want %v", text, slots[8].Value(row), got.Value(row), want)
			}
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	const rows = 8192
	slots := randomRows(b, rand.New(rand.NewPCG(1, 1)), rows, 0)
	for _, text := range []string{"b", "x > 1", "i = 3", "s LIKE '/api/%'", "i > 1 AND NOT b", "i > 3 OR b", "i IN (1, 2, 15)",
		"x * 2 + i", "date_trunc('month', ts)", "CASE WHEN x > 1 THEN x ELSE 0 END", "upper(s)", "m >= 0.06 - 0.01", "m * (1 - n) * (1 + n)", "x * (1 - x) * (1 + x)", "m / 3", "round(x)", "floor(x)", "s || u"} {
		n := mustBind(b, text)
		e := NewEvaluator(n)
		b.Run(text, func(b *testing.B) {
			var err error
			for b.Loop() {
				if n.Type == column.Bool {
					_, err = e.Select(slots, Rows(0, rows))
				} else {
					_, err = e.Eval(slots, Rows(0, rows))
				}
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}

func TestMemberFindsDottedNames(t *testing.T) {
	fields := []column.Field{{Name: "ms", Type: column.String}, {Name: "http.ms", Type: column.Int}, {Name: "a.b.c", Type: column.Int}}
	for text, want := range map[string]string{"HTTP.ms": "http.ms", `"http".ms`: "http.ms", "http.ms // 100 + a.b.c": `"http.ms" // 100 + "a.b.c"`} {
		n, canonical, err := Member(text, fields)
		if err != nil || canonical != want || n.Type != column.Int {
			t.Fatalf("%s: got %q, %v", text, canonical, err)
		}
		if again, _, err := Member(canonical, fields); err != nil || !again.Same(n) {
			t.Errorf("%s does not read back: %v", canonical, err)
		}
	}
}

func TestWhatCannotFailDoesNot(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 18))
	slots, tried := randomRows(t, random, 60, 0.1), 0
	for range 1500 {
		text := randomExpression(random)
		if n := mustBind(t, text); !n.CanFail() {
			tried++
			if _, err := NewEvaluator(n).Eval(slots, Rows(0, 60)); err != nil {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
	if tried < 400 {
		t.Errorf("only %d expressions are known not to fail", tried)
	}
}
