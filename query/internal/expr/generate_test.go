package expr

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// testColumns lists each column's values as SQL casts read them.
var testColumns = []struct {
	name   string
	t      column.Type
	values string
}{
	{"i", column.Int, "0|1|-1|2|3|-7|15|25|100|-250|1000"},
	{"j", column.Int, "0|1|-2|5|9007199254740992|9007199254740993|-9007199254740995|9223372036854775807|-9223372036854775808"},
	{"x", column.Float, "0|0.5|-0.5|1|2.5|3.5|-2.5|99.99|100|1234.5678|0.001"},
	{"y", column.Float, "0|-1.5|3|1e300|-1e300|1e-300|9007199254740992|inf|-inf|nan"},
	{"b", column.Bool, "true|false"},
	{"s", column.String, "|a|abc|a_c|ABC| pad |a,b,c|/api/v1|héllo|12|-2.5|50%"},
	{"u", column.String, "a|b|,|%c|a%|_b_|abc"},
	{"d", column.Date, "1969-12-31|1970-01-01|2000-02-29|2020-12-31|2021-01-03|2024-01-31|1900-03-01|2024-12-30"},
	{"ts", column.Timestamp, "1969-12-31 23:59:59.5|1970-01-01 00:00:00|2024-01-30 23:00:00|2024-01-31 01:02:03.456789|2024-02-29 12:00:00|2001-01-01 00:30:00|2021-01-03 13:14:15|2024-03-10 02:30:00|2024-11-03 01:30:00|2024-11-03 06:30:00"},
	{"m", column.Decimal(2), "0|0.05|0.07|0.1|0.2|0.3|-0.5|2.5|-2.55|1|99.99|12345.67"},
	{"n", column.Decimal(3), "0|0.05|0.055|-0.005|0.3|1.005|-7|250.499"},
	{"w", column.Decimal(2), "0|0.01|45035996273704.97|900719925474099.21|900719925474099.22|-9999999999999999.99"},
	{"o", column.String, `{"a": {"b": [1, 2.50, "x\u00e9\n\u001f", null, {"c": true}]}, "a.b": 1e2, "n": null, "a": 5}|[-1, [1e-7, 1e21, 12345678901234567890123], "\"/"]|"a"|{}|null| [ [ ] , { "k" : [ ] } , false ] |-0.50`},
}

func resolveTest(e *sql.Expr) (*Node, error) {
	for slot, c := range testColumns {
		if e.Kind == sql.Column && e.Name == c.name {
			return NewSlot(slot, c.t), nil
		}
	}
	return nil, nil
}

func bindText(text string) (*Node, error) {
	e, err := sql.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return Bind(e, resolveTest)
}

