package sampler

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/control"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

const (
	// A first look is small, but gives each slice enough rows to predict from.
	pilotRows, leastPilotRows, mostPilotRows = 2048, 256, 1024
	// Every look has a cost for each stratum, so one with fewer rows than this for each saves nothing.
	pilotStratumRows = 3
	// Under a deadline it must also be quick, however many slices there are.
	leastHurriedPilotRows = 8
	// A slice that is stored whole is computed exactly once a step would read this share of it.
	wholeShare = 0.6
	// Distribution-free bounds hold at sizes fixed in advance: this many for each doubling.
	gridSteps = 2
)

// family samples prefixes of a stored family's strata. Its parts are the cover's strata, and then each slice's outliers.
type family struct {
	Request
	sample Sample
	source source
	keys   []*expr.Node // those that the strata do not determine

	design     moments.Design
	placeOf    []int32 // by stratum, once outliers are read: its place in the cover, or -1 where it is not sampled
	drawn      []int64 // by place in the cover
	isSummed   []bool  // likewise, or nil
	segments   []int32 // that may set outliers aside
	strata     []sliceStrata
	bias       *bias
	unitRows   int64
	thresholds []OutlierThreshold
	held       memory.Account
	readers    []*reader
	scanRows   int64
	settled    *group.Table // the keys of the exact groups, once there are any outside Whole slices
}

// source adds up a family's rows where they lie.
type source interface {
	sumRanges(ctx context.Context, ranges []scan.Stretch) ([]lane, error)
	sumOutliers(ctx context.Context) ([]lane, error)
}

// sliceStrata is what a slice is made of.
type sliceStrata struct {
	places                  []int32 // in the cover
	stored, storedEffective int64
	rate                    float64
	// partial says that the slice has summed strata besides.
	partial bool
}

func newFamily(r Request) *family {
	c, q := r.Cover, r.Joining.Query
	f := &family{Request: r, unitRows: 1, held: r.Budget.Open("its sample"), readers: make([]*reader, r.Workers)}
	f.source, f.design.Joined = f, joinedSamples(r.Joining)
	f.sample = Sample{
		SliceKeys: make([]*column.Vector, len(q.Keys)), Populated: c.Decided, Size: c.Size(), UnitRows: r.Joining.Fanout(0),
		Sizes: 3 + int(gridSteps*math.Log2(max(float64(c.Size())/leastHurriedPilotRows, 1))),
	}
	for i, key := range q.Keys {
		if place, covered := slices.BinarySearch(c.Keys, i); covered {
			f.sample.SliceKeys[i] = c.Slices.Keys[place]
		} else {
			f.keys = append(f.keys, key)
		}
	}
	if mayBias(r.Joining, c, r.Goal) {
		if f.bias = newBias(r.Joining, c, r.Columns, r.Goal); f.bias != nil {
			f.Demands, f.Wants = nil, nil
		}
	}
	f.isSummed = f.summed()
	f.cutSlices()
	return f
}

func (f *family) cutSlices() {
	c, strata, count := f.Cover, len(f.Cover.Strata), f.Cover.Slices.Len()
	f.sample.Slices, f.strata, f.drawn = make([]Slice, count), make([]sliceStrata, count), make([]int64, strata)
	f.design.Slices, f.design.Draws = count, make([]estimate.Draw, strata+count)
	f.design.SliceOf = append(append(make([]int32, 0, strata+count), c.SliceOf...), expr.Rows(0, count)...)
	measures := len(f.Spec.Measures)
	spans := make([]estimate.Span, count*measures)
	for i, places := range c.Places() {
		if f.strata[i].places = places; f.isSummed != nil {
			f.strata[i].places = slices.DeleteFunc(slices.Clone(places), func(place int32) bool { return f.isSummed[place] })
		}
		f.strata[i].partial, f.sample.Slices[i].Spans = len(f.strata[i].places) < len(places), spans[i*measures:][:measures]
		f.design.Draws[strata+i] = estimate.Draw{Size: 1, Drawn: 1}
	}
	walks := len(f.design.Joined) > 0 && f.design.Joined[0].Walks()
	for place, h := range c.Strata {
		if f.isSummed != nil && f.isSummed[place] {
			continue
		}
		f.sample.Slices[c.SliceOf[place]].Size += c.Family.Sizes[h]
		f.strata[c.SliceOf[place]].stored += c.Family.Stored[h]
		f.design.Draws[place] = estimate.Draw{Size: float64(c.Family.Sizes[h]), Noisy: walks}
	}
}

