package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// setOperation writes every operator as a Union, whose equal rows are then grouped.
// INTERSECT and EXCEPT keep a group by the operands that its rows came from.
func (b *binder) setOperation(op *sql.SetOperation, env environment) (_ relation, err error) {
	operands := make([]relation, len(op.Operands))
	for i, body := range op.Operands {
		if operands[i], err = b.body(body, env); err != nil {
			return relation{}, err
		}
		if first, own := len(operands[0].columns), len(operands[i].columns); own != first && !op.ByName {
			return relation{}, sql.Errorf(op.Span, "the queries of %s must have as many columns, and have %d and %d", strings.ToUpper(op.Operator), first, own)
		}
	}
	if op.ByName {
		alignByName(operands)
	}
	width := len(operands[0].columns)
	for side := 0; op.Operator != sql.Union && side < 2; side++ {
		operands[side].columns = append(slices.Clip(operands[side].columns), namedColumn{value: integer(int64(side))})
	}
	r, err := b.union(operands, op.Span)
	switch {
	case err != nil || op.Operator == sql.Union && op.All:
		return r, err
	case op.Operator == sql.Union:
		r, _ = b.distinct(r)
		return r, nil
	}
	side := r.columns[width].value
	if r.columns = r.columns[:width]; op.All { // the n-th of some equal rows meets the n-th of the other operand
		number := b.rowNumber(r.node, append(r.values(), side), nil)
		r.node, r.columns = number, append(r.columns, namedColumn{value: b.types.Read(number.Calls[0].Slot)})
	}
	r, groups := b.distinct(r)
	first, last := b.addCall(groups, aggregate.Min, side), b.addCall(groups, aggregate.Max, side)
	keep := compare(expr.Equal, last, integer(0))
	if op.Operator == sql.Intersect {
		keep = compare(expr.Less, first, last)
	}
	return relation{plan.Filtered(groups, keep), r.columns[:width]}, nil
}

// alignByName gives every operand all the columns that any has, as NULL where it lacks one.
func alignByName(operands []relation) {
	var all []string
	seen := map[string]bool{}
	for _, operand := range operands {
		for _, c := range operand.columns {
			if name := strings.ToLower(c.name); !seen[name] {
				seen[name], all = true, append(all, c.name)
			}
		}
	}
	for i, operand := range operands {
		own := newScope(operand)
		operands[i].columns = make([]namedColumn, len(all))
		for col, name := range all {
			operands[i].columns[col] = namedColumn{name: name, value: null(column.Int)}
			if places := own.matches("", name); places != nil {
				operands[i].columns[col].value = operand.columns[places[0]].value
			}
		}
	}
}

func (b *binder) union(operands []relation, at sql.Span) (relation, error) {
	union := &plan.Union{Branches: make([]plan.Branch, len(operands))}
	r := relation{node: union}
	for col, first := range operands[0].columns {
		values := make([]*expr.Node, len(operands))
		for i, operand := range operands {
			values[i] = operand.columns[col].value
		}
		if err := expr.Unify(values); err != nil {
			return r, sql.Errorf(at, "in column %d: %v", col+1, err)
		}
		for i, operand := range operands {
			union.Branches[i] = plan.Branch{Input: operand.node, Values: append(union.Branches[i].Values, values[i])}
		}
		slot := b.types.Add(values[0].Type)
		union.Slots, r.columns = append(union.Slots, slot), append(r.columns, namedColumn{name: first.name, value: b.types.Read(slot)})
		if !slices.ContainsFunc(values, func(n *expr.Node) bool { return n.Op != expr.Constant || !n.Value.Null }) {
			r.columns[col].value = values[0]
		}
	}
	return r, nil
}

// distinct groups a relation by all its columns.
func (b *binder) distinct(r relation) (relation, *plan.Aggregate) {
	keys := newKeys(&b.types)
	r.columns = slices.Clone(r.columns)
	for i, c := range r.columns {
		r.columns[i].value, r.columns[i].digits = keys.list[keys.add(c.value)].Read(), nil
	}
	groups := &plan.Aggregate{Input: r.node, Keys: keys.list}
	r.node = groups
	return r, groups
}

// values binds VALUES as rows in memory, or as a Union where some need computing.
func (b *binder) values(v *sql.Values, env environment) (relation, error) {
	rows, constant := make([]relation, len(v.Rows)), true
	for i, row := range v.Rows {
		s := b.newSelection(oneRow(), env)
		for col, e := range row {
			value, err := s.bind(e, inValues)
			if err != nil {
				return relation{}, err
			}
			rows[i].columns = append(rows[i].columns, namedColumn{name: "col" + strconv.Itoa(col), value: value})
		}
		rows[i].node = s.attach(s.from.node, rows[i].values()...)
	}
	r, err := b.union(rows, v.Rows[0][0].Span)
	if err != nil {
		return r, err
	}
	union := r.node.(*plan.Union)
	values := &plan.Values{Slots: union.Slots, Rows: len(rows)}
	for col, slot := range union.Slots {
		vector := &column.Vector{Type: b.types[slot]}
		for _, branch := range union.Branches {
			constant = constant && branch.Values[col].Op == expr.Constant
			vector.Append(branch.Values[col].Value)
		}
		values.Vectors = append(values.Vectors, vector)
	}
	if constant {
		r.node = values
	}
	return r, nil
}
