package bind

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

func (b *binder) join(j *sql.Join, env environment) (relation, error) {
	left, err := b.table(j.Left, env)
	if err != nil {
		return left, err
	}
	lateral := env
	if j.Kind != "right" && j.Kind != "full" {
		lateral.outer = b.newSelection(left, env)
	}
	right, err := b.table(j.Right, lateral)
	if err != nil {
		return right, err
	}
	for _, name := range right.tables() {
		if slices.ContainsFunc(left.tables(), func(other string) bool { return strings.EqualFold(name, other) }) {
			return right, sql.Errorf(nameSpan(j), "%q stands twice in FROM; give one an alias", name)
		}
	}
	joined := &plan.Join{Kind: plan.JoinKind(j.Kind), Left: left.node, Right: right.node}
	r := relation{joined, slices.Concat(left.columns, right.columns)}
	if j.Kind == "right" {
		joined.Kind, joined.Left, joined.Right = plan.Left, right.node, left.node
	}
	if j.On != nil {
		r.node, err = b.on(j.On, joined, b.newSelection(r, env))
	} else {
		r.columns, joined.On, err = using(j, left, right)
	}
	if !joined.Kind.Pairs() {
		r.columns = left.columns
	}
	return r, err
}

// nameSpan returns the place of a join's right table, or failing that of the join.
func nameSpan(j *sql.Join) sql.Span {
	switch table := j.Right.(type) {
	case *sql.TableName:
		return table.Span
	case *sql.Aliased:
		return table.Alias.Span
	}
	return j.Span
}

// on gives a join its condition. A subquery there is joined to the side that it reads.
func (b *binder) on(e *sql.Expr, joined *plan.Join, s *selection) (plan.Node, error) {
	conditions, err := s.conditions(e, inOn)
	if err != nil {
		return nil, err
	}
	if joined.Kind == plan.Inner && len(s.subqueries) > 0 {
		return plan.Filtered(s.attach(joined, conditions...), conditions...), nil
	}
	joined.On = conditions
	for _, slot := range plan.Read(conditions...).List() {
		if s.subqueries[slot] == nil {
			continue
		}
		read := s.readBy(b.types.Read(slot))
		switch {
		case read.Within(plan.Slots(joined.Left)).Empty():
			joined.Right = s.attach(joined.Right, b.types.Read(slot))
		case read.Within(plan.Slots(joined.Right)).Empty():
			joined.Left = s.attach(joined.Left, b.types.Read(slot))
		default:
			return nil, sql.Errorf(e.Span, "in the ON of this join, a subquery that reads both sides is not supported: move it to WHERE")
		}
	}
	return joined, nil
}

// using returns the columns and the equalities of USING or NATURAL. A bare name then
// means the column of the side whose rows are all kept.
func using(j *sql.Join, left, right relation) (columns []namedColumn, conditions []*expr.Node, _ error) {
	leftScope, rightScope := newScope(left), newScope(right)
	shared := j.Using
	for _, c := range left.columns {
		if j.Natural && !c.qualified && rightScope.matches("", c.name) != nil {
			shared = append(shared, sql.Name{Span: j.Span, Text: c.name})
		}
	}
	if j.Natural && shared == nil {
		return nil, nil, sql.Errorf(j.Span, "the tables of this NATURAL JOIN share no column: use CROSS JOIN or ON")
	}
	columns = slices.Concat(left.columns, right.columns)
	merged := map[int]namedColumn{}
	for _, name := range shared {
		e := &sql.Expr{Span: name.Span, Kind: sql.Column, Name: name.Text}
		theirs, err := rightScope.find(e)
		if err == nil && theirs == nil {
			err = sql.Errorf(name.Span, "%s has no column %q%s", strings.Join(right.tables(), ", "), name.Text, sql.Suggest(name.Text, names(right.columns)))
		}
		if err != nil {
			return nil, nil, err
		}
		ours, err := leftScope.find(e)
		if err == nil && ours == nil {
			err = leftScope.unknown(e)
		}
		if err != nil {
			return nil, nil, err
		}
		equal, err := expr.Apply(expr.Equal, ours.value, theirs.value)
		if err != nil {
			return nil, nil, sql.Errorf(name.Span, "cannot join on %s: %v", name.Text, err)
		}
		conditions = append(conditions, equal)
		columns[len(left.columns)+rightScope.matches("", name.Text)[0]].qualified = true
		value := theirs.value
		if j.Kind == "full" {
			if value, err = expr.Apply(expr.Coalesce, ours.value, theirs.value); err != nil {
				return nil, nil, sql.Errorf(name.Span, "cannot join on %s: %v", name.Text, err)
			}
		}
		if place := leftScope.matches("", name.Text)[0]; j.Kind == "full" || j.Kind == "right" {
			columns[place].qualified, merged[place] = true, namedColumn{name: ours.name, value: value}
		}
	}
	for place := len(left.columns) - 1; len(merged) > 0 && place >= 0; place-- {
		if c, ok := merged[place]; ok {
			columns = slices.Insert(columns, place, c)
		}
	}
	return columns, conditions, nil
}
