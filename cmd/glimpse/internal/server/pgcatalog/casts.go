package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

// objectTypes are OIDs that read and print as the names of what they stand for.
var objectTypes = []string{"regclass", "regtype", "regnamespace", "regproc", "regprocedure", "regrole"}

// plainTypes are the catalog's other types, and what the virtual tables have in their place.
var plainTypes = map[string]string{"oid": "bigint", "name": "text", `"char"`: "text", "json": "text", "jsonb": "text"}

// readType reads the name of a type, without its schema. The engine reads any further words of it.
func readType(ns nodes) (name string, length int) {
	length = nameLength(ns)
	last := ns[:length].at(-1)
	if last.kind == query.QuotedToken {
		return last.source, length
	}
	return last.text, length
}

// castCall translates the inside of CAST(value AS type).
func (t *translator) castCall(ns nodes) nodes {
	as := ns.find(0, "as")
	if as == len(ns) {
		return fragment("CAST(%s)", ns)
	}
	value := t.expression(ns[:as])
	name, length := readType(ns[as+1:])
	if slices.Contains(objectTypes, name) {
		return t.cast(fragment("(%s)", value), name)
	}
	if plain, ok := plainTypes[name]; ok {
		name = plain
	}
	return fragment("CAST(%s AS %s %s)", value, name, ns[as+1+length:])
}

// cast applies a cast to the operand with which ns ends.
func (t *translator) cast(ns nodes, name string) nodes {
	if plain, ok := plainTypes[name]; ok {
		name = plain
	}
	if !slices.Contains(objectTypes, name) {
		return append(ns, fragment("::%s", name)...)
	}
	start := operandStart(ns)
	operand := ns[start:]
	var made nodes
	if literal, ok := operand.literal(); ok {
		made = t.objectID(name, literal.text)
	} else if operand.contains(func(n node) bool { return strings.HasPrefix(n.source, "$") }) {
		made = fragment("NULL") // a parameter, which is a literal by the time the statement runs
	} else {
		made = t.objectName(name, operand)
	}
	return append(ns[:start], made...)
}

// operandStart finds the start of a closing name, call or literal, with any casts of it.
func operandStart(ns nodes) int {
	start := max(0, len(ns)-1)
	if ns.at(start).is("(") && !ns[start].spaced && ns[:start].at(-1).isName() {
		start--
	}
	for start >= 2 && ns[start-1].is(".", "::") {
		start -= 2
	}
	return start
}

// objectID translates a name's cast to one of the objectTypes.
func (t *translator) objectID(kind, name string) nodes {
	parts := parseName(name)
	last := parts[len(parts)-1]
	switch {
	case name != "" && strings.Trim(name, "0123456789") == "":
		return parseTree(name)
	case kind == "regclass":
		if oid, ok := t.findRelation(parts); ok {
			return fragment("%d", oid)
		}
		t.err = service.Faultf(service.NoTable, "relation %q does not exist", name)
	case kind == "regtype":
		if found, ok := NamedType(last); ok {
			return fragment("%d", found.OID)
		}
	case kind == "regnamespace":
		return fragment("%d", schemas[last])
	case kind == "regproc":
		return nodes{stringNode(last)} // as the virtual tables name functions
	}
	return fragment("NULL")
}

func (t *translator) findRelation(parts []string) (oid int64, found bool) {
	name := parts[len(parts)-1]
	_, system := systemTables()[name]
	return relationOID(name), system || t.inStore(name)
}

// objectName translates an OID's cast to one of the objectTypes, which is mostly done to print it.
func (t *translator) objectName(kind string, oid nodes) nodes {
	var arms strings.Builder
	switch kind {
	case "regtype":
		return formatType(oid, fragment("NULL"))
	case "regclass":
		for _, r := range t.relations {
			fmt.Fprintf(&arms, "WHEN %d THEN %s ", relationOID(r.name), Quote(r.name))
		}
	case "regnamespace":
		for name, oid := range schemas {
			fmt.Fprintf(&arms, "WHEN %d THEN %s ", oid, Quote(name))
		}
	default:
		return oid
	}
	return fragment("(CASE (%s) WHEN 0 THEN '-' %sEND)", oid, arms.String())
}

// parseName cuts a name such as public."Orders" at its dots. It has at least one part.
func parseName(name string) (parts []string) {
	for _, n := range parseTree(name) {
		if len(parts) == 0 || n.is(".") {
			parts = append(parts, "")
		}
		if last := &parts[len(parts)-1]; !n.is(".") {
			*last = strings.TrimPrefix(*last+" "+n.text, " ")
		}
	}
	if parts == nil {
		return []string{name}
	}
	return parts
}
