package sql

import "strings"

// maxQueryNesting bounds how deep queries and joins lie in each other.
const maxQueryNesting = 64

func (p *parser) atQuery() bool { return startsQuery(p.token) || p.token.key == "(" }

// enter counts a level of nesting, which the caller leaves by calling what it returns.
func (p *parser) enter() (leave func()) {
	if p.queries++; p.queries > maxQueryNesting {
		p.fail(p.token.Span, "the query is more than %d levels deep: name its parts with WITH", maxQueryNesting)
	}
	return func() { p.queries-- }
}

func (p *parser) query() *Query {
	defer p.enter()()
	start, q := p.token.Start, new(Query)
	if p.token.key == "with" {
		q.With = p.with()
	}
	q.Body = p.setOperation(p.intersection, Union, Except)
	if p.accept("order") {
		q.OrderBy = p.orderBy()
	}
	p.limit(q)
	p.closingClause()
	q.Span = p.since(start)
	q.Text = p.text[q.Start:q.End]
	return q
}

func (p *parser) enclosedQuery() *Query {
	p.expect("(")
	q := p.query()
	if p.token.key != ")" {
		p.refuse(refusedClauses)
	}
	p.expect(")")
	return q
}

// closingClause reads an error or time clause. One may close a subquery, since BI
// tools wrap the text that they are given; the outermost is the statement's.
func (p *parser) closingClause() {
	goal := p.goal()
	if goal.End == 0 {
		return
	}
	earlier := p.found.Goal
	if earlier.Span = goal.Span; len(p.found.Clauses) > 0 && p.queries > 1 && earlier != goal {
		p.fail(goal.Span, "this clause differs from an earlier one: a statement has one, at its end")
	}
	p.found.Goal, p.found.Clauses = goal, append(p.found.Clauses, goal.Span)
}

func (p *parser) with() (tables []CommonTable) {
	first := p.next()
	recursive := p.peek().key != "as" && p.acceptPhrase("recursive")
	if next := p.peek(); p.token.key == "error" && next.key != "as" && next.key != "(" {
		p.fail(first.Span, "WITH ERROR goes at the end of the statement")
	}
	for more := true; more; more = p.accept(",") {
		table := CommonTable{Name: p.name("a name for the query"), Recursive: recursive}
		table.Columns = p.enclosedNames()
		if p.expect("as"); !p.acceptPhrase("materialized") {
			p.acceptPhrase("not materialized")
		}
		table.Query = p.enclosedQuery()
		tables = append(tables, table)
	}
	return tables
}

// enclosedNames reads a list of names in parentheses, if there is one.
func (p *parser) enclosedNames() []Name {
	if !p.accept("(") {
		return nil
	}
	names := p.names()
	p.expect(")")
	return names
}

func (p *parser) intersection() Body { return p.setOperation(p.body, Intersect, Intersect) }

// setOperation reads operands between either of two operators, which bind alike.
func (p *parser) setOperation(operand func() Body, one, other string) Body {
	left := operand()
	var open *SetOperation
	for p.token.key == one || p.token.key == other {
		t := p.next()
		next := &SetOperation{Span: t.Span, Operator: t.key, All: p.accept("all"), Operands: []Body{left}}
		if !next.All {
			p.accept("distinct")
		}
		next.ByName = t.key == Union && p.acceptPhrase("by name")
		if open == nil || t.key != Union || open.Operator != Union || open.All != next.All || open.ByName != next.ByName {
			defer p.enter()()
			left, open = next, next
		}
		open.Operands = append(open.Operands, operand())
	}
	return left
}

func (p *parser) body() Body {
	switch {
	case p.token.key == "(":
		return p.enclosedQuery()
	case p.acceptPhrase("values"):
		return p.values()
	}
	return p.selection()
}

func (p *parser) values() *Values {
	values := new(Values)
	for more := true; more; more = p.comma() {
		start := p.token.Start
		p.expect("(")
		row := p.exprs(nil)
		p.expect(")")
		if values.Rows = append(values.Rows, row); len(row) != len(values.Rows[0]) {
			p.fail(p.since(start), "this row has %d values, and the first has %d", len(row), len(values.Rows[0]))
		}
	}
	return values
}

func (p *parser) orderBy() (keys []Order) {
	p.expect("by")
	if at := p.token.Span; p.accept("all") {
		return []Order{p.direction(&Expr{Span: at, Kind: Star})}
	}
	for more := true; more; more = p.comma() {
		keys = append(keys, p.direction(p.expr()))
	}
	return keys
}

func (p *parser) direction(key *Expr) Order {
	o := Order{Expr: key}
	if !p.accept("asc") {
		o.Descending = p.accept("desc")
	}
	if p.accept("nulls") {
		if o.NullsFirst = p.accept("first"); !o.NullsFirst && !p.accept("last") {
			p.expected("FIRST or LAST", "first", "last")
		}
	}
	return o
}

func (p *parser) limit(q *Query) {
	if p.accept("offset") {
		q.Offset = p.rowCount("OFFSET")
	}
	if p.accept("limit") && !p.accept("all") {
		q.Limit = p.rowCount("LIMIT")
	}
	if q.Offset == nil && p.accept("offset") {
		q.Offset = p.rowCount("OFFSET")
	}
	if start := p.token.Start; q.Limit == nil && (p.acceptPhrase("fetch first") || p.acceptPhrase("fetch next")) {
		if q.Limit = p.intLiteral(start, 1); !p.acceptRows() {
			q.Limit = p.rowCount("FETCH")
		}
		if !p.acceptPhrase("only") {
			p.fail(p.token.Span, "FETCH ends with ROWS ONLY: for ties, use QUALIFY rank() OVER (…)")
		}
	}
}

func (p *parser) acceptRows() bool { return p.acceptPhrase("rows") || p.acceptPhrase("row") }

func (p *parser) rowCount(clause string) *Expr {
	if next := p.peek(); p.token.kind == numberToken && (next.key == "percent" || next.key == "%" || next.key == ",") {
		p.fail(next.Span, "%s takes one whole number, as in LIMIT 10 OFFSET 20", strings.ToUpper(clause))
	}
	count := p.expr()
	p.acceptRows()
	return count
}
