package advise

import (
	"cmp"
	"slices"
)

// The search is exact unless it passes this many nodes; it then returns the best so far.
const mostNodes = 20_000

// problem is BlinkDB's: choose candidates that maximise Σ weight × best coverage over
// the queries, less a price for each change, within a budget and a number of changes.
type problem struct {
	weights    []float64 // frequency × sparsity
	candidates []candidate
	budget     float64
	churn      int
	price      float64
}

type candidate struct {
	coverage []float64 // of each query, from 0 to 1
	bytes    float64
	built    bool // so that leaving it out is the change
}

// search is branch and bound. Coverage has diminishing returns, so a fractional
// knapsack of what each open candidate would add now bounds what any set of them can.
type search struct {
	problem
	chosen, best []int
	bestValue    float64
	nodes        int
}

// solve returns the best candidates, or false where nothing meets the limits.
func (p problem) solve() ([]int, bool) {
	s := search{problem: p, bestValue: -1}
	open, built := make([]int, len(p.candidates)), 0
	for i, c := range p.candidates {
		if open[i] = i; c.built {
			built++
		}
	}
	s.visit(open, make([]float64, len(p.weights)), 0, p.budget, built)
	slices.Sort(s.best)
	return s.best, s.bestValue >= 0
}

// option is an open candidate with what it would add.
type option struct {
	index       int
	gain, bytes float64
}

// visit extends chosen by candidates of open. Its value counts from dropping every
// built candidate, so keeping one earns the price and undoes a change.
func (s *search) visit(open []int, covered []float64, value, room float64, changes int) {
	if s.nodes++; changes <= s.churn && value > s.bestValue {
		s.best, s.bestValue = slices.Clone(s.chosen), value
	}
	options, ceiling, keepable := s.options(open, covered, room)
	open = make([]int, len(options))
	for i, o := range options {
		open[i] = o.index
	}
	for i, o := range options {
		if changes-keepable > s.churn || value+min(ceiling, knapsack(options[i:], room)) <= s.bestValue || s.nodes > mostNodes && s.bestValue >= 0 {
			return
		}
		c, next := s.candidates[o.index], slices.Clone(covered)
		for q, coverage := range c.coverage {
			next[q] = max(next[q], coverage)
		}
		change := 1
		if c.built {
			change, keepable = -1, keepable-1
		}
		s.chosen = append(s.chosen, o.index)
		s.visit(open[i+1:], next, value+o.gain, room-o.bytes, changes+change)
		s.chosen = s.chosen[:len(s.chosen)-1]
	}
}

// options returns the candidates that fit and add something, the most for a byte
// first; what all of them together add at most; and how many are built.
func (s *search) options(open []int, covered []float64, room float64) (options []option, ceiling float64, built int) {
	reached := slices.Clone(covered)
	for _, index := range open {
		c := s.candidates[index]
		gain := -s.price
		if c.built {
			gain = s.price
		}
		for q, coverage := range c.coverage {
			gain += s.weights[q] * max(coverage-covered[q], 0)
		}
		if c.bytes > room || gain <= 0 && !c.built {
			continue
		}
		if options = append(options, option{index, gain, c.bytes}); c.built {
			ceiling, built = ceiling+s.price, built+1
		}
		for q, coverage := range c.coverage {
			reached[q] = max(reached[q], coverage)
		}
	}
	for q, weight := range s.weights {
		ceiling += weight * (reached[q] - covered[q])
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(b.gain/b.bytes, a.gain/a.bytes) })
	return options, ceiling, built
}

func knapsack(options []option, room float64) (gain float64) {
	for _, o := range options {
		if o.bytes > room {
			return gain + o.gain*room/o.bytes
		}
		gain, room = gain+o.gain, room-o.bytes
	}
	return gain
}
