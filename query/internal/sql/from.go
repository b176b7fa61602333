package sql

import "slices"

// maxTables bounds the tables of one FROM.
const maxTables = 64

func (p *parser) from() Table {
	first, joins := p.joinedTable()
	for p.token.key == "," {
		comma := &Join{Span: p.next().Span, Kind: "inner"}
		right, more := p.joinedTable()
		// A comma binds more weakly than JOIN. Where that changes no row, the joins go
		// from left to right, so that their conditions see every table before them.
		if slices.ContainsFunc(more, func(j *Join) bool { return j.Kind == "right" || j.Kind == "full" || j.Natural }) {
			right, more = chain(right, more), nil
		}
		comma.Right, joins = right, append(append(joins, comma), more...)
	}
	if len(joins) >= maxTables {
		p.fail(joins[maxTables-1].Span, "FROM may join at most %d tables", maxTables)
	}
	return chain(first, joins)
}

// chain gives each join the ones before it as its left side.
func chain(left Table, joins []*Join) Table {
	for _, join := range joins {
		join.Left, left = left, join
	}
	return left
}

// joinedTable reads a table and the joins after it, which lack their left sides.
func (p *parser) joinedTable() (first Table, joins []*Join) {
	first = p.table()
	for p.atJoin() {
		if joins = append(joins, p.join()); len(joins) >= maxTables {
			p.fail(joins[len(joins)-1].Span, "FROM may join at most %d tables", maxTables)
		}
	}
	return first, joins
}

func (p *parser) atJoin() bool {
	switch p.token.key {
	case "join", "cross", "natural", "inner", "left", "right", "full", "semi", "anti":
		return true
	}
	return false
}

func (p *parser) join() *Join {
	start := p.token.Start
	cross := p.accept("cross")
	j := &Join{Kind: "inner", Natural: !cross && p.accept("natural")}
	switch key := p.token.key; {
	case cross:
	case key == "left" && (p.peek().key == "semi" || p.peek().key == "anti"):
		p.next()
		j.Kind = p.next().key
	case key == "left" || key == "right" || key == "full":
		j.Kind = p.next().key
		p.accept("outer")
	case key == "inner" || key == "semi" || key == "anti":
		j.Kind = p.next().key
	}
	p.expect("join")
	j.Span, j.Right = p.since(start), p.table()
	if cross || j.Natural {
		return j
	}
	for p.atJoin() { // a JOIN b JOIN c ON … ON …
		defer p.enter()()
		j.Right = chain(j.Right, []*Join{p.join()})
	}
	switch {
	case p.accept("on"):
		j.On = p.expr()
	case p.token.key == "using" && p.peek().key == "(":
		p.next()
		j.Using = p.enclosedNames()
	default:
		p.expected("ON or USING", "on", "using")
	}
	return j
}

func (p *parser) table() Table {
	// Every subquery and function may read the tables before it, so the word adds nothing.
	if next := p.peek(); p.atPhrase("lateral") && (next.key == "(" || scan(p.text, next.End).key == "(" && next.key == "") {
		p.next()
	}
	switch start := p.token.Start; {
	case p.atSubquery():
		return p.aliased(&Derived{p.enclosedQuery()})
	case p.accept("("):
		defer p.enter()()
		p.refuse(refusedStatements)
		inner := p.from()
		p.expect(")")
		return p.aliased(inner)
	case p.token.kind == stringToken:
		p.fail(p.token.Span, "expected a table, found a string: load a file with glimpse build first")
	case p.atName() && p.peek().key == "(" || p.atPhrase("pg_catalog") && scan(p.text, scan(p.text, p.peek().End).End).key == "(":
		call := p.primary()
		call.Start = start
		return p.aliased(&TableFunction{call})
	}
	name := p.tableName()
	name.Sample = p.tableSample()
	table := p.aliased(name)
	if name.Sample == nil {
		name.Sample = p.tableSample()
	}
	return table
}

func (p *parser) tableName() *TableName {
	table := &TableName{Name: p.name("a table")}
	for start := table.Start; p.accept("."); {
		table.Schema, table.Text = table.Text, p.label("a table")
		table.Span = p.since(start)
	}
	p.found.Tables = append(p.found.Tables, table)
	return table
}

func (p *parser) aliased(table Table) Table {
	start := p.token.Start
	if alias := p.alias(); alias != "" {
		table = &Aliased{Table: table, Alias: Name{p.since(start), alias}, Columns: p.enclosedNames()}
	}
	if _, derived := table.(*Derived); derived && p.atSample() {
		p.fail(p.token.Span, "a table sample follows a table's name, not a subquery")
	}
	return table
}
