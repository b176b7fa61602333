package sql

import "strings"

func (p *parser) statement() *Statement {
	s := &Statement{Text: p.text}
	if s.Explain = p.accept("explain"); s.Explain {
		s.ExplainAnalyze = p.accept("analyze")
	}
	switch {
	case p.token.key == "select" || p.token.key == "from":
		s.Select = p.query()
	case !s.Explain && p.accept("analyze"):
		s.Analyze = p.analyze()
	default:
		p.refuse(refusedStatements)
		p.expected("SELECT", "select", "explain", "analyze")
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
	if first := p.token.Span; !p.accept("from") {
		p.selectList(s)
		if p.accept("from") {
			s.From = p.from()
		}
	} else if s.From = p.from(); p.token.key == "select" {
		p.selectList(s)
	} else {
		s.Items = append(s.Items, Item{Expr: &Expr{Span: first, Kind: Star}})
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
		s.OrderBy = p.orderBy()
	}
	p.limit(s)
	s.Goal = p.goal()
	return s
}

func (p *parser) selectList(s *Select) {
	p.expect("select")
	if s.Distinct = p.accept("distinct"); !s.Distinct {
		p.accept("all")
	} else if p.token.key == "on" {
		p.fail(p.token.Span, "DISTINCT ON is not supported: use GROUP BY")
	}
	if strings.EqualFold(p.token.text, "top") && p.peek().kind == numberToken {
		p.fail(p.token.Span, "TOP is not supported: use LIMIT")
	}
	for more := true; more; more = p.comma() {
		item := Item{Expr: p.starOrExpr()}
		if item.Expr.Kind != Star {
			item.Alias = p.alias()
		} else if p.accept("exclude") {
			item.Exclude = p.excluded()
		}
		s.Items = append(s.Items, item)
	}
}

func (p *parser) excluded() []Name {
	if !p.accept("(") {
		return []Name{p.name("a column")}
	}
	names := p.names()
	p.expect(")")
	return names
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

func (p *parser) groupBy(s *Select) {
	p.expect("by")
	if s.GroupAll = p.accept("all"); s.GroupAll {
		return
	}
	if strings.EqualFold(p.token.text, "grouping") && strings.EqualFold(p.peek().text, "sets") {
		p.fail(p.token.Span, "GROUPING SETS is not supported: run one query for each grouping")
	}
	if p.atKeyList() {
		if p.next(); p.token.key != ")" {
			s.GroupBy = p.exprs(nil)
		}
		p.expect(")")
	} else {
		s.GroupBy = p.exprs(nil)
	}
	if next := strings.ToUpper(p.peek().text); p.token.key == "with" && (next == "ROLLUP" || next == "CUBE") {
		p.fail(p.token.Span, "%s is not supported: run one query for each grouping", next)
	}
	for _, key := range s.GroupBy {
		if key.Kind == Call && (key.Name == "rollup" || key.Name == "cube") {
			p.fail(key.Span, "%s is not supported: run one query for each grouping", strings.ToUpper(key.Name))
		}
	}
}

// atKeyList tells () and (a, b) from an expression that starts with a parenthesis.
func (p *parser) atKeyList() bool {
	if p.token.key != "(" {
		return false
	}
	for t, depth := p.peek(), 1; depth > 0 && t.kind != endToken; t = scan(p.text, t.End) {
		switch {
		case t.key == "(":
			depth++
		case t.key == ")":
			depth--
		case t.key == "," && depth == 1:
			return true
		}
	}
	return p.peek().key == ")"
}

func (p *parser) limit(s *Select) {
	offsetFirst := p.accept("offset")
	if offsetFirst {
		s.Offset = int64(p.count("OFFSET", 63))
	}
	if p.accept("limit") && !p.accept("all") {
		s.Limit = int64(p.count("LIMIT", 63))
		if key := p.token.key; key == "percent" || key == "," || infixLevel(key) > 0 {
			p.fail(p.token.Span, "LIMIT takes one whole number, as in LIMIT 10 OFFSET 20")
		}
	}
	if !offsetFirst && p.accept("offset") {
		s.Offset = int64(p.count("OFFSET", 63))
	}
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
		switch p.token.key {
		case ",":
			p.next()
			tables = append(tables, p.table())
		case "cross":
			p.next()
			p.expect("join")
			tables = append(tables, p.table())
		case "join", "inner", "left":
			tables = append(tables, p.join())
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
		p.refuse(refusedStatements)
		p.fail(p.token.Span, "parentheses are not supported in FROM: join the tables from left to right")
	case strings.EqualFold(p.token.text, "lateral") && p.peek().key == "(":
		p.fail(p.token.Span, noSubqueries)
	case p.token.kind == stringToken:
		p.fail(p.token.Span, "expected a table, found a string: load a file with glimpse build first")
	}
	table := TableRef{Name: p.name("a table")}
	if p.token.key == "." || p.token.key == "(" {
		p.fail(p.token.Span, "schemas and table functions are not supported: name a table of the store")
	}
	table.Sample = p.tableSample()
	table.Alias = p.alias()
	if p.token.key == "(" {
		p.fail(p.token.Span, "column aliases are not supported in FROM: name the columns in the select list")
	}
	if table.Sample == nil {
		table.Sample = p.tableSample()
	}
	return table
}

// Query is a subquery.
type Query struct{ Text string }

func (p *parser) enclosedQuery() *Query {
	p.next()
	p.fail(p.token.Span, noSubqueries)
	return new(Query)
}
