// Package control narrows intervals with what the strata's statistics know of the same columns
// without the filter: their totals, and their histograms. These are control variates. The package
// adds up the drawn rows before they are filtered, and knows nothing of aggregates or of when to stop.
package control

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/strata/estimate"
)

// A control removes about the share of the variance that the matching rows have of its own. Below
// these shares it saves less than it costs. Finding a value's bin takes longer than adding it up.
const leastShare, leastRanksShare = 0.25, 0.5

// Use is what a measure is wanted for.
type Use uint8

const (
	Count Use = iota
	Mean
	Sum
	Quantile
)

// Want asks for a control for a measure that has no products with others.
type Want struct {
	Measure int
	Use     Use
	// Arg is the measure's value but for its Shift, on the rows that pass Filter. Both may be nil.
	Arg, Filter *expr.Node
	Shift       float64
}

// Set is the controls of a sample in which each slice is one group. A nil Set has none.
type Set struct {
	cover  *cover.Cover
	offset int // of the driver's slots
	spec   *moments.Spec
	// draws and places are the sampler's: by place in the cover, and by slice.
	draws  []estimate.Draw
	places [][]int32

	totals []*total
	ranks  []*ranks
}

// New returns the controls that a cover's statistics allow, or nil.
func New(ctx context.Context, p *join.Plan, c *cover.Cover, spec *moments.Spec, wants []Want, draws []estimate.Draw, places [][]int32) (*Set, error) {
	s := &Set{cover: c, offset: p.Driver.Offset, spec: spec, draws: draws, places: places}
	for _, want := range wants {
		var err error
		switch arg := want.Arg; {
		case want.Use == Count:
			err = s.addBand(ctx, p, want)
		case arg.Op != expr.Slot || !p.Driver.Has(arg.Slot) || !arg.Type.Numeric():
		case want.Use == Quantile:
			err = s.addRanks(ctx, want)
		default:
			s.addTotal(want, arg.Slot, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.orNil(), nil
}

func (s *Set) orNil() *Set {
	if len(s.totals)+len(s.ranks) == 0 {
		return nil
	}
	return s
}

// Clear forgets the rows so far.
func (s *Set) Clear() {
	for i := 0; s != nil && i < len(s.totals); i++ {
		clear(s.totals[i].drawn)
	}
	for i := 0; s != nil && i < len(s.ranks); i++ {
		clear(s.ranks[i].drawn)
	}
}

// Settle drops the controls that a first look shows to be of little use, and reads
// the stored totals of the rest. It returns nil where none is left.
func (s *Set) Settle(ctx context.Context, seen *moments.Grouped) (*Set, error) {
	if s == nil {
		return nil, nil
	}
	useless := func(measure int, least float64, rows func(place int32) float64) bool {
		for slice, places := range s.places {
			var all float64
			for _, place := range places {
				all += rows(place)
			}
			if seen.Rows(&seen.Groups[slice], measure) >= least*all {
				return false
			}
		}
		return true
	}
	s.totals = slices.DeleteFunc(s.totals, func(t *total) bool {
		return useless(t.Measure, leastShare, func(place int32) float64 { return t.drawn[place].Count })
	})
	s.ranks = slices.DeleteFunc(s.ranks, func(r *ranks) bool {
		return useless(r.Measure, leastRanksShare, func(place int32) float64 { return (&binned{ranks: r}).split(r.drawn, place).All })
	})
	for _, t := range s.totals {
		if err := t.load(ctx); err != nil {
			return nil, err
		}
	}
	return s.orNil(), nil
}

// SetSpans bounds the controls on a slice's unread rows, given bounds on the row slots before the filter.
func (s *Set) SetSpans(slice int, ranges []expr.Range) {
	for i := 0; s != nil && i < len(s.totals); i++ {
		if t := s.totals[i]; t.band == nil {
			t.spans[slice] = estimate.Span{Low: ranges[t.slot].Low - t.Shift, High: ranges[t.slot].High - t.Shift}
		}
	}
}

// Bytes estimates the set's memory.
func (s *Set) Bytes() (size int64) {
	for i := 0; s != nil && i < len(s.ranks); i++ {
		size += 8 * int64(len(s.ranks[i].drawn)+len(s.ranks[i].outliers))
	}
	if s != nil {
		size += int64(len(s.totals) * (48*len(s.cover.Strata) + 24*len(s.places)))
	}
	return size
}

// Correct applies the controls of sums and counts to the totals of a slice's group. Several slices may be corrected at once.
func (s *Set) Correct(g *estimate.Group) {
	for i := 0; s != nil && i < len(s.totals); i++ {
		s.totals[i].correct(g)
	}
}

// Binned returns the control for the quantiles of a measure in a slice, or nil.
func (s *Set) Binned(slice, measure int) estimate.Binned {
	for i := 0; s != nil && i < len(s.ranks); i++ {
		if r := s.ranks[i]; r.Measure == measure && slices.ContainsFunc(s.places[slice], r.covers) {
			return &binned{ranks: r, slice: slice}
		}
	}
	return nil
}
