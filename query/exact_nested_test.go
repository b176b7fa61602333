package query_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// nestedKind is the type of a generated value. Floats are multiples of a quarter, so that no sum of them rounds.
type nestedKind int

const (
	nestedInt nestedKind = iota
	nestedText
	nestedFloat
)

type nestedValue struct {
	sql  string
	kind nestedKind
}

// nestedRows is a query or a part of FROM, with its columns and about the most rows that it can have.
type nestedRows struct {
	sql     string
	columns []nestedValue
	rows    int
}

// nestedScope is what an expression can see, and how many levels of subqueries it may still have.
type nestedScope struct {
	own, outer []nestedValue
	depth      int
}

type nestedGenerator struct {
	exactGenerator
	names  int
	common []nestedRows // the queries of WITH
}

func (g *nestedGenerator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *nestedGenerator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *nestedGenerator) kinds(least, most int) (kinds []nestedKind) {
	for range least + g.IntN(most-least+1) {
		kinds = append(kinds, g.kind())
	}
	return kinds
}

func (g *nestedGenerator) kind() nestedKind {
	return []nestedKind{nestedInt, nestedInt, nestedInt, nestedText, nestedText, nestedFloat}[g.IntN(6)]
}

func (g *nestedGenerator) constant(kind nestedKind) string {
	return g.expand([]string{"0;1;2;3;7;20;NULL::BIGINT", "'ant';'bee';'north';'z';NULL::VARCHAR", "0.5::DOUBLE;4::DOUBLE;NULL::DOUBLE"}[kind])
}

// column returns one of some columns, or a constant if none has the kind.
func (g *nestedGenerator) column(columns []nestedValue, kind nestedKind) string {
	for _, i := range g.Perm(len(columns)) {
		if columns[i].kind == kind {
			return columns[i].sql
		}
	}
	return "coalesce(" + g.constant(kind) + ", " + g.constant(kind) + ")" // a bare number could be taken for a column's place
}

func (g *nestedGenerator) value(s nestedScope, kind nestedKind) string {
	column := func() string { return g.column(s.own, kind) }
	switch n := g.IntN(20); {
	case n < 2 && s.depth > 0:
		return g.scalar(s, kind)
	case n == 2 && len(s.outer) > 0:
		return g.column(s.outer, kind)
	case n == 3:
		return fmt.Sprintf("coalesce(%s, %s)", column(), g.constant(kind))
	case n == 4:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", g.condition(s), column(), g.constant(kind))
	case n == 5:
		return fmt.Sprintf(g.expand([]string{"(%s %% 3);(%s + 1);(-%s);nullif(%s, 1)", "left(%s, 1);(%s || 'x')", "(%s * 2)"}[kind]), column())
	}
	return column()
}

func (g *nestedGenerator) condition(s nestedScope) string {
	kind := g.kind()
	column := func() string { return g.column(s.own, kind) }
	switch n := g.IntN(16); {
	case n < 6 && s.depth > 0:
		return g.test(s, kind)
	case n < 8 && len(s.outer) > 0:
		return g.link(s.own, s.outer)
	case n == 8:
		return fmt.Sprintf("(%s %s %s)", g.condition(s), g.expand("AND;OR;OR"), g.condition(s))
	case n == 9:
		return "NOT (" + g.condition(s) + ")"
	case n == 10:
		return column() + " " + g.expand("IS NULL;IS NOT NULL")
	case n == 11:
		return fmt.Sprintf("%s %s (%s, %s)", column(), g.expand("IN;NOT IN"), g.constant(kind), g.constant(kind))
	case n == 12:
		return fmt.Sprintf("%s %s %s", column(), g.expand("$C;IS DISTINCT FROM"), column())
	}
	return fmt.Sprintf("%s %s %s", column(), g.expand("$C;<>;>="), g.constant(kind))
}

