package aggregate

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/order"
	"github.com/glimpse/glimpse/query/internal/sql"
)

const (
	Quantile     Func = "quantile_cont"
	QuantileDisc Func = "quantile_disc"
)

func init() {
	for f, names := range map[Func]map[string]signature{
		Quantile:     {"median": unary, "quantile_cont": binary, "approx_quantile": binary},
		QuantileDisc: {"quantile_disc": binary, "quantile": binary},
	} {
		define(f, definition{
			names: names, settle: settleQuantile, holistic: true,
			start:     func(c Call) state { return &quantiles{Call: c, full: map[int32][][]uint64{}} },
			estimator: &Estimator{Kind: Ranked, Measures: [][]int{{0}}, Limits: likeArgument},
			slide:     newRankTree, slides: func(c Call, _ Frames) bool { return !c.Distinct },
		})
	}
}

func settleQuantile(b *binding) error {
	if b.Fraction = 0.5; len(b.Args) == 2 {
		share := b.Args[1]
		b.Args, b.Fraction = b.Args[:1], share.Value.Number()
		if share.Op != expr.Constant || share.Value.Null || !share.Type.Numeric() || !(b.Fraction >= 0 && b.Fraction <= 1) {
			return sql.Errorf(b.syntax.Args[1].Span, "a quantile is a constant from 0 to 1, such as 0.95")
		}
	}
	switch b.Type = b.Args[0].Type; {
	case !b.Type.Numeric() && !isTime(b.Type):
		return b.needs(0, "a number")
	case b.Func == QuantileDisc:
	case isTime(b.Type):
		b.Type = column.Timestamp
		return b.convert(0, b.Type)
	default:
		b.Type = column.Float
	}
	return nil
}

// quantileOf returns a call's quantile of count values, given the word (see [order.Words]) at each rank from 0.
func quantileOf(c *Call, count int, at func(rank int) uint64) column.Value {
	if count == 0 {
		return column.Value{Null: true}
	}
	of := c.Args[0].Type
	if c.Func == QuantileDisc {
		// The factor keeps a product such as 0.07·100 from rounding up past 7.
		return order.Value(of, at(max(int(math.Ceil(c.Fraction*float64(count)*(1-0x1p-51)))-1, 0)))
	}
	rank, part := math.Modf(c.Fraction * float64(count-1))
	low := order.Value(of, at(int(rank)))
	high := low
	if part > 0 {
		high = order.Value(of, at(int(rank)+1))
	}
	value := low.Number()
	if low != high {
		value = value*(1-part) + high.Number()*part
	}
	return column.Value{Float: value, Int: int64(math.Round(value))}
}

// quantiles keeps every value's word, in lists of bounded length so that growing never copies much.
type quantiles struct {
	Call
	open  [][]uint64
	full  map[int32][][]uint64
	room  int64 // for words, in all lists
	words []uint64
}

const listValues = 1 << 16

func (q *quantiles) grow(groups int) { q.open = grown(q.open, groups) }
func (q *quantiles) bytes() int64    { return 8*q.room + sizeOf(q.open) }

func (q *quantiles) add(in input) {
	q.words = order.Words(q.words, in.args[0])
	words, nulls := q.words, in.nulls(0)
	for i, g := range in.groups {
		if nulls[i] != 0 {
			continue
		}
		list := &q.open[g]
		if len(*list) == cap(*list) {
			q.makeRoom(g, 1)
		}
		*list = append(*list, words[i])
	}
}

func (q *quantiles) makeRoom(g int32, more int) {
	list := q.open[g]
	if len(list) >= listValues {
		q.full[g], list, more = append(q.full[g], list), nil, max(more, listValues)
	}
	q.open[g] = slices.Grow(list, more)
	q.room += int64(cap(q.open[g]) - cap(list))
}

func (q *quantiles) merge(other state, _, to []int32) {
	its := other.(*quantiles)
	q.room += its.room
	for g, lists := range its.full {
		q.full[to[g]] = append(q.full[to[g]], lists...)
	}
	for g, list := range its.open {
		q.makeRoom(to[g], len(list))
		q.open[to[g]] = append(q.open[to[g]], list...)
		q.room, its.open[g] = q.room-int64(cap(list)), nil
	}
}

