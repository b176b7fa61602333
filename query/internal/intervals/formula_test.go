package intervals

import (
	"math/rand/v2"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

func parse(t *testing.T, text string) *expr.Node {
	n, _, err := expr.Member(text, []column.Field{{Name: "x", Type: column.Float}, {Name: "y", Type: column.Float}})
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func table(values ...float64) *Table {
	t := &Table{Cells: make([][]*Quantity, len(values))}
	for _, value := range values {
		t.Values = append(t.Values, &column.Vector{Type: column.Float, Floats: []float64{value}})
	}
	return t
}

// estimates returns a row whose values are each known to within 1.
func estimates(values ...float64) *Table {
	t := table(values...)
	for slot, value := range values {
		q := Between(value, value-1, value+1)
		q.Type, q.Estimated, q.Separate = column.Float, true, 1
		t.Cells[slot] = []*Quantity{&q}
	}
	return t
}

func reads(n *expr.Node) bool { return len(n.Slots(nil)) > 0 }

func TestAFormulaHoldsEveryValueOfItsArguments(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, text := range []string{
		"x - 2 * y", "x * y", "x / y", "exp(x / 4) + sqrt(abs(y))", "ln(x * x + 1)", "round(x) + least(x, y)", "x / nullif(y, 0)",
		"CASE WHEN x > y THEN x ELSE -y END", "coalesce(CASE WHEN x > 0 THEN x END, y)",
	} {
		f := Compile(parse(t, text), reads)
		for range 500 {
			x, y := 12*random.Float64()-6, 12*random.Float64()-6
			q := f.Evaluate(estimates(x, y), 0)
			truth, _ := f.Point(table(x+2*random.Float64()-1, y+2*random.Float64()-1), 0)
			if b := q.Bound(true); !q.Estimated || truth.Float < b.Low || truth.Float > b.High {
				t.Fatalf("%s near %g and %g is %v, outside %+v", text, x, y, truth, b)
			}
		}
	}
}

func TestConditionsAreDecidedOnlyOutsideTheirIntervals(t *testing.T) {
	f := Compile(parse(t, "x + y > 10 OR y < -50"), reads)
	for x, want := range map[float64]Decision{2: {Decided: true}, 4.5: {}, 5.5: {Passes: true}, 8: {Passes: true, Decided: true}} {
		got := f.Decide(estimates(x, 5), 0)
		if got.Passes != want.Passes || got.Decided != want.Decided || !got.Decided && (len(got.Operands) != 2 || got.Operands[0].Value != x+5) {
			t.Errorf("at %g: %+v", x, got)
		}
	}
}
