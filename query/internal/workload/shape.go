// Package workload reduces queries to the columns that they group and filter by,
// and keeps a log of those in the store. No literal of a query reaches it.
package workload

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/period"
	"github.com/glimpse/glimpse/query/internal/selectivity"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Shape is what a family can do for a query. Its members are SQL over the columns
// of the table that drives the query, as in a column set.
type Shape struct {
	Table   string   `json:"table"`
	Groups  []string `json:"groups,omitempty"`
	Filters []Filter `json:"filters,omitempty"`
	// Measures are the columns that its aggregates read. Totals says that one is a count or sum.
	Measures []string `json:"measures,omitempty"`
	Totals   bool     `json:"totals,omitempty"`
	// OnlySums says that every aggregate is the sum of a column.
	OnlySums bool `json:"only_sums,omitempty"`
	// Error is the relative bound, or 0.
	Error float64 `json:"error,omitempty"`
	// Summable says that strata which determine every member give the answer, unread.
	Summable bool `json:"summable,omitempty"`
	// Exact says that no sample can answer, as for a maximum.
	Exact bool `json:"exact,omitempty"`

	// Lookups are the joins that may be on a unique key. Members name their columns as a column set would.
	Lookups []catalog.Lookup `json:"lookups,omitempty"`
	// Joined names the other stored tables, and Nested says that a subquery is joined too.
	Joined  []string `json:"joined,omitempty"`
	Nested  bool     `json:"nested,omitempty"`
	Partner Partner  `json:"partner,omitzero"`
	// Counted are the columns whose distinct values it counts.
	Counted []string `json:"counted,omitempty"`
	Use     Use      `json:"use,omitempty"`
}

// Filter is the conditions on one member.
type Filter struct {
	Member string `json:"member"`
	// Values is how many values it lists, and 0 for any other condition.
	Values int `json:"values,omitempty"`
	// Share is the part of the rows that pass, or 0 where that is unknown.
	Share float64 `json:"share,omitempty"`
}

// Measure returns the share of a table's rows that pass conjuncts over one of its columns, or 0.
type Measure func(conjuncts []*expr.Node, t *join.Table) float64

// FromStatistics is the Measure for the log. It reads nothing, and rounds to a power
// of two, which neither tells the literal nor makes a shape for each one.
func FromStatistics(conjuncts []*expr.Node, t *join.Table) float64 {
	if !selectivity.Informed(conjuncts[0], t) {
		return 0
	}
	return math.Exp2(math.Round(math.Log2(selectivity.Of(conjuncts, t))))
}

// Of returns a query's shape, or false where no family could serve it.
func Of(q *join.Block, goal sql.Goal, measure Measure) (Shape, bool) {
	r := reducer{join.Best(q)}
	if !sampled(q, r.Driver) {
		return Shape{}, false
	}
	return r.shape(goal, measure), true
}

func sampled(q *join.Block, driver *join.Table) bool {
	return driver.Derive == nil && !slices.ContainsFunc(q.Tables, func(t join.Table) bool { return t.Sample != nil })
}

func addsUp(a aggregate.Call) bool {
	return (a.Func == aggregate.Sum || a.Func == aggregate.Avg) && a.Args[0].Type.Numeric()
}

func (r reducer) shape(goal sql.Goal, measure Measure) Shape {
	q := r.Query
	s := Shape{Table: r.Driver.Name, Summable: true, OnlySums: len(q.Aggregates) > 0, Error: goal.Relative}
	for _, key := range q.Keys {
		s.Groups = append(s.Groups, r.members(key)...)
	}
	slices.Sort(s.Groups)
	s.Groups = slices.Compact(s.Groups)
	for _, a := range q.Aggregates {
		extreme := a.Func == aggregate.Min || a.Func == aggregate.Max
		s.Totals = s.Totals || a.Func == aggregate.Count || a.Func == aggregate.Sum
		s.OnlySums = s.OnlySums && a.Func == aggregate.Sum && !a.Distinct && a.Args[0].Op == expr.Slot
		for _, slot := range expr.Slots(nil, a.Args) {
			if r.Driver.Has(slot) && a.Func != aggregate.Count {
				s.Measures = append(s.Measures, r.Driver.Columns[slot-r.Driver.Offset].Name)
			}
		}
		if a.Func == aggregate.Count && a.Distinct && len(q.Tables) == 1 && len(q.LookedUp) == 0 && a.Args[0].Op == expr.Slot {
			s.Counted = append(s.Counted, r.spell(a.Args[0]))
		}
		s.Exact = s.Exact || extreme || a.Distinct
		s.Summable = s.Summable && a.Filter == nil && !a.Distinct && (extreme || a.Func == aggregate.Count || a.Func == aggregate.Sum || a.Func == aggregate.Avg) &&
			(len(a.Args) == 0 || a.Args[0].Op == expr.Slot && r.Driver.Has(a.Args[0].Slot) && (!extreme || a.Type != column.String && a.Type != column.Bool))
	}
	slices.Sort(s.Measures)
	s.Measures = slices.Compact(s.Measures)
	r.addFilters(&s, measure)
	r.addJoins(&s)
	return s
}

type reducer struct{ *join.Plan }

