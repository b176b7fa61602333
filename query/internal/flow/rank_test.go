package flow

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/order"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Whatever the true values are within their intervals, and whichever rows in doubt are there, each row's place is within its bounds.
func TestPlacesHoldEveryTruth(t *testing.T) {
	random, narrow := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		n, peers := 1+random.IntN(7), random.IntN(2) == 0
		r := (&Tree{types: plan.Types{column.Float, column.Float}}).newRelation(n)
		truth, there := new(relation), make([]bool, n)
		var keys []plan.SortKey
		for slot := range 2 {
			points, values, cells := &column.Vector{Type: column.Float}, &column.Vector{Type: column.Float}, make([]*intervals.Quantity, n)
			for i := range n {
				point := column.Value{Type: column.Float, Float: float64(random.IntN(6)), Null: random.IntN(8) == 0}
				points.Append(point)
				if !point.Null && random.IntN(3) == 0 {
					cells[i] = new(intervals.Between(point.Float, point.Float-1, point.Float+1))
					cells[i].Type, cells[i].Estimated = column.Float, true
					point.Float += float64(random.IntN(3) - 1)
				}
				values.Append(point)
			}
			r.set(slot, points, cells)
			truth.set(slot, values, nil)
			keys = append(keys, plan.SortKey{Value: expr.NewSlot(slot, column.Float), Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0})
		}
		for i := range n {
			r.rows[i].undecided = random.IntN(5) == 0
			there[i] = r.rows[i].sure() || random.IntN(2) == 0
		}
		sorted, _ := order.Sort(t.Context(), r.sortKeys(keys), n, -1)
		truly, _ := order.Sort(t.Context(), truth.sortKeys(keys), n, -1)
		truly = slices.DeleteFunc(truly, func(i int32) bool { return !there[i] })
		for at, p := range r.place(sorted, keys, peers) {
			place := slices.Index(truly, sorted[at])
			for peers && place > 0 && truth.tied(truth.sortKeys(keys), truly[place-1], sorted[at]) {
				place--
			}
			if place >= 0 && (place < p.least || place > p.most) {
				t.Fatalf("row %d of %v is truly at %d, not in %v", sorted[at], r.Values, place, p)
			}
			if p.least == p.most {
				narrow++
			}
		}
	}
	if narrow < 2000 {
		t.Errorf("only %d places were settled", narrow)
	}
}
