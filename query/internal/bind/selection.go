package bind

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// selection binds one SELECT. It first binds every clause over the columns of FROM, with
// a slot for each aggregate, window and subquery. Then it stacks the nodes that fill those.
type selection struct {
	*binder
	env  environment
	from scope

	items   []item
	aliases map[string]*expr.Node // by name in lower case

	grouping
	namedWindows  map[string]*sql.Window
	windows       []located[*plan.Window]
	seriesList    []located[*plan.Series]
	subqueries    map[int]*subquery // by each slot that one fills
	subqueryCount int
	repeated      map[string]*expr.Node
	// filters has the subqueries that only decide whether a row stays, so that NULL is as good as false.
	filters map[*sql.Expr]bool
	// perGroup and perWindow have the slots that exist only after grouping, and after windows.
	perGroup, perWindow plan.Set
}

// located is something bound, and the place in the text to blame for it.
type located[T any] struct {
	value T
	at    sql.Span
}

// item is a column of the select list.
type item struct {
	namedColumn
	at sql.Span
}

// clauses is what follows grouping, besides the select list.
type clauses struct {
	having, qualify []located[*expr.Node]
	distinctOn      []located[*expr.Node]
	order           []located[plan.SortKey]
}

func (b *binder) newSelection(from relation, env environment) *selection {
	return &selection{binder: b, env: env, from: newScope(from), grouping: grouping{keys: newKeys(&b.types)}}
}

func (b *binder) selection(q *sql.Select, order []sql.Order, env environment) (_ relation, err error) {
	if b.selects++; b.selects > mostSelects {
		return relation{}, sql.Errorf(q.Items[0].Expr.Span, "with its views and WITH written out, the query has more than %d SELECTs", mostSelects)
	}
	from := oneRow()
	if q.From != nil {
		if from, err = b.table(q.From, env); err != nil {
			return from, err
		}
	}
	s := b.newSelection(from, env)
	s.namedWindows = q.Windows
	if err := s.bindItems(q); err != nil {
		return from, err
	}
	where, err := s.conditions(q.Where, inWhere)
	if err != nil {
		return from, err
	}
	if err := s.bindKeys(q); err != nil {
		return from, err
	}
	later, err := s.bindClauses(q, order)
	if err != nil {
		return from, err
	}
	node := plan.Filtered(s.attach(from.node, where...), where...)
	if len(s.keys.list) > 0 || len(s.calls) > 0 || q.Having != nil || q.Sets != nil {
		if node, err = s.group(node, &later); err != nil {
			return from, err
		}
	}
	return s.finish(node, later, q.Distinct)
}

// sorted binds the ORDER BY of a query that is no plain SELECT.
func (b *binder) sorted(r relation, order []sql.Order, env environment) (relation, error) {
	s := b.newSelection(b.computed(r), env)
	for _, c := range s.from.columns {
		s.items = append(s.items, item{namedColumn: c})
	}
	order = slices.Clone(order)
	for i, key := range order { // an expression may be the name of its column
		if name := key.Expr.String(); key.Expr.Kind == sql.Call && s.from.matches("", name) != nil {
			order[i].Expr = &sql.Expr{Span: key.Expr.Span, Kind: sql.Column, Name: name}
		} else if key.Expr.Kind == sql.Column {
			order[i].Expr = &sql.Expr{Span: key.Expr.Span, Kind: sql.Column, Name: key.Expr.Name}
		}
	}
	later, err := s.bindClauses(&sql.Select{}, order)
	if err == nil && len(s.calls) > 0 {
		err = sql.Errorf(order[0].Expr.Span, "this ORDER BY may use only the columns of the result")
	}
	if err != nil {
		return r, err
	}
	return s.finish(s.from.node, later, false)
}

func (s *selection) bindItems(q *sql.Select) error {
	for _, written := range q.Items {
		if written.Expr.Kind == sql.Star {
			if err := s.expand(written, q.From != nil); err != nil {
				return err
			}
			continue
		}
		value, err := s.bind(written.Expr, inItem)
		if err != nil {
			return err
		}
		bound := item{namedColumn{name: written.Alias, value: value, digits: s.digitsOf(value)}, written.Expr.Span}
		if written.Expr.Kind == sql.Column {
			if c, _ := s.from.find(written.Expr); c != nil {
				if bound.digits = c.digits; bound.name == "" {
					bound.name = c.name
				}
			}
		}
		if bound.name == "" {
			bound.name = written.Expr.String()
		}
		s.items = append(s.items, bound)
		s.addAlias(written.Alias, value)
	}
	if len(s.items) == 0 {
		return sql.Errorf(q.Items[0].Expr.Span, "EXCLUDE leaves no column")
	}
	return nil
}

func (s *selection) addAlias(name string, value *expr.Node) {
	if name = strings.ToLower(name); name == "" || s.aliases[name] != nil {
		return
	}
	if s.aliases == nil {
		s.aliases = map[string]*expr.Node{}
	}
	s.aliases[name] = value
}