// link compares columns of two inputs, mostly for equality.
func (g *nestedGenerator) link(left, right []nestedValue) string {
	kind := left[g.IntN(len(left))].kind
	return fmt.Sprintf("(%s %s %s)", g.column(left, kind), g.expand("=;=;=;=;=;$C;IS NOT DISTINCT FROM"), g.column(right, kind))
}

// inside returns what a subquery of an expression sees of the queries around it.
func (g *nestedGenerator) inside(s nestedScope) []nestedValue {
	switch n := g.IntN(6); {
	case n < 2:
		return nil
	case n == 2:
		return slices.Concat(s.own, s.outer)
	}
	return s.own
}

func (g *nestedGenerator) test(s nestedScope, kind nestedKind) string {
	rows := g.query([]nestedKind{kind}, g.inside(s), s.depth-1).sql
	if g.oneIn(3) {
		return fmt.Sprintf("%s (%s)", g.expand("EXISTS;NOT EXISTS"), rows)
	}
	return fmt.Sprintf("(%s %s (%s))", g.column(s.own, kind), g.expand("IN;IN;NOT IN;NOT IN;$C ANY;$C ALL"), rows)
}

func (g *nestedGenerator) scalar(s nestedScope, kind nestedKind) string {
	from, inner := g.fromWhere(g.inside(s), s.depth-1)
	if g.oneIn(5) {
		return fmt.Sprintf("(SELECT %s %s ORDER BY 1 %s LIMIT 1)", g.column(inner.own, kind), from.sql, g.expand("$DIRECTION"))
	}
	return fmt.Sprintf("(SELECT %s %s %s)", g.aggregate(inner, kind, "%s"), from.sql, g.expand(";;;;HAVING count(*) > 1;HAVING count(*) = 0"))
}

// aggregate puts a call into a form, such as one with OVER.
func (g *nestedGenerator) aggregate(s nestedScope, kind nestedKind, form string) string {
	s = nestedScope{own: s.own}
	call := g.expand([]string{
		"count(*);count(*);count(@);count(DISTINCT @);sum(#);sum(#);sum(DISTINCT #);min(#);max(#);bit_or(#);quantile_disc(#, 0.5)",
		"min(#);max(#)", "sum(#);min(#);max(#)",
	}[kind])
	// Each argument has a column of the query's own, or the call would belong to a query around it.
	own := s.own[g.IntN(len(s.own))].sql
	argument := g.value(s, kind)
	if !slices.ContainsFunc(s.own, func(v nestedValue) bool { return strings.Contains(argument, v.sql) }) {
		argument = fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END", own, argument)
	}
	if call = strings.NewReplacer("@", own, "#", argument).Replace(call); g.oneIn(6) {
		call += " FILTER (WHERE " + g.condition(s) + ")"
	}
	if call = fmt.Sprintf(form, call); kind == nestedInt {
		call += "::BIGINT"
	}
	return call
}

