package sampler

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// joined is a family whose rows meet samples of other tables, by walks or by a ripple.
type joined struct {
	*family
	ripple *join.Step // or nil
}

func joinedSamples(p *join.Plan) (samples []*join.Sample) {
	for _, step := range p.Steps {
		if step.Sample != nil {
			samples = append(samples, step.Sample)
		}
	}
	return samples
}

func newJoined(f *family) *joined {
	j := &joined{family: f}
	f.sample.UnitRows = math.Inf(1)
	known := slices.DeleteFunc(f.Spec.Slots(nil), func(slot int) bool { return !f.Joining.Driver.Has(slot) })
	for _, step := range f.Joining.Steps {
		if step.Sample != nil {
			step.Sample.Measure(len(f.Spec.Measures), j.pathSpans(known))
		}
		if step.Sample != nil && !step.Sample.Walks() {
			j.ripple = step
		}
		known = append(slices.Clip(known), slices.DeleteFunc(f.Spec.Slots(nil), func(slot int) bool { return !step.Table.Has(slot) })...)
	}
	return j
}

// pathSpans returns what bounds each measure on a row whose slots so far are known, whatever partners it goes on to meet.
func (j *joined) pathSpans(known []int) func(slots []*column.Vector, row int32) []estimate.Span {
	ranges, spans := slices.Clone(j.Columns.limits), make([]estimate.Span, len(j.Spec.Measures))
	j.Spec.Spans(ranges, spans)
	return func(slots []*column.Vector, row int32) []estimate.Span {
		for _, slot := range known {
			ranges[slot] = rangeOf(slots[slot].Value(int(row)))
		}
		if len(known) > 0 {
			j.Spec.Spans(ranges, spans)
		}
		return spans
	}
}

func (j *joined) Start(ctx context.Context) error {
	j.clear()
	j.setSpans()
	first := j.firstStep()
	first.ripple = first.Rows
	return j.Grow(ctx, first)
}

func (j *joined) rippling() bool { return j.ripple != nil && j.ripple.Sample.Left() > 0 }

func (j *joined) Reading(i int) selector.Reading {
	reading := j.family.Reading(i)
	reading.Rippling = j.rippling()
	return reading
}

// Plan grows a ripple's other table as fast as the driver, and alone where the driver has run out.
func (j *joined) Plan(targets []int64) Step {
	next := j.family.Plan(targets)
	if !j.rippling() || !slices.ContainsFunc(targets, func(target int64) bool { return target > 0 }) {
		return next
	}
	growth := 2.0
	if next.Rows > 0 {
		growth = float64(j.sample.RowsRead+next.Rows) / float64(j.sample.RowsRead)
	}
	have := j.ripple.Sample.Rows()
	next.ripple = int64(growth*float64(have)) + 1
	next.Rows += next.ripple - have
	return next
}

// ScanRows counts an exact join as endless, for its cost lies in its pairs and not in its rows.
func (j *joined) ScanRows(ctx context.Context) (int64, error) {
	if j.Goal.Relative == 0 && j.Goal.Absolute == 0 {
		return j.family.ScanRows(ctx)
	}
	return math.MaxInt64, nil
}

func (j *joined) Grow(ctx context.Context, next Step) error {
	lanes, undo, err := j.growRipple(ctx, next.ripple)
	if err == nil {
		err = j.family.Grow(ctx, next)
	}
	if err != nil {
		if undo != nil {
			undo()
		}
		return err
	}
	guard, magnitudes := j.guard()
	for i := range j.sample.Slices {
		s := &j.sample.Slices[i]
		j.expose(s, j.strata[i].places)
		s.Changed, s.Exposure.Joined, s.JoinedSpans = true, s.Weight*guard, meanSpans(s.Spans, magnitudes, guard)
	}
	return j.commit(lanes)
}

// growRipple adds to the ripple's other table, and joins the rows that were read before with the increment.
func (j *joined) growRipple(ctx context.Context, rows int64) (_ []lane, undo func(), err error) {
	if j.ripple == nil {
		return nil, nil, nil
	}
	if undo, err = j.Joins.Grow(ctx, j.Joining, j.ripple, rows); undo == nil {
		return nil, nil, err
	}
	pieces, err := j.Cover.Family.Pieces(ctx, j.ranges(make([]int64, len(j.drawn)), j.drawn))
	if err != nil {
		return nil, undo, err
	}
	lanes, err := j.scan(ctx, pieces, (*reader).addLatest)
	return lanes, undo, err
}

// guard returns the most that one unread row of a joined table could add to a count
// and to each measure, for each unit of the driver's weight.
func (j *joined) guard() (guard float64, magnitudes []estimate.Span) {
	magnitudes = make([]estimate.Span, len(j.Spec.Measures))
	for i, step := range j.Joining.Steps {
		if step.Sample == nil {
			continue
		}
		paths, sums := step.Sample.Guard()
		fanout := j.Joining.Fanout(i + 1)
		guard = max(guard, paths*fanout)
		for m, sum := range sums {
			magnitudes[m] = estimate.Span{Low: min(magnitudes[m].Low, sum.Low*fanout), High: max(magnitudes[m].High, sum.High*fanout)}
		}
	}
	return guard, magnitudes
}

// meanSpans narrows each measure's span to what it can average over the paths to one
// key. An estimate may weigh a row by its distance from a mean. The distances of any
// of those paths add up to no more than if each had either 0 or twice their mean size.
func meanSpans(spans, magnitudes []estimate.Span, paths float64) []estimate.Span {
	spans = slices.Clone(spans)
	for m, span := range spans {
		if span.Low <= span.High && paths > 0 {
			spans[m] = estimate.Span{
				Low:  min(max(2*magnitudes[m].Low/paths, span.Low), span.High),
				High: max(min(2*magnitudes[m].High/paths, span.High), span.Low),
			}
		}
	}
	return spans
}
