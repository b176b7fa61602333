package sql

import (
	"slices"
	"strings"
)

// Binding strength, weakest first, as in PostgreSQL and DuckDB.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	isLevel
	compareLevel
	matchLevel  // BETWEEN, IN, LIKE
	concatLevel // and the bit and JSON operators
	sumLevel
	productLevel
	powerLevel
	zoneLevel // AT TIME ZONE, COLLATE
	signLevel
	castLevel
	atomLevel
)

// infixLevel returns the strength of an operator that follows its first operand, or 0.
func infixLevel(key string) int {
	switch key {
	case Or:
		return orLevel
	case And:
		return andLevel
	case "is", "isnull", "notnull":
		return isLevel
	case "=", "<>", "<", "<=", ">", ">=":
		return compareLevel
	case Not, Between, In, Like, ILike, "similar", "~", "!~", "~*", "!~*", "~~", "!~~", "~~*", "!~~*":
		return matchLevel
	case "||", "&", "|", "<<", ">>", "->", "->>":
		return concatLevel
	case "+", "-":
		return sumLevel
	case "*", "/", "//", "%":
		return productLevel
	case "^":
		return powerLevel
	case "::":
		return castLevel
	}
	return 0
}

func (p *parser) expr() *Expr { return p.operand(orLevel) }

func (p *parser) exprs(list []*Expr) []*Expr {
	for more := true; more; more = p.comma() {
		list = append(list, p.expr())
	}
	return list
}

// operand reads an expression whose operators bind at least as strongly as level.
func (p *parser) operand(level int) *Expr {
	if p.nesting++; p.nesting > maxNesting {
		p.tooDeep(p.token.Span)
	}
	start := p.token.Start
	left := p.prefix()
	for p.nextLevel() >= level {
		left = p.infix(start, left)
	}
	p.refuseSuffix()
	p.nesting--
	return left
}

// nextLevel is infixLevel of the next token. AT and COLLATE may also be aliases.
func (p *parser) nextLevel() int {
	switch p.token.key {
	case "at":
		if p.atPhrase("at time zone") {
			return zoneLevel
		}
	case "collate":
		if next := p.peek(); next.kind == quotedToken || next.kind == wordToken && next.class == free {
			return zoneLevel
		}
	}
	return infixLevel(p.token.key)
}

const noLists = "lists and subscripts are not supported, apart from = ANY (list): use split_part, substring, or -> on JSON"

// refuseSuffix looks at what follows an operand.
func (p *parser) refuseSuffix() {
	switch {
	case p.token.key == "glob" && p.peek().kind == stringToken:
		p.fail(p.token.Span, "GLOB is not supported: use LIKE or regexp_matches")
	case p.token.key == "[":
		p.fail(p.token.Span, noLists)
	case p.token.key == ".":
		p.fail(p.token.Span, "only a name can stand before a dot: write f(x) for x.f(), and use -> on JSON")
	}
}

// collation accepts the names of the one order that strings have.
func (p *parser) collation() {
	p.acceptCatalog()
	name := p.name("a collation")
	if !slices.Contains([]string{"c", "posix", "default", "binary", "ucs_basic"}, strings.ToLower(name.Text)) {
		p.fail(name.Span, "this COLLATE is not supported: strings compare by their bytes; use lower or ILIKE")
	}
}

func (p *parser) tooDeep(at Span) {
	p.fail(at, "the expression is more than %d levels deep: shorten it, or group a long chain of operators with parentheses", maxHeight)
}

// finish gives an expression its span and holds it to the limit on height.
func (p *parser) finish(start int, e *Expr) *Expr {
	e.Span = p.since(start)
	for _, arg := range e.Args {
		e.height = max(e.height, arg.height+1)
	}
	for _, part := range e.clauses() {
		e.height = max(e.height, part.height+1)
	}
	if e.height > maxHeight {
		p.tooDeep(e.Span)
	}
	return e
}

func (p *parser) call(start int, name string, args ...*Expr) *Expr {
	return p.finish(start, &Expr{Kind: Call, Name: name, Args: args})
}

