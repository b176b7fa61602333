package sql

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultConfidence = 0.95
	longestWait       = 24 * time.Hour
)

var methods = []string{"hoeffding", "chernoff", "serfling", "bernstein", "bootstrap"}

// atGoal tells the start of a closing clause from an alias of the same spelling.
func (p *parser) atGoal() bool {
	switch p.token.key {
	case "with":
		return true
	case "sample":
		return p.peek().key == "with"
	case "error":
		next := p.peek()
		return next.key == "within" || next.key == "absolute" || next.kind == numberToken
	case "within", "confidence":
		next := p.peek()
		return next.kind == numberToken || next.key == "-"
	}
	return false
}

func (p *parser) goal() Goal {
	var g Goal
	start := p.token.Start
	for p.goalClause(&g) {
		g.Span = p.since(start)
	}
	if g.End > 0 && g.Confidence == 0 {
		g.Confidence = defaultConfidence
	}
	return g
}

// goalClause reads one closing clause, if there is one. They may come in any order.
func (p *parser) goalClause(g *Goal) bool {
	if p.accept("sample") && p.token.key != "with" {
		p.expected("WITH ERROR")
	}
	if p.accept("with") && p.token.key != "error" && p.token.key != "confidence" {
		p.expected("ERROR or CONFIDENCE", "error", "confidence")
	}
	begun := g.End > 0
	if begun && p.accept("at") && p.token.key != "confidence" {
		p.expected("CONFIDENCE", "confidence")
	}
	t, repeated := p.token, false
	switch {
	case p.accept("error"):
		repeated = g.Relative > 0 || g.Absolute > 0
		p.errorBound(g)
	case p.accept("confidence"):
		repeated = g.Confidence > 0
		g.Confidence = p.confidence()
	case p.accept("within"):
		repeated = g.Within > 0
		g.Within = p.wait()
	case begun && p.accept("joint"):
		repeated, g.Joint = g.Joint, true
	case begun && p.accept("using"):
		repeated = g.Method != ""
		if !slices.Contains(methods, p.token.key) {
			p.expected("HOEFFDING, CHERNOFF, SERFLING, BERNSTEIN or BOOTSTRAP", methods...)
		}
		g.Method = p.next().key
	default:
		return false
	}
	if repeated {
		p.fail(t.Span, "%s is given twice", strings.ToUpper(t.key))
	}
	return true
}

// amount reads a number and a percent sign, if there is one.
func (p *parser) amount(what string) (x float64, percent bool, at Span) {
	start := p.token.Start
	x = p.number(what)
	percent = p.accept("%") || p.accept("percent")
	return x, percent, p.since(start)
}

// hundredth divides in decimal, so that 99.9% is the same float as 0.999.
func hundredth(x float64) float64 {
	share, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'f', -1, 64)+"e-2", 64)
	return share
}

func (p *parser) errorBound(g *Goal) {
	p.accept("within")
	if p.accept("absolute") {
		g.Absolute = p.absoluteError()
		if p.accept("or") {
			g.Relative = p.relativeError()
		}
		return
	}
	g.Relative = p.relativeError()
	if p.accept("or") {
		p.expect("absolute")
		g.Absolute = p.absoluteError()
	}
}

func (p *parser) relativeError() float64 {
	x, percent, at := p.amount("an error such as 5% or ABSOLUTE 0.5")
	if percent {
		x = hundredth(x)
	} else if x >= 1 {
		p.fail(at, "ERROR %[1]v is ambiguous: write %[1]v%% for a relative error, or ABSOLUTE %[1]v for one in the cell's own units", x)
	}
	if x <= 0 || x >= 1 {
		p.fail(at, "the error must be above 0%% and below 100%%; for an exact answer, leave the clause out")
	}
	return x
}

func (p *parser) absoluteError() float64 {
	x, percent, at := p.amount("an error in the cell's own units")
	if percent || x <= 0 {
		p.fail(at, "an ABSOLUTE error is a number above 0 in the cell's own units, without %%")
	}
	return x
}

func (p *parser) confidence() float64 {
	x, percent, at := p.amount("a confidence such as 95%")
	if percent || x > 1 {
		x = hundredth(x)
	}
	if x <= 0 || x >= 1 {
		p.fail(at, "the confidence must be above 0%% and below 100%%; for an exact answer, leave the clause out")
	}
	return x
}

func (p *parser) wait() time.Duration {
	start := p.token.Start
	x := p.number("a time such as 2 SECONDS")
	unit, _ := FindUnit(p.token.text)
	if p.token.kind != wordToken || unit.Microseconds == 0 {
		p.expected("MILLISECONDS, SECONDS or MINUTES", "milliseconds", "seconds", "minutes")
	}
	p.next()
	nanoseconds := x * float64(unit.Microseconds) * 1000
	if nanoseconds < 1 || nanoseconds > float64(longestWait) {
		p.fail(p.since(start), "the time must be above 0 and at most 24 hours")
	}
	return time.Duration(nanoseconds + 0.5)
}

func (p *parser) atSample() bool {
	return p.token.key == "tablesample" || p.token.key == "sample" && p.peek().key == "("
}

func (p *parser) tableSample() *TableSample {
	if !p.atSample() {
		return nil
	}
	first, s := p.next(), new(TableSample)
	switch {
	case p.accept("system"):
		s.Method = System
	case p.accept("bernoulli"):
		s.Method = Bernoulli
	case p.token.key != "(":
		p.expected("SYSTEM, BERNOULLI or a percentage in parentheses", "system", "bernoulli")
	}
	p.expect("(")
	x, percent, at := p.amount("the size of the sample")
	switch {
	case strings.EqualFold(p.token.text, "rows"):
		p.fail(p.token.Span, "a sample of so many ROWS is not supported: give a percentage")
	case percent || first.key == "tablesample":
		if x = hundredth(x); x > 1 {
			p.fail(at, "the percentage must be from 0 to 100")
		}
	case x > 1:
		p.fail(at, "SAMPLE takes a fraction from 0 to 1: for a percentage, write SAMPLE(%v%%)", x)
	}
	s.Fraction = x
	p.expect(")")
	if s.Repeatable = p.accept("repeatable"); s.Repeatable {
		p.expect("(")
		s.Seed = p.count("the seed", 64)
		p.expect(")")
	}
	s.Span = p.since(first.Start)
	return s
}
