package sql

import (
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// A list is no value here. It stands only where it can be read as the items of an IN.

func (p *parser) atArray() bool {
	return p.token.key == "[" || p.atPhrase("array") && p.peek().key == "["
}

func (p *parser) atArrayQuantifier() bool {
	return (p.token.key == "all" || p.atPhrase("any") || p.atPhrase("some")) && p.peek().key == "("
}

// quantifiedArray reads ANY or ALL and its list.
func (p *parser) quantifiedArray(start int, comparison string, left *Expr) *Expr {
	quantifier := p.next()
	all := quantifier.key == "all"
	if all && comparison != "<>" || !all && comparison != "=" {
		p.fail(quantifier.Span, "only = ANY and <> ALL take a list: compare with its least or greatest")
	}
	p.expect("(")
	e := p.inArray(start, left)
	if p.expect(")"); all {
		return p.call(start, Not, e)
	}
	return p.finish(start, e)
}

func (p *parser) inArray(start int, left *Expr) *Expr {
	items := p.array()
	if len(items) == 0 {
		return p.literal(start, column.Value{Type: column.Bool})
	}
	return p.call(start, In, append([]*Expr{left}, items...)...)
}

// array reads ARRAY[a, b], [a, b] or '{a,b}', and perhaps a cast such as ::text[].
func (p *parser) array() (items []*Expr) {
	switch {
	case p.token.kind == stringToken:
		items = p.arrayText(p.next())
	case p.atArray():
		p.acceptPhrase("array")
		if p.next(); p.token.key != "]" {
			items = p.exprs(nil)
		}
		p.expect("]")
	default:
		p.expected("a subquery or a list such as ARRAY[1, 2]")
	}
	if p.accept("::") {
		p.acceptCatalog()
		cast := p.typeName()
		p.expect("[")
		p.expect("]")
		for i, item := range items {
			each := *cast
			each.Args = []*Expr{item}
			items[i] = p.finish(item.Start, &each)
		}
	}
	return items
}

// arrayText reads PostgreSQL's text form of a list of one dimension.
func (p *parser) arrayText(t token) (items []*Expr) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(t.text), "{")
	if ok && strings.TrimSpace(rest) == "}" {
		return nil
	}
	for ok {
		var item column.Value
		item, rest, ok = cutArrayItem(strings.TrimSpace(rest))
		if items = append(items, p.literal(t.Start, item)); ok && rest == "}" {
			return items
		}
		if ok {
			rest, ok = strings.CutPrefix(rest, ",")
		}
	}
	p.fail(t.Span, `cannot read this list: write it as '{a,"b c"}' or ARRAY['a', 'b c']`)
	return nil
}

func cutArrayItem(text string) (item column.Value, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text, `,{}"\`)
		if end <= 0 {
			return item, "", false
		}
		if word := strings.TrimSpace(text[:end]); !strings.EqualFold(word, "null") {
			return column.Value{Type: column.String, Text: word}, text[end:], true
		}
		return column.Value{Null: true}, text[end:], true
	}
	var content []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return column.Value{Type: column.String, Text: string(content)}, strings.TrimSpace(text[i+1:]), true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		content = append(content, text[i])
	}
	return item, "", false
}
