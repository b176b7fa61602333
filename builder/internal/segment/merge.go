package segment

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/outlier"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

// merger joins segments that have no base rows.
type merger struct {
	*Writer
	plan     Plan
	segments []*catalog.Segment
	// starts has the position of each sample and outlier file among all of them.
	starts map[string]int64
	// values[s][col] counts the values of a segment's column that are not NULL.
	values [][]int64
}

// pool is what several segments keep of one family.
type pool struct {
	strata *tally.Strata
	rows   [][]keyedRow // for each stratum
	taus   []tau
}

type keyedRow struct {
	key      uint64
	position int64
}

// tau is the least key that any segment left out of a stratum, if one did.
type tau struct {
	key uint64
	set bool
}

// Merge joins segments that have no base rows. Each segment holds every row of a
// stratum with a key under its τ, so together they hold every row under the least
// τ, and only those are a fair sample: the rest would overweight the segments
// that were sampled more densely.
func (w *Writer) Merge(ctx context.Context, plan Plan, segments []*catalog.Segment) (*Samples, error) {
	m := merger{Writer: w, plan: plan, segments: segments, starts: map[string]int64{}}
	rows, err := m.openRows(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	sets, err := compileSets(plan)
	if err != nil {
		return nil, err
	}
	p := parts{rows: rows, pilot: newPilot(rows), rankings: make([]*outlier.Ranking, len(plan.Fields))}
	pools := make([]*pool, len(sets))
	for f, set := range sets {
		w.Progress("merging", float64(f)/float64(len(sets)), 0)
		if pools[f], err = m.pool(ctx, f, set); err != nil {
			return nil, err
		}
		p.strata = append(p.strata, pools[f].strata)
	}
	for col := range plan.Fields {
		if p.rankings[col], err = m.ranking(ctx, col); err != nil {
			return nil, err
		}
		err = rows.Each(ctx, col, func(start int64, values *column.Vector) { p.pilot.add(col, start, values) })
		if err != nil {
			return nil, err
		}
	}
	p.lowest = func(_ context.Context, f int, stored []int64, _ int64) (lowest, error) {
		return pools[f].lowest(stored), nil
	}
	return w.write(ctx, plan, p)
}

func (m *merger) openRows(ctx context.Context) (*rowset.Set, error) {
	var names []string
	var next int64
	add := func(file catalog.File) {
		names, m.starts[file.Name] = append(names, file.Name), next
		next += file.Rows
	}
	for _, segment := range m.segments {
		for _, family := range segment.Families {
			add(family.Sample)
		}
		for _, list := range segment.Outliers {
			if list.File != nil {
				add(*list.File)
			}
		}
	}
	return rowset.Open(ctx, m.Store, m.plan.Fields, names...)
}

// readColumn calls visit with every block of one column of a sample or outlier file.
func (m *merger) readColumn(ctx context.Context, file catalog.File, field column.Field, visit func(start int64, values *column.Vector)) error {
	rows, err := rowset.Open(ctx, m.Store, []column.Field{field}, file.Name)
	if err != nil {
		return err
	}
	defer rows.Close()
	return rows.Each(ctx, 0, func(start int64, values *column.Vector) { visit(m.starts[file.Name]+start, values) })
}

func (m *merger) pool(ctx context.Context, f int, set *columnSet) (*pool, error) {
	var numbered pool
	for _, segment := range m.segments {
		family := segment.Families[f]
		file, err := tally.Load(ctx, m.Store, family.Strata.Name)
		if err != nil {
			return nil, err
		}
		if file[catalog.StratumTau] == nil {
			return nil, fmt.Errorf("%s: %w: it has no τ", family.Strata.Name, colfile.ErrCorrupt)
		}
		if f == 0 {
			var values []int64
			for _, field := range m.plan.Fields {
				values = append(values, file.Values(field.Name))
			}
			m.values = append(m.values, values)
		}
		numbers := set.Merge(file)
		if err := set.checkLimit(); err != nil {
			return nil, err
		}
		var keys []int64
		err = m.readColumn(ctx, family.Sample, keyField, func(_ int64, values *column.Vector) { keys = append(keys, values.Ints...) })
		if err != nil {
			return nil, err
		}
		numbered.add(file, numbers, keys, m.starts[family.Sample.Name])
	}
	sorted := &pool{strata: set.Finish(), rows: make([][]keyedRow, set.Len()), taus: make([]tau, set.Len())}
	for h, place := range sorted.strata.Place {
		tau := numbered.taus[h]
		rows := slices.DeleteFunc(numbered.rows[h], func(row keyedRow) bool { return tau.set && row.key >= tau.key })
		slices.SortFunc(rows, func(a, b keyedRow) int { return cmp.Compare(a.key, b.key) })
		sorted.rows[place], sorted.taus[place] = rows, tau
	}
	return sorted, nil
}

// add takes one segment's sample, whose strata have these numbers in the pool.
func (p *pool) add(file tally.File, numbers []uint32, keys []int64, start int64) {
	layout := strata.NewLayout(file[catalog.StratumSize].Ints, file[catalog.StratumStored].Ints)
	taus := file[catalog.StratumTau]
	for own, h := range numbers {
		for int(h) >= len(p.rows) {
			p.rows, p.taus = append(p.rows, nil), append(p.taus, tau{})
		}
		if key := uint64(taus.Ints[own]); !taus.IsNull(own) && (!p.taus[h].set || key < p.taus[h].key) {
			p.taus[h] = tau{key, true}
		}
		for bucket := range layout.Buckets() {
			for row, to := layout.Increment(bucket, own); row < to; row++ {
				p.rows[h] = append(p.rows[h], keyedRow{uint64(keys[row]), start + row})
			}
		}
	}
}

// lowest keeps at most stored rows of each stratum. The segment with the least τ
// has all its rows under it, so a stratum never falls below two.
func (p *pool) lowest(stored []int64) lowest {
	result := lowest{whole: make([]bool, len(stored))}
	for h, rows := range p.rows {
		keys := make([]uint64, 0, min(int64(len(rows)), stored[h])+1)
		for _, row := range rows[:min(len(rows), cap(keys))] {
			keys = append(keys, row.key)
		}
		if len(keys) < cap(keys) {
			if result.whole[h] = !p.taus[h].set; !result.whole[h] {
				keys = append(keys, p.taus[h].key)
			}
		}
		result.keys = append(result.keys, keys)
	}
	result.position = func(h, rank int) int64 { return p.rows[h][rank].position }
	return result
}

// ranking merges the outliers of one column. It is nil if any segment has values
// without levels, as one with NaN has.
func (m *merger) ranking(ctx context.Context, col int) (*outlier.Ranking, error) {
	field := m.plan.Fields[col]
	var (
		shares []outlier.Part
		listed []outlier.Row
		rows   int64
	)
	for s, segment := range m.segments {
		rows += segment.Rows
		if m.values[s][col] == 0 {
			continue
		}
		i := slices.IndexFunc(segment.Outliers, func(list catalog.Outliers) bool { return list.Column == field.Name })
		if i < 0 {
			return nil, nil
		}
		list := segment.Outliers[i]
		last := list.Levels[len(list.Levels)-1]
		shares = append(shares, outlier.Part{Level: last, Inside: m.values[s][col] - last.Rows})
		if list.File == nil {
			continue
		}
		err := m.readColumn(ctx, *list.File, column.Field{Name: field.Name, Type: column.Float}, func(start int64, values *column.Vector) {
			for i, x := range values.Floats {
				listed = append(listed, outlier.Row{Value: x, Position: start + int64(i)})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	if len(shares) == 0 {
		return nil, nil
	}
	return outlier.Merge(shares, listed, outlier.Limit(rows)), nil
}
