package aggregate

import (
	"strconv"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// BenchmarkManyGroups puts 6M rows into 1.5M groups, as two workers in turn.
func BenchmarkManyGroups(b *testing.B) {
	const rows, batch = 6_000_000, 8192
	var batches [][]*column.Vector
	for from := int64(0); from < rows; from += batch {
		slots := []*column.Vector{{Type: column.Int}, {Type: column.Int}, {Type: column.String}}
		for i := from; i < from+batch; i++ {
			scattered := i * 7919 % (rows / 4) * 1_000_003
			slots[0].Append(column.Value{Int: i &^ 3})
			slots[1].Append(column.Value{Int: scattered})
			slots[2].Append(column.Value{Text: "name " + strconv.FormatInt(scattered, 10)})
		}
		batches = append(batches, slots)
	}
	call, _ := table{"abs", batches[0]}.bind("sum(a)", false)
	ascending, scattered, text := expr.NewSlot(0, column.Int), expr.NewSlot(1, column.Int), expr.NewSlot(2, column.String)
	for name, keys := range map[string][]*expr.Node{"ascending": {ascending}, "scattered": {scattered}, "text": {text}, "three": {scattered, text, scattered}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				budget := &memory.Budget{Limit: 1 << 40}
				g := NewGrouper(keys, []Call{*call}, 2, budget)
				for i, slots := range batches {
					if err := g.Add(i%2, slots, expr.Rows(0, batch), int64(i)); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(budget.Used())/1e6, "MB-held")
				if _, _, err := g.Finish(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