func mustBind(t testing.TB, text string) *Node {
	t.Helper()
	n, err := bindText(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return n
}

// randomRows draws a block. What lies under its NULLs is an ordinary value, which may be a harmful one.
func randomRows(t testing.TB, random *rand.Rand, rows int, nullShare float64) []*column.Vector {
	slots := make([]*column.Vector, len(testColumns))
	for slot, c := range testColumns {
		pool := &column.Vector{Type: c.t}
		for text := range strings.SplitSeq(c.values, "|") {
			value, err := castValue(textValue(text), c.t)
			if err != nil {
				t.Fatal(err)
			}
			pool.Append(value)
		}
		picks, nulls := make([]int32, rows), make([]uint8, rows)
		for i := range picks {
			picks[i], nulls[i] = int32(random.IntN(pool.Len())), bit(random.Float64() < nullShare)
		}
		slots[slot] = new(column.Vector)
		if slots[slot].Gather(pool, picks); nullShare > 0 {
			slots[slot].Nulls = nulls
		}
	}
	return slots
}

// grammar gives for each symbol its leaves and its other forms, separated by semicolons.
var grammar = map[string][2]string{
	"I": {"i;i;i;j;0::BIGINT;1::BIGINT;3::BIGINT;(-2)::BIGINT;100::BIGINT", `($I + $I);($I - $I);($I * $I);($I // $I);($I % $I);(- $I);abs($I);
		round($I, -1);trunc($I, -1);($I & $I);($I | $I);xor($I, $I);(~ $I);($I << $I);($I >> $I);bit_count($I)::BIGINT;gcd(i, $I);lcm(i, i + 3);unicode($S)::BIGINT;
		date_sub('$U', $T, $T);days_in_month($D);extract(day FROM $T - $T);extract(hour FROM $T - $T);json_array_length(o, '$.a.b')::BIGINT;$M::BIGINT;sign($F)::BIGINT;$F::BIGINT;TRY_CAST($S AS BIGINT);$B::BIGINT;length($S);strpos($S, $S);($D - $D);
		extract($P FROM $T);date_part('$P', $D);date_diff('$U', $T, $T);epoch_ms($T);coalesce($I, $I);nullif($I, $I);least($I, $I);greatest($I, $I, $I);
		CASE WHEN $B THEN $I ELSE $I END;CASE $I WHEN 1 THEN $I WHEN $I THEN $I END;CASE WHEN i $C 3 THEN 7 ELSE i END`},
	"F": {"x;x;x;y;0e0;25e-1;(-1e0);1e2", `($F + $F);($F - $I);($F * $F);($F / $F);($I / $I);($F % $F);($F // $F);(- $F);abs($F);round($F);round($F, 1);round($F, -1);
		(m / $M);(m * $F);$M::DOUBLE;trunc($F, 1);floor($F);ceil($F);trunc($F);sqrt($F);ln($F);log10($F);exp($F);pow($F, 2);pow($F, 3);pow($F, $F);atan($F);$I::DOUBLE;TRY_CAST($S AS DOUBLE);
		$F::DECIMAL(9, 1)::DOUBLE;epoch($T);epoch($T - $T);extract(epoch FROM $T - $D);coalesce($F, $I);nullif($F, $F);least($F, $F);greatest($F, $F);CASE WHEN $B THEN $F WHEN $B THEN $I END;if($B, $F, $F);
		CASE WHEN x $C 25e-1 THEN x END;CASE WHEN y $C 3 THEN 0 ELSE y END`},
	"M": {"m;m;m;n;n;w", `($M + $M);($M - $M);($M * $M);($M * $I);($I - $M);($M % $M);($M * (1 - $M));($M + 0.125);($M * 0.5);($M + i * 0.01);(- $M);abs($M);
		round($M);round($M, 1);round($M, -1);floor($M);ceil($M);trunc($M);trunc($M, 1);$M::DECIMAL(18, 1);TRY_CAST($M AS DECIMAL(4, 2));i::DECIMAL(9, 2);x::DECIMAL(9, 2);
		TRY_CAST($S AS DECIMAL(9, 1));coalesce($M, 0);coalesce($M, $M);nullif($M, 0.05);least($M, 0.0625);greatest($M, $M);CASE WHEN $B THEN $M ELSE 0 END;($M * if($B, 0.1, 0.25))`},
	"B": {"b;b;(m $C 0.05);(w $C '900719925474099.21');(x $C 25e-1);(y $C 3);(i $C 2);(j $C 9007199254740993);(s $C 'abc');(ts $C '2024-01-31');NULL::BOOLEAN", `($I $C $I);($F $C $F);($I $C $F);($S $C $S);($D $C $T);($B $C $B);
		($F $C 1e0);($I $C 25e-1);($D $C '2020-12-31');($T $C DATE '2024-01-31');(year($T) $C 2021);(abs($I) $C 3);($B AND $B);($B OR $B);($B AND $B AND $B);(NOT $B);
		($I IS NULL);($S IS NOT NULL);($B IS TRUE);($B IS NOT FALSE);($F IS DISTINCT FROM $F);($S IS NOT DISTINCT FROM $S);($I BETWEEN $I AND $I);($F NOT BETWEEN 0 AND 100);
		($I IN (1, 3, 25));($I NOT IN (2, NULL));($I IN (0, 9007199254740993, $I));($F IN (25e-1, 0, 'nan'::DOUBLE));($S IN ('a', 'abc', '12'));
		($S LIKE $S);($S ILIKE 'a%');($S LIKE 'a%');($S NOT LIKE '%b_c%');($S LIKE '%!%' ESCAPE '!');contains($S, $S);regexp_matches($S, '^[a-c]+$');$I::BOOLEAN;coalesce($B, $B);isnan($F);
		((i, s) = ($I, $S));((i, b) NOT IN ((1, true), (2, NULL)));json_valid($S);($M $C $M);($M $C $I);($M $C 0.055);($M $C x);($M $C 3e-1);($M BETWEEN 0.06 - 0.01 AND 0.06 + 0.01);($M IN (0.05, 0.3, 1));$M::BOOLEAN;
		($T - $T $C INTERVAL '1 month 2 hours');($S ~ 'a.*');($S NOT SIMILAR TO '.b.');($I NOTNULL)`},
	"S": {"s;s;u;'a';'abc'", `($S || $S);concat($S, $I, $B);concat_ws('-', $S, $S);upper($S);lower($S);trim($S);rtrim($S, 'c ');substring($S, i % 5, i % 4);substring($S FROM 2);
		left($S, i % 4);right($S, i % 4);replace($S, $S, 'xy');split_part($S, $S, i % 3);lpad($S, 5, '*-');reverse($S);translate($S, 'abé', 'éx');hex($S);hex($I);url_encode($S);
		(o -> $J)::VARCHAR;(o ->> $J);(o -> 'a' -> 'b' ->> (i % 3));json_type(o, $J::VARCHAR);$I::VARCHAR;$T::VARCHAR;$D::VARCHAR;
		regexp_replace($S, '([ab])', '<\1>', 'g');regexp_extract($S, '(\w)(\w)', 2);strftime($T, '%Y/%m/%-d %H:%M:%S.%g %a %B %j %U %W %I%p');strftime($T, '%Y-%m %a');coalesce($S, $S);nullif($S, $S);least($S, $S);
		CASE WHEN $B THEN $S ELSE $S END`},
	"D": {"d;d;DATE '2024-01-31'", "$T::DATE;($D + (i % 400)::INTEGER);($D - 31);last_day($T);date($T);time_bucket(INTERVAL 2 WEEK, $D);greatest($D, $D)"},
	"T": {"ts;ts;TIMESTAMP '2024-02-29 06:00:00'", `date_trunc('$U', $T);date_trunc('$U', $D);$D::TIMESTAMP;($T + INTERVAL 1 MONTH);($D - INTERVAL '1 year 2 days');
		($T - INTERVAL (i) HOUR);($T + i * INTERVAL 3 MONTH);($T + INTERVAL '1.5 hours');time_bucket(INTERVAL 25 MINUTE, $T);time_bucket(INTERVAL 5 MONTH, $T);
		try_strptime(strftime($T, '%-d %b %y %I:%M:%S.%f %p'), '%d %b %y %I:%M:%S.%f %p');try_strptime($S, '%d');time_bucket(INTERVAL 7 HOUR, $T, TIMESTAMP '2024-01-02 03:00');time_bucket(INTERVAL 1 DAY, $T, INTERVAL 5 HOUR);
		time_bucket(INTERVAL 2 MONTH, $T, INTERVAL 1 MONTH);($T + INTERVAL (x) DAY);($T + to_seconds(x));($T + x * INTERVAL 1 HOUR);
		($T::TIMESTAMPTZ AT TIME ZONE $Z);($T::TIMESTAMP AT TIME ZONE $Z)::TIMESTAMP;(ts AT TIME ZONE $Z AT TIME ZONE $Z);date_add($T, '2 days'::INTERVAL);coalesce($T, $D)`},
	"Z": {"'UTC';'America/New_York';'asia/kolkata';'Australia/Lord_Howe';if(b, 'Europe/Paris', 'Pacific/Apia')"},
	"J": {`'a';'n';'a.b';'$';'$.a.b[2]';'$.a.b[#-1].c';'$."a.b"';'/a/b/1';'$[1]';1;(-1)`},
	"C": {"=;<>;<;<=;>;>="},
	"U": {"millisecond;second;minute;hour;day;week;month;quarter;year;decade;century"},
	"P": {"year;isoyear;yearweek;quarter;month;week;day;dow;isodow;doy;hour;minute;second;millisecond;microsecond;decade;century"},
}

var grammarSymbol = regexp.MustCompile(`\$[A-Z]`)

func generate(random *rand.Rand, symbol string, depth int) string {
	forms := grammar[symbol][1]
	if depth <= 0 || forms == "" {
		forms = grammar[symbol][0]
	}
	choices := strings.Split(forms, ";")
	return grammarSymbol.ReplaceAllStringFunc(strings.TrimSpace(choices[random.IntN(len(choices))]), func(inner string) string {
		return generate(random, inner[1:], depth-1-random.IntN(2))
	})
}

func randomExpression(random *rand.Rand) string {
	return generate(random, string("IIFFMMBBBSDT"[random.IntN(12)]), 1+random.IntN(3))
}

// evalRow computes one row with an evaluator that has seen no other.
func evalRow(n *Node, slots []*column.Vector, row int) (column.Value, error) {
	v, err := NewEvaluator(n).Eval(slots, Rows(row, row+1))
	if err != nil {
		return column.Value{}, err
	}
	return v.Value(0), nil
}
