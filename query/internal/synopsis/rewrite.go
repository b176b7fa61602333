package synopsis

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Narrow keeps the matches for which samples with these columns hold all that the block reads.
// A table that is dropped must be joined after all, and so may need a column of the one before it.
func (s *Star) Narrow(sampled []column.Field) {
	for before := -1; before != len(s.Matches); {
		read := s.read()
		before, s.Matches = len(s.Matches), slices.DeleteFunc(s.Matches, func(m Match) bool {
			return slices.ContainsFunc(read.Within(m.Table.Slots).List(), func(slot int) bool {
				place, _ := m.held(sampled, slot-m.Table.Offset)
				return place < 0
			})
		})
	}
}

// Rewrite returns the block of a narrowed star with the fact table's synopsis in the place of that and
// of the matched tables. kept has the former index of each of its tables. complete reports whether no row is NULL in a column.
func (s *Star) Rewrite(synopsis *scan.Table, complete func(col int) bool) (_ *join.Block, kept []int) {
	q, offset := *s.Block, len(s.Block.Types)
	types, wide := plan.Types(slices.Clip(q.Types)), *s.Fact
	wide.Table, wide.Offset, wide.Slots = synopsis, offset, nil
	for _, field := range synopsis.Columns {
		wide.Slots.Add(types.Add(field.Type))
	}
	moved := plan.Substitution{}
	for col := range s.Fact.Columns {
		moved[s.Fact.Offset+col] = types.Read(offset + col)
	}
	var joined, own, later []*expr.Node
	for _, m := range s.Matches {
		var found *expr.Node
		if flag := column.Find(synopsis.Columns, m.Lookup.Found()); !complete(flag) {
			missing := &expr.Node{Op: expr.IsNull, Type: column.Bool, Args: []*expr.Node{types.Read(offset + flag)}}
			found = &expr.Node{Op: expr.Not, Type: column.Bool, Args: []*expr.Node{missing}}
		}
		for col, field := range m.Table.Columns {
			place, isOwn := m.held(synopsis.Columns, col)
			if place < 0 {
				continue
			}
			value := types.Read(offset + place)
			if !isOwn && found != nil && keepsUnmatched(m.Table) {
				value = &expr.Node{Op: expr.Case, Type: field.Type, Args: []*expr.Node{found, value, expr.NewConstant(column.Value{Type: field.Type, Null: true})}}
			}
			moved[m.Table.Offset+col] = value
		}
		if found != nil && !keepsUnmatched(m.Table) {
			joined = append(joined, found)
		}
		later, q.LookedUp = append(later, others(m.Table.On, s.Matches)...), append(q.LookedUp, m.Table.Alias)
	}
	// A condition that can fail must still meet only the rows that have passed the fact table's own, and have partners.
	for _, condition := range others(q.Where, s.Matches) {
		if s.Fact.Slots.Covers(condition) {
			own = append(own, condition)
		} else {
			later = append(later, condition)
		}
	}
	move := func(n *expr.Node) *expr.Node {
		return moved.Apply(s.folded(n, func(field string) *expr.Node { return types.Read(offset + column.Find(synopsis.Columns, field)) }))
	}
	q.Types, q.Where, q.Keys = types, applied(move, slices.Concat(own, joined, later)), applied(move, q.Keys)
	q.Tables, q.Aggregates = nil, make([]aggregate.Call, len(q.Aggregates))
	for i, call := range s.Block.Aggregates {
		q.Aggregates[i] = call.Mapped(move)
	}
	for i := range s.Block.Tables {
		switch t := &s.Block.Tables[i]; {
		case t == s.Fact:
			q.Tables, kept = append(q.Tables, wide), append(kept, i)
		case s.matchOf(t) == nil:
			other := *t
			other.On = applied(move, t.On)
			q.Tables, kept = append(q.Tables, other), append(kept, i)
		}
	}
	return &q, kept
}

func applied(f func(*expr.Node) *expr.Node, nodes []*expr.Node) (all []*expr.Node) {
	for _, n := range nodes {
		all = append(all, f(n))
	}
	return all
}
