package sql

import "slices"

// maxSets bounds the groupings of one GROUP BY: a CUBE of twelve keys has this many.
const maxSets = 4096

func (p *parser) groupBy(s *Select) {
	p.expect("by")
	if s.GroupAll = p.accept("all"); s.GroupAll {
		return
	}
	start, sets := p.token.Start, [][]int{nil}
	var elements [][]int // for WITH ROLLUP and WITH CUBE
	for more := true; more; more = p.comma() {
		element := p.groupings(s)
		sets, elements = p.product(start, sets, element), append(elements, element[0])
	}
	if len(sets) == 1 && p.acceptPhrase("with rollup") {
		sets = rollup(elements)
	} else if len(sets) == 1 && p.acceptPhrase("with cube") {
		sets = p.cube(start, elements)
	}
	if len(sets) > 1 || len(s.GroupBy) == 0 {
		s.Sets = sets
	}
}

// groupings reads one element of GROUP BY, and returns the sets that it stands for: one or more.
func (p *parser) groupings(s *Select) (sets [][]int) {
	start := p.token.Start
	isRollup, isCube := p.atPhrase("rollup"), p.atPhrase("cube")
	switch {
	case p.acceptPhrase("grouping sets"):
		defer p.enter()()
		p.expect("(")
		for more := true; more; more = p.comma() {
			sets = append(sets, p.groupings(s)...)
			p.countSets(start, len(sets))
		}
	case (isRollup || isCube) && p.peek().key == "(":
		p.next()
		p.next()
		for more := true; more; more = p.comma() {
			sets = append(sets, p.keyList(s))
		}
		if isCube {
			sets = p.cube(start, sets)
		} else if p.countSets(start, len(sets)+1) {
			sets = rollup(sets)
		}
	default:
		return [][]int{p.keyList(s)}
	}
	p.expect(")")
	return sets
}

// keyList reads one key, or several in parentheses, and returns their places in GroupBy.
func (p *parser) keyList(s *Select) (places []int) {
	first := len(s.GroupBy)
	if !p.atKeyList() {
		s.GroupBy = append(s.GroupBy, p.expr())
	} else if p.next(); !p.accept(")") {
		s.GroupBy = p.exprs(s.GroupBy)
		p.expect(")")
	}
	if len(s.GroupBy) > MaxColumns {
		p.fail(s.GroupBy[MaxColumns].Span, "GROUP BY may have at most %d keys", MaxColumns)
	}
	for place := first; place < len(s.GroupBy); place++ {
		places = append(places, place)
	}
	return places
}

// atKeyList tells () and (a, b) from an expression that starts with a parenthesis.
func (p *parser) atKeyList() bool {
	if p.token.key != "(" || p.atSubquery() {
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

func rollup(elements [][]int) (sets [][]int) {
	for count := len(elements); count >= 0; count-- {
		sets = append(sets, slices.Concat(elements[:count]...))
	}
	return sets
}

func (p *parser) cube(start int, elements [][]int) [][]int {
	sets := [][]int{nil}
	for _, element := range elements {
		sets = p.product(start, sets, [][]int{element, nil})
	}
	return sets
}

// product joins each of some sets with each of others.
func (p *parser) product(start int, some, others [][]int) (sets [][]int) {
	if !p.countSets(start, len(some)*len(others)) {
		return some
	}
	for _, set := range some {
		if len(others) > 1 {
			set = slices.Clip(set)
		}
		for _, other := range others {
			sets = append(sets, append(set, other...))
		}
	}
	return sets
}

// countSets reports whether so many sets are allowed, and fails if not.
func (p *parser) countSets(start, sets int) bool {
	if sets > maxSets {
		p.fail(p.since(start), "GROUP BY may have at most %d grouping sets", maxSets)
	}
	return sets <= maxSets
}
