// Package moments adds up sampled rows, for each group in each stratum, into what
// the estimators need. It does not know which aggregates the sums are for, nor
// when to stop reading.
package moments

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Input is values that a row has where none of them is NULL.
type Input struct {
	Args []*expr.Node
	// Shifts are taken from the arguments, so that their squares keep their precision.
	Shifts []float64
}

// Measure is the product of some of an input's shifted arguments. Without
// factors it only counts the rows that have the input.
type Measure struct {
	Input   int
	Factors []int
	// Listed keeps the values themselves, for quantiles and extremes.
	Listed bool

	square int // where the sum of its squares stands among the moments
	list   int
}

// Summed reports whether the measure's values are added up.
func (m Measure) Summed() bool { return len(m.Factors) > 0 && !m.Listed }

// Spec says what to add up. Moments are a row of Width sums: first each term,
// as package estimate numbers them, then the Products that are no term.
type Spec struct {
	Inputs   []Input
	Measures []Measure
	Products []estimate.Product
	Width    int
	// Units says that rows are drawn in bunches, whose sums are the observations.
	Units bool

	pairs [][2]int           // of measures
	cross []estimate.Product // of terms of different measures
	lists int
}

// Measure returns the number of a measure, which it adds if it is new.
func (s *Spec) Measure(in Input, listed bool, factors ...int) int {
	input := slices.IndexFunc(s.Inputs, func(other Input) bool {
		return slices.EqualFunc(in.Args, other.Args, (*expr.Node).Same) && slices.Equal(in.Shifts, other.Shifts)
	})
	if input < 0 {
		input, s.Inputs = len(s.Inputs), append(s.Inputs, in)
	}
	m := slices.IndexFunc(s.Measures, func(m Measure) bool {
		return m.Input == input && m.Listed == listed && slices.Equal(m.Factors, factors)
	})
	if m < 0 {
		m, s.Measures = len(s.Measures), append(s.Measures, Measure{Input: input, Factors: factors, Listed: listed})
	}
	return m
}

// Relate asks for the covariances among measures that stand in one cell.
func (s *Spec) Relate(measures []int) {
	for _, a := range measures {
		for _, b := range measures {
			if pair := [2]int{a, b}; a < b && !slices.Contains(s.pairs, pair) {
				s.pairs = append(s.pairs, pair)
			}
		}
	}
}

// Terms returns the number of terms.
func (s *Spec) Terms() int { return 2 * len(s.Measures) }

// Finish lays out the moments, once all measures are known.
func (s *Spec) Finish() {
	s.Width = s.Terms()
	product := func(a, b int) estimate.Product {
		s.Width++
		return estimate.Product{A: a, B: b, At: s.Width - 1}
	}
	// For single rows presence is 0 or 1, so a product with it is the term itself.
	withPresence := func(m, term int) estimate.Product {
		if s.Units {
			return product(2*m, term)
		}
		return estimate.Product{A: 2 * m, B: term, At: term}
	}
	for m := range s.Measures {
		measure := &s.Measures[m]
		s.Products = append(s.Products, withPresence(m, 2*m))
		if measure.Summed() {
			s.Products = append(s.Products, withPresence(m, 2*m+1), product(2*m+1, 2*m+1))
			measure.square = s.Width - 1
		} else if measure.Listed {
			measure.list, s.lists = s.lists, s.lists+1
		}
	}
	for _, pair := range s.pairs {
		for _, a := range s.terms(pair[0]) {
			for _, b := range s.terms(pair[1]) {
				s.cross = append(s.cross, product(a, b))
			}
		}
	}
	s.Products = append(s.Products, s.cross...)
}

func (s *Spec) terms(m int) []int {
	if s.Measures[m].Summed() {
		return []int{2 * m, 2*m + 1}
	}
	return []int{2 * m}
}

// plain reports whether only counts and sums of single values are wanted, with their squares.
func (s *Spec) plain() bool {
	return len(s.cross) == 0 && s.lists == 0 && !slices.ContainsFunc(s.Measures, func(m Measure) bool { return len(m.Factors) > 1 })
}

// Slots adds the row slots that the inputs read to a set.
func (s *Spec) Slots(set []int) []int {
	for _, input := range s.Inputs {
		set = expr.Slots(set, input.Args)
	}
	return set
}

// Spans bounds each measure, given bounds on the row slots.
func (s *Spec) Spans(ranges []expr.Range, into []estimate.Span) {
	for m, measure := range s.Measures {
		input := s.Inputs[measure.Input]
		var args [2]estimate.Span
		into[m] = estimate.Span{Low: 1, High: 1}
		for i, arg := range input.Args {
			if args[i] = estimate.Span(arg.Range(ranges)); args[i].Low > args[i].High {
				into[m] = args[i]
			} else if i < len(input.Shifts) {
				args[i] = estimate.Span{Low: args[i].Low - input.Shifts[i], High: args[i].High - input.Shifts[i]}
			}
		}
		switch {
		case into[m].Low > into[m].High:
		case len(measure.Factors) == 1:
			into[m] = args[measure.Factors[0]]
		case len(measure.Factors) == 2:
			x, y := args[measure.Factors[0]], args[measure.Factors[1]]
			a, b, c, d := x.Low*y.Low, x.Low*y.High, x.High*y.Low, x.High*y.High
			if into[m] = (estimate.Span{Low: min(a, b, c, d), High: max(a, b, c, d)}); measure.Factors[0] == measure.Factors[1] {
				into[m].Low = max(into[m].Low, 0)
			}
		}
	}
}
