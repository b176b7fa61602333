package bind

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// grouping collects the parts of a SELECT's Aggregate.
type grouping struct {
	keys       keys
	sets       [][]int
	calls      []plan.Call
	callPlaces map[uint64][]int // by fingerprint
	bits       []located[groupingCall]
}

// groupingCall is grouping(…): a bit for each argument, set where the row's grouping set lacks it.
type groupingCall struct {
	slot int
	args []*expr.Node
}

func (s *selection) bindKeys(q *sql.Select) error {
	places := make([]int, len(q.GroupBy))
	for i, e := range q.GroupBy {
		key, err := s.ordinal(e)
		if key == nil && err == nil {
			key, err = s.bind(e, inGroupBy)
		}
		if err != nil {
			return err
		}
		if !s.perRow(key) {
			return sql.Errorf(e.Span, "an aggregate cannot stand in GROUP BY")
		}
		places[i] = s.keys.add(key)
	}
	for _, written := range q.Sets {
		set := make([]int, len(written))
		for i, place := range written {
			set[i] = places[place]
		}
		slices.Sort(set)
		s.sets = append(s.sets, slices.Compact(set))
	}
	for i := 0; q.GroupAll && i < len(s.items); i++ {
		if value := s.items[i].value; s.perRow(value) && !plan.Read(value).Empty() {
			s.keys.add(value)
		}
	}
	return nil
}

// perRow reports whether an expression can be computed before grouping.
func (s *selection) perRow(n *expr.Node) bool {
	read := s.readBy(n)
	return read.Within(s.perGroup).Empty() && read.Within(s.perWindow).Empty()
}

// aggregate binds a call and returns its slot. One that reads only the columns of an outer query belongs to that.
func (s *selection) aggregate(e *sql.Expr) (*expr.Node, error) {
	call, err := s.call(e, inAggregate)
	if err != nil {
		return nil, err
	}
	owner := s
	if s.env.outer != nil {
		read := plan.SetOf(call.Slots(nil)...)
		for level := s; level != nil; level = level.env.outer {
			if own := plan.Slots(level.from.node); !read.Within(own).Empty() || slices.ContainsFunc(read.List(), level.fills) {
				owner = level
				break
			}
		}
	}
	return owner.callSlot(*call), nil
}

func (s *selection) callSlot(call aggregate.Call) *expr.Node {
	sum := fingerprint(call.Args...) + fingerprint(call.Filter)
	for _, place := range s.callPlaces[sum] {
		if s.calls[place].Same(call) {
			return s.types.Read(s.calls[place].Slot)
		}
	}
	if s.callPlaces == nil {
		s.callPlaces = map[uint64][]int{}
	}
	slot := s.types.Add(call.Type)
	s.callPlaces[sum], s.calls = append(s.callPlaces[sum], len(s.calls)), append(s.calls, plan.Call{Slot: slot, Call: call})
	s.perGroup.Add(slot)
	return s.types.Read(slot)
}

// digitsOf returns the exact spelling of a wide sum, or nil for any other expression.
func (s *selection) digitsOf(n *expr.Node) *expr.Node {
	for i := 0; s.WideSums && n.Op == expr.Slot && i < len(s.calls); i++ {
		if spelt, ok := s.calls[i].Spelt(); ok && s.calls[i].Slot == n.Slot {
			return s.callSlot(spelt)
		}
	}
	return nil
}

// addCall adds a count, least or greatest value to an Aggregate.
func (b *binder) addCall(to *plan.Aggregate, f aggregate.Func, args ...*expr.Node) *expr.Node {
	call := aggregate.Call{Func: f, Args: args, Type: column.Int, Text: "a subquery's " + string(f)}
	if f != aggregate.Count {
		call.Type = args[0].Type
	}
	to.Calls = append(to.Calls, plan.Call{Slot: b.types.Add(call.Type), Call: call})
	return b.types.Read(to.Calls[len(to.Calls)-1].Slot)
}

