package sql

import "strings"

// MaxColumns bounds a select list, with its stars written out.
const MaxColumns = 10_000

func allColumns(at Span) []Item { return []Item{{Expr: &Expr{Span: at, Kind: Star}}} }

func (p *parser) selection() *Select {
	s := new(Select)
	if first := p.token.Span; !p.accept("from") {
		p.selectList(s)
		if p.accept("from") {
			s.From = p.from()
		}
	} else if s.From = p.from(); p.token.key == "select" {
		p.selectList(s)
	} else {
		s.Items = allColumns(first)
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
	if p.accept("window") {
		s.Windows = p.namedWindows()
	}
	if p.accept("qualify") {
		s.Qualify = p.expr()
	}
	return s
}

func (p *parser) selectList(s *Select) {
	if p.token.key != "select" {
		p.refuse(refusedStatements)
	}
	p.expect("select")
	switch {
	case p.acceptPhrase("distinct on"):
		p.expect("(")
		s.DistinctOn = p.exprs(nil)
		p.expect(")")
	case p.accept("distinct"):
		s.Distinct = true
	default:
		p.accept("all")
	}
	if p.atPhrase("top") && p.peek().kind == numberToken {
		p.fail(p.token.Span, "TOP is not supported: use LIMIT")
	}
	s.Items = make([]Item, 0, 4)
	for more := true; more; more = p.comma() {
		if s.Items = append(s.Items, p.item()); len(s.Items) > MaxColumns {
			p.fail(s.Items[MaxColumns].Expr.Span, "a select list may have at most %d columns", MaxColumns)
		}
	}
}

func (p *parser) item() Item {
	item := Item{Expr: p.starOrExpr()}
	if item.Expr.Kind != Star {
		item.Alias = p.alias()
		return item
	}
	if p.accept("exclude") {
		if item.Exclude = p.enclosedNames(); item.Exclude == nil {
			item.Exclude = []Name{p.name("a column")}
		}
	}
	if p.acceptPhrase("replace") {
		p.expect("(")
		for more := true; more; more = p.comma() {
			value := p.expr()
			p.expect("as")
			item.Replace = append(item.Replace, Item{Expr: value, Alias: p.label("a column")})
		}
		p.expect(")")
	}
	return item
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

func (p *parser) namedWindows() map[string]*Window {
	windows := map[string]*Window{}
	for more := true; more; more = p.accept(",") {
		name := p.name("a window")
		if p.expect("as"); windows[strings.ToLower(name.Text)] != nil {
			p.fail(name.Span, "the window %q is defined twice", name.Text)
		}
		windows[strings.ToLower(name.Text)] = p.over()
	}
	return windows
}
