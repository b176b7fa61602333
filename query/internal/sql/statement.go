package sql

func (p *parser) statement() *Statement {
	s := &p.found
	if s.Text, s.Explain = p.text, p.accept("explain"); s.Explain {
		s.ExplainAnalyze = p.accept("analyze")
	}
	switch {
	case p.atQuery():
		s.Query = p.query()
	case s.Explain:
		p.refuse(refusedStatements)
		p.expected("SELECT", "select")
	case p.accept("analyze"):
		s.Analyze = p.analyze()
	case p.acceptPhrase("show tables") || p.acceptPhrase("show all tables"):
		s.ShowTables = true
	case p.acceptPhrase("describe") || p.accept("desc") || p.acceptPhrase("show columns from"):
		s.Describe, s.Query = true, p.described()
	default:
		p.refuse(refusedStatements)
		p.expected("SELECT", "select", "explain", "analyze", "describe")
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

// described reads a query, or a table as the query of all its columns.
func (p *parser) described() *Query {
	if p.atQuery() {
		return p.query()
	}
	p.accept("table")
	table := p.tableName()
	return &Query{Span: table.Span, Body: &Select{Items: allColumns(table.Span), From: table}}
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
