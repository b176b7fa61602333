package order

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

func randomKey(random *rand.Rand, rows int) Key {
	types := []column.Type{column.Bool, column.Int, column.Float, column.String}
	v := &column.Vector{Type: types[random.IntN(len(types))]}
	variety, nulls := 1+random.IntN(1<<random.IntN(14)), random.IntN(3)
	floats := []float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1)}
	for range variety {
		value := column.Value{Null: random.IntN(8) < nulls, Int: int64(random.Uint64()) >> random.IntN(64), Float: random.NormFloat64()}
		if v.Type == column.Bool {
			value.Int &= 1
		}
		if random.IntN(4) == 0 {
			value.Float = floats[random.IntN(len(floats))]
		}
		value.Text = strings.Repeat("a", random.IntN(16))
		for range random.IntN(4) {
			value.Text += []string{"\x00", "b", "\xff"}[random.IntN(3)]
		}
		v.Append(value)
	}
	picks, key := make([]int32, rows), Key{new(column.Vector), random.IntN(2) == 0, random.IntN(2) == 0}
	for i := range picks {
		picks[i] = int32(random.IntN(variety))
	}
	key.Vector.Gather(v, picks)
	return key
}

func TestSortEqualsAStableSortOfValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 300 {
		rows := random.IntN(1 << random.IntN(15))
		keys := make([]Key, random.IntN(4))
		for i := range keys {
			keys[i] = randomKey(random, rows)
		}
		want := make([]int32, rows)
		for i := range want {
			want[i] = int32(i)
		}
		slices.SortStableFunc(want, func(a, b int32) int {
			for _, key := range keys {
				x, y := key.Vector.Value(int(a)), key.Vector.Value(int(b))
				c := x.Compare(y)
				if null := x.Null || y.Null; null && key.NullsFirst || !null && key.Descending {
					c = -c
				}
				if got := key.Compare(a, key.Vector, b); got != c {
					t.Fatalf("%v against %v is %d, want %d", x, y, got, c)
				}
				if c != 0 {
					return c
				}
			}
			return 0
		})
		first := -1
		if trial%2 == 0 {
			first = random.IntN(rows + 2)
			want = want[:min(first, rows)]
		}
		if got, err := Sort(t.Context(), keys, rows, first); err != nil || !slices.Equal(got, want) {
			t.Fatalf("trial %d: %d rows by %d keys are out of order (%v)", trial, rows, len(keys), err)
		}
	}
}

// doneAfter is a context that ends after some looks at it.
type doneAfter struct {
	context.Context
	looks int
}

func (d *doneAfter) Err() error {
	if d.looks--; d.looks < 0 {
		return context.Canceled
	}
	return nil
}

func TestSortStopsAtAnyPointOnceCancelled(t *testing.T) {
	random, v := rand.New(rand.NewPCG(3, 4)), &column.Vector{Type: column.Int}
	for range 3 * block {
		v.Ints = append(v.Ints, random.Int64N(1000))
	}
	for looks := range 14 {
		ctx := &doneAfter{t.Context(), looks}
		if _, err := Sort(ctx, []Key{{Vector: v}, {Vector: v}}, v.Len(), -1); !errors.Is(err, context.Canceled) || ctx.looks < -3 {
			t.Errorf("cancelled at look %d: got %v after %d more", looks, err, -ctx.looks)
		}
	}
}

func TestAWordGivesItsValueBack(t *testing.T) {
	floats := &column.Vector{Type: column.Float, Floats: []float64{math.Inf(-1), -1.5, 0, 5e-324, math.Inf(1), math.NaN()}}
	for _, v := range []*column.Vector{floats, {Type: column.Int, Ints: []int64{math.MinInt64, -1, 0, math.MaxInt64}}} {
		words := Words(nil, v)
		for i, word := range words {
			if got := Value(v.Type, word); got.Compare(v.Value(i)) != 0 || !slices.IsSorted(words) {
				t.Errorf("%v came back as %v, from the words %x", v.Value(i), got, words)
			}
		}
	}
}
