package advise

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/strata"
)

func (a *advisor) report(families, chosen []*family) *Advice {
	advice := new(Advice)
	// Families keep their order, so that an unchanged choice is an unchanged table.
	all, stored := a.allocate(slices.DeleteFunc(slices.Clone(families), func(f *family) bool { return !slices.Contains(chosen, f) }), a.room)
	for i, f := range all {
		described := f.describe()
		described.Built, described.Chosen = f.built || f == a.uniform, true
		described.Rows = sum(stored[i])
		described.Bytes = int64(a.bytes(f, described.Rows))
		advice.Families = append(advice.Families, described)
	}
	built, sizes := []*family{a.uniform}, [][]int64{a.uniform.sizes}
	for _, f := range families {
		if !f.built {
			continue
		}
		if built, sizes = append(built, f), append(sizes, f.sizes); !slices.Contains(chosen, f) {
			advice.Families = append(advice.Families, f.describe())
		}
	}
	var builtRows int64
	for _, segment := range a.table.Segments {
		for _, f := range segment.Families {
			builtRows += f.Sample.Rows
		}
	}
	after, best := a.costs(all, stored)
	now := *a
	if a.table.Time == "" && a.clock != nil {
		advice.Time, now.clock = a.clock.name, nil
	}
	before, _ := now.costs(built, strata.Allocate(sizes, builtRows))
	for q, d := range a.demands {
		advice.Queries = append(advice.Queries, Query{d.Entry, int64(math.Round(before[q])), int64(math.Round(after[q])), best[q]})
	}
	return advice
}

func (f *family) describe() Family {
	described := Family{Names: []string{}, Built: f.built, Strata: int64(len(f.sizes))}
	for _, m := range f.members {
		described.Names, described.SQL = append(described.Names, m.name), append(described.SQL, m.text)
	}
	return described
}
