package sql

import "strings"

func (p *parser) statement() *Statement {
	s := &Statement{Text: p.text}
	if s.Explain = p.accept("explain"); s.Explain {
		s.ExplainAnalyze = p.accept("analyze")
	}
	switch {
	case p.accept("select"):
		s.Select = p.query()
	case !s.Explain && p.accept("analyze"):
		s.Analyze = p.analyze()
	default:
		p.refuseStatement()
	}
	if p.accept(";") {
		for p.accept(";") {
		}
		if p.token.kind != endToken {
			p.fail(p.token.Span, "expected one statement, but another starts here")
		}
	}
	return s
}

func (p *parser) refuseStatement() {
	switch word := strings.ToUpper(p.token.text); word {
	case "WITH":
		p.fail(p.token.Span, "WITH (common table expressions) is not supported: write one SELECT; WITH ERROR goes at its end")
	case "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP", "TRUNCATE", "COPY":
		p.fail(p.token.Span, "%s is not supported: queries only read; use glimpse build and glimpse drop to change tables", word)
	case "SHOW", "DESCRIBE":
		p.fail(p.token.Span, "%s is not supported: use glimpse tables and glimpse describe", word)
	default:
		p.expected("SELECT", "select", "explain", "analyze")
	}
}

func (p *parser) analyze() *Analyze {
	p.accept("table")
	a := &Analyze{Table: p.name("a table")}
	if p.accept("compute") {
		p.expect("statistics")
	}
	if p.accept("for") {
		all := p.accept("all")
		p.expect("columns")
		if !all {
			a.Columns = p.names()
		}
	}
	a.Sample = p.tableSample()
	return a
}

func (p *parser) query() *Select {
	s := &Select{Limit: -1, Items: make([]Item, 0, 4)}
	if s.Distinct = p.accept("distinct"); !s.Distinct {
		p.accept("all")
	} else if p.token.key == "on" {
		p.fail(p.token.Span, "DISTINCT ON is not supported: use GROUP BY")
	}
	for more := true; more; more = p.accept(",") && p.token.key != "from" {
		item := Item{Expr: p.starOrExpr()}
		if item.Expr.Kind != Star {
			item.Alias = p.alias()
		}
		s.Items = append(s.Items, item)
	}
	if p.accept("from") {
		s.From = p.from()
	}
	if p.accept("where") {
		s.Where = p.expr()
	}
	if p.accept("group") {
		p.groupBy(s)
	}
	if p.accept("having") {
		s.Having = p.expr()
	}
	if p.accept("order") {
		p.expect("by")
		for more := true; more; more = p.accept(",") {
			s.OrderBy = append(s.OrderBy, p.order())
		}
	}
	p.limit(s)
	s.Goal = p.goal()
	return s
}

func (p *parser) groupBy(s *Select) {
	p.expect("by")
	if s.GroupAll = p.accept("all"); s.GroupAll {
		return
	}
	if strings.EqualFold(p.token.text, "grouping") && strings.EqualFold(p.peek().text, "sets") {
		p.fail(p.token.Span, "GROUPING SETS is not supported: run one query for each grouping")
	}
	s.GroupBy = p.exprs(nil)
	for _, key := range s.GroupBy {
		if key.Kind == Call && (key.Name == "rollup" || key.Name == "cube") {
			p.fail(key.Span, "%s is not supported: run one query for each grouping", strings.ToUpper(key.Name))
		}
	}
}

func (p *parser) limit(s *Select) {
	offsetFirst := p.accept("offset")
	if offsetFirst {
		s.Offset = int64(p.count("OFFSET", 63))
	}
	if p.accept("limit") && !p.accept("all") {
		s.Limit = int64(p.count("LIMIT", 63))
	}
	if !offsetFirst && p.accept("offset") {
		s.Offset = int64(p.count("OFFSET", 63))
	}
}

func (p *parser) order() Order {
	o := Order{Expr: p.expr()}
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

func (p *parser) alias() string {
	if p.accept("as") {
		if p.token.kind == stringToken {
			return p.next().text
		}
		if p.token.key == "from" {
			return p.name("an alias").Text
		}
		return p.label("an alias")
	}
	if !p.atName() || p.token.class != free || p.atGoal() || p.atSample() {
		return ""
	}
	t := p.next()
	// No name or number can follow an alias, so this may be a misspelt clause.
	if p.token.kind == numberToken || p.atName() && p.token.key == "" || p.token.key == "by" || p.token.key == "error" && p.peek().key != "within" {
		if hint := suggestKeyword(t, clauseWords); hint != "" {
			p.fail(t.Span, "unexpected %s%s", quoteClipped(t.text), hint)
		}
	}
	return t.text
}

func (p *parser) from() []TableRef {
	tables := []TableRef{p.table()}
	for {
		switch t := p.token; t.key {
		case ",":
			p.next()
			tables = append(tables, p.table())
		case "cross":
			p.next()
			p.expect("join")
			tables = append(tables, p.table())
		case "join", "inner", "left":
			tables = append(tables, p.join())
		case "right":
			p.fail(t.Span, "RIGHT JOIN is not supported: swap the tables and use LEFT JOIN")
		case "full", "natural", "semi", "anti", "asof":
			p.fail(t.Span, "%s JOIN is not supported: use JOIN or LEFT JOIN with ON or USING", strings.ToUpper(t.key))
		default:
			return tables
		}
	}
}

func (p *parser) join() TableRef {
	left := p.accept("left")
	if left {
		p.accept("outer")
	} else {
		p.accept("inner")
	}
	p.expect("join")
	table := p.table()
	table.Left = left
	switch {
	case p.accept("on"):
		table.On = p.expr()
	case p.accept("using"):
		p.expect("(")
		table.Using = p.names()
		p.expect(")")
	default:
		p.expected("ON or USING", "on", "using")
	}
	return table
}

func (p *parser) table() TableRef {
	switch {
	case p.accept("("):
		p.refuseSubquery()
		p.fail(p.token.Span, "parentheses are not supported in FROM: join the tables from left to right")
	case p.token.kind == stringToken:
		p.fail(p.token.Span, "expected a table, found a string: load a file with glimpse build first")
	}
	table := TableRef{Name: p.name("a table")}
	if p.token.key == "." || p.token.key == "(" {
		p.fail(p.token.Span, "schemas and table functions are not supported: name a table of the store")
	}
	table.Sample = p.tableSample()
	table.Alias = p.alias()
	if table.Sample == nil {
		table.Sample = p.tableSample()
	}
	return table
}

func (p *parser) refuseSubquery() {
	if p.token.key == "select" || p.token.key == "with" {
		p.fail(p.token.Span, "subqueries are not supported: use a JOIN, or run the inner query first")
	}
}
