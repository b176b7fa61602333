package query_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

// exactGrammar lists each symbol's forms, separated by semicolons. STABLE aggregates
// involve no rounding, and so can be filtered and sorted on.
var exactGrammar = map[string]string{
	"C":   "=;<>;<;<=;>;>=",
	"G":   "'ant';'cat';'eel';'Émeu';'gnu';'none'",
	"ID":  "-1;0;63;64;700;1499;1500;2750;2999;3000",
	"DAY": "'2023-11-14';'2023-12-01';'2024-02-29 12:00:00';'2024-06-01';'2025-01-01'",

	"ONSTRATA": `t.g = $G;t.g = 'gnu';t.g $C $G;t.g IN ($G, $G);t.g NOT IN ($G, NULL);t.g IS NULL;t.g LIKE '%e%';upper(t.g) = 'FOX';t.h $C 2;t.h IS NOT NULL;
		t.g = $G AND t.h $C 1;t.k BETWEEN 3 AND 6;t.k = 39;b;NOT b;b IS NULL;date_trunc('month', ts) $C $DAY;(t.g = $G OR t.h = 500)`,
	"ONROWS": `id $C $ID;id BETWEEN $ID AND $ID;id IN ($ID, $ID);ts $C $DAY;ts::DATE = '2024-01-01';ts >= DATE '2024-03-01' - INTERVAL 1 MONTH;year(ts) $C 2024;
		i $C 100;i % 7 = 0;i > 1490;x $C 250.5;x < i;x IS NULL;y $C 3;y > 1e308;y = 'nan';y NOT BETWEEN -5 AND 5;big $C 9007199254740993;big < 0;w $C 4;w = 2.5;w IS NULL;
		late $C 20;late IS NULL;coalesce(late, 0) = 0;s LIKE '/api/1%';s ILIKE '/api/%7';d $C '2023-11-20';z > 1000990;false`,
	"COND":  "$ONSTRATA;$ONROWS;$ONROWS;($ONROWS OR $ONSTRATA);NOT ($ONROWS);$ONSTRATA AND $ONROWS;$ONROWS AND $ONROWS",
	"WHERE": ";WHERE $ONSTRATA;WHERE $ONSTRATA;WHERE $ONROWS;WHERE $COND;WHERE $COND",

	"STRATUM": "t.g;t.g;t.h;t.k;b;date_trunc('month', ts);length(t.g);t.h > 1",
	"KEY": `$STRATUM;$STRATUM;$STRATUM;y;w;late;big;d;s;i // 300;t.k % 3;left(s, 4);extract(dow FROM d);date_trunc('week', ts);hour(ts);round(x, -2);
		CASE WHEN x > 500 THEN 'high' WHEN x > 0 THEN t.g END;nullif(t.h, 1);x IS NULL`,
	"COLUMN":  "id;i;x;w;late;t.h;t.k",
	"NUMBER":  "$COLUMN;$COLUMN;$COLUMN;i * 2 + t.h;abs(x);CASE WHEN $ONROWS THEN i ELSE 0 END;coalesce(w, late);b::INT",
	"ANY":     "$NUMBER;$COLUMN;big;y;z;t.g;s;d;ts;b",
	"SORTED":  "$COLUMN;big;y;b;d;ts",
	"FILTER":  ";;;;FILTER (WHERE $ONSTRATA);FILTER (WHERE $COND)",
	"EXTREME": "min($COLUMN);max($COLUMN);min(y);max(y);max(big);min(big);max(ts);min(d);max(z)",
	"STABLE":  "count(*) $FILTER;count($ANY) $FILTER;sum($NUMBER) $FILTER;count(DISTINCT $ANY) $FILTER;min($NUMBER) $FILTER;max($COLUMN)",
	"KNOWN":   "count(*);count(*) FILTER (WHERE $ONSTRATA);count($COLUMN);count(s);sum($COLUMN);avg($COLUMN);sum(big);avg(big);sum(y);sum(z);$EXTREME",
	"AGGREGATE": `$STABLE;$STABLE;$KNOWN;avg($NUMBER) $FILTER;sum(big) $FILTER;min($ANY) $FILTER;max($ANY) $FILTER;sum(DISTINCT $NUMBER);avg(DISTINCT $NUMBER);
		median($NUMBER) $FILTER;median(ts);quantile_cont($NUMBER, $P) $FILTER;quantile_cont(z, $P);quantile_disc($NUMBER, $P);quantile_disc(big, $P);quantile_disc(d, $P);quantile_disc(y, $P);variance($NUMBER) $FILTER;stddev(z);var_pop($NUMBER);
		stddev_pop($NUMBER);covar_samp(x, i);corr(x, id);sum(x) / count(*);max(i) - min(i);coalesce(sum(late), -1);bool_and(b);bool_or(x > 890);
		arg_max($ANY, id) $FILTER;min_by(s, id);first($ANY ORDER BY id DESC);last(s ORDER BY x, id);mode() WITHIN GROUP (ORDER BY t.h DESC);
		string_agg(t.g, '' ORDER BY id) $FILTER;string_agg(DISTINCT t.g ORDER BY t.g);bit_xor(i);bit_and(big);product(t.h) FILTER (WHERE id < 30);avg(ts);avg(d);
		regr_slope(x, id);regr_intercept(x, id);regr_r2(x, i);regr_sxy(x, i);regr_count(x, i) $FILTER;regr_avgx(x, i)`,
	"P":         "0;0.07;0.25;0.5;0.9;0.999;1",
	"DIRECTION": ";;ASC;DESC;DESC;NULLS FIRST;DESC NULLS FIRST;DESC NULLS LAST",
	"LIMIT":     ";LIMIT 1;LIMIT 7;LIMIT 5 OFFSET 3;LIMIT 200 OFFSET 70;OFFSET 4;LIMIT 0",
	"J":         "JOIN;LEFT JOIN",
}

