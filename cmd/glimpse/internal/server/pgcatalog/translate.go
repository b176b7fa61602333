package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

// longest bounds the work of a translation, which cannot be cancelled.
const longest = 128 << 10

// Session is what a statement may ask of its connection.
type Session interface {
	Show(name string) (string, error)
	Set(name, value string, local bool) error
	ProcessID() uint32
	// Signal cancels another connection's statement, or ends the connection.
	Signal(processID uint32, terminate bool) bool
}

// NeedsTranslation reports whether the tokens may name the catalog or a function of it.
func NeedsTranslation(tokens []query.Token) bool {
	hasFrom := slices.ContainsFunc(tokens, func(t query.Token) bool { return t.Kind == query.WordToken && strings.EqualFold(t.Text, "from") })
	for i, token := range tokens {
		if token.Kind != query.WordToken && token.Kind != query.QuotedToken {
			continue
		}
		word := strings.ToLower(token.Text)
		called := i+1 < len(tokens) && tokens[i+1].Text == "("
		if namesCatalog(word) || keywordValues[word] != "" || word == "user" && !hasFrom || slices.Contains(objectTypes, word) || called && isFunction(word) {
			return true
		}
	}
	return false
}

func namesCatalog(word string) bool {
	_, system := systemTables()[word]
	return system || word == "pg_catalog" || word == "information_schema"
}

type translator struct {
	relations []relation
	session   Session
	// running is false while a statement is only described, when its functions must have no effect.
	running bool
	// readsCatalog is set if a table of the catalog is read. PostgreSQL's meaning of ~ then applies.
	readsCatalog bool
	// userIsKeyword is set where no table of the store is in sight, whose column the word user could be.
	userIsKeyword bool
	err           error
}

// Translate rewrites a statement into SQL that the engine runs. Functions of the
// session become their values, so the result is good for one run.
func (c *Catalog) Translate(sql string, manifest *catalog.Manifest, session Session, running bool) (string, error) {
	if len(sql) > longest {
		return "", service.Faultf(service.PastLimit, "a statement that uses the catalog or its functions may have at most %d bytes", longest)
	}
	tree := parseTree(sql)
	if tree == nil {
		return sql, nil
	}
	if tree.at(-1).is(";") {
		tree = tree[:len(tree)-1]
	}
	if tree.at(0).is("with") && tree.at(2).is("typeinfo_tree") {
		tree = parseTree(asyncpgTypes)
	}
	t := &translator{relations: c.relations(manifest), session: session, running: running}
	t.readsCatalog = tree.contains(func(n node) bool {
		_, system := systemTables()[n.text]
		return n.isName() && (system && !t.inStore(n.text) || n.text == "information_schema")
	})
	t.userIsKeyword = !tree.contains(func(n node) bool { return n.isName() && t.inStore(n.text) || n.is("from") && !t.readsCatalog })
	return t.statement(tree).String(), t.err
}

func (t *translator) inStore(name string) bool {
	return slices.ContainsFunc(t.relations, func(r relation) bool { return strings.EqualFold(r.name, name) })
}

// asyncpgTypes stands in for the recursive query by which asyncpg learns the elements of an array type.
const asyncpgTypes = `SELECT a.oid, 'pg_catalog' AS ns, a.typname AS name, a.typtype AS kind, NULL AS basetype, a.typelem AS elemtype,
	a.typdelim AS elemdelim, NULL AS range_subtype, NULL AS attrtypoids, NULL AS attrnames, e.typname AS elemtype_name
	FROM pg_catalog.pg_type a JOIN pg_catalog.pg_type e ON e.oid = a.typelem`

// statement translates a list of nodes that may hold SELECTs.
func (t *translator) statement(ns nodes) (out nodes) {
	for len(ns) > 0 {
		start := ns.find(0, "select")
		end := ns.find(start, "union", "intersect", "except")
		out = append(out, t.expression(ns[:start])...)
		if start < end {
			out = append(out, t.selection(ns[start:end])...)
		}
		ns = ns[end:]
	}
	return out
}

