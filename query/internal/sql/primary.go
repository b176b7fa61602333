package sql

import (
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

func (p *parser) literal(start int, value column.Value) *Expr {
	return &Expr{Span: p.since(start), Kind: Literal, Value: value}
}

func (p *parser) stringLiteral(start int, text string) *Expr {
	return p.literal(start, column.Value{Type: column.String, Text: text})
}

func (p *parser) intLiteral(start int, n int64) *Expr {
	return p.literal(start, column.Value{Type: column.Int, Int: n})
}

func (p *parser) numberLiteral(start int, sign string) *Expr {
	t := p.next()
	if p.token.kind == wordToken && p.token.Start == t.End && p.token.key == "" {
		p.fail(Span{t.Start, p.token.End}, "this is not a number: a name that starts with a digit needs double quotes")
	}
	if !strings.ContainsAny(t.text, ".eE") {
		if n, err := strconv.ParseInt(sign+t.text, 10, 64); err == nil {
			return p.intLiteral(start, n)
		}
	}
	e := p.literal(start, column.Value{Type: column.Float, Float: p.float(sign+t.text, t.Span)})
	e.Scientific = strings.ContainsAny(t.text, "eE")
	return e
}

func (p *parser) primary() *Expr {
	start := p.token.Start
	switch key := p.token.key; {
	case p.token.kind == numberToken:
		return p.numberLiteral(start, "")
	case p.token.kind == stringToken:
		return p.stringLiteral(start, p.next().text)
	case key == "interval" && p.atInterval():
		return p.interval()
	case p.token.kind == parameterToken:
		return p.parameter()
	case p.atSubquery():
		return p.subquery(start, "")
	case key == Exists && p.peek().key == "(":
		return p.subquery(start, p.next().key)
	case p.atName():
		return p.named()
	case p.accept("("):
		e := p.expr()
		if p.accept(",") {
			e = p.call(start, Row, p.exprs([]*Expr{e})...)
		}
		p.expect(")")
		e.Span = p.since(start)
		return e
	case p.accept("null"):
	case p.accept("true"):
		return p.literal(start, column.Value{Type: column.Bool, Int: 1})
	case p.accept("false"):
		return p.literal(start, column.Value{Type: column.Bool})
	case p.accept("case"):
		return p.caseExpr(start)
	case p.accept("cast"):
		p.expect("(")
		return p.castCall(start, false)
	case p.accept("current_date") || p.accept("current_timestamp"):
		if p.accept("(") {
			p.expect(")")
		}
		return p.clock(p.call(start, key))
	default:
		p.name("an expression")
	}
	return p.literal(start, column.Value{Null: true})
}

// named reads what starts with a name: a column, a call or a typed literal.
func (p *parser) named() *Expr {
	t := p.next()
	switch {
	case t.kind == wordToken && p.accept("("):
		return p.function(t.Start, strings.ToLower(t.text))
	case t.kind == wordToken && p.token.kind == stringToken:
		if to := findType(t.text); to != 0 {
			text := p.stringLiteral(t.Start, p.next().text)
			return p.finish(t.Start, &Expr{Kind: Cast, Value: column.Value{Type: to}, Args: []*Expr{text}})
		}
	case p.accept("."):
		e := p.finish(t.Start, &Expr{Kind: Column, Table: t.text, Name: p.label("a column")})
		for p.accept(".") {
			e = p.finish(t.Start, &Expr{Kind: Column, Table: e.Table + "." + e.Name, Name: p.label("a column")})
		}
		if p.token.key == "(" {
			p.fail(e.Span, "chained calls are not supported: write %s(%s)", e.Name, QuoteName(e.Table))
		}
		return e
	}
	return &Expr{Span: t.Span, Kind: Column, Name: t.text}
}

func (p *parser) starOrExpr() *Expr {
	start, t := p.token.Start, p.token
	var path []string
	for ; (t.kind == wordToken || t.kind == quotedToken) && scan(p.text, t.End).key == "."; t = scan(p.text, scan(p.text, t.End).End) {
		path = append(path, t.text)
	}
	if t.key != "*" {
		return p.expr()
	}
	for range 2*len(path) + 1 {
		p.next()
	}
	return &Expr{Span: p.since(start), Kind: Star, Table: strings.Join(path, ".")}
}

func (p *parser) caseExpr(start int) *Expr {
	name, args := Case, []*Expr(nil)
	if p.token.key != "when" {
		name, args = SimpleCase, append(args, p.expr())
	}
	p.expect("when")
	for more := true; more; more = p.accept("when") {
		args = append(args, p.expr())
		p.expect("then")
		args = append(args, p.expr())
	}
	if p.accept("else") {
		args = append(args, p.expr())
	} else {
		args = append(args, p.literal(p.token.Start, column.Value{Null: true}))
	}
	p.expect("end")
	return p.call(start, name, args...)
}

func (p *parser) castCall(start int, try bool) *Expr {
	value := p.expr()
	p.expect("as")
	e := p.castTo(value)
	e.Try = try && e.Kind == Cast
	p.expect(")")
	return p.finish(start, e)
}

// findType returns the type of a name, or 0.
func findType(name string) column.Type {
	switch strings.ToLower(name) {
	case "int2", "int4", "int8", "long", "hugeint", "utinyint", "usmallint", "uinteger", "ubigint":
		return column.Int
	case "float4", "float8", "decimal", "numeric":
		return column.Float
	case "char", "character":
		return column.String
	case "timestamptz":
		return column.Timestamp
	}
	t, _ := column.ParseType(name)
	return t
}

func (p *parser) castTo(value *Expr) *Expr {
	if value.Kind == Literal && value.Value.Type == column.String && p.accept("interval") {
		return p.intervalText(value.Start, value.Value.Text)
	}
	e := &Expr{Kind: Cast, Args: []*Expr{value}, Value: column.Value{Type: findType(p.token.text)}}
	if p.token.kind != wordToken || e.Value.Type == 0 {
		p.expected("a type (BOOLEAN, BIGINT, DOUBLE, DECIMAL, VARCHAR, DATE or TIMESTAMP)",
			"boolean", "bigint", "integer", "double", "float", "decimal", "varchar", "date", "timestamp")
	}
	switch name := strings.ToLower(p.next().text); name {
	case "double":
		p.acceptPhrase("precision")
	case "timestamp":
		p.acceptPhrase("with time zone")
		p.acceptPhrase("without time zone")
	case "varchar", "char", "character":
		p.acceptPhrase("varying")
		if p.accept("(") {
			p.count("the length", 31)
			p.expect(")")
		}
	case "decimal", "numeric":
		e.Precision, e.Scale = p.decimalSize()
	}
	return e
}

func (p *parser) decimalSize() (precision, scale int) {
	start := p.token.Start
	if !p.accept("(") {
		return 18, 3
	}
	precision = int(p.count("the precision", 31))
	if p.accept(",") {
		scale = int(p.count("the scale", 31))
	}
	p.expect(")")
	if precision < 1 || precision > 38 || scale > precision {
		p.fail(p.since(start), "a DECIMAL has a precision from 1 to 38, and a scale of at most its precision")
	}
	return precision, scale
}