// exactJoins pairs FROM clauses with values of the joined tables.
var exactJoins = [][2]string{
	{"t $J a ON t.k = a.k", "a.k;region;v"},
	{"t $J a USING (k)", "k;a.k;region;v"},
	{"a $J t USING (k)", "k;region;v"},
	{"t $J a ON a.k = t.k AND v > 4", "region;v"},
	{"t $J a ON t.k + 1 = a.k AND $ONROWS", "region;v"},
	{"t $J a ON t.w = a.k", "region;a.k"},
	{"t $J a ON t.k = a.k AND x > v * 50", "region;v"},
	{"t $J a USING (k) $J r USING (region)", "region;n;v;r.region"},
	{"r $J a ON r.region = a.region $J t ON t.k = a.k", "r.region;n;v"},
	{"t $J m ON t.k = m.k", "q;m.g;m.h"},
	{"t $J m USING (g, h)", "q;g;h;m.k"},
	{"m $J t ON t.g = m.g AND m.k = t.k", "q;m.g"},
	{"t $J m ON t.g IS NOT DISTINCT FROM m.g AND t.k = m.k", "q;m.g"},
	{"t $J m AS one USING (k) $J m two ON one.q = two.q AND one.h = two.h", "one.q;two.g;two.k"},
	{"t $J a ON t.k = a.k $J m ON m.k = a.k AND m.q > t.h", "region;q"},
	{"t $J a ON t.k = a.k $J r ON n = t.h", "a.region;r.region"},
	{"t $J e ON t.k = e.k", "u;e.k"},
	{"e $J t USING (k)", "u;k"},
	{"t $J r ON t.h < n", "n;region"},
	{"t, a, r WHERE t.k = a.k AND a.region = r.region", "n;v"},
}

// exactStatement is SQL whose answer has one order of rows, or none.
type exactStatement struct {
	sql     string
	ordered bool
}

type exactGenerator struct{ *rand.Rand }

var exactSymbol = regexp.MustCompile(`\$[A-Z]+`)

func (g exactGenerator) expand(forms string) string {
	choices := strings.Split(forms, ";")
	return exactSymbol.ReplaceAllStringFunc(strings.TrimSpace(choices[g.IntN(len(choices))]), func(symbol string) string {
		return g.expand(exactGrammar[symbol[1:]])
	})
}

func (g exactGenerator) list(forms string, least, most int) (items []string) {
	for range least + g.IntN(most-least+1) {
		items = append(items, g.expand(forms))
	}
	return items
}