func (f *family) Sample() *Sample { return &f.sample }

func (f *family) Release() {
	for i, r := range f.readers {
		if f.readers[i] = nil; r != nil {
			r.release()
		}
	}
	f.held.Release()
}

func (f *family) clear() {
	f.sample.Controls.Clear()
	f.sample.Moments = moments.NewGrouped(f.Spec, expr.Types(f.keys), &f.design, f.Budget)
}

// newControls returns the controls that the sample can have. A control's slope comes from the sample, which no proven bound allows for.
func (f *family) newControls(ctx context.Context) (*control.Set, error) {
	if len(f.Wants) == 0 || len(f.keys) > 0 || f.Engine != nil || f.Goal.Method != "" {
		return nil, nil
	}
	places := make([][]int32, len(f.strata))
	for i, s := range f.strata {
		places[i] = s.places
	}
	return control.New(ctx, f.Joining, f.Cover, f.Spec, f.Wants, f.design.Draws, places)
}

func (f *family) Start(ctx context.Context) (err error) {
	if f.segments, err = f.outlierSegments(ctx); err != nil {
		return err
	}
	if f.sample.Controls, err = f.newControls(ctx); err != nil {
		return err
	}
	f.thresholds = f.guessThresholds()
	f.clear()
	if err := f.Grow(ctx, f.firstStep()); err != nil {
		return err
	}
	// The sample's rows were counted against the outliers' thresholds, so new ones mean a new start.
	if better := f.reconsiderThresholds(); better != nil {
		f.thresholds = better
		clear(f.drawn)
		for i := range f.sample.Slices {
			f.sample.Slices[i].Read = 0
		}
		f.clear()
		if err := f.Grow(ctx, f.firstStep()); err != nil {
			return err
		}
	}
	if f.sample.Controls, err = f.sample.Controls.Settle(ctx, f.sample.Moments); err != nil {
		return err
	}
	if err := f.readOutliers(ctx); err != nil {
		return err
	}
	f.setSpans()
	return f.addSummed(ctx)
}

func (f *family) firstStep() Step {
	targets := make([]int64, len(f.strata))
	for i, s := range f.strata {
		least := max(leastPilotRows, pilotStratumRows*len(s.places))
		if f.Goal.Within > 0 {
			least = leastHurriedPilotRows
		}
		if !f.sample.Slices[i].Whole {
			targets[i] = int64(max(min(pilotRows/len(f.strata), mostPilotRows), least))
		}
	}
	return f.Plan(targets)
}

func (f *family) Plan(targets []int64) Step {
	next := Step{drawn: slices.Clone(f.drawn)}
	for i, target := range targets {
		if target > f.sample.Slices[i].Read {
			f.aim(&next, i, target)
		}
	}
	return next
}

// aim adds to a step what brings a slice to about this many rows. Its strata are
// read at one rate or by the bias, but for at least two rows each, which a variance needs.
func (f *family) aim(next *Step, i int, target int64) {
	s, own, stored := &f.sample.Slices[i], &f.strata[i], f.Cover.Family
	if s.Read == 0 {
		own.rate = float64(target) / float64(s.Size)
	} else if growth := float64(target) / float64(s.Read); DistributionFree(f.Goal) {
		own.rate *= math.Exp2(math.Ceil(gridSteps*math.Log2(growth)) / gridSteps)
	} else {
		own.rate *= growth
	}
	if target >= own.stored {
		own.rate = math.Inf(1)
	}
	var rows int64
	for ; ; own.rate *= 2 {
		rows = 0
		for _, place := range own.places {
			h := f.Cover.Strata[place]
			next.drawn[place] = min(stored.Stored[h], max(2, f.drawn[place], int64(math.Ceil(min(own.rate*f.bias.rate(place), 1)*float64(stored.Sizes[h])))))
			rows += next.drawn[place]
		}
		if rows > s.Read || rows == own.stored {
			break
		}
	}
	if !f.canBeWhole(i) || rows < s.Size && float64(rows-s.Read) < wholeShare*float64(s.Size) {
		next.Rows += rows - s.Read
		return
	}
	for _, place := range own.places {
		next.drawn[place] = f.drawn[place]
	}
	next.whole, next.Rows = append(next.whole, int32(i)), next.Rows+s.Size
}

