package aggregate

import (
	"context"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/order"
)

const (
	Min Func = "min"
	Max Func = "max"
)

func init() {
	defineExtreme(Min, Least, clickhouse.MinFloat, map[string]signature{"min": unary, "bool_and": condition, "every": condition})
	defineExtreme(Max, Greatest, clickhouse.MaxFloat, map[string]signature{"max": unary, "bool_or": condition})
	// Without an order, any value is the least, which is the same whatever was read first.
	define("any_value", definition{names: map[string]signature{"any_value": unary}, idempotent: true, settle: func(b *binding) error {
		if b.Func, b.Type = Min, b.Args[0].Type; len(b.Order) == 0 {
			return nil
		}
		b.Func = First
		return b.skipNulls(b.Args[0])
	}})
}

func defineExtreme(f Func, kind EstimatorKind, ofFloats func(string) string, names map[string]signature) {
	define(f, definition{
		names: names, settle: (*binding).likeFirst, start: newExtremes, idempotent: true,
		estimator: &Estimator{Kind: kind, Measures: [][]int{{0}}, Limits: likeArgument},
		clickHouse: func(c Call, args []string) string {
			if c.Type == column.Float {
				return ofFloats(args[0]) + " + 0."
			}
			return string(f) + "(" + args[0] + ")"
		},
	})
}

func newExtremes(c Call) state {
	switch {
	case c.Type == column.String:
		return &textExtremes{greatest: c.Func == Max}
	case c.Func == Min:
		return &extremes{of: c.Type, flip: ^uint64(0)}
	}
	return &extremes{of: c.Type}
}

// extremes keeps the greatest word (see [order.Words]) of each group, with its bits flipped for a minimum.
type extremes struct {
	of    column.Type
	flip  uint64
	best  []uint64
	found []uint8
	words []uint64
}

func (e *extremes) grow(groups int) { e.best, e.found = grown(e.best, groups), grown(e.found, groups) }
func (e *extremes) bytes() int64    { return sizeOf(e.best) + sizeOf(e.found) }

func (e *extremes) add(in input) {
	nulls := in.nulls(0)
	e.words = order.Words(e.words, in.args[0])
	words, flip := e.words[:len(nulls)], e.flip
	if in.single {
		best, found := e.best[0], e.found[0]
		for i, null := range nulls {
			best, found = max(best, (words[i]^flip)&(uint64(null)-1)), found|(null^1)
		}
		e.best[0], e.found[0] = best, found
		return
	}
	best, found := e.best, e.found
	for i, g := range in.groups[:len(nulls)] {
		best[g] = max(best[g], (words[i]^flip)&(uint64(nulls[i])-1))
		found[g] |= nulls[i] ^ 1
	}
}

func (e *extremes) merge(other state, from, to []int32) {
	its := other.(*extremes)
	for i, g := range to {
		e.best[g] = max(e.best[g], its.best[from[i]])
		e.found[g] |= its.found[from[i]]
	}
}

func (e *extremes) finish(ctx context.Context) (*column.Vector, error) {
	return collect(ctx, e.of, len(e.best), func(g int) column.Value {
		if e.found[g] == 0 {
			return column.Value{Null: true}
		}
		return order.Value(e.of, e.best[g]^e.flip)
	})
}

type textExtremes struct {
	greatest bool
	best     []string
	found    []bool
	text     int64 // bytes
}

func (e *textExtremes) grow(groups int) {
	e.best, e.found = grown(e.best, groups), grown(e.found, groups)
}

func (e *textExtremes) bytes() int64 { return sizeOf(e.best) + sizeOf(e.found) + e.text }

func (e *textExtremes) beats(g int32, text string) bool {
	return !e.found[g] || e.greatest && text > e.best[g] || !e.greatest && text < e.best[g]
}

func (e *textExtremes) set(g int32, text string) {
	e.text += int64(len(text) - len(e.best[g]))
	e.best[g], e.found[g] = text, true
}

func (e *textExtremes) add(in input) {
	v, nulls := in.args[0], in.nulls(0)
	for i, g := range in.groups {
		if text := v.Dict.At(v.Codes[i]); nulls[i] == 0 && e.beats(g, text) {
			e.set(g, strings.Clone(text))
		}
	}
}

func (e *textExtremes) merge(other state, from, to []int32) {
	its := other.(*textExtremes)
	for i, g := range to {
		if text := its.best[from[i]]; its.found[from[i]] && e.beats(g, text) {
			e.set(g, text)
		}
	}
}

func (e *textExtremes) finish(ctx context.Context) (*column.Vector, error) {
	return collect(ctx, column.String, len(e.best), func(g int) column.Value {
		return column.Value{Null: !e.found[g], Text: e.best[g]}
	})
}