// expand adds the columns of a star.
func (s *selection) expand(star sql.Item, hasFrom bool) error {
	columns, err := s.from.ofTable(star.Expr)
	if err != nil {
		return err
	}
	if !hasFrom {
		return sql.Errorf(star.Expr.Span, "* needs a FROM clause")
	}
	own := newScope(relation{columns: columns})
	for i := range columns {
		columns[i].qualified = false
	}
	changed := map[int]*expr.Node{}
	change := func(name sql.Name, to *expr.Node) error {
		places := own.matches("", name.Text)
		for _, place := range places {
			changed[place] = to
		}
		if places == nil {
			return sql.Errorf(name.Span, "unknown column %q%s", name.Text, sql.Suggest(name.Text, names(columns)))
		}
		return nil
	}
	for _, name := range star.Exclude {
		if err := change(name, nil); err != nil {
			return err
		}
	}
	for _, replacement := range star.Replace {
		value, err := s.bind(replacement.Expr, inItem)
		if err != nil {
			return err
		}
		if err := change(sql.Name{Span: replacement.Expr.Span, Text: replacement.Alias}, value); err != nil {
			return err
		}
	}
	for place, c := range columns {
		if value, ok := changed[place]; ok {
			c.value, c.digits = value, nil
		}
		if c.value != nil {
			s.items = append(s.items, item{namedColumn{name: c.name, value: c.value, digits: c.digits}, star.Expr.Span})
		}
	}
	if len(s.items) > sql.MaxColumns {
		return sql.Errorf(star.Expr.Span, "a select list may have at most %d columns", sql.MaxColumns)
	}
	return nil
}

func (s *selection) bindClauses(q *sql.Select, order []sql.Order) (later clauses, err error) {
	if later.having, err = s.locatedConditions(q.Having, inHaving); err != nil {
		return later, err
	}
	if later.qualify, err = s.locatedConditions(q.Qualify, inQualify); err != nil {
		return later, err
	}
	for _, e := range q.DistinctOn {
		value, err := s.resultColumn(e)
		if err != nil {
			return later, err
		}
		later.distinctOn = append(later.distinctOn, located[*expr.Node]{value, e.Span})
	}
	for _, key := range order {
		values := make([]*expr.Node, 1)
		if key.Expr.Kind == sql.Star {
			values = s.result(nil).values()
		} else if values[0], err = s.resultColumn(key.Expr); err != nil {
			return later, err
		}
		for _, value := range values {
			later.order = append(later.order, located[plan.SortKey]{plan.SortKey{Value: value, Descending: key.Descending, NullsFirst: key.NullsFirst}, key.Expr.Span})
		}
	}
	return later, nil
}

func (s *selection) locatedConditions(e *sql.Expr, where place) (all []located[*expr.Node], _ error) {
	conditions, err := s.conditions(e, where)
	for _, condition := range conditions {
		all = append(all, located[*expr.Node]{condition, e.Span})
	}
	return all, err
}

// resultColumn binds a key of ORDER BY or DISTINCT ON, where the select list comes before FROM.
func (s *selection) resultColumn(e *sql.Expr) (*expr.Node, error) {
	if value, err := s.ordinal(e); value != nil || err != nil {
		return value, err
	}
	found := s.alias(e)
	if found != nil || e.Kind != sql.Column || e.Table != "" {
		if found != nil {
			return found, nil
		}
		return s.bind(e, inOrder)
	}
	for _, item := range s.items {
		if strings.EqualFold(item.name, e.Name) {
			if found != nil && !found.Same(item.value) {
				return s.bind(e, inOrder)
			}
			found = item.value
		}
	}
	if found == nil {
		return s.bind(e, inOrder)
	}
	return found, nil
}

// ordinal returns the item that a bare number stands for, or nil.
func (s *selection) ordinal(e *sql.Expr) (*expr.Node, error) {
	if e.Kind != sql.Literal || e.Value.Type != column.Int {
		return nil, nil
	}
	if e.Value.Int < 1 || e.Value.Int > int64(len(s.items)) {
		return nil, sql.Errorf(e.Span, "the select list has no column %d; it has %d", e.Value.Int, len(s.items))
	}
	return s.items[e.Value.Int-1].value, nil
}

func (s *selection) result(node plan.Node) relation {
	r := relation{node, make([]namedColumn, len(s.items))}
	for i, item := range s.items {
		r.columns[i] = item.namedColumn
	}
	return r
}

func valuesOf[T any](list []located[T]) (values []T) {
	for _, entry := range list {
		values = append(values, entry.value)
	}
	return values
}

// finish stacks what follows HAVING: windows, QUALIFY, DISTINCT and ORDER BY.
func (s *selection) finish(node plan.Node, later clauses, distinct bool) (_ relation, err error) {
	for _, w := range valuesOf(s.windows) {
		w.Input = s.attach(node, plan.Expressions(w)...)
		node = w
	}
	qualify := valuesOf(later.qualify)
	node = plan.Filtered(s.attach(node, qualify...), qualify...)
	for _, series := range valuesOf(s.seriesList) {
		series.Input = s.attach(node, plan.Expressions(series)...)
		node = series
	}
	order, distinctOn := valuesOf(later.order), valuesOf(later.distinctOn)
	r := s.result(nil)
	r.node = s.attach(node, slices.Concat(r.values(), plan.KeysOf(order), distinctOn)...)
	if distinctOn != nil {
		number := s.rowNumber(r.node, distinctOn, order)
		r.node = plan.Filtered(number, compare(expr.LessEqual, s.types.Read(number.Calls[0].Slot), integer(1)))
	}
	if distinct {
		inner := plan.Slots(r.node)
		var groups *plan.Aggregate
		r, groups = s.distinct(r)
		for i, key := range later.order {
			if order[i].Value = keysOf(groups).replace(key.value.Value); inner.Touches(order[i].Value) {
				return r, sql.Errorf(key.at, "with DISTINCT, ORDER BY may use only what is selected")
			}
		}
	}
	if order != nil {
		r.node = &plan.Sort{Input: r.node, Keys: order}
	}
	return r, nil
}