func (s *selection) groupingBits(e *sql.Expr) (*expr.Node, error) {
	if len(e.Args) == 0 || len(e.Args) > 62 {
		return nil, sql.Errorf(e.Span, "%s takes 1 to 62 keys of GROUP BY", e.Name)
	}
	var call groupingCall
	for _, arg := range e.Args {
		key, err := s.bind(arg, inAggregate)
		if err != nil {
			return nil, err
		}
		call.args = append(call.args, key)
	}
	for _, other := range valuesOf(s.bits) {
		if slices.EqualFunc(other.args, call.args, (*expr.Node).Same) {
			return s.types.Read(other.slot), nil
		}
	}
	call.slot = s.types.Add(column.Int)
	s.bits = append(s.bits, located[groupingCall]{call, e.Span})
	s.perGroup.Add(call.slot)
	return s.types.Read(call.slot), nil
}

// group stacks the Aggregate and HAVING, and moves everything later onto their slots.
func (s *selection) group(input plan.Node, later *clauses) (plan.Node, error) {
	groups := &plan.Aggregate{Keys: s.keys.list, Calls: s.calls}
	if len(s.sets) > 1 {
		groups.Sets, groups.Set = s.sets, s.types.Add(column.Int)
	}
	groups.Input = s.attach(input, plan.Expressions(groups)...)
	bits, err := s.bitsBySet(groups)
	if err != nil {
		return nil, err
	}
	if err := s.regroup(later); err != nil {
		return nil, err
	}
	having := valuesOf(later.having)
	return plan.Filtered(s.attach(plan.Projected(groups, bits...), having...), having...), nil
}

// bitsBySet computes each grouping(…) from the number of the row's set.
func (s *selection) bitsBySet(groups *plan.Aggregate) (computed []plan.Assignment, _ error) {
	for _, call := range s.bits {
		bits := make([]int64, max(len(groups.Sets), 1))
		for _, arg := range call.value.args {
			place := s.keys.find(arg)
			if place < 0 {
				return nil, sql.Errorf(call.at, "grouping takes keys of GROUP BY")
			}
			for i, set := range groups.Sets {
				if bits[i] <<= 1; !slices.Contains(set, place) {
					bits[i]++
				}
			}
		}
		var cases []*expr.Node
		for i := 1; i < len(bits); i++ {
			cases = append(cases, compare(expr.Equal, s.types.Read(groups.Set), integer(int64(i))), integer(bits[i]))
		}
		value, err := expr.Apply(expr.Case, append(cases, integer(bits[0]))...)
		if err != nil {
			return nil, err
		}
		computed = append(computed, plan.Assignment{Slot: call.value.slot, Value: value})
	}
	return computed, nil
}

// regroup rewrites what follows grouping to read the keys' slots. No other column of FROM is left there.
func (s *selection) regroup(later *clauses) (err error) {
	ungrouped, at := plan.Slots(s.from.node), sql.Span{}
	done := map[*subquery]bool{}
	var move func(*expr.Node) *expr.Node
	move = func(n *expr.Node) *expr.Node {
		n = s.keys.replace(n)
		for _, slot := range n.Slots(nil) {
			if sub := s.subqueries[slot]; sub != nil && !done[sub] {
				done[sub] = true
				sub.rewrite(move)
			} else if ungrouped.Has(slot) && err == nil {
				err = sql.Errorf(at, "column %q must be in GROUP BY or inside an aggregate", s.nameOf(slot))
			}
		}
		return n
	}
	for i := range s.items {
		item := &s.items[i]
		at = item.at
		if item.value = move(item.value); item.digits != nil && ungrouped.Touches(item.digits) {
			item.digits = nil
		}
	}
	for _, list := range [][]located[*expr.Node]{later.having, later.qualify, later.distinctOn} {
		for i := range list {
			at = list[i].at
			list[i].value = move(list[i].value)
		}
	}
	for i := range later.order {
		at = later.order[i].at
		later.order[i].value.Value = move(later.order[i].value.Value)
	}
	for i, w := range s.windows {
		at = w.at
		s.windows[i].value = plan.Map(w.value, plan.Mapper{Expr: move}).(*plan.Window)
	}
	for i, series := range s.seriesList {
		at = series.at
		s.seriesList[i].value = plan.Map(series.value, plan.Mapper{Expr: move}).(*plan.Series)
	}
	return err
}

func (s *selection) nameOf(slot int) string {
	for _, c := range s.from.columns {
		if slices.Contains(c.value.Slots(nil), slot) {
			return c.name
		}
	}
	return ""
}
