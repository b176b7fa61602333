package pgcatalog

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/query"
)

var afterFrom = []string{"where", "group", "having", "window", "order", "limit", "offset", "fetch", "with", "union", "intersect", "except"}

var joinWords = []string{",", "join", "left", "right", "full", "inner", "cross", "natural"}

// selection translates one SELECT, without any that UNION joins to it.
func (t *translator) selection(ns nodes) nodes {
	items := selectList(ns)
	spelled := make([]string, len(items))
	// Whatever functions such a SELECT calls, it has no rows. Most queries about indexes, keys and triggers end here.
	if t.readsEmptyTable(ns) && !slices.ContainsFunc(items, isTotal) {
		for i, item := range items {
			name, _ := nameItem(item)
			if spelled[i] = "NULL AS " + quoteName(name); item.at(-1).is("*") {
				spelled[i] = "NULL AS oid"
			}
		}
		return fragment("SELECT %s WHERE false", strings.Join(spelled, ", "))
	}
	for i, item := range items {
		name, value := nameItem(item)
		translated := t.expression(value).String()
		if spelled[i] = translated; len(value) < len(item) || translated != value.String() {
			spelled[i] += " AS " + quoteName(name)
		}
	}
	start, from := listStart(ns), listEnd(ns)
	rest := ns.find(from, afterFrom...)
	return fragment("%s %s %s %s", ns[:start], strings.Join(spelled, ", "), t.from(ns[from:rest]), t.expression(ns[rest:]))
}

func listStart(selection nodes) int {
	switch {
	case selection.at(1).is("distinct") && selection.at(2).is("on"):
		return min(4, len(selection))
	case selection.at(1).is("distinct", "all"):
		return 2
	}
	return 1
}

func listEnd(selection nodes) int {
	return min(selection.find(listStart(selection), "from"), selection.find(listStart(selection), afterFrom...))
}

func selectList(selection nodes) []nodes {
	return selection[listStart(selection):listEnd(selection)].split()
}

// isTotal reports whether a select list's item gives a row even where there is none to read.
func isTotal(item nodes) bool { return item.at(0).is("count") || item.at(2).is("count") }

// nameItem parts a select list's item into the name that PostgreSQL gives it, and its value.
func nameItem(item nodes) (name string, value nodes) {
	last, before := item.at(-1), item.at(-2)
	endsOperand := before.isName() && !before.is("and", "or", "not", "is", "like", "ilike", "from", "collate", "zone", "double", "character", "time", "over") ||
		before.is("(", "[") || before.kind == query.StringToken || before.kind == query.NumberToken
	switch {
	case before.is("as"):
		return last.text, item[:len(item)-2]
	case last.isName() && endsOperand && !last.is("end", "null", "true", "false", "isnull", "notnull") && !item.at(-3).is("interval"):
		return last.text, item[:len(item)-1]
	}
	operand := item[:item.find(0, "::")]
	if operand.at(-1).is("(") {
		operand = operand[:len(operand)-1]
	}
	if operand.at(-1).isName() && nameLength(operand) == len(operand) && !operand.at(-1).is("null", "true", "false") {
		return operand.at(-1).text, item
	}
	return "?column?", item
}

// from translates a FROM clause. A LEFT JOIN to an empty table loses its condition, which cannot matter.
func (t *translator) from(ns nodes) (out nodes) {
	for len(ns) > 0 {
		on := ns.find(0, "on")
		end := ns.find(on, joinWords...)
		joined := ns[:on]
		for at := joined.find(0, "join"); at < len(joined); at = joined.find(0, "join") {
			joined = joined[at+1:]
		}
		if on < end && t.isEmptyTable(joined) {
			out = slices.Concat(out, t.tables(ns[:on]), fragment("ON false"))
		} else {
			out = slices.Concat(out, t.tables(ns[:on]), t.expression(ns[on:end]))
		}
		ns = ns[end:]
	}
	return out
}

// tables keeps a subquery in a list of tables from being read as a value.
func (t *translator) tables(ns nodes) (out nodes) {
	for len(ns) > 0 {
		at := slices.IndexFunc(ns, node.isSubquery)
		if at < 0 {
			return append(out, t.expression(ns)...)
		}
		subquery := ns[at]
		subquery.inner = t.statement(subquery.inner)
		out, ns = append(append(out, t.expression(ns[:at])...), subquery), ns[at+1:]
	}
	return out
}

// hasNoRows reports whether a subquery is known to be empty. As a value it is then NULL, even where it aggregates.
func (t *translator) hasNoRows(ns nodes) bool {
	return ns.find(0, "union") == len(ns) && t.readsEmptyTable(ns) && !slices.ContainsFunc(selectList(ns), isTotal)
}

// readsEmptyTable reports whether a SELECT needs a row of a table that never has one.
func (t *translator) readsEmptyTable(selection nodes) bool {
	start := listEnd(selection)
	from := selection[start:selection.find(start, afterFrom...)]
	if from.find(0, "right", "full") < len(from) {
		return false
	}
	for i, n := range from {
		optional := from[:i].at(-1).is("left", "outer")
		if n.is("from", ",", "join") && !optional && t.isEmptyTable(from[i+1:]) {
			return true
		}
	}
	return false
}

// isEmptyTable looks at the table or subquery with which the nodes start.
func (t *translator) isEmptyTable(ns nodes) bool {
	if ns.at(0).isSubquery() {
		return t.hasNoRows(ns[0].inner)
	}
	schema, name := "", ns.at(0).text
	if ns.at(1).is(".") {
		schema, name = name, ns.at(2).text
	}
	d, found := findDefinition(schema, name)
	return found && d.rows == nil && (schema != "" || !t.inStore(name))
}