func (r reducer) addFilters(s *Shape, measure Measure) {
	own := map[string][]*expr.Node{} // the conjuncts over one member alone
	add := func(member string, share float64) *Filter {
		at := slices.IndexFunc(s.Filters, func(f Filter) bool { return f.Member == member })
		if at < 0 {
			at, s.Filters = len(s.Filters), append(s.Filters, Filter{Member: member, Share: share})
		}
		return &s.Filters[at]
	}
	for _, condition := range r.Conditions() {
		subject, values := subjectOf(condition)
		members, slots := r.members(subject), condition.Slots(nil)
		if len(members) != 1 || len(slots) != 1 || !r.Driver.Has(slots[0]) {
			for _, member := range members {
				add(member, 0)
			}
			continue
		}
		member := members[0]
		if r.spell(subject) != member {
			values = 0
		}
		if values == 0 && r.Query.Types[slots[0]] == column.Timestamp && member == r.spell(expr.NewSlot(slots[0], column.Timestamp)) {
			// The days outside a range are skipped, and one that ends at midnight cuts none.
			member, s.Summable = dayOf(member), s.Summable && cutsAtMidnight(condition)
		}
		filter := add(member, 0)
		filter.Values, own[member] = max(filter.Values, values), append(own[member], condition)
	}
	for i, filter := range s.Filters {
		if conjuncts := own[filter.Member]; conjuncts != nil {
			s.Filters[i].Share = measure(conjuncts, r.Driver)
		}
	}
	for _, step := range r.Steps { // strata that make a join by themselves need its key
		for _, probe := range step.Probe {
			for _, member := range r.members(probe) {
				add(member, 1)
			}
		}
	}
	slices.SortFunc(s.Filters, func(a, b Filter) int { return cmp.Compare(a.Member, b.Member) })
}

// subjectOf returns what a condition holds against constants, and how many values it lists.
func subjectOf(condition *expr.Node) (subject *expr.Node, values int) {
	switch {
	case condition.Op == expr.Not:
		return condition.Args[0], 0
	case len(condition.Args) < 2 || slices.ContainsFunc(condition.Args[1:], func(arg *expr.Node) bool { return arg.Op != expr.Constant }):
		return condition, 0
	case condition.Op == expr.Equal || condition.Op == expr.In:
		return condition.Args[0], len(condition.Args) - 1
	}
	return condition.Args[0], 0
}

func dayOf(member string) string { return "date_trunc('day', " + member + ")" }

func cutsAtMidnight(condition *expr.Node) bool {
	const day = int64(24 * time.Hour / time.Microsecond)
	return (condition.Op == expr.GreaterEqual || condition.Op == expr.Less) && condition.Args[1].Op == expr.Constant && condition.Args[1].Value.Int%day == 0
}

// members returns what determines an expression: itself where it can be spelt, or
// else its columns. A joined table's column is determined by the foreign key.
func (r reducer) members(n *expr.Node) (members []string) {
	if text := r.spell(n); text != "" {
		return []string{text}
	}
	if slots := n.Slots(nil); len(slots) == 1 && r.Driver.Has(slots[0]) && r.Query.Types[slots[0]] == column.Timestamp && period.OfDay(n, slots[0]) {
		return []string{dayOf(r.spell(expr.NewSlot(slots[0], column.Timestamp)))}
	}
	if n.Op != expr.Slot {
		for _, slot := range n.Slots(nil) {
			members = append(members, r.members(expr.NewSlot(slot, r.Query.Types[slot]))...)
		}
		return members
	}
	for _, step := range r.Steps {
		for i := 0; step.Table.Has(n.Slot) && i < len(step.Probe); i++ {
			members = append(members, r.members(step.Probe[i])...)
		}
	}
	return members
}

var comparisons = []expr.Op{expr.Equal, expr.NotEqual, expr.Less, expr.LessEqual, expr.Greater, expr.GreaterEqual}

// spell writes one of the driver's columns, a unit of time in it, a function of it
// alone, or a comparison of two. It returns "" for anything else, which is how literals are kept out.
func (r reducer) spell(n *expr.Node) string {
	switch {
	case n.Op == expr.Slot && r.Driver.Has(n.Slot):
		return sql.QuoteName(r.Driver.Columns[n.Slot-r.Driver.Offset].Name)
	case len(n.Args) == 0:
		return ""
	case slices.Contains(comparisons, n.Op) && n.Args[0].Op == expr.Slot && n.Args[1].Op == expr.Slot && r.Driver.Slots.Covers(n):
		return r.spell(n.Args[0]) + " " + string(n.Op) + " " + r.spell(n.Args[1])
	}
	arg, name := n.Args[len(n.Args)-1], ""
	if n.Op == "strftime" { // which is how these two are bound
		arg, name = n.Args[0], map[string]string{"%A": "dayname", "%B": "monthname"}[n.Args[1].Value.Text]
	}
	if arg.Op == expr.Cast && arg.Type == column.Timestamp && arg.Args[0].Type == column.Date {
		arg = arg.Args[0] // binding puts it back
	}
	switch inner := r.spell(arg); {
	case inner == "":
	case name != "":
		return name + "(" + inner + ")"
	case n.Op == expr.DateTrunc || n.Op == expr.DatePart:
		return string(n.Op) + "('" + n.Args[0].Value.Text + "', " + inner + ")"
	case n.Op == expr.Cast && n.Type == column.Date:
		return "CAST(" + inner + " AS DATE)"
	case len(n.Args) == 1 && slices.Contains(expr.Functions(), string(n.Op)):
		return string(n.Op) + "(" + inner + ")"
	}
	return ""
}
