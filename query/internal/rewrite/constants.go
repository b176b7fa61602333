package rewrite

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Constants replaces scalar subqueries that are not correlated with their values, so that
// strata and guideposts can judge the conditions on them. compute returns a statement's
// only row, or nil for none. With estimating, a subquery that stands above aggregates
// is left, as its value may be estimated too. The rule comes before all others.
func Constants(s *plan.Statement, estimating bool, compute func(*plan.Statement) ([]column.Value, error)) (_ *plan.Statement, err error) {
	var replace func(plan.Node) plan.Node
	replace = func(n plan.Node) plan.Node {
		j, ok := n.(*plan.Join)
		if !ok || j.Kind != plan.Single || err != nil || estimating && !plan.ListsRows(j.Left) || !plan.Outer(j.Right).Empty() {
			return plan.MapInputs(n, replace)
		}
		inner, slots := &plan.Statement{Root: j.Right, Types: s.Types}, plan.Filled(j.Right)
		for _, slot := range slots {
			inner.Outputs = append(inner.Outputs, plan.Output{Node: s.Types.Read(slot)})
		}
		var row []column.Value
		row, err = compute(inner)
		constants := make([]plan.Assignment, len(slots))
		for i, slot := range slots {
			value := column.Value{Type: s.Types[slot], Null: true}
			if row != nil {
				value = row[i]
			}
			constants[i] = plan.Assignment{Slot: slot, Value: expr.NewConstant(value)}
		}
		return plan.Projected(replace(j.Left), constants...)
	}
	if !plan.Any(s.Root, is[*plan.Join]) {
		return s, nil
	}
	return s.Mapped(replace(s.Root), nil), err
}
