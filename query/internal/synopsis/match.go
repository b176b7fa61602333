// Package synopsis turns the joins of a block that a table's lookups have made already
// into columns of its samples. It reads no rows.
package synopsis

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Match is a table of a block that is joined just as a lookup joins it.
type Match struct {
	Lookup catalog.Lookup
	Table  *join.Table
	// Equalities are the conditions of the join, one for each of the lookup's keys.
	Equalities []*expr.Node

	conditions []heldCondition
}

// origin is a column of the fact table, where via is "", or of a lookup's dimension.
type origin struct{ via, column string }

// Star is a block's fact table, and the tables that match its lookups, each after the one that it follows.
type Star struct {
	Block   *join.Block
	Fact    *join.Table
	Matches []Match
}

// Find holds some lookups of a table against the other tables of its block.
func Find(q *join.Block, fact *join.Table, lookups []catalog.Lookup) *Star {
	s := &Star{Block: q, Fact: fact}
	for _, l := range lookups {
		for i := range q.Tables {
			if t := &q.Tables[i]; strings.EqualFold(t.Name, l.Table) {
				s.try(l, t)
			}
		}
	}
	return s
}

// open reports whether a table is stored, has no match yet, and is joined in a way that a lookup can stand for.
func (s *Star) open(t *join.Table) bool {
	return t != s.Fact && t.Name != "" && t.Sample == nil && s.matchOf(t) == nil && (t.Kind == plan.Inner || t.Kind == plan.Semi || keepsUnmatched(t))
}

func keepsUnmatched(t *join.Table) bool { return t.Kind == plan.Left || t.Kind == plan.Single }

// conditions returns the list that has the conditions of a table's join.
func (s *Star) conditions(t *join.Table) []*expr.Node {
	if t.Kind == plan.Inner {
		return s.Block.Where
	}
	return t.On
}

// try adds a table's match with a lookup, if they match.
func (s *Star) try(l catalog.Lookup, t *join.Table) bool {
	if !s.open(t) {
		return false
	}
	m := Match{Lookup: l, Table: t}
	for i, key := range l.Keys {
		at := slices.IndexFunc(s.conditions(t), func(condition *expr.Node) bool {
			own, other, ok := Equated(condition, t)
			return ok && strings.EqualFold(t.Columns[own].Name, key) && slices.Contains(s.origins(other), originOf(l.Via, l.From[i]))
		})
		if at < 0 {
			return false
		}
		m.Equalities = append(m.Equalities, s.conditions(t)[at])
	}
	// Any other condition of an outer join would leave some rows without the partner that they have in the samples.
	if keepsUnmatched(t) && slices.ContainsFunc(t.On, func(c *expr.Node) bool { return !slices.Contains(m.Equalities, c) }) {
		return false
	}
	m.conditions = m.bindConditions()
	s.Matches = append(s.Matches, m)
	return true
}

// Equated reports whether a condition equates a column of a table with a slot of another.
func Equated(condition *expr.Node, t *join.Table) (col, slot int, ok bool) {
	e, ok := plan.AsEquality(condition)
	if !ok || e.NullsMatch || e.Left.Op != expr.Slot || e.Right.Op != expr.Slot || t.Has(e.Left.Slot) == t.Has(e.Right.Slot) {
		return 0, 0, false
	}
	if t.Has(e.Right.Slot) {
		e.Left, e.Right = e.Right, e.Left
	}
	return e.Left.Slot - t.Offset, e.Right.Slot, true
}

// matchOf returns a table's match, or nil.
func (s *Star) matchOf(t *join.Table) *Match {
	if at := slices.IndexFunc(s.Matches, func(m Match) bool { return m.Table == t }); at >= 0 {
		return &s.Matches[at]
	}
	return nil
}

func originOf(via, column string) origin {
	return origin{strings.ToLower(via), strings.ToLower(column)}
}

// origins returns the columns that a slot equals on every joined row: its own, and for the key of an inner join what that is joined to.
func (s *Star) origins(slot int) []origin {
	if s.Fact.Has(slot) {
		return []origin{originOf("", s.Fact.Columns[slot-s.Fact.Offset].Name)}
	}
	for _, m := range s.Matches {
		if !m.Table.Has(slot) {
			continue
		}
		name := m.Table.Columns[slot-m.Table.Offset].Name
		all := []origin{originOf(m.Lookup.Name, name)}
		if key := m.key(name); key >= 0 && m.Table.Kind == plan.Inner {
			all = append(all, originOf(m.Lookup.Via, m.Lookup.From[key]))
		}
		return all
	}
	return nil
}

// key returns the place of a column among the lookup's keys, or -1.
func (m Match) key(name string) int {
	return slices.IndexFunc(m.Lookup.Keys, func(key string) bool { return strings.EqualFold(key, name) })
}

// expressions returns those of the block, less the equalities of the matches.
func (s *Star) expressions() []*expr.Node {
	all := slices.Concat(s.Block.Keys, others(s.Block.Where, s.Matches))
	for _, call := range s.Block.Aggregates {
		if all = append(all, call.Inputs()...); call.Filter != nil {
			all = append(all, call.Filter)
		}
	}
	for i := range s.Block.Tables {
		all = append(all, others(s.Block.Tables[i].On, s.Matches)...)
	}
	return all
}

// read returns the slots that the block reads, other than to make the joins of the matches or to test the conditions that they hold.
func (s *Star) read() (slots plan.Set) {
	for _, n := range s.expressions() {
		slots.AddRead(s.folded(n, func(string) *expr.Node { return expr.NewConstant(column.Value{Type: column.Bool}) }))
	}
	return slots
}

// others returns the conditions that are not the equalities of some matches.
func others(conditions []*expr.Node, matches []Match) []*expr.Node {
	return slices.DeleteFunc(slices.Clone(conditions), func(c *expr.Node) bool {
		return slices.ContainsFunc(matches, func(m Match) bool { return slices.Contains(m.Equalities, c) })
	})
}

// held returns the place among the samples' columns of one with the values of a matched table's column, or -1.
// own is false where that is the column which the table is joined by, and so has a value for a row without a partner too.
func (m Match) held(sampled []column.Field, col int) (place int, own bool) {
	name := m.Table.Columns[col].Name
	if column.Find(m.Lookup.Columns, name) >= 0 {
		return column.Find(sampled, m.Lookup.Column(name)), true
	}
	key := m.key(name)
	if key < 0 || m.Table.Columns[col].Type == column.Float { // 0 equals -0
		return -1, false
	}
	if m.Lookup.Via == "" {
		return column.Find(sampled, m.Lookup.From[key]), false
	}
	return column.Find(sampled, catalog.Lookup{Name: m.Lookup.Via}.Column(m.Lookup.From[key])), false
}
