package builder

import (
	"testing"

	"github.com/glimpse/glimpse/catalog"
)

func TestIndexesKeepToTheBudgetAndComeWithCompaction(t *testing.T) {
	store, o := newStore(), Options{Sources: sourceOf(t, events(0, 17_000)), ColumnSets: []string{"id % 100", "id % 2"}, Budget: "200KB"}
	check := func(table *catalog.Table) {
		t.Helper()
		families := table.Segments[0].Families
		if families[0].Index != nil || families[1].Index == nil || families[2].Index != nil {
			t.Fatalf("only the strata of 170 rows are small, but the families are %+v", families)
		}
		if index := families[1].Index; index.Largest != 170 || index.File.Bytes > 200_000/6 || sampleBytes(table) > 200_000 {
			t.Errorf("the index is %+v, and the samples take %d bytes", index, sampleBytes(table))
		}
	}
	check(build(t, store, o).Table)

	must(catalog.Commit(t.Context(), store, func(m *catalog.Manifest) error {
		asFormat1 := m.Table("t")
		asFormat1.Strata, asFormat1.Segments[0].Families[1].Index = nil, nil
		return nil
	}))(t)
	check(compact(t, store).Table)
	if !compact(t, store).Unchanged {
		t.Error("a second compaction drew the samples again")
	}

	o.SamplesOnly = true
	if index := build(t, newStore(), o).Table.Segments[0].Families[1].Index; index != nil {
		t.Errorf("a table without base rows has the index %+v", index)
	}
}