// expression translates nodes from left to right, so that a cast or subscript finds its operand done.
func (t *translator) expression(ns nodes) (out nodes) {
	for len(ns) > 0 {
		n, used := ns[0], 1
		var made nodes
		switch next := ns.at(1); {
		case n.is("pg_catalog") && next.is(".") && isNoTable(ns[2:]):
			used = 2
		case n.is("collate"):
			used += nameLength(ns[1:])
		case n.is("operator") && next.is("("):
			made, used = parseTree(strings.TrimPrefix(next.inner.String(), "pg_catalog.")), 2
		case n.is("::"):
			typeName, length := readType(ns[1:])
			out, used = t.cast(out, typeName), 1+length
		case n.is("cast") && next.is("("):
			made, used = t.castCall(next.inner), 2
		case n.is("exists") && next.isSubquery() && t.hasNoRows(next.inner):
			made, used = fragment("false"), 2
		case n.is("array") && next.isSubquery() && t.hasNoRows(next.inner):
			made, used = nodes{arrayNode()}, 2
		case n.kind == query.WordToken && next.is("(") && isFunction(n.text):
			made, used = t.call(n.text, next.inner.split()), 2
		case n.kind == query.WordToken && keywordValues[n.text] != "" && !out.at(-1).is(".", "as"):
			made = t.call(keywordValues[n.text], nil)
		case n.is("user") && t.userIsKeyword && !out.at(-1).is(".", "as") && !next.is("."):
			made = t.call("current_user", nil)
		case n.is("[") && isConstantArray(out.at(-1)):
			array, _ := out[len(out)-1:].literal()
			out, made = out[:len(out)-1], subscript(array.elements, t.expression(n.inner))
		case n.kind == query.StringToken && t.readsCatalog && endsWithMatch(out):
			made = nodes{stringNode("(?s).*(?:" + n.text + ").*")}
		case n.isSubquery() && standsForValue(out.at(-1), next) && t.hasNoRows(n.inner):
			made = fragment("NULL")
		case n.isSubquery() && listsSearchPath(n.inner):
			made = fragment("('public')")
		default:
			n.inner = t.statement(n.inner)
			out, ns = append(out, n), ns[1:]
			continue
		}
		if len(made) > 0 {
			made[0].spaced = true
		}
		out, ns = append(out, made...), ns[used:]
		if len(ns) > 0 && ns[0].kind != query.SymbolToken {
			ns[0].spaced = true
		}
	}
	return out
}

// standsForValue tells by its neighbours a subquery that gives one value from one that gives rows.
func standsForValue(before, after node) bool {
	return !before.is("in", "any", "some", "all", "as", "materialized", "union", "intersect", "except") && !after.is("union", "intersect", "except")
}

// isNoTable reports whether what follows pg_catalog. is a function, or a column's qualifier.
func isNoTable(rest nodes) bool {
	return rest.at(1).is("(", ".") || keywordValues[rest.at(0).text] != ""
}

// nameLength counts the nodes of a name such as a.b.c.
func nameLength(ns nodes) (length int) {
	for length = min(1, len(ns)); ns.at(length).is(".") && length+1 < len(ns); {
		length += 2
	}
	return length
}

func endsWithMatch(ns nodes) bool {
	return ns.at(-1).is("~", "!~", "~*", "!~*")
}

func isConstantArray(n node) bool {
	array, _ := nodes{n}.literal()
	return array.elements != nil
}

func subscript(elements []string, index nodes) nodes {
	var arms strings.Builder
	for i, element := range elements {
		fmt.Fprintf(&arms, "WHEN %d THEN %s ", i+1, Quote(element))
	}
	return fragment("(CASE (%s) %sEND)", index, arms.String())
}

// listsSearchPath recognises the subquery by which Grafana turns search_path into rows, which needs arrays.
func listsSearchPath(ns nodes) bool {
	from := ns[ns.find(0, "from"):]
	return from.find(0, "string_to_array") < len(from) && from.contains(func(n node) bool { return n.text == "search_path" })
}
