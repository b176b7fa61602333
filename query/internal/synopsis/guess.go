package synopsis

import (
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/join"
)

// Judge says what a lookup could make of a dimension's columns.
type Judge interface {
	// Unique reports whether some columns are, or may be, a key.
	Unique(t *join.Table, columns []int) bool
	// Bulky reports whether a text is so varied that a pattern's outcome is better held than the column.
	Bulky(t *join.Table, col int) bool
}

// Guess returns a star with every lookup that a block's fact table has or could have, each with what the block reads of it.
func Guess(q *join.Block, fact *join.Table, judge Judge) *Star {
	s := Find(q, fact, fact.Lookups)
	for before := -1; before != len(s.Matches) && !fact.SamplesOnly; {
		before = len(s.Matches)
		for i := range q.Tables {
			if t := &q.Tables[i]; s.open(t) && t.Table != fact.Table && !t.SamplesOnly {
				s.tryKeys(t, judge)
			}
		}
	}
	for i := range s.Matches {
		m := &s.Matches[i]
		m.Lookup.Columns, m.Lookup.Read = nil, catalog.Contents{}
		for _, n := range s.expressions() {
			m.Lookup.Hold(m.patterns(n, func(col int) bool { return judge.Bulky(m.Table, col) })...)
		}
		m.conditions = m.bindConditions()
	}
	read := s.read()
	for i := range s.Matches {
		m := &s.Matches[i]
		for col, field := range m.Table.Columns {
			if place, _ := m.held(fact.Columns, col); place < 0 && read.Has(m.Table.Offset+col) {
				m.Lookup.Hold(field)
			}
		}
	}
	return s
}

// tryKeys matches a table with a new lookup from the first table that it is joined to by a key.
func (s *Star) tryKeys(t *join.Table, judge Judge) {
	from := map[string]map[int]string{} // by the lookup to follow, and then by the table's column
	for _, condition := range s.conditions(t) {
		col, slot, ok := Equated(condition, t)
		if !ok {
			continue
		}
		if origins := s.origins(slot); len(origins) > 0 {
			nearest := origins[len(origins)-1]
			if from[nearest.via] == nil {
				from[nearest.via] = map[int]string{}
			}
			from[nearest.via][col] = nearest.column
		}
	}
	for _, via := range append([]catalog.Lookup{{}}, s.Lookups()...) {
		l, columns := catalog.Lookup{Name: s.freeName(t.Name), Table: t.Name, Via: via.Name}, []int{}
		for col, field := range t.Columns {
			if name, equated := from[strings.ToLower(via.Name)][col]; equated {
				l.From, l.Keys, columns = append(l.From, name), append(l.Keys, field.Name), append(columns, col)
			}
		}
		if len(columns) > 0 && judge.Unique(t, columns) && s.try(l, t) {
			return
		}
	}
}

func (s *Star) freeName(table string) string {
	name := table
	for n := 2; catalog.FindLookup(slices.Concat(s.Fact.Lookups, s.Lookups()), name) >= 0; n++ {
		name = table + "_" + strconv.Itoa(n)
	}
	return name
}

// Lookups returns that of each match.
func (s *Star) Lookups() (lookups []catalog.Lookup) {
	for _, m := range s.Matches {
		lookups = append(lookups, m.Lookup)
	}
	return lookups
}
