// Package bind resolves the names of a parsed SELECT.
package bind

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// An alias may use earlier ones, so a short text can stand for a huge tree.
const mostNodes = 1 << 20

// binder first binds everything over row slots, with aggregates in slots above
// those, and then moves what follows grouping to group slots.
type binder struct {
	join.Block
	items    []sql.Item
	sortKeys []*sql.Expr // as written, for each of Order
	merged   []int       // right-hand slots of USING
	wideSums bool
	nodes    int
}

type resolver = func(*sql.Expr) (*expr.Node, error)

// Bind binds a SELECT. With wideSums, sums of integers have the type float.
func Bind(snapshot *scan.Snapshot, s *sql.Select, wideSums bool) (_ *join.Block, err error) {
	b := &binder{Block: join.Block{Distinct: s.Distinct, Limit: s.Limit, Offset: s.Offset, Goal: s.Goal}, wideSums: wideSums}
	for _, ref := range s.From {
		if err := b.addTable(snapshot, ref); err != nil {
			return nil, err
		}
	}
	if b.items, err = b.expand(s.Items); err != nil {
		return nil, err
	}
	for _, step := range []func(*sql.Select) error{b.bindOutputs, b.bindFilters, b.bindKeys, b.bindOrder, b.regroup} {
		if err := step(s); err != nil {
			return nil, err
		}
	}
	if len(b.Tables) == 0 {
		b.Tables, b.Goal = []join.Table{{Table: snapshot.Blank()}}, sql.Goal{}
	}
	return &b.Block, nil
}

// resolve resolves columns, then aliases, and aggregates.
func (b *binder) resolve(e *sql.Expr) (*expr.Node, error) {
	switch e.Kind {
	case sql.Star:
		return nil, sql.Errorf(e.Span, "* stands only alone in the select list, or in count(*)")
	case sql.Column:
		if node := b.alias(e); node != nil && !hasColumn(b.Tables, e.Name) {
			if b.count(node); b.nodes > mostNodes {
				return nil, sql.Errorf(e.Span, "with its aliases written out, the query has more than %d parts", mostNodes)
			}
			return node, nil
		}
		return b.column(e)
	}
	if e.Kind != sql.Call || e.Over != nil || !aggregate.Is(e.Name) {
		return nil, nil
	}
	call, err := aggregate.Bind(e, b.rowResolver("inside another aggregate"), b.wideSums)
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(b.Aggregates, call.Same)
	if index < 0 {
		index, b.Aggregates = len(b.Aggregates), append(b.Aggregates, *call)
	}
	return expr.NewSlot(len(b.Types)+index, call.Type), nil
}

func (b *binder) count(n *expr.Node) {
	b.nodes++
	for _, arg := range n.Args {
		b.count(arg)
	}
}

// rowResolver resolves where aggregates have no place.
func (b *binder) rowResolver(place string) resolver {
	return func(e *sql.Expr) (*expr.Node, error) {
		node, err := b.resolve(e)
		if node != nil && b.hasAggregate(node) {
			return nil, sql.Errorf(e.Span, "an aggregate cannot stand %s", place)
		}
		return node, err
	}
}

func (b *binder) hasAggregate(n *expr.Node) bool {
	return n.Op == expr.Slot && n.Slot >= len(b.Types) || slices.ContainsFunc(n.Args, b.hasAggregate)
}

// alias returns the output, among those bound so far, that a bare name stands for.
func (b *binder) alias(e *sql.Expr) *expr.Node {
	if e.Kind != sql.Column || e.Table != "" {
		return nil
	}
	for i, output := range b.Outputs {
		if strings.EqualFold(b.items[i].Alias, e.Name) {
			return output.Node
		}
	}
	return nil
}

// ordinal returns the output that a bare number stands for, or nil.
func (b *binder) ordinal(e *sql.Expr) (*expr.Node, error) {
	if e.Kind != sql.Literal || e.Value.Type != column.Int {
		return nil, nil
	}
	if e.Value.Int < 1 || e.Value.Int > int64(len(b.Outputs)) {
		return nil, sql.Errorf(e.Span, "the select list has no column %d; it has %d", e.Value.Int, len(b.Outputs))
	}
	return b.Outputs[e.Value.Int-1].Node, nil
}

func (b *binder) bindOutputs(*sql.Select) error {
	for _, item := range b.items {
		node, err := expr.Bind(item.Expr, b.resolve)
		if err != nil {
			return err
		}
		name := item.Alias
		if name == "" && item.Expr.Kind == sql.Column && node.Op == expr.Slot && node.Slot < len(b.Types) {
			table := b.Tables[b.TableOf(node.Slot)]
			name = table.Columns[node.Slot-table.Offset].Name
		} else if name == "" {
			name = item.Expr.String()
		}
		b.Outputs = append(b.Outputs, join.Output{Name: name, Node: node})
	}
	return nil
}

func (b *binder) bindFilters(s *sql.Select) error {
	if s.Where == nil {
		return nil
	}
	where, err := expr.BindCondition(s.Where, b.rowResolver("in WHERE; use HAVING"))
	b.Where = append(b.Where, where.Conjuncts()...)
	return err
}

