package advise

import (
	"math"
	"math/rand/v2"
	"testing"
)

// worth is the objective as the problem states it, or false for a choice that breaks a limit.
func (p problem) worth(chosen uint) (value float64, ok bool) {
	covered, bytes, changes := make([]float64, len(p.weights)), 0.0, 0
	for i, c := range p.candidates {
		in := chosen>>i&1 == 1
		if in != c.built {
			changes++
		}
		for q := 0; in && q < len(covered); q++ {
			covered[q] = max(covered[q], c.coverage[q])
		}
		if in {
			bytes += c.bytes
		}
	}
	for q, weight := range p.weights {
		value += weight * covered[q]
	}
	return value - p.price*float64(changes), bytes <= p.budget && changes <= p.churn
}

func randomProblem(random *rand.Rand, candidates, queries int) problem {
	p := problem{budget: float64(random.IntN(40)), churn: random.IntN(candidates + 2), price: float64(random.IntN(3)) * random.Float64()}
	for range queries {
		p.weights = append(p.weights, math.Exp(2*random.NormFloat64()))
	}
	for range candidates {
		c := candidate{coverage: make([]float64, queries), bytes: float64(1 + random.IntN(15)), built: random.IntN(4) == 0}
		for q := range c.coverage {
			c.coverage[q] = max(0, float64(random.IntN(10)-5)/4) // with ties
		}
		p.candidates = append(p.candidates, c)
	}
	return p
}

func TestOptimiserEqualsBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	infeasible := 0
	for trial := range 3000 {
		p := randomProblem(random, random.IntN(12), 1+random.IntN(8))
		best := math.Inf(-1)
		for chosen := range uint(1) << len(p.candidates) {
			if value, ok := p.worth(chosen); ok {
				best = max(best, value)
			}
		}
		picks, solved := p.solve()
		if math.IsInf(best, -1) {
			if infeasible++; solved {
				t.Fatalf("trial %d: %v solves %+v, where nothing meets the limits", trial, picks, p)
			}
			continue
		}
		var chosen uint
		for _, pick := range picks {
			chosen |= 1 << pick
		}
		if value, ok := p.worth(chosen); !solved || !ok || math.Abs(value-best) > 1e-9*(1+math.Abs(best)) {
			t.Fatalf("trial %d: %v is worth %g (solved %v, within limits %v), and the best is %g in %+v", trial, picks, value, solved, ok, best, p)
		}
	}
	if infeasible == 0 {
		t.Error("no problem was infeasible")
	}
}

func TestOptimiserEndsOnLargeProblems(t *testing.T) {
	p := randomProblem(rand.New(rand.NewPCG(2, 2)), 60, mostDemands)
	p.budget, p.churn = 100, 60
	picks, solved := p.solve()
	var chosen uint
	for _, pick := range picks {
		chosen |= 1 << pick
	}
	if value, ok := p.worth(chosen); !solved || !ok || value <= 0 {
		t.Errorf("%v is worth %g (solved %v, within limits %v)", picks, value, solved, ok)
	}
}
