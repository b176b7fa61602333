package sql

import (
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// maxParameters is also the most that PostgreSQL's protocol can carry.
const maxParameters = 65535

func startsQuery(t token) bool {
	return t.key == "select" || t.key == "with" || t.key == "from" || t.kind == wordToken && strings.EqualFold(t.text, "values")
}

// opensQuery reports whether a token opens parentheses around a query. A second
// parenthesis may also start an expression or a join, as in ((SELECT 1) + 2).
func (p *parser) opensQuery(t token) bool {
	depth := 0
	for ; t.key == "(" && depth <= maxNesting; t = scan(p.text, t.End) {
		depth++
	}
	if depth == 0 || !startsQuery(t) || t.key == "" && scan(p.text, t.End).key != "(" {
		return false
	}
	for open := depth; depth > 1 && t.kind != endToken; t = scan(p.text, t.End) {
		if t.key == "(" {
			open++
		} else if t.key == ")" {
			open--
		}
		if open < depth {
			switch depth--; scan(p.text, t.End).key {
			case ")", "union", "intersect", "except", "order", "limit", "offset", "fetch":
			default:
				return false
			}
		}
	}
	return true
}

func (p *parser) atSubquery() bool { return p.opensQuery(p.token) }

func (p *parser) subquery(start int, name string, operands ...*Expr) *Expr {
	return p.finish(start, &Expr{Kind: Subquery, Name: name, Args: operands, Query: p.enclosedQuery()})
}

// anyRow reads the query whose rows a value, or a row of values, is compared with.
func (p *parser) anyRow(start int, comparison string, left *Expr) *Expr {
	if left.Kind == Call && left.Name == Row {
		return p.subquery(start, comparison, left.Args...)
	}
	return p.subquery(start, comparison, left)
}

func (p *parser) atQuantifier() bool {
	return (p.token.key == "all" || p.atPhrase("any") || p.atPhrase("some")) && p.opensQuery(p.peek())
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// quantified reads ANY or ALL and its query. ALL holds where the opposite holds for no row.
func (p *parser) quantified(start int, comparison string, left *Expr) *Expr {
	if p.next().key == "all" {
		return p.call(start, Not, p.anyRow(start, opposites[comparison], left))
	}
	return p.anyRow(start, comparison, left)
}

func (p *parser) parameter() *Expr {
	t, number := p.next(), p.found.Parameters+1
	if t.text == "?" {
		p.unnumbered = true
	} else {
		p.numbered = true
		number, _ = strconv.Atoi(t.text[1:])
	}
	switch {
	case p.numbered && p.unnumbered:
		p.fail(t.Span, "a statement's parameters are either all ? or all numbered")
	case number < 1 || number > maxParameters:
		p.fail(t.Span, "parameters are numbered from 1 to %d", maxParameters)
	}
	p.found.Parameters = max(p.found.Parameters, number)
	return &Expr{Span: t.Span, Kind: Parameter, Value: column.Value{Type: column.Int, Int: int64(number)}}
}

// subquery writes a query as it was typed.
func (p *printer) subquery(e *Expr) {
	switch {
	case e.Name == Exists:
		p.text("EXISTS ")
	case len(e.Args) == 1:
		p.expr(e.Args[0], matchLevel)
		p.text(" ", e.Name, " ANY ")
	case len(e.Args) > 1:
		p.text("(")
		p.list(e.Args, ", ", 0)
		p.text(") ", e.Name, " ANY ")
	}
	p.text("(", e.Query.Text, ")")
}
