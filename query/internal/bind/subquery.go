package bind

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// mostSubqueries bounds those of one SELECT, since each is joined to all before it.
const mostSubqueries = 256

// subquery is a join that still lacks its left side. It is attached where an
// expression first reads its slot. Its right side may read the left's slots.
type subquery struct{ plan.Join }

func (q *subquery) rewrite(f func(*expr.Node) *expr.Node) {
	q.Join = *plan.Map(&q.Join, plan.Mapper{Expr: f}).(*plan.Join)
	outer := plan.Outer(q.Right)
	q.Right = plan.Rewrite(q.Right, func(n *expr.Node) *expr.Node {
		if !outer.Touches(n) {
			return n
		}
		return f(n)
	})
}

// reads returns the slots from outside that the subquery needs.
func (q *subquery) reads() plan.Set {
	read := plan.Read(q.On...).Without(plan.Slots(q.Right))
	read.AddAll(plan.Outer(q.Right))
	return read
}

func (s *selection) fills(slot int) bool { return s.subqueries[slot] != nil }

// readBy returns the slots that an expression reads, itself or through its subqueries.
func (s *selection) readBy(n *expr.Node) plan.Set {
	read := plan.Read(n)
	if len(s.subqueries) == 0 {
		return read
	}
	for todo := read.List(); len(todo) > 0; todo = todo[1:] {
		if sub := s.subqueries[todo[0]]; sub != nil {
			more := sub.reads().Without(read)
			read.AddAll(more)
			todo = append(todo, more.List()...)
		}
	}
	return read
}

// attach joins to a node the subqueries that some expressions read and it lacks.
func (s *selection) attach(node plan.Node, readers ...*expr.Node) plan.Node {
	if len(s.subqueries) == 0 {
		return node
	}
	have := plan.Slots(node)
	var add func(wanted plan.Set)
	add = func(wanted plan.Set) {
		for _, slot := range wanted.List() {
			if sub := s.subqueries[slot]; sub != nil && !have.Has(slot) {
				add(sub.reads())
				joined := sub.Join
				joined.Left, node = node, &joined
				have.Add(slot)
				have.AddAll(plan.Slots(sub.Right))
			}
		}
	}
	add(plan.Read(readers...))
	return node
}

func (s *selection) postpone(j plan.Join, slots ...int) {
	if s.subqueries == nil {
		s.subqueries = map[int]*subquery{}
	}
	sub := &subquery{j}
	for _, slot := range slots {
		s.subqueries[slot] = sub
	}
}

// markFilters finds the subqueries that stand in a condition under nothing but AND and OR.
func (s *selection) markFilters(e *sql.Expr) {
	switch {
	case e.Kind == sql.Subquery && s.filters == nil:
		s.filters = map[*sql.Expr]bool{e: true}
	case e.Kind == sql.Subquery:
		s.filters[e] = true
	case e.Kind == sql.Call && (e.Name == sql.And || e.Name == sql.Or):
		for _, arg := range e.Args {
			s.markFilters(arg)
		}
	}
}

// subquery binds a subquery in an expression. One that is written twice is bound
// once, so that it can stand both in the select list and in GROUP BY.
func (s *selection) subquery(e *sql.Expr, where place) (*expr.Node, error) {
	text := e.String()
	if n := s.repeated[text]; n != nil {
		return n, nil
	}
	if s.subqueryCount++; s.subqueryCount > mostSubqueries {
		return nil, sql.Errorf(e.Span, "the expressions of one SELECT may have at most %d subqueries", mostSubqueries)
	}
	env := s.env
	env.outer = s
	r, err := s.query(e.Query, env)
	if err != nil {
		return nil, err
	}
	var n *expr.Node
	switch wanted := max(len(e.Args), 1); {
	case e.Name == sql.Exists:
		n = s.exists(r.node)
	case len(r.columns) != wanted:
		return nil, sql.Errorf(e.Query.Span, "this subquery has %d columns, where %d would fit", len(r.columns), wanted)
	case e.Name == "":
		value := s.types.Assign(r.columns[0].value)
		s.postpone(plan.Join{Kind: plan.Single, Right: plan.Projected(r.node, value)}, value.Slot)
		n = value.Read()
	default:
		if n, err = s.anyRow(e, r, where); err != nil {
			return nil, err
		}
	}
	// With ?, the same text stands for another value each time.
	if !s.filters[e] && len(s.Parameters) == 0 {
		if s.repeated == nil {
			s.repeated = map[string]*expr.Node{}
		}
		s.repeated[text] = n
	}
	return n, nil
}