// window returns a window call. Only with byRows may it depend on the order of rows that tie, and then all columns break the ties.
func (g *nestedGenerator) window(s nestedScope, kind nestedKind, byRows bool) string {
	s = nestedScope{own: s.own}
	over, key := "", g.column(s.own, nestedInt)
	if g.oneIn(2) {
		over = "PARTITION BY " + g.value(s, g.kind()) + " "
	}
	exclude := g.expand(";;;;EXCLUDE CURRENT ROW;EXCLUDE GROUP;EXCLUDE TIES")
	edges := g.expand(`UNBOUNDED PRECEDING AND CURRENT ROW;2 PRECEDING AND CURRENT ROW;1 PRECEDING AND 3 FOLLOWING;CURRENT ROW AND UNBOUNDED FOLLOWING;
		3 PRECEDING AND 1 PRECEDING;1 FOLLOWING AND 2 FOLLOWING;UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING`)
	order := "ORDER BY " + key + " " + g.expand("$DIRECTION")
	switch {
	case !byRows && kind == nestedInt && g.oneIn(2):
		return fmt.Sprintf("%s OVER (%s%s)", g.expand("rank();dense_rank()"), over, order)
	case !byRows && g.oneIn(2):
		return g.aggregate(s, kind, "%s OVER ("+strings.ReplaceAll(over, "%", "%%")+[]string{"", order}[g.IntN(2)]+")")
	case !byRows:
		return g.aggregate(s, kind, "%s OVER ("+strings.ReplaceAll(over, "%", "%%")+order+" "+g.expand("RANGE;GROUPS")+" BETWEEN "+edges+" "+exclude+")")
	}
	for _, c := range s.own {
		order += ", " + c.sql
	}
	frame := fmt.Sprintf("%s%s ROWS BETWEEN %s %s", over, order, edges, exclude)
	value := strings.NewReplacer("#", g.column(s.own, kind), "@", g.constant(kind))
	switch n := g.IntN(4); {
	case n == 0 && kind == nestedInt:
		return fmt.Sprintf("%s OVER (%s%s)", g.expand("row_number();row_number();ntile(3)"), over, order)
	case n <= 1:
		return fmt.Sprintf("%s OVER (%s%s)", value.Replace(g.expand("lag(#);lead(#);lag(#, 2, @);lead(#, 1 IGNORE NULLS)")), over, order)
	case n == 2:
		return fmt.Sprintf("%s OVER (%s)", value.Replace(g.expand("first_value(#);last_value(#);nth_value(#, 2);last_value(# IGNORE NULLS)")), frame)
	}
	return g.aggregate(s, kind, "%s OVER ("+strings.ReplaceAll(frame, "%", "%%")+")")
}

// nestedTables are those of exactTables, with a part of the largest and some that are written out.
var nestedTables = []nestedRows{
	{"a", []nestedValue{{"k", nestedInt}, {"region", nestedText}, {"v", nestedFloat}}, 40},
	{"r", []nestedValue{{"n", nestedInt}, {"region", nestedText}}, 4},
	{"r", []nestedValue{{"n", nestedInt}, {"region", nestedText}}, 4},
	{"m", []nestedValue{{"k", nestedInt}, {"g", nestedText}, {"h", nestedInt}, {"q", nestedInt}}, 60},
	{"m", []nestedValue{{"k", nestedInt}, {"g", nestedText}, {"h", nestedInt}, {"q", nestedInt}}, 60},
	{"e", []nestedValue{{"k", nestedInt}, {"u", nestedText}}, 1},
	{"(SELECT * FROM t WHERE id % 41 = 0)", []nestedValue{{"k", nestedInt}, {"g", nestedText}, {"h", nestedInt}, {"x", nestedFloat}}, 75},
	{"(SELECT * FROM (VALUES (1, 'ant'), (NULL, 'north'), (1, NULL), (7, 'ant')) AS v(n, s))", []nestedValue{{"n", nestedInt}, {"s", nestedText}}, 4},
	{"(SELECT n FROM generate_series(0, 6, 2) AS s(n))", []nestedValue{{"n", nestedInt}}, 4},
}

func (g *nestedGenerator) table(outer []nestedValue, depth int) nestedRows {
	table := nestedTables[g.IntN(len(nestedTables))]
	switch {
	case depth > 0 && g.oneIn(3):
		table = g.query(g.kinds(1, 3), outer, depth-1)
		table.sql = "(" + table.sql + ")"
	case len(g.common) > 0 && g.oneIn(2):
		table = g.common[g.IntN(len(g.common))]
	}
	alias := g.name("t")
	table.sql, table.columns = table.sql+" AS "+alias, slices.Clone(table.columns)
	for i, c := range table.columns {
		table.columns[i].sql = alias + "." + c.sql
	}
	return table
}

