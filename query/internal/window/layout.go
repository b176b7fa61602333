// Package window computes window functions over rows that are all in memory. It knows
// nothing of where they came from. A place is a row's number once they are sorted.
package window

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/order"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// stride is how many rows are handled between looks at the context.
const stride = 1 << 13

// Layout is a window's rows, sorted by partition and then by its order.
type Layout struct {
	// Rows has the input row at each place.
	Rows []int32
	// Partitions has the first place of each partition, and then the number of rows.
	Partitions []int32
	// Peers has, for each place, the number of its group of rows that tie. PeerStarts is as Partitions, for those groups.
	Peers, PeerStarts []int32

	slots []*column.Vector
	keys  []order.Key // of the order
}

// Arrange sorts the rows of a window. It charges the layout to an account.
func Arrange(ctx context.Context, w *plan.Window, slots []*column.Vector, rows int, account *memory.Account) (*Layout, error) {
	l := &Layout{slots: slots}
	keys := make([]order.Key, len(w.Partition), len(w.Partition)+len(w.Order))
	for _, key := range w.Order {
		keys = append(keys, order.Key{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	var err error
	for i, node := range slices.Concat(w.Partition, plan.KeysOf(w.Order)) {
		if keys[i].Vector, err = l.evaluate(ctx, node, expr.Rows(0, rows), account); err != nil {
			return nil, err
		}
	}
	if err := account.Grow(order.Bytes(rows)); err != nil {
		return nil, err
	}
	if l.Rows, err = order.Sort(ctx, keys, rows, -1); err != nil {
		return nil, err
	}
	l.keys = keys[len(w.Partition):]
	l.divide(ctx, keys[:len(w.Partition)])
	return l, cmp.Or(ctx.Err(), account.Grow(4*int64(2*rows+cap(l.Partitions)+cap(l.PeerStarts))-order.Bytes(rows)))
}

func (l *Layout) divide(ctx context.Context, partition []order.Key) {
	differs := func(keys []order.Key, place int) bool {
		for _, key := range keys {
			if key.Compare(l.Rows[place-1], key.Vector, l.Rows[place]) != 0 {
				return true
			}
		}
		return false
	}
	l.Peers = make([]int32, len(l.Rows))
	for place := range l.Rows {
		if place%stride == 0 && ctx.Err() != nil {
			return
		}
		first := place == 0 || differs(partition, place)
		if first {
			l.Partitions = append(l.Partitions, int32(place))
		}
		if first || differs(l.keys, place) {
			l.PeerStarts = append(l.PeerStarts, int32(place))
		}
		l.Peers[place] = int32(len(l.PeerStarts) - 1)
	}
	l.Partitions, l.PeerStarts = append(l.Partitions, int32(len(l.Rows))), append(l.PeerStarts, int32(len(l.Rows)))
}

// places yields each place with its partition, and stops early once ctx is done.
func (l *Layout) places(ctx context.Context) iter.Seq2[int32, aggregate.Span] {
	return func(yield func(int32, aggregate.Span) bool) {
		for i, end := range l.Partitions[1:] {
			partition := aggregate.Span{From: l.Partitions[i], To: end}
			for place := partition.From; place < end; place++ {
				if place%stride == 0 && ctx.Err() != nil || !yield(place, partition) {
					return
				}
			}
		}
	}
}

// peersOf returns the places that tie with one.
func (l *Layout) peersOf(place int32) aggregate.Span {
	return aggregate.Span{From: l.PeerStarts[l.Peers[place]], To: l.PeerStarts[l.Peers[place]+1]}
}

// evaluate returns an expression's values on some input rows, which ascend.
func (l *Layout) evaluate(ctx context.Context, node *expr.Node, rows []int32, account *memory.Account) (*column.Vector, error) {
	if node.Op == expr.Slot && len(rows) > 0 && len(rows) == l.slots[node.Slot].Len() {
		return l.slots[node.Slot], nil
	}
	all, evaluator, held := &column.Vector{Type: node.Type}, expr.NewEvaluator(node).Charge(account.Budget()), int64(0)
	defer evaluator.Release()
	for from := 0; from < len(rows); from += stride {
		batch := rows[from:min(from+stride, len(rows))]
		values, err := evaluator.Eval(l.slots, batch)
		if err != nil {
			return nil, err
		}
		all.AppendRows(values, expr.Rows(0, len(batch)))
		if err := cmp.Or(ctx.Err(), account.Grow(bytesOf(all)-held)); err != nil {
			return nil, err
		}
		held = bytesOf(all)
	}
	return all, nil
}

// byRow is an expression's value on every input row. A constant is held once.
type byRow struct {
	*column.Vector
	mask int32
}

func (b byRow) index(row int32) int32 { return row & b.mask }

func (l *Layout) byRow(ctx context.Context, node *expr.Node, account *memory.Account) (byRow, error) {
	if node.Op == expr.Constant {
		one := &column.Vector{Type: node.Type}
		one.Append(node.Value)
		return byRow{one, 0}, nil
	}
	values, err := l.evaluate(ctx, node, expr.Rows(0, len(l.Rows)), account)
	return byRow{values, -1}, err
}

// integer returns a row's value, cut down to a size that no sum with a place can overflow.
func (b byRow) integer(row int32) (value int64, null bool) {
	i := b.index(row)
	return min(max(b.Ints[i], -1<<40), 1<<40), b.IsNull(int(i))
}

func bytesOf(v *column.Vector) int64 {
	if v.Dict != nil {
		return v.Bytes() + v.Dict.Bytes()
	}
	return v.Bytes()
}
