package sql

import "strings"

// Lookup is a join to make when a table is sampled:
//
//	TABLE [(COLUMN, …)] [AS NAME] [ON a = b AND … | USING (COLUMN, …)]
type Lookup struct {
	Table, Name string
	// Columns has names, and conditions on the columns. It is nil for all columns.
	Columns []string
	// Equal has the two sides of each equality. USING (a) is a = NAME.a.
	Equal [][2]ColumnName
}

// ColumnName is a column, with whatever stands before its last dot.
type ColumnName struct{ Table, Name string }

// ParseLookup reads a Lookup. Its Name is by default its table's.
func ParseLookup(text string) (Lookup, error) { return parseAll(text, (*parser).lookup) }

func (p *parser) lookup() Lookup {
	l := Lookup{Table: p.name("a table").Text}
	if p.accept("(") {
		l.Columns = []string{}
		for more := p.token.key != ")"; more; more = p.accept(",") {
			l.Columns = append(l.Columns, p.expr().asMember())
		}
		p.expect(")")
	}
	if l.Name = p.alias(); l.Name == "" {
		l.Name = l.Table
	}
	switch {
	case p.accept("using"):
		p.expect("(")
		for _, name := range p.names() {
			l.Equal = append(l.Equal, [2]ColumnName{{Name: name.Text}, {l.Name, name.Text}})
		}
		p.expect(")")
	case p.accept("on"):
		conditions := []*Expr{p.expr()}
		if conditions[0].Kind == Call && conditions[0].Name == And {
			conditions = conditions[0].Args
		}
		for _, e := range conditions {
			if e.Kind != Call || e.Name != "=" || e.Args[0].Kind != Column || e.Args[1].Kind != Column {
				p.fail(e.Span, "a lookup takes only equalities between two columns, joined by AND")
			}
			l.Equal = append(l.Equal, [2]ColumnName{{e.Args[0].Table, e.Args[0].Name}, {e.Args[1].Table, e.Args[1].Name}})
		}
	}
	return l
}

// asMember returns a column's name, or the SQL of anything else.
func (e *Expr) asMember() string {
	if e.Kind == Column && e.Table == "" {
		return e.Name
	}
	return e.String()
}

// String returns text that ParseLookup reads back.
func (l Lookup) String() string {
	text := QuoteName(l.Table)
	if l.Columns != nil {
		quoted := make([]string, len(l.Columns))
		for i, name := range l.Columns {
			if e, err := ParseExpr(name); err == nil && e.Kind == Call && e.String() == name {
				quoted[i] = name
			} else {
				quoted[i] = QuoteName(name)
			}
		}
		text += "(" + strings.Join(quoted, ", ") + ")"
	}
	if l.Name != l.Table {
		text += " AS " + QuoteName(l.Name)
	}
	word := " ON "
	for _, sides := range l.Equal {
		text, word = text+word+sides[0].String()+" = "+sides[1].String(), " AND "
	}
	return text
}

func (c ColumnName) String() string {
	if c.Table == "" {
		return QuoteName(c.Name)
	}
	return QuoteName(c.Table) + "." + QuoteName(c.Name)
}

// DottedNames returns each a.b of some SQL, and each "a.b".
func DottedNames(text string) (names []ColumnName) {
	tokens := Tokens(text)
	isName := func(t Token) bool { return t.Kind == WordToken || t.Kind == QuotedToken }
	for i, t := range tokens {
		if i+2 < len(tokens) && isName(t) && tokens[i+1].Kind == SymbolToken && tokens[i+1].Text == "." && isName(tokens[i+2]) {
			names = append(names, ColumnName{t.Text, tokens[i+2].Text})
		} else if table, name, dotted := strings.Cut(t.Text, "."); dotted && t.Kind == QuotedToken {
			names = append(names, ColumnName{table, name})
		}
	}
	return names
}
