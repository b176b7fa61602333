package sampler

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/control"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/keep"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/query/internal/scan"
)

const (
	// Rows are dealt into lanes by their number alone, and lanes are merged in
	// order, so that sums round alike with any number of workers.
	// A lane costs a merge, so n times as many take n² times the rows.
	laneRows, mostLanes = 2000, 32
	// A look this long is told to the loader, which may then bypass the cache.
	longLookRows = 1 << 21
)

// reader is one goroutine's share of a sampler.
type reader struct {
	*family
	terms           *moments.Reader
	sample          *join.Pipeline
	long            bool
	inside, outside []int32
	// For a block of outliers: the place of each row, those in the cover, and their parts.
	places, covered, parts []int32
	widened                column.Vector
}

func (f *family) needs() []int { return f.Spec.Slots(expr.Slots(nil, f.keys)) }

// undecided is the plan for rows of the cover's strata, which have passed part of the filter.
func (f *family) undecided() *join.Plan {
	if f.Joining.Driver.Sample != nil {
		return f.Joining
	}
	return f.Cover.Rest(f.Joining, f.needs())
}

func (f *family) reader(worker int, rows int64) *reader {
	r := f.readers[worker]
	if r == nil {
		r = &reader{family: f, terms: moments.NewReader(f.Spec, f.keys, f.Budget)}
		r.terms.UnitRows = f.unitRows
		for _, step := range f.Joining.Steps {
			if step.Sample != nil {
				r.terms.Partners = append(r.terms.Partners, step.Partner)
			}
		}
		f.readers[worker] = r
	}
	if long := rows > longLookRows; r.sample == nil || long && !r.long {
		if r.sample != nil {
			r.sample.Release()
		}
		r.sample, r.long = f.undecided().NewPipeline(f.needs(), rows), long
		r.sample.Charge(f.Budget)
	}
	return r
}

func (r *reader) release() {
	r.terms.Release()
	r.sample.Release()
}

// lane is some rows, added up: those that match, and all of them for the controls.
type lane struct {
	*moments.Tally
	controls *control.Lane
}

func (f *family) newTally() *moments.Tally {
	return moments.New(f.Spec, expr.Types(f.keys), len(f.design.Draws), f.Budget)
}

func (f *family) sumRanges(ctx context.Context, ranges []scan.Stretch) ([]lane, error) {
	pieces, err := f.Cover.Family.Pieces(ctx, ranges)
	if err != nil {
		return nil, err
	}
	return f.scan(ctx, pieces, (*reader).addSample)
}

// scan tallies pieces, in lanes that are not yet counted.
func (f *family) scan(ctx context.Context, pieces []scan.Piece, add func(*reader, context.Context, *scan.Piece, lane) error) ([]lane, error) {
	rows := scan.Rows(pieces...)
	count := min(int64(math.Sqrt(float64(rows)/float64(max(laneRows, len(f.design.Draws))))), mostLanes)
	count = max(count&^1, 1) // an odd lane would leave a core idle
	if len(f.design.Joined) > 0 {
		count = 1 // a joined sample keeps count of what arrives
	}
	var shares [][]scan.Piece
	for from, to, dealt := 0, 0, int64(0); to < len(pieces); to++ {
		if dealt += scan.Rows(pieces[to]); dealt*count >= rows*int64(len(shares)+1) {
			shares, from = append(shares, pieces[from:to+1]), to+1
		}
	}
	lanes := make([]lane, len(shares))
	accounts := make([]func(), len(shares))
	err := parallel.Each(ctx, f.Workers, len(shares), func(worker, share int) error {
		r, account := f.reader(worker, rows), f.Budget.Open("its sample")
		lanes[share], accounts[share] = lane{f.newTally(), f.sample.Controls.NewLane(f.Budget)}, account.Release
		for i := range shares[share] {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := add(r, ctx, &shares[share][i], lanes[share]); err != nil {
				return err
			}
			if err := account.Hold(lanes[share].Bytes() + lanes[share].controls.Bytes()); err != nil {
				return err
			}
		}
		return nil
	})
	for _, release := range accounts {
		if release != nil {
			release()
		}
	}
	return lanes, err
}

