package moments

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Rows added by runs, by key and as units of one row must all give the textbook's total and variance.
func TestEveryWayOfAddingAgrees(t *testing.T) {
	const rows, split = 90, 50
	random, values, keys := rand.New(rand.NewPCG(1, 2)), &column.Vector{Type: column.Decimal(2)}, &column.Vector{Type: column.Int, Ints: make([]int64, rows)}
	draws := []estimate.Draw{{Size: 1000, Drawn: split}, {Size: 100, Drawn: rows - split}}
	var sums, squares [2]float64
	for i := range rows {
		value := column.Value{Type: values.Type, Int: random.Int64N(1000), Null: random.IntN(5) == 0}
		if values.Append(value); !value.Null {
			sums[i/split], squares[i/split] = sums[i/split]+value.Number(), squares[i/split]+value.Number()*value.Number()
		}
	}
	var total, variance float64
	for h, d := range draws {
		total, variance = total+d.Weight()*sums[h], variance+d.Covariance(sums[h], sums[h], squares[h])
	}
	for _, way := range []struct {
		keys  []*expr.Node
		units bool
	}{{}, {keys: []*expr.Node{expr.NewSlot(1, column.Int)}}, {units: true}} {
		spec, budget := &Spec{Units: way.units}, &memory.Budget{Limit: 1 << 20}
		spec.Measure(Input{Args: []*expr.Node{expr.NewSlot(0, values.Type)}, Shifts: []float64{3}}, false, 0)
		spec.Finish()
		reader, lane := NewReader(spec, way.keys, budget), New(spec, expr.Types(way.keys), len(draws), budget)
		batch := join.Batch{Slots: []*column.Vector{values, keys}, Rows: expr.Rows(0, rows), Origins: expr.Rows(0, rows)}
		if err := reader.AddRuns(lane, batch, []scan.Run{{To: split}, {From: split, To: rows, Stratum: 1}}); err != nil {
			t.Fatal(err)
		}
		all := NewGrouped(spec, expr.Types(way.keys), &Design{Draws: draws, SliceOf: []int32{0, 0}, Slices: 1}, budget)
		all.Merge(lane)
		all.Update()
		totals := estimate.NewTotals(spec.Terms(), spec.Products)
		all.Totals(&all.Groups[0], totals)
		if got := totals.Sum(0, 3); math.Abs(got.Value/total-1) > 1e-12 || math.Abs(totals.Variance(got)/variance-1) > 1e-9 {
			t.Errorf("%+v: total %g and variance %g, want %g and %g", way, got.Value, totals.Variance(got), total, variance)
		}
		if reader.Release(); budget.Used() != 0 {
			t.Errorf("%+v: %d bytes are still held", way, budget.Used())
		}
	}
}
