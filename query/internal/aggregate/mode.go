package aggregate

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
)

// Mode gives the commonest value. Of several it gives the first in the call's order, or else the first met.
const Mode Func = "mode"

func init() {
	define(Mode, definition{
		names: map[string]signature{"mode": unary}, positional: true, holistic: true,
		settle: func(b *binding) error {
			if err := b.orderedByArgument("mode"); err != nil {
				return err
			}
			return b.likeFirst()
		},
		start: func(c Call) state { return &modes{newTuples(c, true), c} },
		slide: newTournament,
		slides: func(c Call, frames Frames) bool {
			return !c.Distinct && len(c.Order) == 0 && frames.advance()
		},
	})
}

type modes struct {
	tuples
	call Call
}

func (m *modes) merge(other state, _, to []int32) {
	m.merged = append(m.merged, mergedTuples{&other.(*modes).tuples, to})
}

func (m *modes) finish(ctx context.Context) (*column.Vector, error) {
	if err := m.unite(ctx); err != nil {
		return nil, err
	}
	values := m.seen.Keys[1]
	beats := func(a, b int) bool {
		switch {
		case m.rows[a] != m.rows[b]:
			return m.rows[a] > m.rows[b]
		case len(m.call.Order) > 0:
			return m.call.Order[0].compare(values.Value(a), values.Value(b)) < 0
		}
		return m.earliest[a].before(m.earliest[b])
	}
	best := make([]int32, m.groups) // the tuple, from 1
	for tuple, g := range m.seen.Keys[0].Ints {
		if !values.IsNull(tuple) && (best[g] == 0 || beats(tuple, int(best[g]-1))) {
			best[g] = int32(tuple + 1)
		}
	}
	return collect(ctx, m.call.Type, m.groups, func(g int) column.Value {
		if best[g] == 0 {
			return column.Value{Null: true}
		}
		return values.Value(int(best[g] - 1))
	})
}

// tournament finds the mode of a frame that only advances. Value v is node
// len(rows)+v of a binary tree, in which each node has the winner among its values.
type tournament struct {
	values        *column.Vector
	numbers, next []int32 // of each row: its value, and the next row with that
	rows, first   []int32 // of each value, in the frame
	winners       []int32
}

func newTournament(ctx context.Context, _ Call, values *column.Vector) (slider, error) {
	numbers, count := numberRows(ctx, []*column.Vector{values})
	t := &tournament{
		values: values, numbers: numbers, next: make([]int32, len(numbers)),
		rows: make([]int32, count), first: make([]int32, count), winners: make([]int32, 2*count),
	}
	for row := len(numbers) - 1; row >= 0; row-- {
		t.next[row], t.first[numbers[row]] = t.first[numbers[row]], int32(row)
	}
	for node := 2*count - 1; node > 0; node-- {
		if t.winners[node] = int32(node - count); node < count {
			t.winners[node] = t.winners[2*node]
		}
	}
	return t, ctx.Err()
}

func (t *tournament) change(row, by int32) {
	v := t.numbers[row]
	if by < 0 {
		t.first[v] = t.next[row]
	} else if t.rows[v] == 0 {
		t.first[v] = row
	}
	t.rows[v] += by
	for node := (len(t.rows) + int(v)) / 2; node > 0; node /= 2 {
		a, b := t.winners[2*node], t.winners[2*node+1]
		if t.rows[b] > t.rows[a] || t.rows[b] == t.rows[a] && t.first[b] < t.first[a] {
			a = b
		}
		t.winners[node] = a
	}
}

func (t *tournament) value() column.Value {
	if v := t.winners[1]; t.rows[v] > 0 {
		return t.values.Value(int(t.first[v]))
	}
	return column.Value{Null: true}
}
