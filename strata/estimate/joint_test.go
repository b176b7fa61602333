package estimate

import (
	"math"
	"math/rand/v2"
	"testing"
)

// split is a stratified sample whose rows each belong to one group, or to none.
type split struct {
	draws  []Draw
	values [][]float64 // by stratum and row
	owners [][]int
	groups []*Group
}

var squareProducts = []Product{{0, 0, 0}, {0, 1, 1}, {1, 1, 2}}

func newSplit(groups int) *split {
	s, r := &split{draws: []Draw{{Size: 9000, Drawn: 300}, {Size: 700, Drawn: 200}, {Size: 50, Drawn: 50}}}, rand.New(rand.NewPCG(1, 2))
	for _, d := range s.draws {
		values, owners := make([]float64, int(d.Drawn)), make([]int, int(d.Drawn))
		for i := range values {
			values[i], owners[i] = 10*r.Float64(), r.IntN(groups+1)
		}
		s.values, s.owners = append(s.values, values), append(s.owners, owners)
	}
	for g := range groups {
		group := &Group{Evidence: Evidence{Totals: NewTotals(2, squareProducts), Spans: []Span{{0, 10}}, Level: NewLevel(Guarded, 0.05, 1)}, Slice: g}
		group.Strata = func(visit func(int32, Draw, []float64)) {
			for h, d := range s.draws {
				moments := make([]float64, 3)
				for i, x := range s.values[h] {
					if s.owners[h][i] == g {
						moments[0], moments[1], moments[2] = moments[0]+1, moments[1]+x, moments[2]+x*x
					}
				}
				visit(int32(h), d, moments)
			}
		}
		group.Strata(func(_ int32, d Draw, moments []float64) {
			group.Add(d, moments)
			group.Exposure.Add(d)
		})
		s.groups = append(s.groups, group)
	}
	return s
}

func (s *split) totals() (all []Estimate) {
	for _, g := range s.groups {
		all = append(all, g.Attach(g.Sum(0, 0)))
	}
	return all
}

// fromRows returns the half-width of a weighted sum of the groups' totals, from one value for each row.
func (s *split) fromRows(weight func(g int) float64) float64 {
	var variance, reach float64
	for h, d := range s.draws {
		var sum, squares float64
		for i, x := range s.values[h] {
			if g := s.owners[h][i]; g < len(s.groups) {
				sum, squares, reach = sum+weight(g)*x, squares+weight(g)*x*weight(g)*x, max(reach, 10*math.Abs(weight(g)))
			}
		}
		variance += d.Covariance(sum, sum, squares)
	}
	half, _ := s.groups[0].Level.guarded(variance, s.groups[0].Exposure.Guard*reach)
	return half
}

func TestGroupsCombineAsTheirRowsDo(t *testing.T) {
	s := newSplit(7)
	totals := s.totals()
	all := Sum(totals)
	only := func(g, which int, weight float64) float64 {
		if g == which {
			return weight
		}
		return 0
	}
	for name, c := range map[string]struct {
		x      Estimate
		weight func(g int) float64
	}{
		"sum":                {all, func(int) float64 { return 1 }},
		"difference":         {totals[1].Plus(totals[2].Scaled(-1)), func(g int) float64 { return only(g, 1, 1) + only(g, 2, -1) }},
		"one less its share": {totals[3].Plus(all.Scaled(-0.2)), func(g int) float64 { return only(g, 3, 1) - 0.2 }},
		"sum of sums":        {Sum([]Estimate{all, all, totals[0], totals[0], totals[4]}), func(g int) float64 { return 2 + only(g, 0, 2) + only(g, 4, 1) }},
	} {
		if got, _ := new(Evidence).halfWidth(c.x); math.Abs(got/s.fromRows(c.weight)-1) > 1e-6 {
			t.Errorf("%s: half-width %g, and from the rows %g", name, got, s.fromRows(c.weight))
		}
	}
}

func TestUnrelatedErrorsAddUp(t *testing.T) {
	for name, part := range map[string]func(*Group){
		"two samples":           func(g *Group) { g.Sample = g.Slice },
		"draws of several rows": func(g *Group) { g.Strata = nil },
	} {
		s := newSplit(6)
		var want float64
		for _, g := range s.groups {
			part(g)
			want += g.radius(g.Sum(0, 0))
		}
		if got := new(Evidence).radius(Sum(s.totals())); math.Abs(got/want-1) > 1e-9 {
			t.Errorf("%s: half-width %g, want %g", name, got, want)
		}
	}
}

func TestTheWidestPartsAreAskedToNarrow(t *testing.T) {
	totals := newSplit(6).totals()
	totals[2] = totals[2].Scaled(100)
	asked := map[int]float64{}
	note := func(g *Group, miss float64) { asked[g.Slice] = miss }
	Sum(totals[:5]).RestingOn(totals[5]).Apportion(2, note)
	if len(asked) != 2 || asked[2] < 2 || asked[2] > 2.01 || asked[5] != 2 {
		t.Errorf("asked %v", asked)
	}
}
