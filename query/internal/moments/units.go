package moments

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Where one draw brings many rows (a block of a table sample, a row with several
// partners in a join), the draw's sum is the observation. A join of samples has
// such units in each sampled table, and their weights change as samples grow. So
// the rows are kept, as tuples, and are summed anew for each look. The variance is
// the sum of each table's, which counts their interaction more than once and so
// errs on the wide side.

// A word holds a unit and its entry. More entries than fit count as too much memory.
const ownerBits = 26

// tuples are joined rows, column by column.
type tuples struct {
	entries []int32
	// units has the driver's unit within its part, then the partner in each sampled table.
	units [][]int64
	terms [][]float64 // nil for a term that is always zero

	latest  []int32 // by entry: its last tuple, counting from 1
	targets []int32
}

func (t *tuples) bytes() int64 {
	const indexBytes = 48 // for each unit of a tuple
	return int64(len(t.entries) * (8*len(t.terms) + indexBytes*len(t.units)))
}

func (t *tuples) add(entries []int32, units []int64, terms [][]float64, batch join.Batch, partners []int) {
	t.units, t.terms = grown(t.units, 1+len(partners)), grown(t.terms, len(terms))
	t.entries, t.units[0] = append(t.entries, entries...), append(t.units[0], units...)
	for i, slot := range partners {
		for _, row := range batch.Rows {
			t.units[1+i] = append(t.units[1+i], batch.Slots[slot].Ints[row])
		}
	}
	for k, term := range terms {
		t.terms[k] = append(t.terms[k], term...)
	}
}

// fold is add for rows that matter only through their unit's sums: those of an entry and a unit share a tuple.
func (t *tuples) fold(entries []int32, entryCount int, units []int64, terms [][]float64) {
	t.units, t.terms = grown(t.units, 1), grown(t.terms, len(terms))
	t.latest, t.targets = grown(t.latest, entryCount), column.Resize(t.targets, len(entries))
	for row, entry := range entries {
		if last := t.latest[entry]; last == 0 || t.units[0][last-1] != units[row] {
			t.entries, t.units[0] = append(t.entries, entry), append(t.units[0], units[row])
			t.latest[entry] = int32(len(t.entries))
		}
		t.targets[row] = t.latest[entry] - 1
	}
	for k, term := range terms {
		if len(term) == 0 {
			continue
		}
		sums := grown(t.terms[k], len(t.entries))
		for row, tuple := range t.targets {
			sums[tuple] += term[row]
		}
		t.terms[k] = sums
	}
}

func (t *tuples) merge(other *tuples, renumbered []int32) {
	t.units, t.terms = grown(t.units, len(other.units)), grown(t.terms, len(other.terms))
	for _, entry := range other.entries {
		t.entries = append(t.entries, renumbered[entry])
	}
	for i, units := range other.units {
		t.units[i] = append(t.units[i], units...)
	}
	for k, term := range other.terms {
		t.terms[k] = append(t.terms[k], term...)
	}
}

// unitView is a group's tuples by their unit in one table.
type unitView struct {
	unitOf    []int32 // for each of the group's tuples
	stratumOf []int32 // for each unit, a place in strata
	ranks     []int64 // of each unit
	strata    []int32
	placeOf   map[int32]int32
}

// unitIndex numbers the units of all groups.
type unitIndex struct {
	indexed int // tuples
	tables  []*group.Table
	local   [][]int32 // each unit's number in its group

	weights, sums, indicator []float64
}

func (t *Grouped) indexUnits() {
	x, fresh := &t.units, t.tuples.entries[t.units.indexed:]
	x.tables, x.local = grown(x.tables, len(t.tuples.units)), grown(x.local, len(t.tuples.units))
	for i, entry := range fresh {
		g := &t.Groups[t.groupOf[entry]]
		g.tuples, g.views = append(g.tuples, int32(x.indexed+i)), grown(g.views, len(x.tables))
	}
	words := &column.Vector{Type: column.Int, Ints: make([]int64, len(fresh))}
	for view, units := range t.tuples.units {
		if x.tables[view] == nil {
			x.tables[view] = group.NewTable([]column.Type{column.Int})
		}
		units = units[x.indexed:]
		for i, entry := range fresh {
			owner := t.groupOf[entry]
			if view == 0 {
				owner = entry
			}
			words.Ints[i] = units[i]<<ownerBits + int64(owner)
		}
		for i, unit := range x.tables[view].Assign([]*column.Vector{words}, len(fresh)) {
			v := &t.Groups[t.groupOf[fresh[i]]].views[view]
			if int(unit) == len(x.local[view]) {
				stratum := t.partOf[fresh[i]]
				if view > 0 {
					stratum = t.design.Joined[view-1].StratumOf[units[i]]
				}
				x.local[view] = append(x.local[view], v.addUnit(stratum, units[i]))
			}
			v.unitOf = append(v.unitOf, x.local[view][unit])
		}
	}
	x.indexed += len(fresh)
}

func (v *unitView) addUnit(stratum int32, rank int64) int32 {
	place, known := v.placeOf[stratum]
	if !known {
		if v.placeOf == nil {
			v.placeOf = map[int32]int32{}
		}
		place = int32(len(v.strata))
		v.placeOf[stratum], v.strata = place, append(v.strata, stratum)
	}
	v.stratumOf, v.ranks = append(v.stratumOf, place), append(v.ranks, rank)
	return int32(len(v.ranks) - 1)
}

func (t *Grouped) draw(view int, stratum int32) estimate.Draw {
	if view == 0 {
		return t.design.Draws[stratum]
	}
	return t.design.Joined[view-1].Draw(stratum)
}

// tupleWeights returns the inverse of the chance of each of a group's tuples.
func (t *Grouped) tupleWeights(g *Group) []float64 {
	weights := column.Resize(t.units.weights, len(g.tuples))
	for i, tuple := range g.tuples {
		weights[i] = t.design.Draws[t.partOf[t.tuples.entries[tuple]]].Weight()
		for j, sample := range t.design.Joined {
			weights[i] *= sample.Weight(t.tuples.units[1+j][tuple])
		}
	}
	t.units.weights = weights
	return weights
}

// unitSums returns each unit's weighted sum of each term.
func (t *Grouped) unitSums(g *Group, v *unitView, weights []float64, terms [][]float64) []float64 {
	sums := column.Resize(t.units.sums, len(v.ranks)*len(terms))
	clear(sums)
	for k, term := range terms {
		for i := 0; len(term) > 0 && i < len(g.tuples); i++ {
			sums[int(v.unitOf[i])*len(terms)+k] += weights[i] * term[g.tuples[i]]
		}
	}
	t.units.sums = sums
	return sums
}

func (t *Grouped) unitTotals(g *Group, terms [][]float64, products []estimate.Product, width int, into *estimate.Totals) {
	weights := t.tupleWeights(g)
	for view := range g.views {
		v := &g.views[view]
		sums, moments := t.unitSums(g, v, weights, terms), make([]float64, len(v.strata)*width)
		for unit, place := range v.stratumOf {
			row, sum := moments[int(place)*width:][:width], sums[unit*len(terms):][:len(terms)]
			for k, value := range sum {
				row[k] += value
			}
			for _, p := range products {
				row[p.At] += sum[p.A] * sum[p.B]
			}
		}
		for place, stratum := range v.strata {
			draw, row := t.draw(view, stratum), moments[place*width:][:width]
			for k := range row { // the totals apply this table's own weight
				if row[k] /= draw.Weight(); k >= len(terms) {
					row[k] /= draw.Weight()
				}
			}
			if view == 0 {
				into.Add(draw, row)
			} else {
				into.AddVariance(draw, row)
			}
		}
	}
}

func (t *Grouped) unitLists(g *Group, measure int) (lists []estimate.Weighted) {
	values := make([]float64, 0, len(g.tuples))
	for i, weight := range t.tupleWeights(g) {
		if t.tuples.terms[2*measure][g.tuples[i]] == 0 {
			continue
		}
		if len(lists) == 0 || lists[len(lists)-1].Weight != weight {
			lists = append(lists, estimate.Weighted{Weight: weight})
		}
		last := &lists[len(lists)-1]
		values = append(values, t.tuples.terms[2*measure+1][g.tuples[i]])
		last.Values = values[len(values)-len(last.Values)-1:]
	}
	return lists
}

func (t *Grouped) unitRankVariance(g *Group, measure int, q, share float64) float64 {
	indicator := grown(t.units.indicator, len(t.tuples.entries))
	for _, tuple := range g.tuples {
		if indicator[tuple] = -share; t.tuples.terms[2*measure+1][tuple] <= q {
			indicator[tuple]++
		}
		indicator[tuple] *= t.tuples.terms[2*measure][tuple]
	}
	t.units.indicator = indicator
	square := []estimate.Product{{At: 2}}
	totals := estimate.NewTotals(2, square)
	t.unitTotals(g, [][]float64{indicator, nil}, square, 3, totals)
	return totals.Variance(totals.Count(0))
}

// Deal returns the driver's units of a group, ready to be resampled.
func (t *Grouped) Deal(g *Group) []*estimate.Dealt {
	if len(g.views) == 0 {
		return nil
	}
	v, terms := &g.views[0], t.spec.Terms()
	dealt := make([]*estimate.Dealt, len(v.strata))
	for place, stratum := range v.strata {
		dealt[place] = &estimate.Dealt{Draw: t.design.Draws[stratum]}
	}
	unit := 0
	for sum := range slices.Chunk(t.unitSums(g, v, t.tupleWeights(g), t.tuples.terms), terms) {
		stratum := dealt[v.stratumOf[unit]]
		// A table sample's units keep their numbers in the table, which pass Drawn.
		batch := &stratum.Sums[v.ranks[unit]%int64(min(stratum.Drawn, estimate.Batches))]
		*batch = grown(*batch, terms)
		for k, value := range sum {
			(*batch)[k] += value / stratum.Weight()
		}
		unit++
	}
	return dealt
}
