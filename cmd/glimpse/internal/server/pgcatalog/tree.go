package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/query"
)

// deepest bounds the recursion over brackets. Deeper statements are left to the engine as they are.
const deepest = 100

// node is a token, or a pair of brackets with what they hold.
type node struct {
	kind   query.TokenKind
	text   string // without quotes; a word is in lower case, and brackets have the opening one
	source string
	spaced bool // from the node before
	inner  nodes
	// elements is set on a string that spells an array.
	elements []string
}

type nodes []node

var closers = map[string]string{"(": ")", "[": "]"}

// parseTree returns nil where the brackets do not match.
func parseTree(sql string) nodes {
	stack, end := []nodes{nil}, -1
	for _, token := range query.Tokens(sql) {
		n := node{kind: token.Kind, text: token.Text, source: sql[token.Start:token.End], spaced: token.Start > end}
		if end = token.End; n.kind == query.WordToken {
			n.text = strings.ToLower(n.text)
		}
		top := len(stack) - 1
		switch {
		case n.is(")") || n.is("]"):
			if top == 0 || closers[stack[top-1].at(-1).text] != n.text {
				return nil
			}
			outer := stack[top-1]
			outer[len(outer)-1].inner, stack = stack[top], stack[:top]
		case n.is("(") || n.is("["):
			if top == deepest {
				return nil
			}
			stack[top] = append(stack[top], n)
			stack = append(stack, nil)
		default:
			stack[top] = append(stack[top], n)
		}
	}
	if len(stack) > 1 {
		return nil
	}
	return stack[0]
}

// is reports whether the node is one of these words or symbols.
func (n node) is(texts ...string) bool {
	return (n.kind == query.WordToken || n.kind == query.SymbolToken) && slices.Contains(texts, n.text)
}

func (n node) isName() bool {
	return n.kind == query.WordToken && n.text != "" || n.kind == query.QuotedToken
}

func (n node) isSubquery() bool { return n.is("(") && n.inner.at(0).is("select") }

// at counts from the end if i is negative. Out of range it returns a node that is nothing.
func (ns nodes) at(i int) node {
	if i < 0 {
		i += len(ns)
	}
	if i < 0 || i >= len(ns) {
		return node{}
	}
	return ns[i]
}

// find returns the place of the first of these words at or after from, or else the length.
func (ns nodes) find(from int, texts ...string) int {
	for i := from; i < len(ns); i++ {
		if ns[i].is(texts...) && !ns.isInPhrase(i) {
			return i
		}
	}
	return len(ns)
}

// isInPhrase reports whether a keyword opens no clause: after a dot or AS, or in WITHIN GROUP, IS DISTINCT FROM or WITH TIME ZONE.
func (ns nodes) isInPhrase(i int) bool {
	n, before := ns[i], ns[:i].at(-1)
	return n.kind == query.WordToken && before.is(".", "as", "within") || n.is("from") && before.is("distinct") || n.is("with") && ns.at(i+1).is("time")
}

// split cuts at the commas.
func (ns nodes) split() (parts []nodes) {
	for len(ns) > 0 {
		comma := ns.find(0, ",")
		parts, ns = append(parts, ns[:comma]), ns[min(comma+1, len(ns)):]
	}
	return parts
}

// contains reports whether any node, however deep, passes the test.
func (ns nodes) contains(test func(node) bool) bool {
	return slices.ContainsFunc(ns, func(n node) bool { return test(n) || n.inner.contains(test) })
}

// literal returns the string that the nodes spell, perhaps in parentheses or with a cast.
func (ns nodes) literal() (node, bool) {
	if len(ns) == 0 || len(ns) > 1 && !(len(ns) == 3 && ns[1].is("::")) {
		return node{}, false
	}
	if ns[0].is("(") {
		return ns[0].inner.literal()
	}
	return ns[0], ns[0].kind == query.StringToken
}

func (ns nodes) String() string {
	var b strings.Builder
	ns.write(&b)
	return b.String()
}

func (ns nodes) write(b *strings.Builder) {
	for i, n := range ns {
		if n.spaced && i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(n.source)
		if n.is("(", "[") {
			n.inner.write(b)
			b.WriteString(closers[n.text])
		}
	}
}

// fragment parses SQL of this package's own.
func fragment(format string, args ...any) nodes { return parseTree(fmt.Sprintf(format, args...)) }

// Quote spells a string for SQL.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func quoteName(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }

func stringNode(s string) node {
	return node{kind: query.StringToken, text: s, source: Quote(s), spaced: true}
}

// arrayNode spells a constant array as PostgreSQL would print it.
func arrayNode(elements ...string) node {
	spelled := make([]string, len(elements))
	for i, element := range elements {
		if spelled[i] = element; element == "" || strings.ContainsAny(element, "\"\\{}, ") {
			spelled[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(element) + `"`
		}
	}
	n := stringNode("{" + strings.Join(spelled, ",") + "}")
	n.elements = elements
	return n
}
