package selector

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/glimpse/glimpse/strata/estimate"
)

func around(value, half float64) estimate.Interval {
	return estimate.Interval{Value: value, Low: value - half, High: value + half}
}

func TestMetMeansWithinTheBoundOfEveryTruthInTheInterval(t *testing.T) {
	r, met := rand.New(rand.NewPCG(1, 1)), 0
	for range 20_000 {
		goal := Goal{Relative: float64(r.IntN(3)) * 0.1, Absolute: float64(r.IntN(2)) * 0.5}
		value := 10 * r.NormFloat64()
		cell := estimate.Interval{Value: value, Low: value - r.ExpFloat64(), High: value + r.ExpFloat64()}
		if goal == (Goal{}) {
			continue
		}
		within := func(truth float64) bool {
			return math.Abs(value-truth) <= max(goal.Absolute, goal.Relative*math.Abs(truth))
		}
		if got := goal.Gap(cell).Met(); got != (within(cell.Low) && within(cell.High)) {
			t.Fatalf("%+v, %+v: met is %v", goal, cell, got)
		} else if got {
			met++
		}
	}
	if met < 1000 {
		t.Errorf("only %d intervals met their goal", met)
	}
}

func TestNext(t *testing.T) {
	goal := Goal{Relative: 0.05}
	unbounded := estimate.Interval{Low: math.Inf(-1), High: math.Inf(1)}
	for name, c := range map[string]struct {
		cell         estimate.Interval
		read, stored int64
		patient      bool
		action       Action
		least, most  int64
	}{
		"met":                          {around(100, 4), 1000, 1e5, false, Accept, 1000, 1000},
		"twice too wide takes 4 times": {around(100, 2*100*0.05/1.05), 1000, 1e5, false, ReadOn, 4000, 4500},
		"never past what is stored":    {around(100, 10), 1000, 3000, false, ReadOn, 3000, 3000},
		"nothing left":                 {around(100, 10), 3000, 3000, true, GoExact, 3000, 3000},
		"hopeless":                     {around(1, 50), 1000, 1e4, false, GoExact, 1000, 1000},
		"hopeless but patient":         {around(1, 50), 1000, 1e4, true, ReadOn, 1e4, 1e4},
		"nothing to predict from":      {unbounded, 1000, 1e5, false, ReadOn, 2000, 12000},
	} {
		action, rows := Next(Observation{Gap: goal.Gap(c.cell), Read: c.read, Stored: c.stored, Size: 1e8}, c.patient)
		if action != c.action || rows < c.least || rows > c.most {
			t.Errorf("%s: action %d with %d rows", name, action, rows)
		}
	}
}

func TestChoose(t *testing.T) {
	uniform := Candidate{Strata: 1, Slices: []Slice{{1e7, 1e5}}}
	filtered := Candidate{Strata: 1, Slices: []Slice{{1e4, 5000}}}
	grouped := Candidate{Strata: 2, Keys: 1, Slices: []Slice{{1e7 - 100, 1e5}, {100, 100}}}
	shallow := Candidate{Strata: 1, Slices: []Slice{{5e6, 500}}}
	for name, c := range map[string]struct {
		candidates []Candidate
		want       int
	}{
		"a selective filter":                  {[]Candidate{uniform, filtered}, 1},
		"a rare group":                        {[]Candidate{uniform, grouped}, 1},
		"a very selective filter over groups": {[]Candidate{uniform, grouped, {Strata: 1, Slices: []Slice{{1e4, 1e4}}}}, 2},
		"a family that would run out":         {[]Candidate{uniform, shallow}, 0},
	} {
		if got := Choose(c.candidates, 2000, 1e7); got.Index != c.want {
			t.Errorf("%s: chose %d, with costs %v", name, got.Index, got.Costs)
		}
	}
}

func TestPolicy(t *testing.T) {
	reading := func(miss float64) Reading {
		return Reading{Observation: Observation{Gap: Gap{Miss: miss, Least: miss}, Read: 1000, Stored: 50_000, Size: 1e7}, Rows: 1000, StoredRows: 50_000}
	}
	// Halving the width takes four times the rows, and a twentieth of it more than are stored.
	if got := (Policy{}).Target(reading(2)); got < 4000 || got > 4500 {
		t.Errorf("a miss of 2 leads to %d rows", got)
	}
	if gives, persists := (Policy{}).Target(reading(20)), (Policy{NoFallback: true}).Target(reading(20)); gives != 0 || persists <= 1000 {
		t.Errorf("a miss of 20 leads to %d rows, and to %d without a fallback", gives, persists)
	}
	scan := func() (int64, error) { return 100_000, nil }
	for step, want := range map[int64]bool{10_000: false, 90_000: true} {
		if got, _ := (Policy{}).PrefersScan(1000, step, scan); got != want {
			t.Errorf("a step of %d rows: %t", step, got)
		}
	}
}