func (g *nestedGenerator) from(outer []nestedValue, depth int) nestedRows {
	if g.oneIn(2) {
		outer = nil
	}
	left := g.table(outer, depth)
	for left.rows < 100 && g.oneIn(3) {
		right := g.table(nil, depth)
		if g.oneIn(6) {
			right = g.join(right, g.table(nil, 0), 0)
			right.sql = "(" + right.sql + ")"
		}
		if left.rows*right.rows <= 6000 {
			left = g.join(left, right, depth)
		}
	}
	return left
}

func (g *nestedGenerator) join(left, right nestedRows, depth int) nestedRows {
	both := nestedScope{own: slices.Concat(left.columns, right.columns)}
	kind, on := g.expand("JOIN;JOIN;LEFT JOIN;LEFT JOIN;RIGHT JOIN;FULL JOIN;SEMI JOIN;ANTI JOIN;CROSS JOIN"), " ON "+g.link(left.columns, right.columns)
	if kind == "JOIN" {
		both.depth = min(depth, 1)
	}
	switch n := g.IntN(8); {
	case kind == "CROSS JOIN":
		on = ""
	case n == 0:
		on += " " + g.expand("AND;OR") + " " + g.link(left.columns, right.columns)
	case n < 3:
		on += " AND " + g.condition(both)
	}
	joined := nestedRows{left.sql + " " + kind + " " + right.sql + on, both.own, left.rows * right.rows}
	if kind == "SEMI JOIN" || kind == "ANTI JOIN" {
		joined.columns, joined.rows = left.columns, left.rows
	}
	return joined
}

func (g *nestedGenerator) fromWhere(outer []nestedValue, depth int) (nestedRows, nestedScope) {
	from := g.from(outer, depth)
	s := nestedScope{from.columns, outer, depth}
	if from.rows > 300 {
		s.depth = 0
	}
	var conditions []string
	if len(outer) > 0 && !g.oneIn(6) {
		conditions = append(conditions, g.link(from.columns, outer))
	}
	for g.oneIn(2 + len(conditions)) {
		conditions = append(conditions, g.condition(s))
	}
	if from.sql = "FROM " + from.sql; len(conditions) > 0 {
		from.sql += " WHERE " + strings.Join(conditions, " AND ")
	}
	return from, s
}

// groupBy returns a GROUP BY with any HAVING, and the keys.
func (g *nestedGenerator) groupBy(s nestedScope) (clause string, keys []nestedValue) {
	for _, i := range g.Perm(len(s.own))[:min(g.IntN(4), len(s.own))] {
		keys = append(keys, s.own[i])
	}
	if len(keys) > 0 {
		form := g.expand("@;@;@;@;ROLLUP (@);CUBE (@);GROUPING SETS ((@), (#), ());GROUPING SETS ((#), (@));#, ROLLUP (@)")
		if len(s.outer) > 0 {
			form = "@" // a correlated subquery cannot have grouping sets
		}
		clause = " GROUP BY " + strings.NewReplacer("@", nestedList(keys), "#", keys[0].sql).Replace(form)
	}
	if g.oneIn(4) {
		having := nestedScope{own: append([]nestedValue{{g.aggregate(s, nestedInt, "%s"), nestedInt}}, keys...)}
		clause += " HAVING " + g.condition(having) + " " + g.expand("AND;OR") + " count(*) > " + g.expand("0;1")
	}
	return clause, keys
}

func nestedList(values []nestedValue) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.sql
	}
	return strings.Join(texts, ", ")
}

