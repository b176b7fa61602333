package join

import (
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// graph builds a block. Every equality gets a slot of its own in both tables.
type graph struct {
	Block
	distinct map[int]float64
}

func (g *graph) table(alias string, size, share float64) int {
	g.Tables = append(g.Tables, Table{
		Table: &scan.Table{Table: new(catalog.Table)}, Alias: alias, Kind: plan.Inner, Size: size, Share: share,
		Distinct: func(slots []int) (values float64) {
			values = 1
			for _, slot := range slots {
				values *= g.distinct[slot]
			}
			return min(values, size)
		},
	})
	return len(g.Tables) - 1
}

func (g *graph) link(a, b int, values float64) *expr.Node {
	var sides []*expr.Node
	for _, table := range []int{a, b} {
		slot := len(g.distinct)
		g.Tables[table].Slots.Add(slot)
		g.distinct[slot], sides = values, append(sides, expr.NewSlot(slot, column.Int))
	}
	return plan.Equality{Left: sides[0], Right: sides[1]}.Condition()
}

func (g *graph) order() string {
	p := Best(&g.Block)
	names := []string{p.Driver.Alias}
	for _, step := range p.Steps {
		names = append(names, step.Table.Alias)
	}
	return strings.Join(names, " ")
}

func TestJoinsThatLeaveFewestRowsComeFirst(t *testing.T) {
	g := &graph{distinct: map[int]float64{}}
	buyers, orders, items := g.table("buyers", 1e5, 1), g.table("orders", 1e6, 0.5), g.table("items", 6e6, 1)
	sellers, countries := g.table("sellers", 1e4, 1), g.table("countries", 25, 0.04)
	g.Where = []*expr.Node{g.link(buyers, sellers, 25), g.link(orders, buyers, 1e5), g.link(items, orders, 1e6), g.link(items, sellers, 1e4), g.link(sellers, countries, 25)}
	// Sellers lead to the best filter, and buyers must not be joined by their country alone.
	if got := g.order(); got != "items sellers countries orders buyers" {
		t.Errorf("got %s", got)
	}
}

func TestAnOuterJoinWaitsForWhatItReadsAndNeverDrives(t *testing.T) {
	g := &graph{distinct: map[int]float64{}}
	facts, shops, notes := g.table("facts", 1e3, 1), g.table("shops", 100, 1), g.table("notes", 1e9, 1e-9)
	g.Where = []*expr.Node{g.link(facts, shops, 10)}
	g.Tables[notes].Kind, g.Tables[notes].On = plan.Left, []*expr.Node{g.link(shops, notes, 10)}
	if got := g.order(); got != "facts shops notes" {
		t.Errorf("got %s", got)
	}
}