func (p *parser) prefix() *Expr {
	start := p.token.Start
	switch {
	case p.accept(Not):
		return p.call(start, Not, p.operand(notLevel))
	case p.accept("~"):
		return p.call(start, "xor", p.operand(sumLevel), p.intLiteral(start, -1))
	case p.accept("+"):
		return p.operand(signLevel)
	case p.accept("-"):
		// The sign belongs to the number, or the least integer could not be written.
		if p.token.kind == numberToken && p.peek().key != "::" {
			return p.numberLiteral(start, "-")
		}
		return p.call(start, "-", p.operand(signLevel))
	}
	return p.primary()
}

func (p *parser) infix(start int, left *Expr) *Expr {
	switch key := p.next().key; key {
	case And, Or:
		args := []*Expr{left}
		for more := true; more; more = p.accept(key) {
			args = append(args, p.operand(infixLevel(key)+1))
		}
		return p.call(start, key, args...)
	case "is":
		return p.is(start, left)
	case "isnull":
		return p.call(start, IsNull, left)
	case "notnull":
		return p.call(start, Not, p.call(start, IsNull, left))
	case "similar":
		p.expect("to")
		return p.match(start, "~", left)
	case "~", "~*", "~~", "~~*":
		return p.match(start, key, left)
	case "!~", "!~*", "!~~", "!~~*":
		return p.call(start, Not, p.match(start, key[1:], left))
	case "at":
		p.acceptPhrase("time zone")
		return p.call(start, TimeZone, p.operand(signLevel), left)
	case "collate":
		p.collation()
		return left
	case Not:
		if p.accept("null") {
			return p.call(start, Not, p.call(start, IsNull, left))
		}
		if infixLevel(p.token.key) != matchLevel || p.token.key == Not {
			p.expected("IN, BETWEEN, LIKE or ILIKE after NOT", In, Between, Like, ILike)
			return left
		}
		return p.call(start, Not, p.infix(start, left))
	case Between:
		low := p.operand(concatLevel)
		p.expect(And)
		return p.call(start, Between, left, low, p.operand(concatLevel))
	case In:
		if p.atSubquery() {
			return p.anyRow(start, "=", left)
		}
		if p.atArray() {
			return p.inArray(start, left)
		}
		p.expect("(")
		args := p.exprs([]*Expr{left})
		p.expect(")")
		return p.call(start, In, args...)
	case Like, ILike:
		args := []*Expr{left, p.operand(concatLevel)}
		if p.accept("escape") {
			args = append(args, p.operand(concatLevel))
		}
		return p.call(start, key, args...)
	case "::":
		return p.finish(start, p.castTo(left))
	case "^":
		return p.call(start, "pow", left, p.operand(zoneLevel))
	default:
		if infixLevel(key) == compareLevel && p.atQuantifier() {
			return p.quantified(start, key, left)
		}
		if infixLevel(key) == compareLevel && p.atArrayQuantifier() {
			return p.quantifiedArray(start, key, left)
		}
		right := p.operand(infixLevel(key) + 1)
		if infixLevel(key) == compareLevel && infixLevel(p.token.key) == compareLevel {
			p.fail(p.token.Span, "comparisons do not chain: join them with AND, or use BETWEEN")
		}
		if (key == "+" || key == "-") && isText(right) && isIntervalText(right.Value.Text) { // now() - '1 day'
			right = p.intervalText(right.Start, right.Value.Text)
		}
		return p.call(start, key, left, right)
	}
}

// match reads the pattern of an operator. ~ matches the whole string, as in DuckDB,
// and ~*, which only PostgreSQL has, any part of it.
func (p *parser) match(start int, operator string, left *Expr) *Expr {
	pattern := p.operand(concatLevel)
	switch operator {
	case "~~":
		return p.call(start, Like, left, pattern)
	case "~~*":
		return p.call(start, ILike, left, pattern)
	case "~*":
		return p.call(start, "regexp_matches", left, pattern, p.stringLiteral(start, "i"))
	}
	return p.call(start, "regexp_full_match", left, pattern)
}

func (p *parser) is(start int, left *Expr) *Expr {
	negated, e := p.accept(Not), left
	switch {
	case p.accept("null") || p.accept("unknown"):
		e = p.call(start, IsNull, left)
	case p.accept("true"):
		e = p.call(start, IsTrue, left)
	case p.accept("false"):
		e = p.call(start, IsFalse, left)
	case p.accept("distinct"):
		p.expect("from")
		e = p.call(start, IsDistinct, left, p.operand(compareLevel))
	default:
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM", "null", "true", "false", "distinct")
	}
	if negated {
		return p.call(start, Not, e)
	}
	return e
}