func (r *reader) addSample(ctx context.Context, piece *scan.Piece, into lane) error {
	rows, err := r.sample.LoadAll(ctx, piece)
	if err != nil {
		return err
	}
	rows = r.dropOutliers(r.thresholds, r.sample.Slots, piece.Segment, rows)
	into.controls.AddDrawn(r.sample.Slots, rows, piece.Runs)
	return r.sample.Feed(ctx, join.Batch{Slots: r.sample.Slots, Rows: rows}, func(batch join.Batch) error {
		return r.terms.AddRuns(into.Tally, batch, piece.Runs)
	})
}

// addLatest joins rows that were read before with a ripple's new increment.
func (r *reader) addLatest(ctx context.Context, piece *scan.Piece, into lane) error {
	r.sample.LatestOnly = true
	defer func() { r.sample.LatestOnly = false }()
	return r.addSample(ctx, piece, into)
}

// addOutliers reads a piece of the list of the threshold that its run names, less the rows of earlier lists.
func (r *reader) addOutliers(ctx context.Context, piece *scan.Piece, into lane) error {
	run := piece.Runs[0]
	first, strata, err := r.Cover.Locate(ctx, piece.Segment, r.thresholds[run.Stratum].Column, piece.Block)
	if err != nil {
		return err
	}
	r.places, r.covered = memory.Resize(r.Budget, r.places, int(run.To)), memory.Resize(r.Budget, r.covered, int(run.To))
	count, places, covered := 0, r.places, r.covered
	for row, h := range strata[:run.To] {
		if h < 0 && r.Cover.Family.Partial() {
			continue
		} else if h < 0 {
			return errStrayOutlier
		}
		place := r.placeOf[first+h]
		places[row], covered[count] = place, int32(row)
		count += int(place>>31) + 1
	}
	if count == 0 {
		return nil
	}
	if _, err := r.sample.LoadAll(ctx, piece); err != nil {
		return err
	}
	rows := r.dropOutliers(r.thresholds[:run.Stratum], r.sample.Slots, piece.Segment, r.covered[:count])
	into.controls.AddOutliers(r.sample.Slots, rows, r.places)
	return r.sample.Feed(ctx, join.Batch{Slots: r.sample.Slots, Rows: rows}, func(batch join.Batch) error {
		r.parts = memory.Resize(r.Budget, r.parts, len(batch.Origins))
		parts, sampled, sliceOf := r.parts, int32(len(r.Cover.Strata)), r.Cover.SliceOf
		for i, row := range batch.Origins {
			parts[i] = sampled + sliceOf[places[row]]
		}
		return r.terms.AddCertain(into.Tally, batch, r.parts)
	})
}

// dropOutliers drops the rows that are outliers of some thresholds.
func (r *reader) dropOutliers(thresholds []OutlierThreshold, slots []*column.Vector, segment int, rows []int32) []int32 {
	for _, threshold := range thresholds {
		if level := threshold.Levels[segment]; level.Rows > 0 && len(rows) > 0 {
			if outside := r.outliersAmong(rows, slots[r.Joining.Driver.Offset+threshold.Column], level); len(outside) > 0 {
				r.inside = memory.Resize(r.Budget, r.inside, len(rows))
				rows = keep.Except(r.inside, rows, outside)
			}
		}
	}
	return rows
}

// outliersAmong compares a column's numbers with a level as the builder did.
func (r *reader) outliersAmong(rows []int32, v *column.Vector, level catalog.OutlierLevel) []int32 {
	r.outside = memory.Resize(r.Budget, r.outside, len(rows))
	if v.Type == column.Int && max(-level.Low, level.High) < 1<<53 {
		return keep.Ints(r.outside, rows, v.Ints, v.Nulls, int64(math.Ceil(level.Low)), int64(math.Floor(level.High)), false)
	}
	values := v.Floats
	if v.Type != column.Float {
		memory.Reserve(r.Budget, &r.widened, column.Float, v.Len(), false)
		r.widened.Widen(v, column.Float)
		values = r.widened.Floats
	}
	outside := keep.Floats(r.outside, rows, values, v.Nulls, level.Low, level.High, false)
	return slices.DeleteFunc(outside, func(row int32) bool { return math.IsNaN(values[row]) })
}