func (f *family) canBeWhole(i int) bool {
	return f.strata[i].stored == f.sample.Slices[i].Size && len(f.design.Joined) == 0 && !f.strata[i].partial
}

func (f *family) Reading(i int) selector.Reading {
	s, own := &f.sample.Slices[i], &f.strata[i]
	if own.storedEffective == 0 {
		own.storedEffective = f.bias.effectiveSize(f.Cover, own.places, f.Cover.Stored)
	}
	read := f.bias.effectiveSize(f.Cover, own.places, func(place int32) int64 { return f.drawn[place] })
	return selector.Reading{
		Observation: selector.Observation{Read: read, Stored: own.storedEffective, Size: s.Size},
		Rows:        s.Read, StoredRows: own.stored, Whole: f.canBeWhole(i),
	}
}

func (f *family) ScanRows(ctx context.Context) (_ int64, err error) {
	if f.scanRows == 0 {
		f.scanRows, err = f.Joining.Driver.RowsWithin(ctx, f.Joining.Bounds())
	}
	return f.scanRows, err
}

func (f *family) ranges(from, to []int64) []scan.Stretch {
	count := 0
	for place := range to {
		if from[place] < to[place] {
			count++
		}
	}
	all := make([]scan.Stretch, 0, count)
	for place, h := range f.Cover.Strata {
		if from[place] < to[place] {
			all = append(all, scan.Stretch{Stratum: h, Label: int32(place), From: from[place], To: to[place]})
		}
	}
	return all
}

func (f *family) Grow(ctx context.Context, next Step) error {
	lanes, err := f.source.sumRanges(ctx, f.ranges(f.drawn, next.drawn))
	if err != nil {
		return err
	}
	if err := f.readWhole(ctx, next.whole); err != nil {
		return err
	}
	for place, rows := range next.drawn {
		s, added := &f.sample.Slices[f.Cover.SliceOf[place]], rows-f.drawn[place]
		s.Read, s.Changed, f.sample.RowsRead = s.Read+added, s.Changed || added > 0, f.sample.RowsRead+added
		f.design.Draws[place].Drawn = float64(rows)
	}
	f.drawn = next.drawn
	for i := range f.sample.Slices {
		if s := &f.sample.Slices[i]; s.Changed && !s.Whole {
			f.expose(s, f.strata[i].places)
		}
	}
	return f.commit(lanes)
}

// expose says how much one unread row of the driver could matter to a slice.
func (f *family) expose(s *Slice, places []int32) {
	s.Exposure, s.Weight = estimate.Exposure{}, 0
	for _, place := range places {
		s.Exposure.Add(f.design.Draws[place])
		s.Weight = max(s.Weight, f.design.Draws[place].Weight())
	}
	if f.bias != nil {
		s.Exposure.Guard = f.bias.guard(f.design.Draws, places)
	}
	s.Exposure = s.Exposure.Clustered(float64(f.unitRows) * f.Joining.Fanout(0))
}

func (f *family) commit(lanes []lane) error {
	for _, lane := range lanes {
		f.sample.Moments.Merge(lane.Tally)
		f.sample.Controls.Merge(lane.controls)
	}
	f.sample.Moments.Update()
	f.markSettled()
	bytes := f.sample.Moments.Bytes() + f.sample.Controls.Bytes()
	for _, values := range f.sample.Exact {
		bytes += scan.Size(values)
	}
	return f.held.Hold(bytes)
}
