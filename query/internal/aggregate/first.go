package aggregate

import (
	"context"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// First and Last give the argument, even a NULL, of the row at one end of the call's order.
const (
	First Func = "first"
	Last  Func = "last"
)

func init() {
	for f, names := range map[Func]map[string]signature{First: {"first": unary, "arbitrary": unary}, Last: {"last": unary}} {
		define(f, definition{
			names: names, idempotent: true, positional: true,
			settle: func(b *binding) error {
				if b.Type = b.Args[0].Type; b.syntax.IgnoreNulls {
					return b.skipNulls(b.Args[0])
				}
				return nil
			},
			start: func(c Call) state { return &picks{Call: c, width: len(c.Inputs())} },
		})
	}
	// arg_max(value, key) is the first value by descending key, of the rows that have both.
	for f, names := range map[Func]map[string]signature{
		"arg_max": {"arg_max": binary, "argmax": binary, "max_by": binary, "arg_max_null": binary},
		"arg_min": {"arg_min": binary, "argmin": binary, "min_by": binary, "arg_min_null": binary},
	} {
		define(f, definition{names: names, idempotent: true, positional: true, settle: func(b *binding) error {
			value, key := b.Args[0], b.Args[1]
			b.Func, b.Args, b.Type = First, b.Args[:1], value.Type
			b.Order = slices.Insert(b.Order, 0, Order{Node: key, Descending: f == "arg_max"})
			if strings.HasSuffix(b.syntax.Name, "_null") {
				return b.skipNulls(key)
			}
			return b.skipNulls(value, key)
		}})
	}
}

// compare orders two values by a key.
func (o Order) compare(a, b column.Value) int {
	if null := a.Null || b.Null; null && o.NullsFirst || !null && o.Descending {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// picks keeps the inputs of one row for each group.
type picks struct {
	Call
	width     int
	inputs    []column.Value // width for each group
	positions []position
	found     []bool
	text      int64 // bytes
}

func (p *picks) grow(groups int) {
	p.inputs, p.positions, p.found = grown(p.inputs, groups*p.width), grown(p.positions, groups), grown(p.found, groups)
}

func (p *picks) bytes() int64 {
	return sizeOf(p.inputs) + sizeOf(p.positions) + sizeOf(p.found) + p.text
}

// offer keeps a row, given by a function of the input's place, if it beats the group's.
func (p *picks) offer(g int32, at position, input func(place int) column.Value) {
	kept := p.inputs[int(g)*p.width:][:p.width]
	if p.found[g] {
		c := 0
		for i := 0; c == 0 && i < len(p.Order); i++ {
			c = p.Order[i].compare(input(1+i), kept[1+i])
		}
		if earlier := c < 0 || c == 0 && at.before(p.positions[g]); earlier != (p.Func == First) {
			return
		}
	}
	for i := range kept {
		value := input(i)
		value.Text = strings.Clone(value.Text)
		p.text += int64(len(value.Text) - len(kept[i].Text))
		kept[i] = value
	}
	p.positions[g], p.found[g] = at, true
}

func (p *picks) add(in input) {
	for i := range in.groups {
		if p.Func == Last {
			i = len(in.groups) - 1 - i // so that few rows win only to lose again
		}
		p.offer(in.groups[i], in.position(i), func(place int) column.Value { return in.args[place].Value(i) })
	}
}

func (p *picks) merge(other state, from, to []int32) {
	its := other.(*picks)
	for i, g := range to {
		if h := int(from[i]); its.found[h] {
			p.offer(g, its.positions[h], func(place int) column.Value { return its.inputs[h*p.width+place] })
		}
	}
}

func (p *picks) finish(ctx context.Context) (*column.Vector, error) {
	return collect(ctx, p.Type, len(p.found), func(g int) column.Value {
		if !p.found[g] {
			return column.Value{Null: true}
		}
		return p.inputs[g*p.width]
	})
}
