package workload

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/synopsis"
)

// Literals is what a statement at hand says beyond its shape. It never reaches the log.
type Literals struct {
	// Driver has the slots that the expressions read.
	Driver     *join.Table
	Conditions []Condition
	// Measures are what the query adds up, where the driver alone gives that.
	Measures []*expr.Node
}

// Condition is one conjunct on the driver.
type Condition struct {
	Node *expr.Node
	// Members together determine it. So does Pattern alone, where it is a LIKE.
	Members []string
	Pattern string
}

func (r reducer) literals() *Literals {
	all := &Literals{Driver: r.Driver}
	for _, n := range r.Filter {
		subject, _ := subjectOf(n)
		c := Condition{Node: n, Members: r.members(subject)}
		if n.Op == expr.Not {
			n = n.Args[0]
		}
		if text, ok := synopsis.Pattern(n); ok && r.spell(n.Args[0]) != "" {
			c.Pattern = r.spell(n.Args[0]) + text
		}
		all.Conditions = append(all.Conditions, c)
	}
	for _, a := range r.Query.Aggregates {
		if addsUp(a) && r.Driver.Slots.Covers(a.Args[0]) && !slices.ContainsFunc(all.Measures, a.Args[0].Same) {
			all.Measures = append(all.Measures, a.Args[0])
		}
	}
	return all
}