func (q *quantiles) finish(ctx context.Context) (*column.Vector, error) {
	var lists [][]uint64
	v, err := collect(ctx, q.Type, len(q.open), func(g int) column.Value {
		lists = append(append(lists[:0], q.full[int32(g)]...), q.open[g])
		count := 0
		for _, list := range lists {
			count += len(list)
		}
		return quantileOf(&q.Call, count, func(rank int) uint64 { return wordAt(ctx, lists, rank) })
	})
	if err == nil {
		err = ctx.Err()
	}
	return v, err
}

const binBits = 11

// wordAt returns the word of some rank. It narrows the range that holds it by histograms, until
// so few words are left that sorting them is quicker. It returns 0 once ctx is done.
func wordAt(ctx context.Context, lists [][]uint64, rank int) uint64 {
	const few = 256
	if len(lists) == 1 && len(lists[0]) <= few {
		slices.Sort(lists[0])
		return lists[0][rank]
	}
	// each passes over the lists while ctx lasts.
	each := func(yield func([]uint64) bool) {
		for i := 0; i < len(lists) && ctx.Err() == nil && yield(lists[i]); i++ {
		}
	}
	least, greatest := ^uint64(0), uint64(0)
	for list := range each {
		if len(list) > 0 {
			least, greatest = min(least, slices.Min(list)), max(greatest, slices.Max(list))
		}
	}
	for width := greatest - least; width > 0 && ctx.Err() == nil; {
		shift := max(bits.Len64(width)-binBits, 0)
		var bins [1 << binBits]int
		for list := range each {
			countWords(&bins, list, least, width, shift)
		}
		bin := 0
		for ; bin < len(bins)-1 && rank >= bins[bin]; bin++ {
			rank -= bins[bin]
		}
		start := uint64(bin) << shift
		if least, width = least+start, min(width-start, 1<<shift-1); width > 0 && bins[bin] <= 4*listValues {
			inside := make([]uint64, 0, bins[bin])
			for list := range each {
				for _, word := range list {
					if word-least <= width {
						inside = append(inside, word)
					}
				}
			}
			if ctx.Err() == nil {
				return wordAt(ctx, [][]uint64{inside}, rank)
			}
		}
	}
	return least
}

func countWords(bins *[1 << binBits]int, words []uint64, least, width uint64, shift int) {
	for _, word := range words {
		if word-least <= width {
			bins[(word-least)>>(shift&63)%(1<<binBits)]++
		}
	}
}

// rankTree finds quantiles of a moving frame. It is a Fenwick tree that counts the frame's rows by their ranks.
type rankTree struct {
	call           Call
	words          []uint64 // of each row
	sorted, rankOf []int32
	counts         []int32 // from 1
	rows           int
}

func newRankTree(ctx context.Context, c Call, values *column.Vector) (slider, error) {
	sorted, err := order.Sort(ctx, []order.Key{{Vector: values}}, values.Len(), -1)
	t := &rankTree{call: c, words: order.Words(nil, values), sorted: sorted, rankOf: make([]int32, len(sorted)), counts: make([]int32, len(sorted)+1)}
	for rank, row := range sorted {
		t.rankOf[row] = int32(rank)
	}
	return t, err
}

func (t *rankTree) change(row, by int32) {
	t.rows += int(by)
	for node := int(t.rankOf[row]) + 1; node < len(t.counts); node += node & -node {
		t.counts[node] += by
	}
}

func (t *rankTree) value() column.Value {
	return quantileOf(&t.call, t.rows, func(rank int) uint64 {
		node := 0
		for step := 1 << bits.Len(uint(len(t.counts))); step > 0; step /= 2 {
			if next := node + step; next < len(t.counts) && int(t.counts[next]) <= rank {
				node, rank = next, rank-int(t.counts[next])
			}
		}
		return t.words[t.sorted[node]]
	})
}