// grouped selects keys and aggregates. It names the keys by expression, alias or ordinal.
func (g exactGenerator) grouped(from string, keys, aggregates []string) exactStatement {
	var items, groupBy, orderBy []string
	for i, key := range keys {
		names := fmt.Sprintf("%s;key%d;%d", key, i, i+1)
		items = append(items, fmt.Sprintf("%s AS key%d", key, i))
		groupBy, orderBy = append(groupBy, g.expand(names)), append(orderBy, g.expand(names)+" "+g.expand("$DIRECTION"))
	}
	text := "SELECT " + strings.Join(append(items, aggregates...), ", ") + " FROM " + from
	if len(keys) == 0 {
		return exactStatement{sql: text + " " + g.expand(";;;;;HAVING $STABLE > 3")}
	}
	text += " GROUP BY " + strings.Join(groupBy, ", ") + " " + g.expand(";;;HAVING count(*) $C 4;HAVING $STABLE > 3;HAVING key0 IS NOT NULL")
	if g.IntN(2) == 0 {
		return exactStatement{sql: text}
	}
	return exactStatement{text + " ORDER BY " + g.expand(";$STABLE $DIRECTION, ") + strings.Join(orderBy, ", ") + " " + g.expand("$LIMIT"), true}
}

// listed selects plain values, and perhaps sorts by all of them.
func (g exactGenerator) listed(from string, values []string) exactStatement {
	text := "SELECT " + g.expand(";DISTINCT") + " " + strings.Join(values, ", ") + " FROM " + from
	if g.IntN(3) == 0 {
		return exactStatement{sql: text}
	}
	var orderBy []string
	for _, i := range g.Perm(len(values)) {
		orderBy = append(orderBy, fmt.Sprint(i+1, " ", g.expand("$DIRECTION")))
	}
	return exactStatement{text + " ORDER BY " + strings.Join(orderBy, ", ") + " " + g.expand("$LIMIT"), true}
}

func (g exactGenerator) single() exactStatement {
	from := g.expand("t $WHERE")
	switch g.IntN(10) {
	case 0, 1:
		return g.grouped(g.expand("t;t WHERE $ONSTRATA"), g.list("$STRATUM", 0, 2), g.list("$KNOWN", 1, 3))
	case 2:
		return g.grouped(from, nil, g.list("$EXTREME", 1, 3))
	case 3:
		return g.listed(from, g.list("$KEY;$ANY", 1, 3))
	case 4:
		return exactStatement{g.expand("SELECT *;SELECT id, $KEY") + " FROM " + from + " " + g.expand("ORDER BY $ANY $DIRECTION, id $LIMIT;ORDER BY $SORTED $DIRECTION, id LIMIT 3"), true}
	}
	return g.grouped(from, g.list("$KEY", 0, 3), g.list("$AGGREGATE", 1, 4))
}

func (g exactGenerator) joined() exactStatement {
	join := exactJoins[g.IntN(len(exactJoins))]
	from, value := g.expand(join[0]), func() string { return g.expand(join[1]) }
	if !strings.Contains(from, "WHERE") {
		from += " " + g.expand(fmt.Sprintf("$WHERE;$WHERE;WHERE %s IS NULL;WHERE %s IS NOT NULL;WHERE $ONROWS OR %s IS NULL", value(), value(), value()))
	}
	switch g.IntN(6) {
	case 0:
		return g.listed(from, []string{value(), g.expand("$ANY")})
	case 1:
		return g.grouped(from, g.list(join[1], 0, 1), g.list("$KNOWN", 1, 2))
	}
	own := fmt.Sprintf("$AGGREGATE;$KNOWN;count(%s);max(%s);count(DISTINCT %s)", value(), value(), value())
	return g.grouped(from, g.list("$KEY;"+join[1], 0, 2), g.list(own, 1, 3))
}

// exactStatements draws statements over exactTables, a third of them joins.
func exactStatements(seed uint64, count int) (statements []exactStatement) {
	g := exactGenerator{rand.New(rand.NewPCG(seed, 0))}
	for range count / 3 {
		statements = append(statements, g.single(), g.single(), g.joined())
	}
	return statements
}
