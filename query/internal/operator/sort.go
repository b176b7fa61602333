package operator

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/order"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// sorter orders all its input, or keeps only the first rows as it goes.
type sorter struct {
	planner
	input operator
	slots []int
	keys  []plan.SortKey
	first int // or -1 for all
}

// groupOrder returns the order in which a node's rows come where they are an Aggregate's groups, or nil.
func groupOrder(types plan.Types, n plan.Node) (keys []plan.SortKey) {
	switch n := n.(type) {
	case *plan.Filter:
		return groupOrder(types, n.Input)
	case *plan.Aggregate:
		if n.Sets != nil {
			keys = append(keys, plan.SortKey{Value: types.Read(n.Set)})
		}
		for _, key := range n.Keys {
			keys = append(keys, plan.SortKey{Value: key.Read()})
		}
	}
	return keys
}

func (p planner) sort(ctx context.Context, n *plan.Sort, read plan.Set, first int) (operator, error) {
	// Groups that tie go by their keys. Sorting by those here spares the Aggregate a sort of its own.
	ties := groupOrder(p.types, n.Input)
	keys := slices.Concat(n.Keys, ties)
	input, carried, err := p.input(ctx, &plan.Sort{Input: n.Input, Keys: keys}, read, ties == nil)
	return &sorter{p, input, carried, keys, first}, err
}

func (o *sorter) run(ctx context.Context, consume func(morsels) error) error {
	account := o.Budget.Open("its sorted rows")
	defer account.Release()
	input, err := o.contenders(ctx)
	if err != nil {
		return err
	}
	all, rows, err := o.sorted(ctx, input, &account)
	if err != nil {
		return err
	}
	return o.stored(o.slots, all.columns, all.count).picked(rows).run(ctx, consume)
}

// columns lists what is gathered: the slots, and then the keys that are not among them. It also returns each key's place.
func (o *sorter) columns() (nodes []*expr.Node, places []int) {
	nodes = o.reads(o.slots)
	for _, key := range o.keys {
		place, found := slices.BinarySearch(o.slots, key.Value.Slot)
		if !found || key.Value.Op != expr.Slot {
			place, nodes = len(nodes), append(nodes, key.Value)
		}
		places = append(places, place)
	}
	return nodes, places
}

// sorted gathers an operator's rows, and returns the wanted ones in order.
func (o *sorter) sorted(ctx context.Context, input source, account *memory.Account) (all table, _ []int32, _ error) {
	nodes, places := o.columns()
	all = newTable(nodes)
	key := func(i int) order.Key {
		return order.Key{Vector: all.columns[places[i]], Descending: o.keys[i].Descending, NullsFirst: o.keys[i].NullsFirst}
	}
	sortAll := func() ([]int32, error) {
		keys := make([]order.Key, len(o.keys))
		for i := range keys {
			keys[i] = key(i)
		}
		return o.order(ctx, keys, all.count, o.first, account)
	}
	trimmed := false // the table then starts with the best rows so far, in order
	var contenders []int32
	err := o.inOrder(ctx, input, nodes, func(columns []*column.Vector, count int) error {
		rows := expr.Rows(0, count)
		if trimmed {
			contenders = contenders[:0]
			for _, row := range rows {
				for i, place := range places {
					if c := key(i).Compare(int32(o.first-1), columns[place], row); c != 0 {
						if c > 0 {
							contenders = append(contenders, row)
						}
						break
					}
				}
			}
			rows = contenders
		}
		if err := all.add(columns, rows, account); err != nil || o.first <= 0 || all.count < 2*o.first+minTrimmed {
			return err
		}
		best, err := sortAll()
		if err != nil {
			return err
		}
		longer := all
		all, trimmed = newTable(nodes), true
		return all.add(longer.columns, best, account)
	})
	if err != nil {
		return all, nil, err
	}
	rows, err := sortAll()
	return all, rows, err
}

// Fewer spare rows than this are not worth a sort.
const minTrimmed = 256

// order sorts some rows at an account's expense.
func (p planner) order(ctx context.Context, keys []order.Key, rows, first int, account *memory.Account) ([]int32, error) {
	if err := account.Grow(order.Bytes(rows)); err != nil {
		return nil, err
	}
	return order.Sort(ctx, keys, rows, first)
}

// contenders returns the input without the blocks that cannot reach the first rows, for
// their guideposts are beaten by enough rows of the most promising few.
func (o *sorter) contenders(ctx context.Context) (operator, error) {
	line, ok := o.input.(*pipeline)
	if !ok || o.first <= 0 || o.keys[0].NullsFirst || !line.hasGuideposts(o.keys[0].Value) {
		return o.input, nil
	}
	key, narrowed := o.keys[0], *line
	narrowed.choose = func(ctx context.Context, pieces []scan.Piece, over func([]scan.Piece) source) ([]scan.Piece, error) {
		const leastPieces = 16
		if len(pieces) < leastPieces {
			return pieces, nil
		}
		bound := scan.Bound{Column: key.Value.Slot - line.plan.Driver.Offset, Range: scan.Unbounded}
		ranked, err := promises(ctx, pieces, bound.Column, key.Descending)
		if err != nil {
			return nil, err
		}
		var few []scan.Piece
		for _, promise := range ranked[:min(o.first+4, len(pieces)/leastPieces)] {
			few = append(few, pieces[promise.piece])
		}
		account := o.Budget.Open("its sorted rows")
		defer account.Release()
		best, rows, err := o.sorted(ctx, over(few), &account)
		if err != nil || len(rows) < o.first {
			return pieces, err
		}
		_, places := o.columns()
		switch last := best.columns[places[0]].Value(int(rows[o.first-1])); {
		case last.Null || math.IsNaN(last.Float):
			return pieces, nil
		case key.Descending:
			bound.Low = last.Number()
		default:
			bound.High = last.Number()
		}
		return scan.Prune(ctx, pieces, []scan.Bound{bound})
	}
	return &narrowed, nil
}

func (o *sorter) explain(ctx context.Context, e *explanation) error {
	if o.first < 0 {
		e.say("Sort by %s", plural(len(o.keys), "key"))
	} else {
		e.say("Keep the first %s by %s", plural(o.first, "row"), plural(len(o.keys), "key"))
	}
	return o.input.explain(ctx, e)
}
