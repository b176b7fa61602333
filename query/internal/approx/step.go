package approx

import (
	"context"
	"math"
	"time"

	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/selector"
)

// step is what a look reads of one input.
type step struct {
	input *input
	sampler.Step
}

// reserve returns the time to keep back for estimating from a sample that has grown by a factor.
func (t timing) reserve(growth float64) time.Duration {
	return time.Duration(2 * growth * float64(t.judging))
}

// RowTime returns what a row has cost.
func (l *Loop) RowTime() float64 { return l.timing.reading.Seconds() / float64(max(l.timing.rows, 1)) }

// endless reports that there is no bound to stop at.
func (l *Loop) endless() bool { return l.Goal.Relative == 0 && l.Goal.Absolute == 0 }

// wants reports whether a slice is to be read further, if it can be.
func (in *input) wants(slice int) bool {
	return in.open(slice) || in.loop.endless() && !in.sample.Slices[slice].Whole
}

// nextSteps asks the selector about each slice. No rows end the loop.
func (l *Loop) nextSteps(ctx context.Context) (steps []step, rows int64, _ error) {
	policy := selector.Policy{NoFallback: l.NoFallback, Endless: l.endless(), Watched: l.Looked != nil, Contested: l.result.Contested}
	targets, wanted := make([][]int64, len(l.inputs)), int64(0)
	for i, in := range l.inputs {
		var more int64
		targets[i], more = in.targets(policy)
		if stuck, err := in.stuck(ctx); stuck || err != nil {
			return nil, 0, err
		}
		wanted += more
	}
	share := l.affordable(wanted)
	for i := 0; share > 0 && i < len(l.inputs); i++ {
		in := l.inputs[i]
		for slice, target := range targets[i] {
			if read := in.sample.Slices[slice].Read; target > read {
				targets[i][slice] = read + int64(math.Ceil(share*float64(target-read)))
			}
		}
		next := in.Sampler.Plan(targets[i])
		var scanRows int64
		policy.Matching = in.matching()
		prefers, err := policy.PrefersScan(in.sample.RowsRead, next.Rows, func() (_ int64, err error) {
			scanRows, err = in.Sampler.ScanRows(ctx)
			return scanRows, err
		})
		if prefers || err != nil {
			in.scanRows = max(scanRows, 1)
			return nil, 0, err
		}
		if next.Rows > 0 {
			steps, rows = append(steps, step{in, next}), rows+next.Rows
		}
	}
	return steps, rows, nil
}

// matching estimates the driver's rows that pass the filter, or fewer.
func (in *input) matching() (rows float64) {
	for _, g := range in.groups {
		if len(g.Sums) > 0 {
			rows += g.Sums[0]
		}
	}
	return rows / in.sample.UnitRows
}

// targets returns the rows that each slice should have next, and how many of those are new.
func (in *input) targets(policy selector.Policy) (targets []int64, more int64) {
	targets = make([]int64, len(in.slices))
	for i := range in.slices {
		s := &in.slices[i]
		if s.exhausted = false; !in.wants(i) {
			continue
		}
		reading := in.Sampler.Reading(i)
		// A slice that has waited for others has not stalled.
		if reading.Gap = s.gap; reading.Rows > s.rowsBefore {
			reading.Before = s.before
		}
		targets[i], s.before, s.rowsBefore = policy.Target(reading), reading.Read, reading.Rows
		if targets[i] == 0 && reading.Rippling && !math.IsInf(s.gap.Least, 1) {
			targets[i] = reading.Rows // only the other table grows
		}
		s.exhausted, more = targets[i] == 0, more+max(targets[i]-reading.Rows, 0)
	}
	return targets, more
}

// affordable returns the share of the wanted rows that fits before the deadline.
func (l *Loop) affordable(wanted int64) float64 {
	if l.Deadline.IsZero() {
		return 1
	}
	// The profile is the last look's: reading by the row, and estimating by all rows so far.
	read := float64(l.RowsRead())
	growth := selector.Affordable(l.RowTime()*read+l.timing.judging.Seconds(), (time.Until(l.Deadline) - l.timing.reserve(1)).Seconds())
	if growth == 0 {
		return 0
	}
	return min(1, (growth-1)*read/float64(max(wanted, 1)))
}

func (in *input) exhausted() bool {
	for i := range in.slices {
		if in.slices[i].exhausted && in.wants(i) {
			return true
		}
	}
	return in.scanRows > 0
}

// Exhausted returns the groupings whose samples have no rows left that are worth reading, though some are wanted.
func (l *Loop) Exhausted() (all []Grouping) {
	for _, in := range l.inputs {
		if in.exhausted() {
			all = append(all, in.Grouping)
		}
	}
	return all
}

// Persist makes the loop read its samples to their end, for the exact answer is not to be had.
func (l *Loop) Persist() {
	l.NoFallback = true
	for _, in := range l.inputs {
		in.scanRows = 0
	}
}