func (g *nestedGenerator) selection(kinds []nestedKind, outer []nestedValue, depth int) nestedRows {
	from, s := g.fromWhere(outer, depth)
	item := func(kind nestedKind) string { return g.value(s, kind) }
	var rest string
	windowed := s
	if g.oneIn(3) {
		var keys []nestedValue
		rest, keys = g.groupBy(s)
		windowed = nestedScope{own: append([]nestedValue{{"count(*)", nestedInt}}, keys...)}
		first := true
		item = func(kind nestedKind) string {
			aggregated := first && rest == "" || g.oneIn(2)
			switch first = false; {
			case aggregated:
				return g.aggregate(s, kind, "%s")
			case kind == nestedInt && len(keys) > 0 && g.oneIn(5):
				return "grouping(" + nestedList(keys) + ")"
			}
			return g.value(nestedScope{keys, outer, min(s.depth, len(keys))}.orConstant(), kind)
		}
		if len(keys) == 0 || strings.ContainsAny(strings.SplitN(rest, "HAVING", 2)[0], "(") {
			windowed.own = nil // rows could tie on every key, and differ in an aggregate
		}
	}
	var items []string
	byRows := g.oneIn(2)
	for i, kind := range kinds {
		text := item(kind)
		if len(windowed.own) > 0 && g.oneIn(6) {
			text, byRows = g.window(windowed, kind, byRows), false
		}
		items = append(items, fmt.Sprintf("%s AS c%d", text, i))
	}
	if len(windowed.own) > 0 && g.oneIn(12) {
		rest += " QUALIFY " + g.window(windowed, nestedInt, byRows) + " " + g.expand("<= 2;= 1;> 1")
	}
	return nestedRows{sql: "SELECT " + g.expand(";;;;DISTINCT") + " " + strings.Join(items, ", ") + " " + from.sql + rest, rows: from.rows + 2}
}

// orConstant gives a scope without columns something to compare.
func (s nestedScope) orConstant() nestedScope {
	if len(s.own) == 0 {
		s.own = []nestedValue{{"abs(1)", nestedInt}}
	}
	return s
}

func (g *nestedGenerator) orderByAll(columns int) string {
	var keys []string
	for _, i := range g.Perm(columns) {
		keys = append(keys, fmt.Sprint(i+1, " ", g.expand("$DIRECTION")))
	}
	return " ORDER BY " + strings.Join(keys, ", ")
}

// query returns rows whose columns c0, c1 and so on have some kinds. It may read the columns of queries around it.
func (g *nestedGenerator) query(kinds []nestedKind, outer []nestedValue, depth int) nestedRows {
	q := g.selection(kinds, outer, depth)
	for depth > 0 && g.oneIn(7) {
		other := g.query(kinds, outer, depth-1)
		q.sql = fmt.Sprintf("%s %s %s (%s)", q.sql, g.expand("UNION;UNION;INTERSECT;EXCEPT"), g.expand(";ALL"), other.sql)
		q.rows += other.rows
	}
	if g.oneIn(7) {
		q.sql += g.orderByAll(len(kinds)) + " " + g.expand("LIMIT 1;LIMIT 3;LIMIT 4 OFFSET 2;OFFSET 1;LIMIT 0")
	}
	for i, kind := range kinds {
		q.columns = append(q.columns, nestedValue{fmt.Sprint("c", i), kind})
	}
	return q
}

// nestedStatements draws statements over exactTables, each with one right set of rows.
func nestedStatements(seed uint64, count int) (statements []exactStatement) {
	random := exactGenerator{rand.New(rand.NewPCG(seed, 1))}
	for range count {
		g := &nestedGenerator{exactGenerator: random}
		var with []string
		for g.oneIn(5) {
			common, name := g.query(g.kinds(1, 3), nil, 1), g.name("w")
			with, common.sql = append(with, name+" AS ("+common.sql+")"), name
			g.common = append(g.common, common)
		}
		kinds := g.kinds(1, 4)
		s := exactStatement{sql: g.query(kinds, nil, 1+g.IntN(2)).sql}
		switch g.IntN(12) {
		case 0, 1:
			s = exactStatement{"SELECT * FROM (" + s.sql + ")" + g.orderByAll(len(kinds)), true}
		case 2:
			s.sql = "SELECT DISTINCT ON (c0) * FROM (" + s.sql + ")" + g.orderByAll(len(kinds))
		}
		if len(with) > 0 {
			s.sql = "WITH " + strings.Join(with, ", ") + " " + s.sql
		}
		statements = append(statements, s)
	}
	return statements
}
