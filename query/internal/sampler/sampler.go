// Package sampler reads samples. A sampler grows when asked, and describes how its
// rows were drawn. It makes no estimates, and does not know when to stop.
package sampler

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/control"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Sampler is one kind of sample, for one aggregation.
type Sampler interface {
	// Sample returns what has been read. It is the same value throughout, and changes with each look.
	Sample() *Sample
	// Start takes the first look.
	Start(ctx context.Context) error
	// Reading describes a slice to the selector, but for its gap.
	Reading(slice int) selector.Reading
	// Plan returns the step that brings each slice to about so many rows. A target of 0 leaves its slice alone.
	Plan(targets []int64) Step
	// Grow takes a step, whole or not at all.
	Grow(ctx context.Context, step Step) error
	// ScanRows returns what the exact answer would read in the sample's place.
	ScanRows(ctx context.Context) (int64, error)
	// Release gives back the sample's memory.
	Release()
}

// Sample is the rows read so far, added up, and how they were drawn.
type Sample struct {
	Moments *moments.Grouped
	// Controls has the same rows before the filter, or is nil.
	Controls *control.Set
	Slices   []Slice
	// SliceKeys has, for each grouping key that the strata determine, its value in
	// each slice. It has nil for the others, which are the keys of Moments.
	SliceKeys []*column.Vector
	// Populated says that every slice surely has a matching row.
	Populated bool
	// Exact has the keys and then the aggregates of the Whole slices' groups and of the Settled ones, of which there are ExactRows.
	Exact     []*column.Vector
	ExactRows int
	// Settled marks the groups of Moments that a Completer has computed exactly, and BaseRead says that it took base rows.
	Settled  []bool
	BaseRead bool
	// RowsRead is of Size, the rows of all slices.
	RowsRead, Size int64
	// Fixed says that the statement has chosen the rows, so that the sample cannot grow.
	Fixed bool
	// Sizes counts the sizes, fixed in advance, at which a distribution-free bound may be used.
	Sizes int
	// UnitRows is the most matching rows that one draw brings. It is infinite where a joined table is sampled too.
	UnitRows float64
}

// Slice is the strata that hold the same groups, and are read at one rate.
type Slice struct {
	Size, Read int64
	// Whole says that the sample holds all its rows, and that they were read.
	Whole bool
	// Changed is set when rows arrive, for the caller to clear.
	Changed bool
	// Weight is the most rows that a drawn one stands for.
	Weight float64

	Exposure           estimate.Exposure
	Spans, JoinedSpans []estimate.Span
}

// Step is what a look reads.
type Step struct {
	Rows int64

	drawn []int64 // by place, after the look
	whole []int32 // slices
	// ripple is how many rows the ripple's other table is to have given.
	ripple int64
	keys   []int64 // a target for each key's sample
}

// Request is what to sample, and for what.
type Request struct {
	Joining *join.Plan
	Cover   *cover.Cover
	Columns *Columns
	Spec    *moments.Spec
	// Demands are what outliers could help. With none, no row is set aside as an outlier.
	Demands []intervals.Demand
	// Wants are what the strata's statistics could help.
	Wants []control.Want
	Goal  sql.Goal
	// Listing says that the drawn rows themselves are wanted.
	Listing bool
	// Matching is a guess at the number of rows that pass the filter.
	Matching float64

	Workers int
	Budget  *memory.Budget
	Joins   *join.Loader
	Engine  Engine
}

// DistributionFree reports whether a goal names a method that holds for any distribution.
func DistributionFree(goal sql.Goal) bool { return goal.Method != "" && goal.Method != "bootstrap" }

// Bunched reports whether one drawn row of a plan's driver can bring several, or shares a partner with others.
func Bunched(p *join.Plan) bool { return p.Fanout(0) > 1 || len(joinedSamples(p)) > 0 }

// Stored is a sampler of a stored family.
type Stored interface {
	Sampler
	// Forecasts predicts each bucket from each slice's gap so far.
	Forecasts(gaps []selector.Gap) []Forecast
	// Bucket returns the smallest that holds all rows read.
	Bucket() int
	// Outliers returns how many outliers were read.
	Outliers() int64
	// Drawn returns the rows read.
	Drawn(ctx context.Context) (*Rows, error)
}

// New returns the sampler of a request's cover.
func New(r Request) Stored {
	f := newFamily(r)
	if len(f.design.Joined) > 0 {
		return newJoined(f)
	}
	if r.Engine != nil {
		f.source = remote{f}
	}
	return f
}
