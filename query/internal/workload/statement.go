package workload

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/synopsis"
)

// Reduce returns an entry for each aggregate of a rewritten statement that a family could serve, however deep it lies.
func Reduce(s *plan.Statement, block func(*plan.Aggregate) (*join.Block, error), judge synopsis.Judge) (entries []Entry, err error) {
	var visit func(n plan.Node, above []plan.Node)
	visit = func(n plan.Node, above []plan.Node) {
		if a, ok := n.(*plan.Aggregate); ok && err == nil {
			var q *join.Block
			if q, err = block(a); err == nil && sampled(q, join.Driver(q)) {
				entries = append(entries, entryOf(q, s, above, judge))
			}
		}
		for _, input := range plan.Inputs(n) {
			visit(input, append([]plan.Node{n}, above...))
		}
	}
	visit(s.Root, nil)
	return entries, err
}

func entryOf(q *join.Block, s *plan.Statement, above []plan.Node, judge synopsis.Judge) Entry {
	wide, lookups := lookedUp(q, judge)
	r := reducer{join.DrivenBy(wide, join.Driver(wide))}
	e := Entry{Shape: r.shape(s.Goal, FromStatistics), Literals: r.literals(), Count: 1}
	if e.Lookups = lookups; len(q.Tables) == 1 && len(q.Keys) > 0 {
		e.Use = useOf(above)
	}
	return e
}

// Use is what becomes of an aggregate's groups, where a key could serve that.
type Use string

const (
	Ranked    Use = "ranked"    // only the greatest few are wanted
	Regrouped Use = "regrouped" // they are aggregated again
)

// useOf is given the nodes over an aggregate, the nearest first.
func useOf(above []plan.Node) Use {
	descending := false
	for _, n := range above {
		switch n := n.(type) {
		case *plan.Project, *plan.Filter:
			continue
		case *plan.Sort:
			descending = len(n.Keys) > 0 && n.Keys[0].Descending && n.Keys[0].Value.Op == expr.Slot
			continue
		case *plan.Limit:
			if descending && n.Count > 0 {
				return Ranked
			}
		case *plan.Aggregate:
			return Regrouped
		}
		break
	}
	return ""
}

// Outline spells a shape as the SQL that it may have come from, with … for what the log does not keep.
func (s Shape) Outline() string {
	selected, tables, conditions := slices.Clone(s.Groups), []string{s.Table}, []string{}
	for _, name := range s.Counted {
		selected = append(selected, "count(DISTINCT "+name+")")
	}
	if len(s.Measures) > 0 {
		selected = append(selected, "…("+strings.Join(s.Measures, ", ")+")")
	} else if len(s.Counted) == 0 {
		selected = append(selected, "count(…)")
	}
	for _, l := range s.Lookups {
		tables = append(tables, l.Table)
	}
	for _, f := range s.Filters {
		if f.Values > 0 {
			conditions = append(conditions, f.Member+" IN (…)")
		} else if f.Share != 1 {
			conditions = append(conditions, f.Member+" …")
		}
	}
	text := "SELECT " + strings.Join(selected, ", ") + " FROM " + strings.Join(append(tables, s.Joined...), " JOIN ")
	if len(conditions) > 0 {
		text += " WHERE " + strings.Join(conditions, " AND ")
	}
	if len(s.Groups) > 0 {
		text += " GROUP BY " + strings.Join(s.Groups, ", ")
	}
	return text
}
