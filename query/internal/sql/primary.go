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
	if e.Scientific = strings.ContainsAny(t.text, "eE"); e.Scientific {
		return e
	}
	// A number with more digits than its float keeps them as a decimal.
	_, fraction, _ := strings.Cut(t.text, ".")
	if scale := len(strings.TrimRight(fraction, "0")); scale > 0 && scale <= column.MaxScale {
		held, _, ok := column.ParseDecimal(sign+t.text, scale)
		if exact := (column.Value{Type: column.Decimal(scale), Int: held}); ok && exact.String() != strconv.FormatFloat(e.Value.Float, 'f', -1, 64) {
			e.Value = exact
		}
	}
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
	case p.atArray():
		p.fail(p.token.Span, noLists)
	case p.atTypedLiteral():
		e := p.typeName()
		e.Args = []*Expr{p.stringLiteral(start, p.next().text)}
		return p.finish(start, e)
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

// named reads what starts with a name: a column or a call.
func (p *parser) named() *Expr {
	t := p.next()
	switch {
	case t.kind == wordToken && p.accept("("):
		return p.function(t.Start, strings.ToLower(t.text))
	case p.accept("."):
		e := p.finish(t.Start, &Expr{Kind: Column, Table: t.text, Name: p.label("a column")})
		for p.accept(".") {
			e = p.finish(t.Start, &Expr{Kind: Column, Table: e.Table + "." + e.Name, Name: p.label("a column")})
		}
		if strings.EqualFold(e.Table, catalogSchema) && QuoteName(e.Name) == e.Name && p.accept("(") {
			return p.function(t.Start, strings.ToLower(e.Name))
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
