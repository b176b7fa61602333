package advise

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// settle leaves out the looked-up columns, and with Prune the families, that serve no demand.
func (a *advisor) settle(ctx context.Context, chosen []*family) ([]*family, error) {
	all, stored := a.allocate(chosen)
	rows, best := a.costs(all, stored)
	var served []*demand
	var serving []*family
	for q, d := range a.demands {
		if best[q] >= 0 {
			serving = append(serving, all[best[q]])
		}
		if best[q] >= 0 && a.unheldRows(d) == 0 && rows[q] < worthShare*a.scanRows(q) {
			served = append(served, d)
		}
	}
	chosen = slices.DeleteFunc(chosen, func(f *family) bool { return a.Prune && !f.fixed && !slices.Contains(serving, f) })
	return chosen, a.hold(ctx, served, chosen)
}

func (a *advisor) report(ctx context.Context, families, chosen []*family) (*Advice, error) {
	// Families keep their order, so that an unchanged choice is an unchanged table.
	chosen, err := a.settle(ctx, slices.DeleteFunc(slices.Clone(families), func(f *family) bool { return !slices.Contains(chosen, f) }))
	if err != nil {
		return nil, err
	}
	advice := &Advice{Keys: a.keys, Lookups: a.heldLookups()}
	all, stored := a.allocate(chosen)
	for i, f := range all {
		described := f.describe()
		described.Built, described.Chosen = f.built || f == a.uniform, true
		described.Rows = sum(stored[i].stored)
		described.Bytes = int64(a.bytes(f, described.Rows))
		advice.Families = append(advice.Families, described)
	}
	for _, f := range families {
		if f.built && !slices.Contains(chosen, f) {
			advice.Families = append(advice.Families, f.describe())
		}
	}
	if a.table.Time == "" && a.clock != nil {
		advice.Time = a.clock.name
	}
	before := a.costsNow(families)
	after, best := a.costs(all, stored)
	for q, d := range a.demands {
		query := Query{Entry: d.Entry, Before: int64(math.Round(before[q])), After: int64(math.Round(after[q])), Scans: best[q] == byScan, Family: max(best[q], 0)}
		if best[q] == byKey {
			query.Key = d.key
		}
		advice.Queries = append(advice.Queries, query)
	}
	return advice, nil
}

// costsNow returns the rows that each demand reads of the table as it is built.
func (a *advisor) costsNow(families []*family) []float64 {
	now, sampled := *a, a.table.SampledColumns()
	if a.table.Time == "" {
		now.clock = nil
	}
	now.keys, now.held = a.table.Keys, make([]bool, len(a.fields))
	for col, field := range a.fields {
		now.held[col] = column.Find(sampled, field.Name) >= 0
	}
	built := []*family{a.uniform}
	for _, f := range families {
		if f.built {
			built = append(built, f)
		}
	}
	var builtRows int64
	for _, segment := range a.table.Segments {
		for _, f := range segment.Families {
			builtRows += f.Sample.Rows
		}
	}
	rows, _ := now.costs(built, now.keep(built, builtRows))
	return rows
}

func (f *family) describe() Family {
	described := Family{Names: []string{}, Built: f.built, Strata: int64(len(f.sizes))}
	for _, m := range f.members {
		described.Names, described.SQL = append(described.Names, m.name), append(described.SQL, m.text)
	}
	return described
}
