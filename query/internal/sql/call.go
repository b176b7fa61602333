package sql

import (
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
)

// function reads a call from after its opening parenthesis.
func (p *parser) function(start int, name string) *Expr {
	if findKeyword(name).class == reserved { // only by the lower case of a letter outside ASCII
		p.fail(p.since(start), "unknown function")
	}
	e := &Expr{Kind: Call, Name: name}
	switch {
	case name == "try_cast":
		return p.castCall(start, true)
	case name == "extract":
		e.Name, e.Args = "date_part", p.extractArgs()
	case name == "position":
		e.Name, e.Args = "strpos", p.positionArgs()
	case name == "trim":
		e.Name, e.Args = p.trimArgs()
	case p.token.key != ")":
		p.arguments(e)
	case name == "count":
		e.Args = []*Expr{{Span: p.token.Span, Kind: Star}}
	}
	if p.accept("order") {
		e.Order = p.orderBy()
	}
	p.nullTreatment(e)
	p.expect(")")
	if p.token.key == "within" && p.peek().key == "group" {
		p.withinGroup(e)
	}
	if p.token.key == "filter" && p.peek().key == "(" {
		p.next()
		p.next()
		p.accept("where")
		e.Filter = p.expr()
		p.expect(")")
	}
	// Without OVER the words belong to a call around this one, as in lag(abs(x) IGNORE NULLS).
	if p.atPhrase("ignore nulls over") || p.atPhrase("respect nulls over") {
		p.nullTreatment(e)
	}
	if p.accept("over") {
		e.Over = p.over()
	}
	switch name {
	case "now", "today", "get_current_timestamp", "transaction_timestamp", "statement_timestamp":
		p.clock(e)
	}
	if unit, ok := intervalFunction(e); ok {
		e = &Expr{Kind: Interval, Name: unit.Name, Args: e.Args}
	}
	return p.finish(start, e)
}

// clock stamps a call with the time, which is the same throughout a statement.
func (p *parser) clock(e *Expr) *Expr {
	if p.now.IsZero() {
		p.now = time.Now()
	}
	e.Value = column.Value{Type: column.Timestamp, Int: p.now.UnixMicro()}
	return e
}

func (p *parser) arguments(e *Expr) {
	if e.Distinct = p.accept("distinct"); !e.Distinct {
		p.accept("all")
	}
	e.Args = []*Expr{p.starOrExpr()}
	switch {
	case p.accept(","):
		e.Args = p.exprs(e.Args)
	case e.Name != "substring" && e.Name != "substr":
	case p.accept("from"):
		e.Args = append(e.Args, p.expr())
		if p.accept("for") {
			e.Args = append(e.Args, p.expr())
		}
	case p.accept("for"):
		e.Args = append(e.Args, p.intLiteral(p.token.Start, 1), p.expr())
	}
}

func (p *parser) extractArgs() []*Expr {
	if p.token.kind != wordToken && p.token.kind != stringToken {
		p.expected("a part of a date, such as YEAR")
	}
	part := p.next()
	unit := p.stringLiteral(part.Start, strings.ToLower(part.text))
	p.expect("from")
	return []*Expr{unit, p.expr()}
}

func (p *parser) positionArgs() []*Expr {
	needle := p.operand(concatLevel)
	if p.accept(",") {
		return []*Expr{needle, p.expr()}
	}
	p.expect(In)
	return []*Expr{p.expr(), needle}
}

func (p *parser) trimArgs() (name string, args []*Expr) {
	name = "trim"
	if side := p.token.key; side == "both" || side == "leading" || side == "trailing" {
		// The word is a column if an operator or the end of the argument follows.
		if next := p.peek(); next.key == "(" || next.kind != symbolToken && infixLevel(next.key) == 0 {
			name = map[string]string{"both": "trim", "leading": "ltrim", "trailing": "rtrim"}[p.next().key]
		}
	}
	p.accept("from")
	args = p.exprs(nil)
	if len(args) == 1 && p.accept("from") {
		return name, []*Expr{p.expr(), args[0]}
	}
	return name, args
}

// withinGroup turns percentile_cont(p) WITHIN GROUP (ORDER BY x) into quantile_cont(x, p).
func (p *parser) withinGroup(e *Expr) {
	at := p.next().Span
	for _, key := range [...]string{"group", "(", "order"} {
		p.expect(key)
	}
	keys := p.orderBy()
	p.expect(")")
	name := map[string]string{"percentile_cont": "quantile_cont", "percentile_disc": "quantile_disc"}[e.Name]
	switch {
	case e.Name == "listagg" || e.Name == "string_agg":
		e.Order = keys
		return
	case e.Name == "mode" && len(e.Args) == 0 && len(keys) == 1:
		e.Args, e.Order = []*Expr{keys[0].Expr}, keys
		return
	case name == "" || len(e.Args) != 1 || e.Args[0].Kind == Star || len(keys) != 1:
		p.fail(at, "WITHIN GROUP follows percentile_cont(fraction), mode() or listagg")
		return
	}
	order, fraction := keys[0], e.Args[0]
	if order.Descending {
		if name != "quantile_cont" {
			p.fail(at, "percentile_disc is not supported in descending order")
		}
		fraction = p.call(fraction.Start, "-", p.intLiteral(fraction.Start, 1), fraction)
	}
	e.Name, e.Args = name, []*Expr{order.Expr, fraction}
}