// exists returns whether some row of a query passes the conditions.
func (s *selection) exists(rows plan.Node, conditions ...*expr.Node) *expr.Node {
	found := s.types.Add(column.Bool)
	s.postpone(plan.Join{Kind: plan.Mark, Right: rows, On: conditions, Found: found}, found)
	return s.types.Read(found)
}

// anyRow binds IN and ANY: true if the comparison is for some row, else NULL if it is for some row, else false.
func (s *selection) anyRow(e *sql.Expr, r relation, where place) (*expr.Node, error) {
	for i, arg := range e.Args {
		s.suppose(arg, r.columns[i].value.Type)
	}
	operands, err := s.bindAll(e.Args, where)
	if err != nil {
		return nil, err
	}
	if e.Name != "=" {
		return s.anyUnequal(e, operands, r)
	}
	r = s.computed(r)
	equalities := make([]*expr.Node, len(operands))
	for i, operand := range operands {
		if equalities[i], err = expr.Apply(expr.Equal, operand, r.columns[i].value); err != nil {
			return nil, err
		}
	}
	found := s.exists(r.node, equalities...)
	if s.filters[e] {
		return found, nil
	}
	again, rename := s.copier.Copy(r.node, &s.types)
	if s.copier.Err != nil {
		return nil, sql.Errorf(e.Span, "%v", s.copier.Err)
	}
	var unknown *expr.Node
	if len(operands) > 1 {
		unknown = s.exists(again, compare(expr.IsNull, rename(compare(expr.And, equalities...))))
	} else {
		summary := &plan.Aggregate{Input: again}
		rows, known := s.addCall(summary, aggregate.Count), s.addCall(summary, aggregate.Count, rename(r.columns[0].value))
		s.postpone(plan.Join{Kind: plan.Single, Right: summary}, plan.Filled(summary)...)
		unknown = compare(expr.Or, compare(expr.Less, known, rows), compare(expr.And, compare(expr.IsNull, operands[0]), compare(expr.Greater, rows, integer(0))))
	}
	return orNull(found, unknown), nil
}

// orNull is true where found is, and otherwise NULL where unknown is true.
func orNull(found, unknown *expr.Node) *expr.Node {
	return compare(expr.Or, found, compare(expr.And, unknown, null(column.Bool)))
}

// anyUnequal compares with the least and the greatest value, which decide for all rows.
func (s *selection) anyUnequal(e *sql.Expr, operands []*expr.Node, r relation) (*expr.Node, error) {
	if len(operands) > 1 {
		return nil, sql.Errorf(e.Span, "a row of values is compared with a subquery only by IN and NOT IN")
	}
	pair := []*expr.Node{operands[0], r.columns[0].value}
	if err := expr.Unify(pair); err != nil {
		return nil, err
	}
	op, summary := expr.Op(e.Name), &plan.Aggregate{Input: r.node}
	tests := []*expr.Node{expr.NewConstant(column.Value{Type: column.Bool})}
	if !slices.Contains([]expr.Op{expr.Less, expr.LessEqual}, op) {
		tests = append(tests, compare(op, pair[0], s.addCall(summary, aggregate.Min, pair[1])))
	}
	if !slices.Contains([]expr.Op{expr.Greater, expr.GreaterEqual}, op) {
		tests = append(tests, compare(op, pair[0], s.addCall(summary, aggregate.Max, pair[1])))
	}
	rows, known := s.addCall(summary, aggregate.Count), s.addCall(summary, aggregate.Count, pair[1])
	s.postpone(plan.Join{Kind: plan.Single, Right: summary}, plan.Filled(summary)...)
	return compare(expr.And, compare(expr.Greater, rows, integer(0)), orNull(compare(expr.Or, tests...), compare(expr.Less, known, rows))), nil
}
