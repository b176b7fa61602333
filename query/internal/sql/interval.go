package sql

import (
	"math"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// Unit is a length of time: so many months, or a fixed number of microseconds.
type Unit struct {
	Name                 string
	Months, Microseconds int64
}

var units = func() map[string]Unit {
	const second, day = 1_000_000, 86_400_000_000
	all := map[string]Unit{}
	for spellings, unit := range map[string]Unit{
		"microsecond microseconds us usec usecs": {Microseconds: 1},
		"millisecond milliseconds ms msec msecs": {Microseconds: 1000},
		"second seconds s sec secs":              {Microseconds: second},
		"minute minutes m min mins":              {Microseconds: 60 * second},
		"hour hours h hr hrs":                    {Microseconds: 3600 * second},
		"day days d":                             {Microseconds: day},
		"week weeks w":                           {Microseconds: 7 * day},
		"month months mon mons":                  {Months: 1},
		"quarter quarters":                       {Months: 3},
		"year years y yr yrs":                    {Months: 12},
		"decade decades":                         {Months: 120},
		"century centuries":                      {Months: 1200},
		"millennium millennia":                   {Months: 12000},
	} {
		words := strings.Fields(spellings)
		unit.Name = words[0]
		for _, word := range words {
			all[word] = unit
		}
	}
	return all
}()

// FindUnit looks a unit up by any of its spellings.
func FindUnit(name string) (Unit, bool) {
	unit, ok := units[strings.ToLower(name)]
	return unit, ok
}

// unitOf returns the unit that a token spells out. Short forms are left to be aliases.
func unitOf(t token) (Unit, bool) {
	unit, ok := FindUnit(t.text)
	return unit, ok && t.kind == wordToken && len(t.text) >= len(unit.Name)
}

// atInterval tells a literal from a column called interval.
func (p *parser) atInterval() bool {
	next := p.peek()
	if next.key == "-" {
		amount := scan(p.text, next.End)
		_, isUnit := unitOf(scan(p.text, amount.End))
		return amount.kind == numberToken && isUnit
	}
	return next.kind == stringToken || next.kind == numberToken || next.key == "("
}

func (p *parser) interval() *Expr {
	start, first := p.next().Start, p.token
	if first.kind == stringToken {
		p.next()
		text := first.text
		if unit, ok := unitOf(p.token); ok && strings.Trim(text, "+-.0123456789 ") == "" {
			p.next()
			p.skipSize("the precision")
			text += " " + unit.Name
		}
		return p.intervalText(start, text)
	}
	amount := p.prefix()
	unit, ok := FindUnit(p.token.text)
	if !ok || p.token.kind != wordToken {
		p.expected("a unit such as DAY", "year", "quarter", "month", "week", "day", "hour", "minute", "second")
	}
	p.next()
	return p.finish(start, &Expr{Kind: Interval, Name: unit.Name, Args: []*Expr{amount}})
}

// intervalFunction returns the unit of a call such as to_days(n).
func intervalFunction(e *Expr) (Unit, bool) {
	name, prefixed := strings.CutPrefix(e.Name, "to_")
	unit, ok := FindUnit(name)
	plain := len(e.Args) == 1 && e.Args[0].Kind != Star && !e.Distinct && len(e.clauses()) == 0 && e.Over == nil
	return unit, ok && prefixed && plain && len(name) >= len(unit.Name)
}

// castToInterval takes text, or a number joined to a unit, as in (n || ' days').
func (p *parser) castToInterval(value *Expr) *Expr {
	switch {
	case isText(value):
		return p.intervalText(value.Start, value.Value.Text)
	case value.Kind == Call && value.Name == "||" && isText(value.Args[1]):
		count := p.finish(value.Start, &Expr{Kind: Cast, Value: column.Value{Type: column.Float}, Args: value.Args[:1]})
		return p.call(value.Start, "*", count, p.intervalText(value.Start, "1 "+value.Args[1].Value.Text))
	case value.Kind != Interval:
		p.fail(value.Span, "only text such as '3 days' can be cast to an interval: write n * INTERVAL 1 DAY")
	}
	return value
}

func isText(e *Expr) bool { return e.Kind == Literal && e.Value.Type == column.String }

// isIntervalText reports whether text starts as an interval does, which no number or date can.
func isIntervalText(text string) bool {
	amount, name, _ := cutIntervalPart(strings.TrimSpace(text))
	_, _, ok := intervalPart(amount, name)
	return ok
}

func cutIntervalPart(text string) (amount, name, rest string) {
	amount, rest = cutRun(text, "+-.:0123456789")
	name, rest = cutRun(strings.ToLower(rest), "abcdefghijklmnopqrstuvwxyz")
	return amount, name, rest
}

// intervalText reads text such as "1 year 2 days" as a sum of intervals.
func (p *parser) intervalText(start int, text string) *Expr {
	var sum *Expr
	for rest := strings.TrimSpace(text); sum == nil || rest != "" && p.err == nil; {
		var amount, name string
		amount, name, rest = cutIntervalPart(rest)
		n, unit, ok := intervalPart(amount, name)
		if !ok {
			p.fail(p.since(start), "cannot read this interval: write it as INTERVAL 3 DAY or INTERVAL '1 hour 30 minutes'")
		}
		part := p.finish(start, &Expr{Kind: Interval, Name: unit, Args: []*Expr{p.intLiteral(start, n)}})
		if sum != nil {
			part = p.call(start, "+", sum, part)
		}
		sum = part
	}
	return sum
}

func cutRun(text, characters string) (run, rest string) {
	rest = strings.TrimLeft(text, characters)
	return text[:len(text)-len(rest)], strings.TrimLeft(rest, " ,")
}

// intervalPart reads an amount of a unit, or a time such as 01:30:00, as a whole number of some unit.
func intervalPart(amount, name string) (n int64, unitName string, ok bool) {
	unit, known := FindUnit(name)
	if n, err := strconv.ParseInt(amount, 10, 64); err == nil {
		return n, unit.Name, known
	}
	fields := strings.Split(amount, ":")
	if len(fields) > 1 {
		unit, known = units["hour"], name == "" && len(fields) <= 3
	}
	total, size := 0.0, float64(unit.Microseconds+unit.Months)
	for _, field := range fields {
		x, err := strconv.ParseFloat(field, 64)
		known = known && err == nil
		total, size = total+math.Abs(x)*size, size/60
	}
	if strings.HasPrefix(amount, "-") {
		total = -total
	}
	known = known && math.Abs(total) < 1<<53
	if unit.Months > 0 {
		return int64(total), "month", known && total == math.Trunc(total)
	}
	return int64(math.Round(total)), "microsecond", known
}