func (b *binder) addKey(node *expr.Node) {
	if !slices.ContainsFunc(b.Keys, node.Same) {
		b.Keys = append(b.Keys, node)
	}
}

func (b *binder) bindKeys(s *sql.Select) error {
	for _, e := range s.GroupBy {
		node, err := b.ordinal(e)
		if node == nil && err == nil {
			node, err = expr.Bind(e, b.resolve)
		}
		if err != nil {
			return err
		}
		if b.hasAggregate(node) {
			return sql.Errorf(e.Span, "an aggregate cannot stand in GROUP BY")
		}
		b.addKey(node)
	}
	for _, output := range b.Outputs {
		if s.GroupAll && !b.hasAggregate(output.Node) && len(output.Node.Slots(nil)) > 0 {
			b.addKey(output.Node)
		}
	}
	return nil
}

// resolveGrouped is resolve for HAVING and ORDER BY. There an alias comes before a
// column of the same name that is not a key, as in "sum(x) AS x … HAVING x > 0".
func (b *binder) resolveGrouped(e *sql.Expr) (*expr.Node, error) {
	node, err := b.resolve(e)
	if alias := b.alias(e); alias != nil && (err != nil || len(b.Keys)+len(b.Aggregates) > 0 && !slices.ContainsFunc(b.Keys, node.Same)) {
		return alias, nil
	}
	return node, err
}

func (b *binder) bindOrder(s *sql.Select) (err error) {
	if s.Having != nil {
		if b.Having, err = expr.BindCondition(s.Having, b.resolveGrouped); err != nil {
			return err
		}
	}
	for _, order := range s.OrderBy {
		if order.Expr.Kind == sql.Star {
			for _, output := range b.Outputs {
				b.addOrder(order, output.Node)
			}
			continue
		}
		node, err := b.ordinal(order.Expr)
		if node == nil && err == nil {
			node = b.named(order.Expr)
		}
		if node == nil && err == nil {
			node, err = expr.Bind(order.Expr, b.resolveGrouped)
		}
		if err != nil {
			return err
		}
		b.addOrder(order, node)
	}
	return nil
}

func (b *binder) addOrder(order sql.Order, node *expr.Node) {
	b.Order, b.sortKeys = append(b.Order, join.Order{Node: node, Descending: order.Descending, NullsFirst: order.NullsFirst}), append(b.sortKeys, order.Expr)
}

// named returns the one output with a bare name, whether that is an alias or a column's own.
func (b *binder) named(e *sql.Expr) *expr.Node {
	if node := b.alias(e); node != nil || e.Kind != sql.Column || e.Table != "" {
		return node
	}
	var found *expr.Node
	for _, output := range b.Outputs {
		if strings.EqualFold(output.Name, e.Name) {
			if found != nil && !found.Same(output.Node) {
				return nil
			}
			found = output.Node
		}
	}
	return found
}

func (b *binder) regroup(s *sql.Select) (err error) {
	b.Grouped = len(b.Keys) > 0 || len(b.Aggregates) > 0 || s.Having != nil
	for i, order := range b.Order {
		if b.Distinct && !slices.ContainsFunc(b.Outputs, func(o join.Output) bool { return o.Node.Same(order.Node) }) &&
			(b.Grouped || !b.fromOutputs(order.Node)) {
			return sql.Errorf(b.sortKeys[i].Span, "with DISTINCT, ORDER BY may use only what is selected")
		}
	}
	if !b.Grouped && b.Distinct {
		b.Grouped, b.Distinct = true, false
		for _, output := range b.Outputs {
			b.addKey(output.Node)
		}
	}
	if !b.Grouped {
		return nil
	}
	for i := range b.Outputs {
		if b.Outputs[i].Node, err = b.overGroups(b.Outputs[i].Node, b.items[i].Expr); err != nil {
			return err
		}
	}
	for i := range b.Order {
		if b.Order[i].Node, err = b.overGroups(b.Order[i].Node, b.sortKeys[i]); err != nil {
			return err
		}
	}
	if b.Having != nil {
		b.Having, err = b.overGroups(b.Having, s.Having)
	}
	return err
}

func (b *binder) fromOutputs(n *expr.Node) bool {
	return slices.ContainsFunc(b.Outputs, func(o join.Output) bool { return o.Node.Same(n) }) ||
		n.Op != expr.Slot && !slices.ContainsFunc(n.Args, func(arg *expr.Node) bool { return !b.fromOutputs(arg) })
}

func (b *binder) overGroups(n *expr.Node, written *sql.Expr) (_ *expr.Node, err error) {
	n = n.Rewrite(func(part *expr.Node) *expr.Node {
		if key := slices.IndexFunc(b.Keys, part.Same); key >= 0 {
			return expr.NewSlot(key, part.Type)
		}
		if part.Op != expr.Slot {
			return nil
		}
		if part.Slot < len(b.Types) {
			table := b.Tables[b.TableOf(part.Slot)]
			err = sql.Errorf(written.Span, "column %q must be in GROUP BY or inside an aggregate", table.Columns[part.Slot-table.Offset].Name)
		}
		return expr.NewSlot(len(b.Keys)+part.Slot-len(b.Types), part.Type)
	})
	return n, err
}
