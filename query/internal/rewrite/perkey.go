package rewrite

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// PerKey turns an aggregate over the groups of a table's key into one over its rows. The number
// of those groups is a count of distinct values, and the mean of their counts or sums is a total
// over that. Samples estimate both, whereas a few large groups would rule a mean over sampled ones.
func PerKey(s *plan.Statement) *plan.Statement {
	types := slices.Clip(s.Types)
	var visit func(plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node {
		if outer, ok := n.(*plan.Aggregate); ok {
			if flat := overRows(outer, &types); flat != nil {
				return flat
			}
		}
		return plan.MapInputs(n, visit)
	}
	if !slices.ContainsFunc(plan.Scans(s.Root), func(scan *plan.Scan) bool { return len(scan.Table.Keys) > 0 }) {
		return s
	}
	s = s.Mapped(visit(s.Root), nil)
	s.Types = types
	return s
}

// overRows returns what stands for an aggregate over another, which groups by one key more, or nil.
func overRows(outer *plan.Aggregate, types *plan.Types) plan.Node {
	inner, ok := outer.Input.(*plan.Aggregate)
	if !ok || outer.Sets != nil || inner.Sets != nil || len(outer.Calls) == 0 {
		return nil
	}
	flat, rest := &plan.Aggregate{Input: inner.Input}, slices.Clone(inner.Keys)
	for _, key := range outer.Keys {
		i := slices.IndexFunc(rest, func(own plan.Assignment) bool { return own.Read().Same(key.Value) })
		if i < 0 {
			return nil
		}
		flat.Keys = append(flat.Keys, plan.Assignment{Slot: key.Slot, Value: rest[i].Value})
		rest = slices.Delete(rest, i, i+1)
	}
	if len(rest) != 1 {
		return nil
	}
	name := keyWithoutNulls(inner.Input, rest[0].Value)
	if name == "" {
		return nil
	}
	add := func(call aggregate.Call) *expr.Node {
		i := slices.IndexFunc(flat.Calls, func(own plan.Call) bool { return own.Same(call) })
		if i < 0 {
			i, flat.Calls = len(flat.Calls), append(flat.Calls, plan.Call{Slot: types.Add(call.Type), Call: call})
		}
		return types.Read(flat.Calls[i].Slot)
	}
	var computed []plan.Assignment
	for _, call := range outer.Calls {
		groups := aggregate.Call{Func: aggregate.Count, Args: []*expr.Node{rest[0].Value}, Distinct: true, Type: column.Int, Text: "count(DISTINCT " + name + ")"}
		var value *expr.Node
		switch total := averaged(call, inner); {
		case call.Func == aggregate.Count && len(call.Args) == 0 && call.Filter == nil:
			value = add(groups)
		case total == nil:
			return nil
		case total.Func == aggregate.Sum: // a sum of no values is NULL, which a mean passes over
			groups.Filter = hasValue(total.Call)
			fallthrough
		default:
			value = quotient(add(total.Call), add(groups))
		}
		if value.Type != call.Type {
			return nil
		}
		computed = append(computed, plan.Assignment{Slot: call.Slot, Value: value})
	}
	return plan.Projected(flat, computed...)
}

// keyWithoutNulls returns the name of the key that an expression reads from a filtered
// table, or "". NULL would make a group that is no distinct value.
func keyWithoutNulls(n plan.Node, value *expr.Node) string {
	var conditions []*expr.Node
	if filter, ok := n.(*plan.Filter); ok {
		n, conditions = filter.Input, filter.Conditions
	}
	scan, ok := n.(*plan.Scan)
	if !ok || scan.Sample != nil || value.Op != expr.Slot {
		return ""
	}
	name := scan.Table.Columns[value.Slot-scan.Offset].Name
	key := slices.Index(scan.Table.Keys, name)
	if key < 0 || !expr.All(conditions).Rejects(value.Slot) && slices.ContainsFunc(scan.Table.Segments, func(s *catalog.Segment) bool { return s.Keys[key].Nulls > 0 }) {
		return ""
	}
	return name
}

// averaged returns the count or sum of the inner aggregate of which a call is the plain mean, or nil.
func averaged(call plan.Call, inner *plan.Aggregate) *plan.Call {
	if call.Func != aggregate.Avg || call.Distinct || call.Filter != nil || call.Args[0].Op != expr.Slot {
		return nil
	}
	for i, own := range inner.Calls {
		if own.Slot == call.Args[0].Slot && !own.Distinct && (own.Func == aggregate.Count || own.Func == aggregate.Sum) {
			return &inner.Calls[i]
		}
	}
	return nil
}

// hasValue returns the condition on which a row adds to a sum.
func hasValue(sum aggregate.Call) *expr.Node {
	null := &expr.Node{Op: expr.IsNull, Type: column.Bool, Args: sum.Args}
	return expr.All(append(slices.Clip(sum.Filter.Conjuncts()), &expr.Node{Op: expr.Not, Type: column.Bool, Args: []*expr.Node{null}}))
}

// quotient returns total / count, or NULL for a count of 0.
func quotient(total, count *expr.Node) *expr.Node {
	count = &expr.Node{Op: expr.NullIf, Type: column.Int, Args: []*expr.Node{count, expr.NewConstant(column.Value{Type: column.Int})}}
	float := func(n *expr.Node) *expr.Node {
		if n.Type == column.Float {
			return n
		}
		return &expr.Node{Op: expr.Cast, Type: column.Float, Args: []*expr.Node{n}}
	}
	return &expr.Node{Op: expr.Divide, Type: column.Float, Args: []*expr.Node{float(total), float(count)}}
}
