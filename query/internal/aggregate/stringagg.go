package aggregate

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/order"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// StringAgg joins values, as text, with a separator.
const StringAgg Func = "string_agg"

func init() {
	takes := signature{args: 1, optional: 1}
	define(StringAgg, definition{
		names:  map[string]signature{"string_agg": takes, "listagg": takes, "group_concat": takes},
		settle: settleStringAgg, start: newPieces, positional: true, holistic: true,
	})
}

func settleStringAgg(b *binding) error {
	if b.Distinct {
		if err := b.orderedByArgument("a call with DISTINCT"); err != nil {
			return err
		}
	}
	if b.Type, b.Separator = column.String, ","; len(b.Args) == 2 {
		separator := b.Args[1]
		if separator.Op != expr.Constant || separator.Type != column.String && !separator.Value.Null {
			return sql.Errorf(b.syntax.Args[1].Span, "the separator of %s is constant text, such as ', '", b.syntax.Name)
		}
		if b.Args, b.Separator = b.Args[:1], separator.Value.Text; separator.Value.Null {
			b.Args[0] = expr.NewConstant(column.Value{Type: column.String, Null: true})
		}
	}
	return b.convert(0, column.String)
}

// pieces keeps every row until the end, when it sorts them.
type pieces struct {
	Call
	groups int
	// Each of these has a value for each row.
	inputs             []*column.Vector
	group, morsel, row []int64

	present []int32
	joined  int64 // bytes
}

func newPieces(c Call) state {
	p := &pieces{Call: c}
	for _, node := range c.Inputs() {
		p.inputs = append(p.inputs, &column.Vector{Type: node.Type})
	}
	return p
}

func (p *pieces) grow(groups int) { p.groups = groups }

// bytes counts what finish will need too.
func (p *pieces) bytes() int64 {
	size := 3*sizeOf(p.group) + order.Bytes(len(p.group)) + 2*p.joined
	for _, v := range p.inputs {
		size += vectorBytes(v)
	}
	return size
}

func (p *pieces) add(in input) {
	p.present = p.present[:0]
	for i, null := range in.nulls(0) {
		if at := in.position(i); null == 0 {
			p.present = append(p.present, int32(i))
			p.group, p.morsel, p.row = append(p.group, int64(in.groups[i])), append(p.morsel, at.morsel), append(p.row, at.row)
			p.joined += int64(len(in.args[0].Value(i).Text) + len(p.Separator))
		}
	}
	for i, v := range p.inputs {
		v.AppendRows(in.args[i], p.present)
	}
}

func (p *pieces) merge(other state, _, to []int32) {
	its := other.(*pieces)
	for _, g := range its.group {
		p.group = append(p.group, int64(to[g]))
	}
	p.morsel, p.row, p.joined = append(p.morsel, its.morsel...), append(p.row, its.row...), p.joined+its.joined
	for i, v := range p.inputs {
		v.AppendRows(its.inputs[i], expr.Rows(0, len(its.group)))
	}
}

func (p *pieces) finish(ctx context.Context) (*column.Vector, error) {
	ascending := func(ints []int64) order.Key { return order.Key{Vector: &column.Vector{Type: column.Int, Ints: ints}} }
	keys := []order.Key{ascending(p.group)}
	for i, key := range p.Order {
		keys = append(keys, order.Key{Vector: p.inputs[1+i], Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	rows, err := order.Sort(ctx, append(keys, ascending(p.morsel), ascending(p.row)), len(p.group), -1)
	if err != nil {
		return nil, err
	}
	var text []byte
	return collect(ctx, column.String, p.groups, func(g int) column.Value {
		empty := true
		for text = text[:0]; len(rows) > 0 && p.group[rows[0]] == int64(g); rows, empty = rows[1:], false {
			if !empty {
				text = append(text, p.Separator...)
			}
			text = append(text, p.inputs[0].Value(int(rows[0])).Text...)
		}
		return column.Value{Null: empty, Text: string(text)}
	})
}
